"""Taking a task."""

import asyncio
import json
import time
import uuid
from dataclasses import replace
from functools import partial

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_contracts.task.v1.task_pb2 import STATUS_REVIEW
from apm_contracts.task.v1.task_service_pb2 import GetTaskResponse
from apm_errors import ApmError, Code
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call, login
from apm_gateway.toolkit.landing import notice_landings
from apm_gateway.toolkit.replies import Reply, success, to_json
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CLAIM_ID, CONTAINS_TEXT, DOCUMENT, ID, IN_A_PLAN, PRIORITY, WITH_LABELS
from apm_gateway.tools.common.saved_brief import adopt_saved_brief
from apm_gateway.tools.common.task_json import STATUS_NAMES, claim_json, waiting_json
from apm_gateway.tools.work.common import AGENT, APM_WORK, this_checkout
from apm_gateway.tools.work.context import context_text
from apm_gateway.tools.work.refreshing import Refresh
from apm_text import shorten

LEASE_SECONDS = params.integer("leaseSeconds", "Default 3600", most=365 * 86_400).cli(
    "--lease", "Seconds until others may take it over. An hour by default."
)
ROLE = params.choice("role", ["work", "review"]).cli(help="With review, take someone else's finished work to judge it.")
RESUME = params.flag("resume", "Get your live claim back, if any").cli(
    help="Go on with the claim that this agent holds in this checkout, if there is one."
)
WAIT = params.flag("wait").cli(help="Wait until a task is ready, or all are done.")
EXIT_CODE = params.flag("exitCode").cli(help="With no task, exit with 3 if all are done, and otherwise with 5.")
AFTER = params.identifier("afterClaimId")  # given by `complete`, so that its repeat takes no second task

_SHORTEST_PAUSE, _LONGEST_PAUSE = 1, 30  # in seconds
_NONE_LEFT, _NOT_YET = 3, 5
# The other arguments also hold for the claims that follow this one.
_NO_TERMS = {"json", *(param.name for param in (*IN_A_PLAN, AGENT, ID, CLAIM_ID, RESUME, WAIT, EXIT_CODE, AFTER))}


def _exit_code(reply: Reply) -> int:
    if reply["data"]["claim"]:
        return 0
    return _NONE_LEFT if reply["data"]["waitingOn"]["reason"] == "ALL_DONE" else _NOT_YET


@APM_WORK.action(
    "claim",
    "take the best ready task and get its context; claimId renews",
    required=[AGENT],
    optional=[
        ID.cli(help="By default, the best ready task."),
        PRIORITY,
        CONTAINS_TEXT,
        WITH_LABELS,
        DOCUMENT,
        LEASE_SECONDS,
        ROLE,
        RESUME,
        CLAIM_ID.cli(help="Renew this claim."),
    ],
    for_board=[AFTER],
    for_people=[WAIT, EXIT_CODE],
    verb=Verb("claim id", Section.WORK, "tasks.show_claim", _exit_code, defaults={AGENT.name: login}),
    asks_first=True,
)
async def claim(call: Call) -> Reply:
    """Take a ready task, and print what you need to start on it.

    Example: agentpm claim --agent backend --lease 1800
    """
    await adopt_saved_brief(call)
    return await (_wait_for_a_task(call) if call.get(WAIT) else _claim(call))


async def _wait_for_a_task(call: Call) -> Reply:
    """Slow answers mean that many are asking, so the pause grows with them."""
    ask = partial(_claim, call)
    while True:
        began = time.monotonic()
        try:
            if _exit_code(reply := await ask()) != _NOT_YET:
                return reply
            cause = reply["data"]["waitingOn"]["cause"]
        except ApmError as error:
            if error.code != Code.BUSY:
                raise
            cause = "The plan is busy."
        await call.progress(0, cause)
        await asyncio.sleep(min(max(2 * (time.monotonic() - began), _SHORTEST_PAUSE), _LONGEST_PAUSE))
        call.warnings.clear()  # each try has its own
        ask = partial(call.run, "claim", **{**call.values, WAIT.name: False})


async def claim_after(call: Call, task_id: str, claim_id: str) -> Reply:
    """Take another task on the terms of a claim that has ended."""
    ended = await call.ask(pb.FindClaimResponse, id=task_id, claim_id=claim_id)
    place = {param.name: call.get(param) for param in IN_A_PLAN}
    asked = {**json.loads(ended.terms or "{}"), **place, AGENT.name: ended.agent, AFTER.name: claim_id}
    following = replace(call, values=APM_WORK.actions["claim"].bind(asked), request_id=f"{call.request_id}-next")
    await notice_landings(following)  # the work just reported may be what the next task needs
    return await _claim(following)


async def _take(call: Call, **fields: object) -> pb.ClaimTaskResponse:
    terms = {name: value for name, value in call.values.items() if name not in _NO_TERMS}
    asked = {"review": call.get(ROLE) == "review", "checkout": this_checkout(call), "terms": to_json(terms)}
    return await call.ask(pb.ClaimTaskResponse, seconds=None, **asked | fields)


async def _take_as_plane_has_it(call: Call) -> pb.ClaimTaskResponse:
    """The claim comes before the look at its item, so that agents who ask together look at different items."""
    refresh, earlier_warnings = Refresh(call), len(call.warnings)
    try:
        got = await _take(call)
    except ApmError as error:  # what holds the task may be over in Plane
        is_named = error.code == Code.TASK_NOT_READY and refresh.is_on and ID in call
        if not (is_named and await refresh.read((await call.ask(GetTaskResponse)).task)):
            raise
        got = await _take(call)
    while await refresh.read(got.task, just_claimed=(is_new := CLAIM_ID not in call and not got.resumed)):
        try:
            renewed = await _take(call, id=got.task.uid, claim_id=got.claim.claim_id, request_id=uuid.uuid4().hex)
        except ApmError as error:
            if error.code != Code.CLAIM_LOST or CLAIM_ID in call:
                raise
            del call.warnings[earlier_warnings:]  # they were about that task
            got = await _take(call, request_id=uuid.uuid4().hex)
            continue
        if is_new:
            call.updates.clear()  # the context has them
        renewed.resumed = got.resumed
        await refresh.send(renewed.task)
        return renewed
    return got


async def _claim(call: Call) -> Reply:
    got = await _take_as_plane_has_it(call)
    if not got.HasField("task"):
        from apm_gateway.tools.common.inbox import drop_what_runs_land

        await drop_what_runs_land(call, got.waiting_on)
        waiting = waiting_json(got.waiting_on)
        data: Reply = {"task": None, "claim": None, "context": None, "waitingOn": waiting}
        return success(data, f"No task is ready. {waiting['cause']} {waiting['remedy']}")
    # The context has the rest of the task.
    task = {"id": got.task.id, "title": shorten(got.task.title, 200), "status": STATUS_NAMES[got.task.status]}
    data = {"task": task, "claim": claim_json(got.claim), "context": await context_text(call, got.context)}
    if got.resumed:
        data["resumed"] = True
    done = "Renewed the claim on" if CLAIM_ID in call else "Resumed" if got.resumed else "Claimed"
    ending = (
        "Review it, then call approve or reopen"
        if got.task.status == STATUS_REVIEW
        else "When it is finished, call complete"
    )
    return success(data, f"{done} task {got.task.id}. {ending} with claimId")
