"""`apm_work`: claiming tasks and reporting on them."""

import asyncio
import os
from itertools import accumulate

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import Task
from apm_errors import listing, remedy
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import MOST_CHARACTERS, Reply
from apm_gateway.toolkit.tool import Tool
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CLAIM_ID, CONTAINS_TEXT, FORCE, ID, IN_A_PLAN, PRIORITY, STATUS
from apm_gateway.tools.common.task_json import STATUS_NAMES, claim_json, task_json, task_row, waiting_json
from apm_text import quote_id, quote_inline, shorten

APM_WORK = Tool("apm_work", "Work on tasks without colliding with other agents: claim, then complete.", IN_A_PLAN)

_LATEST_NOTES = 5

AGENT = params.text("agent", "Your name").cli(help="Your name. By default, APM_ACTOR or your login.")
LEASE_SECONDS = params.integer("leaseSeconds", "Default 3600", most=365 * 86_400).cli(
    "--lease", "Seconds until others may take it over. An hour by default."
)
TEXT = params.text("text", "What you did or found, for the agents after you")
COMMIT = params.identifier("commit", "Hash of the commit with the work")
EVIDENCE = params.text("evidence", "How it was checked")
REVIEW = params.flag("review", "Set review (not yet merged) instead of done")
HOLDER = params.text("holder")  # a page may be behind the plan, and force ends anyone's claim


def _login() -> str:
    return next(filter(None, map(os.environ.get, ("APM_ACTOR", "USER", "USERNAME"))), "someone")


@APM_WORK.action(
    "claim",
    "take the best ready task and get its context; claimId renews",
    required=[AGENT],
    optional=[
        ID.cli(help="By default, the best ready task."),
        PRIORITY,
        CONTAINS_TEXT,
        LEASE_SECONDS,
        CLAIM_ID.cli(help="Renew this claim."),
    ],
    verb=Verb("claim id", Section.WORK, "tasks.show_claim", defaults={AGENT.name: _login}),
)
async def claim(call: Call) -> Reply:
    """Take a ready task, and print what you need to start on it.

    Example: agentpm claim --agent backend --lease 1800
    """
    got = await call.ask(pb.ClaimTaskResponse)
    if not got.HasField("task"):
        data: Reply = {"task": None, "claim": None, "context": None, "waitingOn": waiting_json(got.waiting_on)}
        return call.answer(data, f"No task is ready. {got.waiting_on.cause} {data['waitingOn']['remedy']}")
    data = {"task": task_json(got.task), "claim": claim_json(got.claim), "context": await _context(call, got.context)}
    done = "Renewed the claim on" if CLAIM_ID in call else "Claimed"
    title = quote_inline(shorten(got.task.title, 200))
    message = f"{done} task {got.task.id}: {title}. When it is finished, call complete with claimId"
    return call.answer(data, message, taskId=got.task.id)


@APM_WORK.action(
    "note",
    "claimId renews the lease",
    required=[ID, TEXT],
    optional=[CLAIM_ID],
    verb=Verb("note id text", Section.WORK),
)
async def note(call: Call) -> Reply:
    """Leave a note on a task.

    Example: agentpm note 4 "The API returns dates in UTC"
    """
    noted = await call.ask(pb.AddNoteResponse)
    return _about(call, noted.task, f"Added a note to task {noted.task.id}")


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
    released = await call.ask(pb.ReleaseTaskResponse, expected_holder=call.get(HOLDER))
    message = f"Released task {released.task.id}; it is {STATUS_NAMES[released.task.status]} now"
    return _about(call, released.task, message)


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
    freed = f", which unblocks {listing(task.id for task in done.unblocked)}" if done.unblocked else ""
    message = f"Set task {done.task.id} to {STATUS_NAMES[done.task.status]}{freed}"
    return _about(call, done.task, message, unblocked=list(map(task_row, done.unblocked)))


@APM_WORK.action(
    "context", "what is needed to start", required=[ID], verb=Verb("context id", Section.WORK, "tasks.show_context")
)
async def context(call: Call) -> Reply:
    """Print what an agent needs to start on a task.

    Example: agentpm context 4
    """
    found = await call.ask(pb.GetContextResponse)
    data = {"context": await _context(call, found.context)}
    return call.answer(data, f"The context of task {call[ID]}", taskId=call[ID])


def _about(call: Call, task: Task, message: str, **more: object) -> Reply:
    if len(task.notes) > _LATEST_NOTES and task.ByteSize() > MOST_CHARACTERS:  # a plain cut would keep the oldest
        cut = f"Only the last {_LATEST_NOTES} of the task's {len(task.notes):,} notes are shown."
        call.warn("REPLY_TRUNCATED", cut, remedy("show", "read them all", id=task.id))
        del task.notes[:-_LATEST_NOTES]
    return call.answer({"task": task_json(task), **more}, message, taskId=task.id)


async def _context(call: Call, packet: pb.ContextPacket) -> str:
    """Add what only this checkout can tell: whether it has the prerequisites' work."""
    commits = sorted(packet.prerequisite_commits.items())
    lacking = await asyncio.gather(*(call.project.lacks(commit) for _, commit in commits))
    absent = [
        f"{quote_inline(shorten(commit, 40))} (task {quote_id(shorten(name, 20))})"
        for (name, commit), is_absent in zip(commits, lacking, strict=True)
        if is_absent
    ]
    if not absent:
        return packet.text
    shown = absent[: max(sum(size <= 350 for size in accumulate(len(each) + 2 for each in absent)), 1)]
    more = f" and {len(absent) - len(shown):,} more" if len(shown) < len(absent) else ""
    message = f"This checkout lacks the work of prerequisites, so merge or rebase first: {', '.join(shown)}{more}"
    call.warn("COMMIT_NOT_IN_CHECKOUT", message)
    return f"**Warning:** {message}\n\n{packet.text}"
