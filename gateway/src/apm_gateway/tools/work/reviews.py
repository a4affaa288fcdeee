"""`apm_work`'s `approve` and `reopen`."""

from apm_contracts.task.v1 import inbox_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import STATUS_REVIEW
from apm_errors import listing
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CLAIM_ID, ID
from apm_gateway.tools.common.inbox import RUN_AGAIN, waits_for_a_run
from apm_gateway.tools.common.task_json import STATUS_NAMES, task_row
from apm_gateway.tools.work.common import APM_WORK, TEXT, unblocked_json

_REVIEWERS = CLAIM_ID.cli(help="Your claim, if you took the work to review it.")


@APM_WORK.action(
    "approve",
    required=[ID],
    optional=[TEXT.cli(help="What you checked."), _REVIEWERS],
    verb=Verb("approve id text", Section.WORK),
)
async def approve(call: Call) -> Reply:
    """Accept work that is in review.

    Example: agentpm approve 4
    """
    got = await call.ask(pb.ApproveTaskResponse)
    state = "will be done once its work lands" if got.task.status == STATUS_REVIEW else "is done"
    freed = f", which unblocks {listing(task.id for task in got.unblocked)}" if got.unblocked else ""
    data = {"task": task_row(got.task), "unblocked": unblocked_json(got.unblocked)}
    step = f". {RUN_AGAIN}" if got.task.status == STATUS_REVIEW and await waits_for_a_run(call, got.task.id) else ""
    return call.answer(data, f"Approved task {got.task.id}; it {state}{freed}{step}", taskId=got.task.id)


@APM_WORK.action(
    "reopen",
    "send finished work back",
    required=[ID, TEXT.cli(help="What is wrong. The task's next holder reads this first.")],
    optional=[_REVIEWERS],
    verb=Verb("reopen id text", Section.WORK),
)
async def reopen(call: Call) -> Reply:
    """Send back work that is in review or done.

    Example: agentpm reopen 4 "An empty password is accepted"
    """
    task = (await call.ask(pb.ReopenTaskResponse)).task
    message = f"Reopened task {task.id}; it is {STATUS_NAMES[task.status]} now"
    return call.answer({"task": task_row(task)}, message, taskId=task.id)
