"""With no model of its own, the service asks the calling agent, which is one."""

from collections.abc import Sequence
from dataclasses import dataclass

from apm_brief.application.planning import prompt
from apm_brief.domain.briefs.records import Record, records_of
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.lint import Finding
from apm_brief.domain.plans.plan import Plan
from apm_brief.domain.plans.refining import describe_draft
from apm_brief.domain.proposals.tokens import Token
from apm_text import quote_inline, shorten

ORDER_ROOM = 32_000  # of the 48,000 characters of a reply
BRIEF_IN_AN_ORDER = 2500  # its opening, which has the goals, the constraints and the stack


@dataclass(frozen=True, slots=True)
class WorkOrder:
    instructions: str
    context: str
    token: Token
    parent_id: str = ""
    needed: bool = False  # of a draft: whether it may lack work, or have some twice


def order_to_refine(
    plan: Plan, document: Record | None, found: Sequence[Finding], *, is_guess: bool = False, room: int = ORDER_ROOM
) -> WorkOrder:
    """Ask for a good plan of one document's tasks, or of all. It `is_guess` if nothing said where the work is."""
    records = [document] if document else list(records_of(plan).values())
    tasks = document.tasks_in(plan) if document else plan.tasks
    context = describe_draft(plan, records, tasks, found, room)
    is_needed = is_guess or any(each.is_of_substance for each in found)
    paths = ", ".join(quote_inline(shorten(record.source, 200)) for record in records[:10] if record.source)
    token = Token.for_draft(plan, records[0].key if len(records) == 1 else "")
    waiting = [task for task in tasks if not task.is_closed]
    if is_needed:
        opening = "This draft is not fit to be worked on until this order is answered."
    elif tasks and not waiting:
        return WorkOrder("Every task is done or cancelled, so this order needs no answer.", context, token)
    elif found or not any(each.text("files") for task in waiting for each in (task, *task.subtasks)):
        opening = "No check can tell if this draft is true to its document. Before agents share it, mend it as below."
    else:
        opening = "This plan has no findings, so this order needs no answer. What follows is for changing it anyway."
    opening += f" Look at the repository first. Where text here is cut, read the document{paths and f' ({paths})'}."
    instructions = "\n\n".join((opening, prompt("refine"), prompt("order_refine")))
    return WorkOrder(instructions, context, token, needed=is_needed)


def order_to_revise(plan: Plan, request: str) -> WorkOrder:
    context = briefing.sections(
        request=request,
        open_tasks=briefing.describe_all([task for task in plan.tasks if not task.is_closed], 20_000),
        done_tasks=briefing.overview(Plan(task for task in plan.tasks if task.status == "done"), 4000),
        requirements=briefing.state((known for known in plan.requirements.values() if not known.retired), 4000),
    )
    return WorkOrder(f"{prompt('revise')}\n\n{prompt('order_changes')}", context, Token.for_plan(plan))
