"""`apm_work`: claiming tasks and reporting on them."""

import asyncio
import re
from itertools import accumulate
from typing import TYPE_CHECKING

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import PRIORITY_UNSPECIFIED, Task
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub
from apm_errors import ApmError, Code, listing
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, answer
from apm_gateway.toolkit.tool import Tool
from apm_gateway.tools.shared import CLAIM_ID, CONTAINS_TEXT, FORCE, ID, IN_A_PLAN, PRIORITY
from apm_gateway.tools.task_json import PRIORITIES, STATUS_NAMES, claim_json, task_json, task_row, waiting_json
from apm_text import quote_id, quote_inline, shorten
from apm_workspace.git import find_checkout, run_git

if TYPE_CHECKING:
    from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceAsyncStub

APM_WORK = Tool("apm_work", "Work on tasks without colliding with other agents: claim, then complete.", IN_A_PLAN)

AGENT = params.text("agent", "Your name")
LEASE_SECONDS = params.integer("leaseSeconds", "Default 3600", most=365 * 86_400)
TEXT = params.text("text", "What you did or found, for the agents after you")
COMMIT = params.identifier("commit", "Hash of the commit with the work")
EVIDENCE = params.text("evidence", "How it was checked")
REVIEW = params.flag("review", "Set review (not yet merged) instead of done")

_REVISION = re.compile(r"\w[\w./~^-]*")  # an agent wrote it, and it must not become an option


@APM_WORK.action(
    "claim",
    "take the best ready task and get its context; claimId renews",
    required=[AGENT],
    optional=[ID, PRIORITY, CONTAINS_TEXT, LEASE_SECONDS, CLAIM_ID],
)
async def claim(call: Call) -> Reply:
    request = pb.ClaimTaskRequest(
        plan=call.plan,
        request_id=call.request_id,
        agent=call[AGENT],
        id=call.get(ID, ""),
        priority=PRIORITIES.get(call.get(PRIORITY, ""), PRIORITY_UNSPECIFIED),
        contains_text=call.get(CONTAINS_TEXT, ""),
        lease_seconds=call.get(LEASE_SECONDS, 0),
        claim_id=call.get(CLAIM_ID, ""),
    )
    got = await _work_service(call).ClaimTask(request)
    call.saw(got.info)
    if not got.HasField("task"):
        data: Reply = {"task": None, "claim": None, "context": None, "waitingOn": waiting_json(got.waiting_on)}
        return answer(
            call.gateway.session_id, data, f"No task is ready. {got.waiting_on.cause} {got.waiting_on.remedy}"
        )
    data = {"task": task_json(got.task), "claim": claim_json(got.claim), "context": await _context(call, got.context)}
    done = "Renewed the claim on" if CLAIM_ID in call else "Claimed"
    title = quote_inline(shorten(got.task.title, 200))
    message = f"{done} task {got.task.id}: {title}. When it is finished, call complete with claimId"
    return answer(call.gateway.session_id, data, message, taskId=got.task.id)


@APM_WORK.action("note", "claimId renews the lease", required=[ID, TEXT], optional=[CLAIM_ID])
async def note(call: Call) -> Reply:
    request = pb.AddNoteRequest(
        plan=call.plan, request_id=call.request_id, id=call[ID], text=call[TEXT], claim_id=call.get(CLAIM_ID, "")
    )
    noted = await _work_service(call).AddNote(request)
    call.saw(noted.info)
    return _about(call, noted.task, f"Added a note to task {noted.task.id}")


@APM_WORK.action("release", "give it back; needs claimId or force", required=[ID], optional=[CLAIM_ID, FORCE, TEXT])
async def release(call: Call) -> Reply:
    request = pb.ReleaseTaskRequest(
        plan=call.plan,
        request_id=call.request_id,
        id=call[ID],
        claim_id=call.get(CLAIM_ID, ""),
        force=call.get(FORCE, False),
        text=call.get(TEXT, ""),
    )
    released = await _work_service(call).ReleaseTask(request)
    call.saw(released.info)
    message = f"Released task {released.task.id}; it is {STATUS_NAMES[released.task.status]} now"
    return _about(call, released.task, message)


@APM_WORK.action(
    "complete", "needs claimId or force", required=[ID, TEXT], optional=[CLAIM_ID, FORCE, COMMIT, EVIDENCE, REVIEW]
)
async def complete(call: Call) -> Reply:
    request = pb.CompleteTaskRequest(
        plan=call.plan,
        request_id=call.request_id,
        id=call[ID],
        claim_id=call.get(CLAIM_ID, ""),
        force=call.get(FORCE, False),
        text=call[TEXT],
        commit=await _commit_hash(call),
        evidence=call.get(EVIDENCE, ""),
        review=call.get(REVIEW, False),
    )
    done = await _work_service(call).CompleteTask(request)
    call.saw(done.info)
    freed = f", which unblocks {listing(task.id for task in done.unblocked)}" if done.unblocked else ""
    message = f"Set task {done.task.id} to {STATUS_NAMES[done.task.status]}{freed}"
    return _about(call, done.task, message, unblocked=list(map(task_row, done.unblocked)))


@APM_WORK.action("context", "what is needed to start", required=[ID])
async def context(call: Call) -> Reply:
    found = await _work_service(call).GetContext(pb.GetContextRequest(plan=call.plan, id=call[ID]))
    call.saw(found.info)
    data = {"context": await _context(call, found.context)}
    return answer(call.gateway.session_id, data, f"The context of task {call[ID]}", taskId=call[ID])


def _work_service(call: Call) -> "WorkServiceAsyncStub":
    return call.gateway.stub("task", WorkServiceStub)


def _about(call: Call, task: Task, message: str, **more: object) -> Reply:
    return answer(call.gateway.session_id, {"task": task_json(task), **more}, message, taskId=task.id)


async def _commit_hash(call: Call) -> str:
    """A name such as HEAD means another commit in another checkout."""
    commit = call.get(COMMIT, "")
    if call.gateway.is_remote and re.fullmatch(r"(HEAD|@)([~^@].*)?", commit):
        message = (
            f"This server can't see your checkout. Give the hash that `git rev-parse {shorten(commit, 40)}` prints."
        )
        raise ApmError(Code.INVALID_ARGUMENT, message, argument=COMMIT.name)
    if re.fullmatch("[0-9a-f]*", commit) or not _REVISION.fullmatch(commit) or call.gateway.is_remote:
        return commit
    found = await asyncio.to_thread(run_git, call.project.root, "rev-parse", "--verify", f"{commit}^{{commit}}")
    return found.strip() if found else commit


async def _context(call: Call, packet: pb.ContextPacket) -> str:
    """Add what only this checkout can tell: whether it has the prerequisites' work."""
    if call.gateway.is_remote or not packet.prerequisite_commits or find_checkout(root := call.project.root) is None:
        return packet.text
    commits = sorted(packet.prerequisite_commits.items())

    def is_here(commit: str) -> bool:
        return (
            bool(_REVISION.fullmatch(commit))
            and run_git(root, "merge-base", "--is-ancestor", commit, "HEAD") is not None
        )

    found = await asyncio.gather(*(asyncio.to_thread(is_here, commit) for _, commit in commits))
    absent = [
        f"{quote_inline(shorten(commit, 40))} (task {quote_id(shorten(name, 20))})"
        for (name, commit), here in zip(commits, found, strict=True)
        if not here
    ]
    if not absent:
        return packet.text
    shown = absent[: max(sum(size <= 350 for size in accumulate(len(each) + 2 for each in absent)), 1)]
    more = f" and {len(absent) - len(shown):,} more" if len(shown) < len(absent) else ""
    message = f"This checkout lacks the work of prerequisites, so merge or rebase first: {', '.join(shown)}{more}"
    call.warn("COMMIT_NOT_IN_CHECKOUT", message)
    return f"**Warning:** {message}\n\n{packet.text}"
