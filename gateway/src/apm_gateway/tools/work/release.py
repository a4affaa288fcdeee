"""Giving a task back."""

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CLAIM_ID, FORCE, ID, STATUS
from apm_gateway.tools.common.checks import check_of
from apm_gateway.tools.common.task_json import STATUS_NAMES
from apm_gateway.tools.work.common import APM_WORK, TEXT, about
from apm_gateway.tools.work.refreshing import Refresh

HOLDER = params.text("holder")  # a page may be behind the plan, and force ends anyone's claim


@APM_WORK.action(
    "release",
    "give it back; needs claimId or force",
    required=[ID],
    optional=[CLAIM_ID, FORCE, TEXT],
    for_board=[HOLDER, STATUS],
    verb=Verb("release id text", Section.WORK),
)
async def release(call: Call) -> Reply:
    """Give a claimed task back.

    Example: agentpm release 4 --force
    """
    text = call.get(TEXT, "")
    if call.get(STATUS) in ("done", "review") and await check_of(call):
        text = f"Set to {call[STATUS]} by hand on the board, so no check ran. {text}".strip()
    refresh = Refresh(call)
    released = await call.ask(pb.ReleaseTaskResponse, expected_holder=call.get(HOLDER), text=text)
    await refresh.send(released.task)
    message = f"Released task {released.task.id}; it is {STATUS_NAMES[released.task.status]} now"
    if released.task.parked_by:
        message += ", and parked until a person answers"
    return about(released.task, message)
