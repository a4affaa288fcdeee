"""Reporting a task as finished."""

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_errors import listing
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CLAIM_ID, FORCE, ID
from apm_gateway.tools.common.task_json import STATUS_NAMES
from apm_gateway.tools.work.common import APM_WORK, TEXT, about, unblocked_json

COMMIT = params.identifier("commit", "Hash of the commit with the work")
EVIDENCE = params.text("evidence", "How it was checked")
REVIEW = params.flag("review", "Set review (not yet merged) instead of done")


@APM_WORK.action(
    "complete",
    "needs claimId or force",
    required=[ID, TEXT],
    optional=[CLAIM_ID, FORCE, COMMIT, EVIDENCE, REVIEW],
    verb=Verb("complete id text", Section.WORK),
)
async def complete(call: Call) -> Reply:
    """Report a claimed task as finished.

    Example: agentpm complete 4 "Added the login form" --claim-id claim-1f0c --commit 9d2e41b
    """
    done = await call.ask(pb.CompleteTaskResponse, commit=await call.project.commit_hash(call.get(COMMIT, "")))
    freed = f", which unblocks {listing((task.id for task in done.unblocked), 3)}" if done.unblocked else ""
    message = f"Set task {done.task.id} to {STATUS_NAMES[done.task.status]}{freed}"
    return about(call, done.task, message, unblocked=unblocked_json(done.unblocked))
