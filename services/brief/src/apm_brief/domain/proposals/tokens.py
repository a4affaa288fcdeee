"""The token of a work order. It carries all that its answer is checked against, so no order needs storing."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from apm_brief.domain.plans.plan import Plan, Task, digest
from apm_errors import invalid


class Order(StrEnum):
    EXPAND = "expand"
    REPLACE = "replace"  # expand, in place of the subtasks that nobody has started
    UPDATE = "update"
    REVISE = "revise"
    REFINE = "refine"


@dataclass(frozen=True, slots=True)
class Token:
    job: Order
    # Of each task that the order is about or, to revise, of the plan. To refine, of the plan and the document.
    fingerprints: tuple[str, ...]

    @classmethod
    def for_tasks(cls, job: Order, tasks: Iterable[Task]) -> "Token":
        return cls(job, tuple(task.fingerprint for task in tasks))

    @classmethod
    def for_plan(cls, plan: Plan) -> "Token":
        return cls(Order.REVISE, (plan.fingerprint,))

    @classmethod
    def for_draft(cls, plan: Plan, key: str) -> "Token":
        return cls(Order.REFINE, (plan.fingerprint, cls.mark_of(key)))

    @staticmethod
    def mark_of(key: str) -> str:
        return digest(key)[:6]

    @classmethod
    def parse(cls, text: str) -> "Token":
        job, *fingerprints = text.split("-")
        if job not in list(Order) or not fingerprints:
            raise invalid("token", "is no work order's. Give it just as the order has it.")
        return cls(Order(job), tuple(fingerprints))

    def __str__(self) -> str:
        return "-".join([self.job, *self.fingerprints])
