"""What every context packet carries: project rules, answers, and what the brief states."""

from apm_contracts.task.v1.guidance_pb2 import Guidance
from apm_contracts.task.v1.task_service_pb2 import EditGuidanceResponse, GetPlanResponse
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.paging import page_of
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import APM_PLAN, CURSOR
from apm_gateway.tools.common.saved_brief import adopt_saved_brief
from apm_text import counted

QUESTION_ID = r"(?i)Q-[0-9a-f]{6}"
REMOVE = params.identifier("remove", "A rule's id").cli("--remove ID", "Remove the one with this id.")


@APM_PLAN.action(
    "rules", "what every task is told", optional=[REMOVE, CURSOR], verb=Verb("rules", Section.SEE, "rules.show_rules")
)
async def rules(call: Call) -> Reply:
    """List or remove what every agent is told: rules, constraints, stack and non-goals.

    Add a rule with: agentpm note --scope project "Use UTC everywhere"

    Example: agentpm rules --remove G-3fa1c2
    """
    await adopt_saved_brief(call)
    if REMOVE in call:
        gone = (await call.ask(EditGuidanceResponse, id=call[REMOVE], remove=True)).guidance
        return call.answer({"removed": _row(gone)}, f"Removed the {gone.kind} {gone.id}")
    found = await call.ask(GetPlanResponse)
    page = page_of([list(map(_row, found.guidance))], call.get(CURSOR), call.room)
    data: Reply = {"rules": page.lists[0]} | ({"nextCursor": page.next_cursor} if page.next_cursor else {})
    return call.answer(data, f"Every packet carries {counted(len(found.guidance), 'item')}")


async def add_guidance(call: Call, text: str, question_id: str = "") -> Reply:
    """Add a rule, or answer one of a document's open questions."""
    saved = await call.ask(EditGuidanceResponse, id=question_id, text=text)
    new = saved.guidance
    message = f"Every packet {'now' if saved.change_id else 'already'} carries this {new.kind}, as {new.id}"
    return call.answer({new.kind: {"id": new.id}}, message)


def _row(each: Guidance) -> Reply:
    names = ("id", "kind", "question", "text", "author", "at")
    return {name: value for name in names if (value := getattr(each, name))}
