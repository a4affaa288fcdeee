"""Following operations, whichever service runs them.

A tool module says where its operations are with `source`, and how each type of result reads with `renders`. Its
handlers then return `finish`, and `apm_project_brief_status` and `_result` serve those operations too.
"""

import asyncio
import math
import os
import threading
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from datetime import UTC
from typing import Any, TypeVar

from google.protobuf.message import Message
from msgspec import Struct

from apm_contracts.common.v1.common_pb2 import Document
from apm_contracts.operations.v1.operation_pb2 import STATE_COMPLETED, STATE_RUNNING, Operation, OperationQuery
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_operations.failures import from_failure
from apm_text import shorten

T = TypeVar("T")
M = TypeVar("M", bound=Message)
Fetch = Callable[[Call, OperationQuery], Awaitable[Operation]]

DEFAULT_WAIT_SECONDS = 45
_LONGEST_POLL_SECONDS = 20
_SECONDS_TO_ANSWER = 0.5
_LEAST_SECONDS_TO_START = 10  # under a shorter limit, a service still needs the time to give an operation's id


class _Rendering(Struct, frozen=True):
    result_type: type[Message]
    render: Callable[[Call, Any], Reply]
    documents: Callable[[Any], Iterable[Document]]


_SOURCES: dict[str, Fetch] = {}
_RENDERINGS: dict[str, _Rendering] = {}
_saving = threading.Lock()


def source(id_prefix: str) -> Callable[[Fetch], Fetch]:
    """Register the decorated function as the way to ask for operations whose ids start so."""
    return lambda fetch: _SOURCES.setdefault(id_prefix, fetch)


def renders(
    result_type: type[M], documents: Callable[[M], Iterable[Document]] = lambda _: ()
) -> Callable[[Callable[[Call, M], Reply]], Callable[[Call, M], Reply]]:
    """Register the decorated function as the reply for this type of result, whose `documents` are saved first.

    The call may be a later one of `apm_project_brief_result`, so the reply must come from the result alone.
    """

    def register(render: Callable[[Call, M], Reply]) -> Callable[[Call, M], Reply]:
        _RENDERINGS[result_type.DESCRIPTOR.full_name] = _Rendering(result_type, render, documents)
        return render

    return register


async def finish(call: Call, starting: Awaitable[Any]) -> Reply:
    """Give the reply of the operation in a response if it ends within the wait limit, else how to follow it."""
    deadline = call.began + wait_limit(call)
    operation = await follow(call, (await taken_up(call, starting)).operation, deadline)
    if operation.state != STATE_RUNNING:
        return await outcome(call, operation)
    return {
        "success": True,
        "operationId": operation.id,
        "status": "running",
        "progress": operation.progress,
        "message": f"Still working: {operation.message}. apm_project_brief_result will have the reply.",
        **how_to_check(operation),
    }


async def taken_up(call: Call, starting: Awaitable[T]) -> T:
    """Wait for a service to start an operation, which it does at once unless it or its store is stuck."""
    seconds = max(wait_limit(call), _LEAST_SECONDS_TO_START)
    with suppress(TimeoutError):
        async with _answer_within(seconds):
            return await starting
    message = f"The service did not answer in {seconds:g} s. Repeat the call, which joins the work if it has begun."
    raise ApmError(Code.UNAVAILABLE, message)


def _answer_within(seconds: float) -> asyncio.Timeout:
    return asyncio.timeout(seconds + _SECONDS_TO_ANSWER if math.isfinite(seconds) else None)


def how_to_check(operation: Operation) -> Reply:
    command = f"apm_project_brief_status --operationId={operation.id}"
    return {"nextAction": "check_operation_status", "checkStatusCommand": command}


def wait_limit(call: Call) -> float:
    return math.inf if call.gateway.waits_to_the_end else seconds_from("APM_WAIT_SECONDS", DEFAULT_WAIT_SECONDS)


def seconds_from(variable: str, default: float) -> float:
    given = os.environ.get(variable, "").strip()
    try:
        seconds = float(given or default)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        raise ApmError(Code.NOT_CONFIGURED, f"{variable} is {given!r}. Set it to a number of seconds.")
    return seconds


async def follow(call: Call, operation: Operation, deadline: float) -> Operation:
    """Wait for the operation until a moment of the monotonic clock, passing its progress on."""
    told = -1.0
    while operation.state == STATE_RUNNING and (left := deadline - time.monotonic()) > 0:
        told = max(operation.progress, round(told + 0.01, 2))  # MCP wants each notification to be further on
        await call.progress(told, operation.message)
        query = OperationQuery(id=operation.id, seen_update_time=operation.update_time)
        query.wait.FromNanoseconds(int(min(left, _LONGEST_POLL_SECONDS) * 1e9))
        with suppress(TimeoutError):
            async with _answer_within(left):
                operation = await fetch(call, query)
    return operation


async def fetch(call: Call, query: OperationQuery) -> Operation:
    query.plan.CopyFrom(call.plan)
    for prefix, ask in _SOURCES.items():
        if query.id.startswith(prefix):
            return await ask(call, query)
    message = f"There is no operation {shorten(query.id, 100)!r}. Pass the operationId of an earlier reply."
    raise ApmError(Code.OPERATION_NOT_FOUND, message)


async def outcome(call: Call, operation: Operation) -> Reply:
    """Give the reply of an operation that has ended, or raise its error."""
    if operation.state != STATE_COMPLETED:
        raise from_failure(operation.failure)

    def reply() -> Reply:
        rendering, result = _unpacked(operation)
        _save(call, operation, rendering.documents(result))
        return rendering.render(call, result)

    return await asyncio.to_thread(reply)  # a result may hold megabytes


async def save_documents(call: Call, operation: Operation) -> None:
    def save() -> None:
        rendering, result = _unpacked(operation)
        _save(call, operation, rendering.documents(result))

    if operation.state == STATE_COMPLETED:
        await asyncio.to_thread(save)


def _save(call: Call, operation: Operation, documents: Iterable[Document]) -> None:
    for document in documents:
        if document.name:
            with _saving:
                call.warnings += call.project.save_document(
                    document, operation.complete_time.ToDatetime(UTC), call.plan
                )


def _unpacked(operation: Operation) -> tuple[_Rendering, Message]:
    if (rendering := _RENDERINGS.get(operation.result.TypeName())) is None:
        raise ApmError(Code.FORMAT_TOO_NEW, f"A newer AgentPM ran {operation.id}. Upgrade to read its result.")
    return rendering, rendering.result_type.FromString(operation.result.value)
