"""What a plan is made of. Everything here is immutable, so a value can be shared and kept as it was."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Iterator
from enum import EnumType, StrEnum
from typing import Annotated, get_args

from msgspec import Struct, structs

from apm_task.domain.plan.field import Field, Kind, Merge, Stored
from apm_task.domain.plan.guidance import Guidance
from apm_task.domain.plan.wording import PLACEMENT, wording_of

Texts = tuple[str, ...]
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


class TaskType(StrEnum):
    TASK = "task"
    BUG = "bug"
    EPIC = "epic"


OPEN = frozenset({Status.PENDING, Status.IN_PROGRESS})
CLOSED = frozenset({Status.DONE, Status.CANCELLED})
FINISHED = frozenset({Status.REVIEW, Status.DONE})


class NoteKind(StrEnum):
    NOTE = "note"
    RELEASE = "release"
    COMPLETION = "completion"
    QUESTION = "question"
    PARKED = "parked"  # after too many claims that came to nothing
    ANSWER = "answer"
    APPROVAL = "approval"
    REOPENING = "reopening"
    LANDING = "landing"


class CheckOutcome(StrEnum):
    PASSED = "passed"
    NOT_RUN = "not-run"
    OVERRIDDEN = "overridden"


class Writer(StrEnum):
    PERSON = "person"  # in a terminal or on the board
    HOLDER = "holder"  # of the claim, so the note tells of progress


class Note(Struct, frozen=True, omit_defaults=True, rename="camel"):  # the plan file has it as msgspec encodes it
    kind: str = ""
    at: str = ""
    author: str = ""
    text: str = ""
    commit: str = ""
    evidence: str = ""
    branch: str = ""
    check: str = ""  # a CheckOutcome
    check_detail: str = ""
    awaits: Texts = ()  # what a completion left to come: "landing", "approval"
    target: str = ""  # the branch to land on
    writer: str = ""
    extra: Extra = ()


class Ending(StrEnum):
    COMPLETED = "completed"
    RELEASED = "released"
    ASKED = "asked"
    REVIEWED = "reviewed"
    STATUS_SET = "status-set"  # by the holder
    TAKEN = "taken"  # by another claim, or by a person


class Attempt(Struct, frozen=True, omit_defaults=True):
    """What the plan itself says of a claim. It goes wherever the plan does, which the lease does not."""

    key: str = ""  # a digest of the claimId
    agent: str = ""
    ids: tuple[str, ...] = ()  # that the holder has known the task by
    ended: str = ""
    failed: bool = False  # it was released or expired, which counts toward parking the task
    review: bool = False  # its agent came to review the work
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
    # The rest is what the item showed when it was last read. task.proto describes each.
    assigned_to: str = ""
    blocked_by: Texts = ()
    due: str = ""
    attachments: str = ""
    has_images: bool = False
    seen_at: str = ""


ITEM_FACTS = ("assigned_to", "blocked_by", "due", "attachments", "has_images", "seen_at")


class SyncRule(Struct, frozen=True):
    """Only the Plane bridge reads it. It is added or removed, never edited, so clones can't conflict over one."""

    kind: str = ""
    workspace: str = ""
    project_id: str = ""
    project: str = ""
    assignee_id: str = ""
    assignee: str = ""
    label_id: str = ""
    label: str = ""
    cycle_id: str = ""
    cycle: str = ""
    module_id: str = ""
    module: str = ""
    task_uid: str = ""
    item_id: str = ""
    extra: Extra = ()


class Task(Struct, frozen=True, omit_defaults=True, gc=False):
    """A top-level task or a subtask. Its annotations are the table of fields, in the plan file's order.

    Only a subtask may have no priority.
    """

    id: Annotated[str, Field("id", Kind.OWN, Merge.WHOLE, stored=Stored.ALWAYS)]
    uid: Annotated[str, Field("uid", Kind.OWN, Merge.NEVER, stored=Stored.IN_APM)]
    title: Annotated[str, Field("title", Kind.LINE, Merge.WHOLE, "Title", Stored.ALWAYS)]
    description: Annotated[str, Field("description", Kind.TEXT, Merge.WHOLE, "Description", Stored.ALWAYS)] = ""
    status: Annotated[Status, Field("status", Kind.CHOICE, Merge.WHOLE, "Status", Stored.ALWAYS)] = Status.PENDING
    priority: Annotated[Priority | None, Field("priority", Kind.CHOICE, Merge.WHOLE, "Priority")] = None
    dependencies: Annotated[Texts, Field("dependencies", Kind.IDS, Merge.MEMBERS, "Dependencies", Stored.ALWAYS)] = ()
    details: Annotated[str, Field("details", Kind.TEXT, Merge.WHOLE, "Details", Stored.ALWAYS)] = ""
    test_strategy: Annotated[str, Field("testStrategy", Kind.TEXT, Merge.WHOLE, "Test strategy", Stored.ALWAYS)] = ""
    type: Annotated[TaskType | None, Field("type", Kind.CHOICE, Merge.WHOLE, "Type")] = None
    labels: Annotated[Texts, Field("labels", Kind.LIST, Merge.MEMBERS, "Labels")] = ()
    files: Annotated[Texts, Field("files", Kind.LIST, Merge.MEMBERS, "Files")] = ()
    discovered_from: Annotated[str, Field("discoveredFrom", Kind.TASK_ID, Merge.WHOLE, "Discovered from")] = ""
    subtasks: Annotated[tuple["Task", ...], Field("subtasks", Kind.OWN, Merge.NEVER, stored=Stored.ALWAYS)] = ()
    requirements: Annotated[Texts, Field("requirements", Kind.IDS, Merge.MEMBERS, "Requirements", Stored.IN_APM)] = ()
    origin: Annotated[str, Field("origin", Kind.LINE, Merge.WHOLE, stored=Stored.IN_APM)] = ""
    complexity: Annotated[int, Field("complexity", Kind.NUMBER, Merge.WHOLE, "Complexity", Stored.IN_APM, 10)] = 0
    # The highest subtask number ever given.
    last_subtask: Annotated[int, Field("lastSubtaskId", Kind.OWN, Merge.NEVER, stored=Stored.IN_APM)] = 0
    notes: Annotated[tuple[Note, ...], Field("notes", Kind.OWN, Merge.MEMBERS, "Notes", Stored.IN_APM)] = ()
    attempts: Annotated[tuple[Attempt, ...], Field("attempts", Kind.OWN, Merge.MEMBERS, stored=Stored.IN_APM)] = ()
    # Which wording of each requirement the work was done to. See old_work.py.
    wordings: Annotated[Texts, Field("wordings", Kind.OWN, Merge.MEMBERS, stored=Stored.IN_APM)] = ()
    plane: Annotated[PlaneLink | None, Field("plane", Kind.OWN, Merge.WHOLE, "Plane", Stored.IN_APM)] = None

    extra: Extra = ()
    apm_extra: Extra = ()
    key_order: Texts = ()  # as it was stored, if that is not the usual order

    @property
    def open_attempt(self) -> Attempt | None:
        """Tell work that an agent started from work that a person did."""
        unended = (each for each in reversed(self.attempts) if not each.ended)
        return next(unended, None) if self.status is Status.IN_PROGRESS else None

    def with_subtasks(self) -> tuple["Task", ...]:
        return (self, *self.subtasks)


def _enum_in(hint: object) -> type[StrEnum] | None:
    if isinstance(hint, EnumType) and issubclass(hint, StrEnum):
        return hint
    return next(filter(None, map(_enum_in, get_args(hint))), None)


FIELDS = {
    each.name: structs.replace(row, name=each.name, default=each.default, choices=_enum_in(each.type))
    for each in structs.fields(Task)
    for row in get_args(each.type)
    if isinstance(row, Field)
}
PLAIN_FIELDS = [field for field in FIELDS.values() if field.kind is not Kind.OWN]
SHOWN_FIELDS = [field for field in PLAIN_FIELDS if field.label]
TOP_FIELDS = [field for field in PLAIN_FIELDS if field.stored is not Stored.IN_APM]
REFERENCES = [field.name for field in PLAIN_FIELDS if field.kind is Kind.TASK_ID]


def with_references(task: Task, renamed: Callable[[str], str]) -> Task:
    new = {name: renamed(old) for name in REFERENCES if (old := getattr(task, name))}
    keys = {FIELDS[name].key for name in new if new[name] != getattr(task, name)}  # as stored, they name the old id
    return structs.replace(task, **new, extra=tuple(x for x in task.extra if x[0] not in keys)) if keys else task


def nodes_of(tasks: Iterable[Task | None]) -> Iterator[Task]:
    """Give each task that is there, followed by its subtasks."""
    return (node for task in tasks if task for node in (task, *task.subtasks))


class Requirement(Struct, frozen=True):
    id: str = ""
    title: str = ""
    text: str = ""
    origin: str = ""
    retired: bool = False
    extra: Extra = ()
    first_wording: str = ""

    def __post_init__(self) -> None:
        if not self.first_wording:
            structs.force_setattr(self, "first_wording", self.wording)

    @property
    def wording(self) -> str:
        return wording_of(self.title, self.text)

    @property
    def statement(self) -> str:
        """Give its text for a reader, without what only planning compares."""
        return self.text.partition(PLACEMENT)[0]


class Header(Struct, frozen=True):
    """All that a plan holds besides its tasks and counters."""

    project_name: str = ""
    requirements: tuple[Requirement, ...] = ()
    extra: Extra = ()
    metadata_extra: Extra = ()
    apm_extra: Extra = ()
    key_order: tuple[str, ...] = ()
    metadata_key_order: tuple[str, ...] = ()
    guidance: tuple[Guidance, ...] = ()
    sync_rules: tuple[SyncRule, ...] = ()


class Counters(Struct, frozen=True):
    """The highest ids ever given. They only go up, whatever is deleted, undone or rewound."""

    task: int = 0
    requirement: int = 0

    def at_least(self, other: "Counters") -> "Counters":
        return Counters(max(self.task, other.task), max(self.requirement, other.requirement))


class Origin(Struct, frozen=True, omit_defaults=True):
    """Where and how a claim was asked for."""

    place: str = ""  # a digest of the token's name and the checkout
    user: str = ""  # this and `session` are set in a terminal
    session: str = ""
    terms: str = ""  # the caller's own record of what it asked for
    after: str = ""  # the id of the claim that it followed
    last_made: str = ""  # differs once a commit is made in its worktree


class Claim(Struct, frozen=True, omit_defaults=True):
    id: str
    agent: str
    expires_at: float  # seconds since the epoch
    lease_seconds: int
    subtasks: tuple[tuple[str, str], ...] = ()  # the ids that the holder has known them by, with their uids
    heard: str = ""  # digests of what the holder knows of the task
    origin: Origin | None = None
    review: bool = False

    def holds(self, task: Task) -> bool:
        """A person may have changed the task's status in the file, which ends the claim."""
        return task.status is Status.REVIEW if self.review else task.status in OPEN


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
