"""The project's check, as the actions that finish work meet it."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from apm_contracts.task.v1.task_pb2 import CHECK_OUTCOME_NOT_RUN, CHECK_OUTCOME_OVERRIDDEN
from apm_contracts.task.v1.task_pb2 import Check as Verdict
from apm_errors import YOURS, ApmError, Code, Remedy, again
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_workspace.checks import Check, configured_check

OVERRIDE = params.text("override").cli(
    "REASON", "For a person: finish it without the project's check. The reason is recorded."
)


async def check_of(call: Call) -> Check | None:
    checkout = call.project.work_tree()
    return await asyncio.to_thread(configured_check, checkout) if checkout else None


def verdict_without_check(call: Call) -> Verdict:
    if OVERRIDE in call:
        return Verdict(outcome=CHECK_OUTCOME_OVERRIDDEN, detail=call[OVERRIDE])
    why = "reported over HTTP" if call.project.is_remote else "none is set"
    return Verdict(outcome=CHECK_OUTCOME_NOT_RUN, detail=why)


async def for_status(call: Call, status: str, *, on_the_board: bool) -> dict[str, Any]:
    """Give the fields that keep a change of status from being a quiet way round the check."""
    if status not in ("done", "review"):
        return {}
    if OVERRIDE in call or call.project.is_remote:
        return {"check": verdict_without_check(call)}
    if not await check_of(call):
        return {}
    if on_the_board:
        return {"check": Verdict(outcome=CHECK_OUTCOME_OVERRIDDEN, detail="set by hand on the board")}
    return {"has_check": True}


def ways_to_override(call: Call) -> list[Remedy]:
    """Offer it only to someone at a terminal: agents run commands too, and take what is offered."""
    is_person = call.gateway.waits_to_the_end and sys.stdin is not None and sys.stdin.isatty()
    return [again("finish it anyway", override=YOURS)] if is_person else []


@contextmanager
def offering_override(call: Call) -> Iterator[None]:
    try:
        yield
    except ApmError as error:
        if error.code not in (Code.CHECK_REQUIRED, Code.UNCOMMITTED_WORK):
            raise
        raise error.adding("", *ways_to_override(call)) from None
