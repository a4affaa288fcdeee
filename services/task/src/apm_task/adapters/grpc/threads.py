"""Runs blocking use cases off the event loop."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from apm_task.adapters.grpc.queues import Queues

P = ParamSpec("P")
T = TypeVar("T")

# More than the default pool has, since each plan's next writer may be waiting for another process.
_POOL = ThreadPoolExecutor(max_workers=64, thread_name_prefix="task-service")
# One thread at a time can use a plan. A second reader can meanwhile begin its transaction or word its response.
_WRITES, _READS = Queues(_POOL, width=1), Queues(_POOL, width=2)
_SHARE_FOR_WAITING = 0.75  # of a call's time. The rest is for the work, so that its caller learns how that went.


def in_thread(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(function)
    async def run(*arguments: P.args, **options: P.kwargs) -> T:
        context = contextvars.copy_context()
        return await asyncio.get_running_loop().run_in_executor(
            _POOL, lambda: context.run(function, *arguments, **options)
        )

    return run


def queued(method: Callable[[Any, Any, Any], T]) -> Callable[[Any, Any, Any], Coroutine[Any, Any, T]]:
    """For a servicer's method that reads or writes the plan that its request names."""

    @wraps(method)
    async def run(servicer: Any, request: Any, context: Any) -> T:
        return await in_turn(request, partial(method, servicer, request, context), context.time_remaining())

    return run


async def in_turn(request: Any, work: Callable[[], T], seconds_left: float | None = None) -> T:
    is_write = hasattr(request, "request_id") and not getattr(request, "dry_run", False)
    plan = request.plan.project or request.plan.root, request.plan.plan
    kind = request.DESCRIPTOR, bool(getattr(request, "claim_id", ""))  # so no renewal waits behind those who seek work
    patience = None if seconds_left is None else seconds_left * _SHARE_FOR_WAITING
    as_the_caller = partial(contextvars.copy_context().run, work)
    return await (_WRITES if is_write else _READS).run(plan, kind, as_the_caller, patience)
