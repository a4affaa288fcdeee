"""The record of a run. runner.proto describes the fields."""

from msgspec import Struct

from apm_runner.domain.options import Options
from apm_runner.domain.tasks import InboxItem


class Attempt(Struct):
    index: int
    task_id: str
    task_uid: str
    title: str
    number: int
    agent: str
    client: str
    branch: str
    start_time: float
    phase: str = "setup"
    step: str = ""
    end_time: float | None = None
    cost: float | None = None
    outcome: str = ""
    detail: str = ""


class LandedTask(Struct, frozen=True):
    id: str
    title: str
    commit: str
    seconds: float
    cost: float | None
    target: str = ""


class Summary(Struct, frozen=True):
    outcome: str
    text: str
    inbox: tuple[InboxItem, ...] = ()
    kept_branches: tuple[str, ...] = ()


class Run(Struct):
    id: str
    start_time: float
    options: Options
    version: int = 1
    state: str = "running"
    end_time: float | None = None
    attempts: list[Attempt] = []
    landed: list[LandedTask] = []
    cost: float | None = None
    pauses: dict[str, float] = {}
    summary: Summary | None = None

    def mark_killed(self, last_seen: float) -> None:
        self.state, self.end_time = "killed", last_seen
        for attempt in self.attempts:
            if attempt.end_time is None:
                attempt.end_time, attempt.outcome = last_seen, "killed"


class Event(Struct, frozen=True):
    time: float
    kind: str
    text: str
    task_id: str = ""
    title: str = ""
    agent: str = ""
    commit: str = ""
