"""What a plan is made of. Everything here is immutable, so a value can be shared and kept as it was."""

import hashlib
import uuid
from enum import StrEnum

from msgspec import Struct

Extra = tuple[tuple[str, str], ...]
"""Fields that we don't know, as keys and JSON texts. One under a known key is a stored value that we couldn't read."""


class Status(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in-progress"
    REVIEW = "review"
    DONE = "done"
    DEFERRED = "deferred"
    CANCELLED = "cancelled"


class Priority(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


OPEN = frozenset({Status.PENDING, Status.IN_PROGRESS})


class NoteKind(StrEnum):
    NOTE = "note"
    RELEASE = "release"
    COMPLETION = "completion"


class Note(Struct, frozen=True, omit_defaults=True):
    kind: str = ""
    at: str = ""
    author: str = ""
    text: str = ""
    commit: str = ""
    evidence: str = ""
    extra: Extra = ()


class Ending(StrEnum):
    COMPLETED = "completed"
    RELEASED = "released"
    STATUS_SET = "status-set"  # by the holder
    TAKEN = "taken"  # by another claim, or by a person


class Attempt(Struct, frozen=True, omit_defaults=True):
    """What the plan itself says of a claim. It goes wherever the plan does, which the lease does not."""

    key: str = ""  # a digest of the claimId
    agent: str = ""
    ids: tuple[str, ...] = ()  # that the holder has known the task by
    ended: str = ""
    extra: Extra = ()


class Baseline(Struct, frozen=True):
    """What a field held on each side when the plan and Plane last agreed."""

    local: str = ""
    remote: str = ""
    extra: Extra = ()


class PlaneLink(Struct, frozen=True):
    workspace: str = ""
    project_id: str = ""
    item_id: str = ""
    key: str = ""
    url: str = ""
    baselines: tuple[tuple[str, Baseline], ...] = ()  # by the field's name in the plan file
    extra: Extra = ()


class Task(Struct, frozen=True, omit_defaults=True, gc=False):
    """A top-level task or a subtask."""

    id: str
    uid: str
    title: str
    description: str = ""
    status: Status = Status.PENDING
    priority: Priority | None = None  # only a subtask may have none
    dependencies: tuple[str, ...] = ()
    details: str = ""
    test_strategy: str = ""
    subtasks: tuple["Task", ...] = ()
    requirements: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    origin: str = ""
    complexity: int = 0
    plane: PlaneLink | None = None
    last_subtask: int = 0  # the highest subtask number ever given
    extra: Extra = ()
    apm_extra: Extra = ()
    key_order: tuple[str, ...] = ()  # as it was stored, if that is not the usual order
    attempts: tuple[Attempt, ...] = ()

    @property
    def open_attempt(self) -> Attempt | None:
        """Tell work that an agent started from work that a person did."""
        unended = (each for each in reversed(self.attempts) if not each.ended)
        return next(unended, None) if self.status is Status.IN_PROGRESS else None

    def with_subtasks(self) -> tuple["Task", ...]:
        return (self, *self.subtasks)


class Requirement(Struct, frozen=True):
    id: str = ""
    title: str = ""
    text: str = ""
    origin: str = ""
    retired: bool = False
    extra: Extra = ()


class Header(Struct, frozen=True):
    """All that a plan holds besides its tasks and counters."""

    project_name: str = ""
    requirements: tuple[Requirement, ...] = ()
    extra: Extra = ()
    metadata_extra: Extra = ()
    apm_extra: Extra = ()
    key_order: tuple[str, ...] = ()
    metadata_key_order: tuple[str, ...] = ()


class Counters(Struct, frozen=True):
    """The highest ids ever given. They only go up, whatever is deleted, undone or rewound."""

    task: int = 0
    requirement: int = 0

    def at_least(self, other: "Counters") -> "Counters":
        return Counters(max(self.task, other.task), max(self.requirement, other.requirement))


class Claim(Struct, frozen=True, omit_defaults=True):
    id: str
    agent: str
    expires_at: float  # seconds since the epoch
    lease_seconds: int
    subtasks: tuple[tuple[str, str], ...] = ()  # the ids that the holder has known them by, with their uids


def new_uid() -> str:
    return uuid.uuid4().hex


def derived_uid(*facts: str) -> str:
    """Give the uid of a task that was found without one, the same in every clone."""
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:32]


def number_in(text: str) -> int:
    """Give the number that an id, or a part of one, is. Slugs count as 0."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 16 else 0


def id_order(task_id: str) -> tuple[float, str]:
    return (number_in(task_id) or float("inf"), task_id)


def without_key(extra: Extra, key: str) -> Extra:
    return tuple(field for field in extra if field[0] != key)
