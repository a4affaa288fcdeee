"""A list of tasks to import, and what came of importing it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from apm_errors import Notice, Remedy, listing
from apm_task.domain.plan.task import Counters, Header, Task, nodes_of
from apm_text import shorten

AGENTPM = "agentpm"
SPEC_KIT = "speckit"
CHECKLIST = "checklist"


def notice_of(code: str, text: str, ids: Iterable[str], *remedies: Remedy) -> list[Notice]:
    """Give a warning that names some ids where its text has {}, or none if there are none."""
    names = listing((shorten(each, 80) for each in dict.fromkeys(ids)), 10)
    return [Notice(code, text.replace("{}", names), remedies)] if names else []


class Remark(NamedTuple):
    """A warning about some of a source's tasks. It will name those that are added, by the ids that they get."""

    code: str
    text: str  # with {} for the ids
    asides: Mapping[str, str]  # what to say after each id, by the task's uid or id in the source


@dataclass(frozen=True)
class Source:
    """Its ids are the other tool's, in any form, and may repeat. A dependency names a sibling before any other."""

    format: str
    location: str  # empty if the content came without a name
    tasks: Sequence[Task]
    tag: str = ""
    header: Header = field(default_factory=Header)
    counters: Counters = field(default_factory=Counters)
    notices: Sequence[Notice] = ()
    remarks: Sequence[Remark] = ()
    reuses_ids: bool = True
    id_key: str = ""  # the extra field that has each id as its file writes it, if the reader shortened them
    version_of: str = ""  # a tag that this one is another version of, and shares its tasks with
    tag_is_guess: bool = False  # the list may have another tag when it comes from elsewhere

    @property
    def nodes(self) -> Iterator[Task]:
        return nodes_of(self.tasks)


class Imported(msgspec.Struct):
    """What an import did. The pairs count tasks and subtasks."""

    added: tuple[int, int] = (0, 0)
    skipped: tuple[int, int] = (0, 0)
    id_changes: dict[str, str] = msgspec.field(default_factory=dict)
    kept_ids: list[str] = msgspec.field(default_factory=list)
    updated_ids: list[str] = msgspec.field(default_factory=list)  # of the skipped
