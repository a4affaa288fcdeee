"""What the use cases need from outside."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, TypeVar

from apm_brief.domain.batch import Batch, Outcome
from apm_brief.domain.interview import Interview
from apm_brief.domain.plan import Plan, PlanKey
from apm_brief.domain.research import Research
from apm_errors import ApmError, Code, Notice

if TYPE_CHECKING:
    from pydantic import BaseModel

A = TypeVar("A", bound="BaseModel")


@dataclass
class Account:
    """What a piece of work took, and what its caller should know. Whatever spends or repairs adds to it."""

    planner: str
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    notices: list[Notice] = field(default_factory=list)
    plan_location: str = ""

    def warn(self, code: str, message: str) -> None:
        if (code, message) not in self.notices:
            self.notices.append(Notice(code, message))

    def saw(self, plan: Plan) -> Plan:
        self.plan_location = plan.location or self.plan_location
        for notice in plan.notices:
            self.warn(*notice)
        return plan


@dataclass(frozen=True, slots=True)
class Applied:
    outcomes: Sequence[Outcome]  # one for each change
    change_id: int
    location: str


@dataclass(frozen=True, slots=True)
class Writing:
    action: str  # what the history calls it
    dry_run: bool = False
    skip_task_files: bool = False


class Plans(Protocol):
    async def read(self, key: PlanKey, *, missing_ok: bool = False) -> Plan: ...

    async def read_around(self, key: PlanKey, task_id: str) -> Plan:
        """Give a small plan whole. Of a large one: the first tasks, the first pending, and this one or its parent."""

    async def apply(self, key: PlanKey, batch: Batch, writing: Writing) -> Applied:
        """Make all of the changes or none, starting the plan if there is none."""


class Interviews(Protocol):
    """A project's interviews, each with its brief."""

    async def get(self, key: PlanKey, interview_id: str) -> Interview | None: ...

    async def save(self, key: PlanKey, interview: Interview) -> Interview:
        """Store the next revision, and give it. Fails with CONFLICT if the stored one is not `interview.revision`."""


def interview_moved_on() -> ApmError:
    return ApmError(
        Code.CONFLICT, "Another call moved this interview on. Call with only sessionId to see its question."
    )


class Model(Protocol):
    async def answer(
        self,
        instructions: str,
        material: str,
        shape: type[A],
        account: Account,
        on_text: Callable[[str], Awaitable[None]] | None = None,
    ) -> A:
        """Ask `account.model`, or the configured one. `on_text` gets all that has been written so far."""


class Researcher(Protocol):
    async def research(self, instructions: str, question: str, account: Account) -> Research: ...


@dataclass(frozen=True, slots=True)
class Advisers:
    """The outside services that have a key."""

    model: Model | None = None
    researcher: Researcher | None = None
    concurrency: int = 1
