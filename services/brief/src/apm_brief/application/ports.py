"""What the use cases need from outside."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from apm_brief.domain.briefs.interview import Interview
from apm_brief.domain.plans.plan import Plan, PlanKey
from apm_brief.domain.proposals.batch import Batch, Outcome
from apm_brief.domain.research import Research
from apm_errors import ApmError, Code, Notice, Remedy, remedy

if TYPE_CHECKING:
    from pydantic import BaseModel

A = TypeVar("A", bound="BaseModel")
OnText = Callable[[str], Awaitable[None]] | None  # is given all that a model has written so far


@dataclass
class Usage:
    """What a piece of work took, and what its caller should know. Whatever spends or repairs adds to it."""

    planner: str
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    notices: list[Notice] = field(default_factory=list)
    plan_location: str = ""

    def warn(self, code: str, message: str, *remedies: Remedy) -> None:
        self.heed([Notice(code, message, remedies)])

    def heed(self, notices: Iterable[Notice]) -> None:
        self.notices = list(dict.fromkeys([*self.notices, *notices]))


@dataclass(frozen=True, slots=True)
class Applied:
    outcomes: Sequence[Outcome]  # one for each change, if the batch wants them
    change_id: int
    location: str
    notices: Sequence[Notice] = ()


@dataclass(frozen=True, slots=True)
class Writing:
    action: str  # what the history calls it
    dry_run: bool = False
    skip_task_files: bool = False


class Plans(Protocol):
    async def read(self, key: PlanKey, *, missing_ok: bool = False) -> Plan: ...

    async def read_open(self, key: PlanKey) -> Plan:
        """Leave out the tasks that are done or cancelled."""

    async def read_around(self, key: PlanKey, task_id: str) -> Plan:
        """Give a small plan whole. Of a large one: the first tasks, the first pending, and this one or its parent."""

    async def is_current(self, key: PlanKey, plan: Plan) -> bool:
        """Tell whether nothing has changed since this was read."""

    async def apply(self, key: PlanKey, batch: Batch, writing: Writing) -> Applied:
        """Make all of the changes or none, starting the plan if there is none."""


class Interviews(Protocol):
    """A project's interviews, each with its brief."""

    async def get(self, key: PlanKey, interview_id: str) -> Interview | None: ...

    async def save(self, key: PlanKey, interview: Interview) -> Interview:
        """Store the next revision, and give it. Fails with CONFLICT if the stored one is not `interview.revision`."""


def interview_moved_on(interview_id: str) -> ApmError:
    question = remedy("interview", "see its question", sessionId=interview_id)
    return ApmError(Code.CONFLICT, "Another call moved this interview on.", question)


@dataclass(frozen=True, slots=True)
class Query(Generic[A]):
    instructions: str
    material: str
    shape: type[A]
    on_text: OnText = None


class Model(Protocol):
    name: str  # of its provider, which results give as their planner

    async def answer(self, query: Query[A], usage: Usage) -> A:
        """Ask `usage.model`, or the configured one."""


class Researcher(Protocol):
    async def research(self, instructions: str, question: str, usage: Usage) -> Research: ...


@dataclass(frozen=True, slots=True)
class Advisers:
    """The outside services that have a key."""

    research_variable: str = ""  # the setting that turns the researcher on
    model: Model | None = None
    researcher: Researcher | None = None
    concurrency: int = 1
