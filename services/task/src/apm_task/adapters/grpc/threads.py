"""Runs blocking use cases off the event loop."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# More than the default pool has, so that writers who wait for the lock leave threads for readers.
_POOL = ThreadPoolExecutor(max_workers=64, thread_name_prefix="task-service")


def in_thread(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(function)
    async def run(*arguments: P.args, **options: P.kwargs) -> T:
        context = contextvars.copy_context()
        return await asyncio.get_running_loop().run_in_executor(
            _POOL, lambda: context.run(function, *arguments, **options)
        )

    return run
