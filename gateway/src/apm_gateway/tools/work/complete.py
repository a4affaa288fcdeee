"""Reporting a task as finished."""

from typing import Any

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import STATUS_REVIEW
from apm_errors import YOURS, ApmError, again, invalid, listing, remedy
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.landing import landing_fields
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CLAIM_ID, FORCE, ID
from apm_gateway.tools.common.checks import OVERRIDE
from apm_gateway.tools.common.task_json import STATUS_NAMES, check_outcome
from apm_gateway.tools.work.checking import complete_checked
from apm_gateway.tools.work.claim import claim_after
from apm_gateway.tools.work.common import APM_WORK, TEXT, about, unblocked_json
from apm_gateway.tools.work.refreshing import Refresh
from apm_text import shorten

COMMIT = params.identifier("commit", "By default, HEAD")
EVIDENCE = params.text("evidence", "How it was checked")
REVIEW = params.flag("review", "Wait for approve")
NEXT = params.flag("next", "Also claim the next task")


@APM_WORK.action(
    "complete",
    "needs claimId or force",
    required=[ID, TEXT],
    optional=[CLAIM_ID, FORCE, COMMIT, EVIDENCE, REVIEW, NEXT],
    for_people=[OVERRIDE],
    verb=Verb("complete id text", Section.WORK, "tasks.show_completion"),
    asks_first=True,
)
async def complete(call: Call) -> Reply:
    """Report a claimed task as finished. It must pass `git config agentpm.check`, if that is set.

    Example: agentpm complete 4 "Added the login form" --claim-id claim-1f0c
    """
    if call.get(NEXT) and CLAIM_ID not in call:
        ways = again("go on as its holder", claimId=YOURS), again("only finish it", next=None)
        raise invalid(NEXT.name, "needs the claim, which says who takes the next task.", *ways)
    return await complete_checked(call, call.get(COMMIT, ""), _report)


async def _report(call: Call, fields: dict[str, Any]) -> Reply | None:
    fields = fields | await landing_fields(call, fields["commit"])
    refresh = Refresh(call)
    done = await call.ask(pb.CompleteTaskResponse, **fields, unless_linked=refresh.is_on)
    if done.refresh_due:
        await refresh.read(done.task)
        fields["request_id"] = f"{fields.get('request_id', call.request_id)}-refreshed"
        done = await call.ask(pb.CompleteTaskResponse, **fields)
    if done.check_due:
        return None
    await refresh.send(done.task)
    freed = f", which unblocks {listing((task.id for task in done.unblocked), 3)}" if done.unblocked else ""
    message = f"Set task {done.task.id} to {STATUS_NAMES[done.task.status]}{freed}"
    steps = ["approved"] if call.get(REVIEW) else []
    steps += [f"merged into {shorten(fields['target'], 40)}"] if fields.get("unlanded") else []
    if steps and done.task.status == STATUS_REVIEW:
        message += f". It is not done until it is {' and '.join(steps)}"
    check = next((check_outcome(note.check) for note in reversed(done.task.notes) if note.check.outcome), None)
    reply = about(done.task, message, unblocked=unblocked_json(done.unblocked), check=check)
    if call.get(NEXT):
        await _add_next(call, done.task.id, reply)
    return reply


async def _add_next(call: Call, finished: str, reply: Reply) -> None:
    try:
        claimed = await claim_after(call, finished, call[CLAIM_ID])
    except ApmError as error:  # the completion is saved, so the call has not failed
        reply["data"]["next"] = None
        call.warn("NEXT_NOT_CLAIMED", error.message, remedy("claim", "get the next task", agent=YOURS, resume=True))
    else:
        reply["data"]["next"] = claimed["data"]
        task = claimed["data"]["task"]
        reply["message"] += f". Claimed task {task['id']}" if task else f". {claimed['message']}"
