"""What the runner remembers of a task from its first attempt until it lands. Runners on one machine share it."""

import hashlib
import re
from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from apm_errors import listing
from apm_runner.domain.reports import why_no_change

MOST_RETURNS = 10


class Stage(StrEnum):
    RESTING = "resting"  # nothing is to be done until it is claimed again
    WORKING = "working"  # claimed; if no runner holds it, one died
    HANDED_IN = "handed-in"  # its completion has been sent, or is about to be


class Work(Struct):
    uid: str
    id: str
    title: str
    branch: str
    target: str
    version: int = 1
    stage: Stage = Stage.RESTING
    agent: str = ""
    claim_id: str = ""
    completions: int = 0  # that the task had when it was claimed
    base: str = ""  # the latest commit of the target that the branch was given
    starts: int = 0  # of agents
    failures: int = 0  # since it was last parked
    returns: int = 0  # for a conflict or an edit of the task, which are not the agent's failures
    feedback: str = ""  # for the next agent
    must_change: bool = False  # the branch was found wanting as it is
    is_touched: bool = False  # by the latest agent
    doubt: str = ""  # why a person must approve it
    report: str = ""  # of an agent that finished
    answers: str = ""  # a digest of the packet that the report answers; empty for any
    seconds: float = 0
    cost: float | None = None
    # Saved before the target moves, so that after a crash git can tell whether it did.
    landing_from: str = ""
    landing_as: str = ""

    def has_report_for(self, packet: str) -> bool:
        return bool(self.report) and self.answers in ("", digest(packet))

    def fail(self, feedback: str, *, must_change: bool = True) -> None:
        self.failures += 1
        self.feedback, self.report, self.must_change = feedback, "", must_change or self.must_change

    def send_back(self, feedback: str) -> None:
        self.returns += 1
        self.feedback, self.report = feedback, ""

    def touch(self) -> None:
        self.is_touched, self.must_change = True, False

    def is_accounted_for(self, report: str, *, has_work: bool) -> bool:
        """An agent that changed nothing must say why. What earlier ones left may be only half of the work."""
        return (has_work and self.is_touched) or bool(why_no_change(report))

    def settle_conflicts(self, base: str, one_sided: Sequence[str]) -> None:
        self.base = base
        if one_sided:
            self.doubt = f"Its conflict in {listing(one_sided, 5)} was settled by keeping only one side."

    def why_to_give_up(self, attempts: int) -> str:
        if self.failures >= attempts:
            return "Its one attempt failed." if self.failures == 1 else f"{self.failures} attempts failed."
        return f"The target or the task changed under it {self.returns} times." if self.returns >= MOST_RETURNS else ""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def branch_name(task_id: str, suffix: str = "") -> str:
    """An id can be any text, and a branch's name can't."""
    parts = [".".join(re.findall("[A-Za-z0-9_-]+", task_id[:40])).replace(".lock", "-lock"), suffix]
    return "-".join(["agentpm/task", *filter(None, parts)])


def plus(total: float | None, cost: float | None) -> float | None:
    """An unknown cost is not a cost of nothing."""
    return total if cost is None else (total or 0) + cost
