"""With no model of its own, the service asks the calling agent, which is one."""

from collections.abc import Sequence
from dataclasses import dataclass

from apm_brief.application.planning import prompt
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.plan import Plan, Task
from apm_brief.domain.proposals.tokens import Token

BRIEF_IN_AN_ORDER = 2500  # its opening, which has the goals, the constraints and the stack


@dataclass(frozen=True, slots=True)
class WorkOrder:
    instructions: str
    context: str
    token: Token
    parent_id: str = ""


def order_to_refine(plan: Plan, tasks: Sequence[Task]) -> WorkOrder:
    """Ask for the outline's tasks to be improved. The reply shows them, so the order does not."""
    context = briefing.sections(requirements=briefing.state(briefing.cited_by(plan, *tasks), 8000))
    return WorkOrder(f"{prompt('order_refine')}\n\n{prompt('order_changes')}", context, Token.for_plan(plan))


def order_to_revise(plan: Plan, request: str) -> WorkOrder:
    context = briefing.sections(
        request=request,
        open_tasks=briefing.describe_all([task for task in plan.tasks if not task.is_closed], 20_000),
        done_tasks=briefing.overview(Plan(task for task in plan.tasks if task.status == "done"), 4000),
        requirements=briefing.state((known for known in plan.requirements.values() if not known.retired), 4000),
    )
    return WorkOrder(f"{prompt('revise')}\n\n{prompt('order_changes')}", context, Token.for_plan(plan))
