"""The columns of the table of a task's fields. The rows are the annotations of `Task`."""

from enum import Enum, StrEnum, auto
from typing import Any

from msgspec import Struct


class Kind(Enum):
    LINE = auto()
    TEXT = auto()  # Markdown, which gets a section in the task's file and in its context packet
    CHOICE = auto()
    NUMBER = auto()  # from 1 to the limit, or 0 for none
    LIST = auto()  # of texts
    IDS = auto()
    TASK_ID = auto()  # follows that task when it is moved, merged or imported, but does not wait for it
    OWN = auto()  # read, written and shown by code of its own


class Merge(Enum):
    """How a merge, an undo and a rewind treat a field."""

    WHOLE = auto()  # two different edits clash
    MEMBERS = auto()  # what either side added or removed counts
    NEVER = auto()  # it is bookkeeping, or has a merge of its own


class Stored(Enum):
    """Where the plan file has a field."""

    ALWAYS = auto()
    IF_SET = auto()
    IN_APM = auto()  # if set. Only outside `apm` is a value that we can't read kept as it was.


class Field(Struct, frozen=True):
    key: str  # in the plan file, and the JSON name in the protos
    kind: Kind
    merge: Merge
    label: str = ""  # without one, the history, task files, packets and rows leave it out
    stored: Stored = Stored.IF_SET
    limit: int = 0  # the highest number, or the most bytes if that is not the usual 1 MB
    name: str = ""  # this and the rest are taken from `Task`
    default: Any = None
    choices: type[StrEnum] | None = None
