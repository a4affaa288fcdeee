"""Where calls wait for a plan. A waiting call holds no thread and no connection, so a crowd delays only its own."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Executor, Future
from itertools import count
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct, field

from apm_errors import ApmError, Code

T = TypeVar("T")


class _Call(NamedTuple):
    ticket: int
    kind: Hashable
    work: Callable[[], Any]
    outcome: Future[Any]


class _Queue(Struct):
    waiting: dict[Hashable, deque[_Call]] = field(default_factory=dict)  # by kind
    used: dict[Hashable, float] = field(default_factory=dict)  # processor time, by kind
    level: float = 0  # the time used by the kind last served. A kind that was idle starts here, and gets no credit.
    running: int = 0
    refusal: ApmError | None = None
    refused_before: int = 0  # a ticket

    def add(self, call: _Call) -> None:
        self.waiting.setdefault(call.kind, deque()).append(call)
        self.used[call.kind] = max(self.used.get(call.kind, 0), self.level)

    def next_call(self) -> _Call:
        kind = min(self.waiting, key=self.used.__getitem__)
        self.level = self.used[kind]
        calls = self.waiting.pop(kind)
        call = calls.popleft()
        if calls:
            self.waiting[kind] = calls  # last, so that it loses a tie
        return call


class Queues:
    """Each runs `width` calls at a time. Kinds of call get equal time, and each kind is first come, first served."""

    def __init__(self, threads: Executor, width: int, clock: Callable[[], float] = time.thread_time) -> None:
        self._threads, self._width, self._clock = threads, width, clock
        self._queues: dict[Hashable, _Queue] = {}
        self._tickets = count()
        self._lock = threading.Lock()

    async def run(self, name: Hashable, kind: Hashable, work: Callable[[], T], patience: float | None = None) -> T:
        """Work that has not begun within `patience` seconds, or when its caller leaves, is never done."""
        outcome: Future[T] = Future()
        with self._lock:
            queue = self._queues.setdefault(name, _Queue())
            queue.add(_Call(next(self._tickets), kind, work, outcome))
            self._advance(name, queue)
        answer = asyncio.wrap_future(outcome)
        try:
            await asyncio.wait([answer], timeout=patience)
            if outcome.cancel():
                message = "Too many calls are waiting for this plan. Nothing was changed; try again."
                raise ApmError(Code.BUSY, message)
            return await answer
        finally:
            outcome.cancel()
            answer.cancel()

    def _advance(self, name: Hashable, queue: _Queue) -> None:
        """Each call asks for a thread anew, so that busy queues take turns with the others."""
        if queue.waiting and queue.running < self._width:
            queue.running += 1
            self._threads.submit(self._serve, name, queue, queue.next_call())
        elif not queue.running:
            del self._queues[name]

    def _serve(self, name: Hashable, queue: _Queue, call: _Call) -> None:
        began = self._clock()
        try:
            if call.outcome.set_running_or_notify_cancel():
                call.outcome.set_result(self._attempt(queue, call))
        except BaseException as error:
            call.outcome.set_exception(error)
        finally:
            with self._lock:
                queue.used[call.kind] += self._clock() - began
                queue.running -= 1
                self._advance(name, queue)
            del call  # an error's traceback has this frame, and the cycle would keep the request

    def _attempt(self, queue: _Queue, call: _Call) -> Any:
        """Those who waited all through a call that found the plan stuck share its answer."""
        if queue.refusal and call.ticket < queue.refused_before:
            raise queue.refusal.adding("")  # a copy, since calls must not share a traceback
        began = next(self._tickets)
        try:
            return call.work()
        except ApmError as error:
            if error.code == Code.BUSY:
                queue.refusal, queue.refused_before = error.adding(""), began
            raise
