"""What a run needs of the plan, git, other programs and the disk. The port to coding clients is in agents.py."""

from asyncio import Event
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from apm_runner.application.agents import Launch
from apm_runner.domain.order import Candidate
from apm_runner.domain.runs import Run
from apm_runner.domain.tasks import Claim, InboxItem, Nothing, Task
from apm_runner.domain.work import Work

NEEDS_A_PERSON = "NEEDS_A_PERSON"
"""The code of a failure that is about one task alone, which is then parked."""


@dataclass(frozen=True)
class Completion:
    report: str
    evidence: str
    branch: str
    commit: str
    target: str  # empty if there is nothing to land
    check: str  # how it passed; empty if none is set
    needs_approval: bool


class Plan(Protocol):
    """A call with a claim that has ended fails with CLAIM_LOST."""

    async def claim(self, agent: str, labels: Sequence[str] = (), uid: str = "") -> Claim | Nothing: ...

    async def catch_up(self, uid: str) -> None:
        """Bring in what people have done to the task elsewhere, in Plane. A claim and a completion do it too."""

    def take_warnings(self) -> list[str]:
        """Give what has gone wrong with that since the last call."""

    async def claim_left_by(self, agent: str) -> Claim | None:
        """Give the claim that a runner here made under this name, if it still stands."""

    async def renew(self, claim: Claim) -> Claim: ...

    async def release(self, claim: Claim, text: str = "") -> None:
        """The plan does not count it against the task: the runner counts for itself."""

    async def park(self, claim: Claim, text: str, *, is_question: bool = False) -> None: ...

    async def complete(self, claim: Claim, completion: Completion) -> None: ...

    async def part_with(self, uid: str, claim_id: str, text: str) -> bool:
        """For a claim that has ended. If someone else ended it, leave them the text and give True."""

    async def note(self, uid: str, text: str) -> None: ...

    async def reopen(self, uid: str, text: str) -> None: ...

    async def record_landing(self, task: Task, target: str, commit: str) -> None: ...

    async def task(self, uid: str) -> Task | None: ...

    async def revision(self) -> str: ...

    async def candidates(self, labels: Sequence[str]) -> list[Candidate]: ...

    async def is_all_done(self, labels: Sequence[str]) -> bool: ...

    async def inbox(self) -> list[InboxItem]: ...


@dataclass(frozen=True)
class Opened:
    folder: Path
    commit: str
    base: str  # the commit of the target that the branch has, or is being given
    has_work: bool
    conflicts: Sequence[str] = ()


@dataclass(frozen=True)
class Saved:
    commit: str
    has_work: bool  # the branch differs from its base
    is_touched: bool  # by this agent
    unresolved: Sequence[str] = ()  # conflicts. The branch then stays as it was, and the files are kept beside it
    one_sided: Sequence[str] = ()


class Worktrees(Protocol):
    """Each task's branch, and the worktree that it has for the length of an attempt."""

    def folder_of(self, work: Work) -> Path: ...

    async def has_branch(self, name: str) -> bool: ...

    async def open(self, work: Work, *, catch_up: bool) -> Opened:
        """With `catch_up`, merge the target into a branch that is behind it."""

    async def hand_over(self, work: Work, opened: Opened, files: Mapping[Path, str]) -> None:
        """From now on, what changes in the worktree is an agent's work, and `close` won't remove it unsaved."""

    async def save(self, work: Work, report: str = "") -> Saved | None:
        """Commit what an agent left, if the worktree was handed to one. Note in `work` how a conflict was settled."""

    async def patch(self, work: Work) -> str: ...

    async def close(self, work: Work) -> bool:
        """Remove the worktree, and the branch if the target has all of it. Tell whether unlanded work is left."""


@dataclass(frozen=True)
class Applied:
    source: str  # the branch's tip
    commit: str = ""  # empty if it conflicts
    conflicts: Sequence[str] = ()


class Trials(Protocol):
    """The worktree in which landings are tried, and the moving of the target. It needs the store's landing lock."""

    @property
    def folder(self) -> Path: ...

    async def tip(self, branch: str) -> str: ...

    async def has_landed(self, work: Work) -> bool: ...

    async def start_from(self, commit: str) -> None: ...

    async def apply(self, work: Work, report: str, commit: str) -> Applied:
        """Rebase the branch, or `commit` if that is gone, on what the worktree has. A conflict changes nothing."""

    async def fast_forward(self, target: str, old: str, new: str) -> str:
        """Give what is in the way, if the target did not move."""

    async def obstacles(self, target: str) -> str:
        """Opaque. It differs once what was in the way may have gone."""

    async def close(self) -> None: ...


class Checked(Protocol):
    @property
    def exit_code(self) -> int | None: ...

    @property
    def seconds(self) -> float: ...

    @property
    def output(self) -> str: ...


class Programs(Protocol):
    """None of them gets our keys, or outlives its call or this process."""

    def scratch(self, work: Work) -> AbstractContextManager[Path]: ...

    async def run_agent(
        self, launch: Launch, folder: Path, prompt: str, on_line: Callable[[str], None], stop: Event
    ) -> int | None:
        """Give its exit code, or None if it was stopped."""

    async def run_shell(self, command: str, folder: Path, seconds: float) -> Checked: ...


class Lock(Protocol):
    """If this process dies, it stays held until the programs that the process started have ended too."""

    def release(self) -> None: ...


class Seat(Lock, Protocol):
    """The right to claim under one name."""

    @property
    def agent(self) -> str: ...

    def vacate(self) -> None:
        """Say that no claim stands under this name. Otherwise the next runner looks for one."""


class WorkStore(Protocol):
    def all(self) -> list[Work]: ...

    def get(self, uid: str) -> Work | None: ...

    async def save(self, work: Work) -> None: ...

    def forget(self, work: Work) -> None: ...

    def lock(self, uid: str) -> Lock | None: ...

    def lock_landing(self) -> Lock | None: ...

    def take_seat(self) -> Seat: ...

    def abandoned_seats(self) -> list[Seat]: ...


class RunStore(Protocol):
    async def begin(self, run: Run) -> Lock:
        """It first waits for the programs of killed runs to end."""

    def save(self, run: Run) -> None: ...

    def append_log(self, run_id: str, index: int, text: str) -> None: ...

    def stops_asked(self, run_id: str) -> set[int]:
        """Give the indexes of the attempts to stop, and 0 for the run."""
