"""What the parts of one run share."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from apm_runner.application.agents import Client, ToolServer
from apm_runner.application.journal import Journal
from apm_runner.application.ports import Lock, Plan, Programs, Trials, WorkStore, Worktrees
from apm_runner.domain.allowance import Budget, Clients
from apm_runner.domain.options import Options

T = TypeVar("T")


@dataclass(frozen=True)
class Project:
    """The options with their defaults filled in, and the ports for one plan."""

    options: Options
    check_seconds: float
    plan_file: str  # empty for the default plan
    plan: Plan
    worktrees: Worktrees
    trials: Trials
    programs: Programs
    store: WorkStore
    workers: Mapping[str, Client]
    reviewer: Client | None
    server: ToolServer


class HaltedError(Exception):
    """Raised where work can be left off safely. Nothing is cancelled from outside, so git is never cut short."""


class Halt:
    def __init__(self) -> None:
        self.event = asyncio.Event()
        self.reason = ""

    def __call__(self, reason: str) -> None:
        self.reason = self.reason or reason
        self.event.set()

    def check(self) -> None:
        if self.reason:
            raise HaltedError

    async def unless(self, cancellable: Awaitable[T]) -> T:
        doing, halted = asyncio.ensure_future(cancellable), asyncio.ensure_future(self.event.wait())
        try:
            await asyncio.wait([doing, halted], return_when=asyncio.FIRST_COMPLETED)
        finally:
            doing.cancel()
            halted.cancel()
            await asyncio.wait([doing])
        if doing.cancelled():
            raise HaltedError
        return doing.result()

    async def wait_for(self, take: Callable[[], Lock | None]) -> Lock:
        while not (lock := take()):
            self.check()
            await asyncio.sleep(0.02)
        return lock


@dataclass
class Context:
    project: Project
    journal: Journal
    budget: Budget
    clients: Clients
    halt: Halt = field(default_factory=Halt)
    has_failed: bool = False
    halts: dict[int, Halt] = field(default_factory=dict)  # of the attempts under way, by index
    again: dict[str, None] = field(default_factory=dict)  # the uids of tasks to take before new ones
    blocked: dict[str, str] = field(default_factory=dict)  # the obstacles that a task's landing last met, by uid
    kept_branches: set[str] = field(default_factory=set)  # of tasks that the runner is through with

    def stop(self, reason: str) -> None:
        self.halt(reason)
        for halt in self.halts.values():
            halt(reason)

    def fail(self, reason: str) -> None:
        """Stop early, for something that would hit every task."""
        self.has_failed = self.has_failed or not self.halt.reason
        self.stop(reason)
