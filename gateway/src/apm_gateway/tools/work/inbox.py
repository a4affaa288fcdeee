"""`apm_work`'s `inbox`."""

from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.paging import page_of
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CURSOR
from apm_gateway.tools.common.inbox import waiting_for_a_person
from apm_gateway.tools.common.saved_brief import adopt_saved_brief
from apm_gateway.tools.common.task_json import item_json
from apm_gateway.tools.work.common import APM_WORK
from apm_text import counted


@APM_WORK.action(
    "inbox", "what waits for a person", optional=[CURSOR], verb=Verb("inbox", Section.SEE, "inbox.show_inbox")
)
async def inbox(call: Call) -> Reply:
    """Show what waits for a person: questions, reviews and stuck work.

    Example: agentpm inbox
    """
    await adopt_saved_brief(call)
    got, _ = await waiting_for_a_person(call)
    page = page_of([list(map(item_json, got.items))], call.get(CURSOR), call.room - 500)
    data: Reply = {"items": page.lists[0], "total": got.total_size}
    message = f"Waiting for a person: {counted(got.total_size, 'item')}."
    if page.next_cursor:
        data["nextCursor"] = page.next_cursor
        message += " There is more: call again with nextCursor as cursor."
    return call.answer(data, message if got.items else "Nothing waits for a person.")
