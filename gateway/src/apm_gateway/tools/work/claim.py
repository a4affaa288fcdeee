"""Taking a task."""

import os

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import STATUS_REVIEW
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CLAIM_ID, CONTAINS_TEXT, ID, PRIORITY
from apm_gateway.tools.common.task_json import claim_json, task_json, waiting_json
from apm_gateway.tools.work.common import AGENT, APM_WORK
from apm_gateway.tools.work.context import context_text
from apm_text import quote_inline, shorten

LEASE_SECONDS = params.integer("leaseSeconds", "Default 3600", most=365 * 86_400).cli(
    "--lease", "Seconds until others may take it over. An hour by default."
)
ROLE = params.choice("role", ["work", "review"]).cli(help="With review, take someone else's finished work to judge it.")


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
        ROLE,
        CLAIM_ID.cli(help="Renew this claim."),
    ],
    verb=Verb("claim id", Section.WORK, "tasks.show_claim", defaults={AGENT.name: _login}),
)
async def claim(call: Call) -> Reply:
    """Take a ready task, and print what you need to start on it.

    Example: agentpm claim --agent backend --lease 1800
    """
    got = await call.ask(pb.ClaimTaskResponse, review=call.get(ROLE) == "review")
    if not got.HasField("task"):
        data: Reply = {"task": None, "claim": None, "context": None, "waitingOn": waiting_json(got.waiting_on)}
        return call.answer(data, f"No task is ready. {got.waiting_on.cause} {data['waitingOn']['remedy']}")
    data = {
        "task": task_json(got.task),
        "claim": claim_json(got.claim),
        "context": await context_text(call, got.context),
    }
    done = "Renewed the claim on" if CLAIM_ID in call else "Claimed"
    title = quote_inline(shorten(got.task.title, 200))
    is_review = got.task.status == STATUS_REVIEW
    ending = "Review it, then call approve or reopen" if is_review else "When it is finished, call complete"
    message = f"{done} task {got.task.id}: {title}. {ending} with claimId"
    return call.answer(data, message, taskId=got.task.id)
