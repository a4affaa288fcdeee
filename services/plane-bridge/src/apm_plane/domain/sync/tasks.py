"""The plan's tasks, as far as a sync needs them."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from apm_plane.domain.keys import UUID
from apm_plane.domain.model import NEVER, ItemRef
from apm_plane.domain.sync.edges import Edges

CLOSED = ("done", "cancelled")
FINISHED = ("review", "done")
PLANE = "Plane"  # the author of a note that no person wrote

# Besides the fields, a link's baselines have these pairs. A merge of two clones takes each pair whole from one of them.
ASSIGNEES = "assignees"  # the people whose work it is, and digests of what that was worked out from
LABELS = "labels"  # their names, a line each, and a digest of their ids
COMMENT = "comment"  # a digest of the comment that we keep current, and its id
EXTERNAL_ID = "externalId"  # the source and the id, if those are not ours
GONE = "gone"  # on the remote side: archived or deleted
GUEST = "guest"  # on the remote side: the guest who made the item
PUBLISHED = "published"  # on the local side, if a person has named this item's project as the place for new items


class Baseline(NamedTuple):
    """What a field held on each side when the two last agreed."""

    local: str
    remote: str


class Outsider(NamedTuple):
    """A blocker that no task is linked to."""

    project_id: str
    state_id: str
    key: str  # empty once it is finished


@dataclass(frozen=True, slots=True)
class Link:
    workspace: str
    project_id: str
    item_id: str
    key: str
    url: str
    baselines: Mapping[str, Baseline] = field(default_factory=dict)  # by field, or by one of the names above
    edges: Edges = field(default_factory=Edges)
    posted: tuple[str, ...] = ()  # the ids of the notes that Plane has as comments of their own
    outsiders: Mapping[str, Outsider] = field(default_factory=dict)  # by item
    # What the task service acts on, or shows. task.proto describes each.
    assigned_to: str = ""
    blocked_by: tuple[str, ...] = ()
    due: str = ""
    attachments: str = ""
    has_images: bool = False
    seen_at: datetime = NEVER

    @property
    def ref(self) -> ItemRef:
        return ItemRef(self.project_id, self.item_id)

    @property
    def identifier(self) -> str:
        return self.key.rpartition("-")[0]

    @property
    def is_valid(self) -> bool:
        """Say whether Plane can be asked about it. A hand may have edited it."""
        has_ids = re.fullmatch(UUID, self.project_id) and re.fullmatch(UUID, self.item_id)
        return bool(has_ids and self.workspace and self.identifier)


@dataclass(frozen=True, slots=True)
class Note:
    kind: str
    at: str
    author: str
    text: str
    commit: str = ""
    evidence: str = ""
    awaits: tuple[str, ...] = ()  # what a completion left to come: landing, approval
    target: str = ""  # the branch to land on

    @property
    def id(self) -> str:
        return digest(self.at, self.author, self.text)

    @property
    def is_from_plane(self) -> bool:
        """With tokens, the author is in brackets after the token's name."""
        return bool(re.search(rf"(^|\(| in ){PLANE}\)?$", self.author))


@dataclass(frozen=True, slots=True)
class Task:
    """A task or a subtask. It names others by uid."""

    id: str
    uid: str
    title: str
    description: str = ""
    status: str = "pending"
    priority: str = ""  # only a subtask may have none
    parent: str = ""
    dependencies: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    link: Link | None = None
    labels: tuple[str, ...] = ()
    is_epic: bool = False
    is_shelved: bool = False  # its parent is cancelled or deferred, so no agent is offered it
    agent: str = ""  # of its latest claim
    ended: str = ""  # how that claim did

    @property
    def is_claimed(self) -> bool:
        return bool(self.agent) and not self.ended and self.status == "in-progress"

    @property
    def has_an_agents_status(self) -> bool:
        """Say whether the status is where an agent's work left it, and so nobody's decision."""
        left = {"completed": FINISHED, "released": ("pending", "deferred"), "asked": ("pending", "deferred")}
        is_following = self.is_epic and self.status in ("in-progress", "done")
        return self.is_claimed or is_following or self.status in left.get(self.ended, ())

    @property
    def questions(self) -> list[Note]:
        """Give those that it is parked with."""
        found: list[Note] = []
        for note in reversed(self.notes) if self.status in ("deferred", "review") else ():
            if note.kind in ("answer", "completion", "approval", "reopening"):
                break
            if note.kind in ("question", "parked"):
                found.insert(0, note)
        return found

    @property
    def baselines(self) -> Mapping[str, Baseline]:
        return self.link.baselines if self.link else {}

    @property
    def edges(self) -> Edges:
        return self.link.edges if self.link else Edges()

    def unposted(self, notes: Iterable[Note]) -> list[Note]:
        posted = self.link.posted if self.link else ()
        return list({each.id: each for each in notes if each.id not in posted}.values())

    def mark(self, name: str) -> Baseline:
        """Give a baseline, or an empty one."""
        return self.baselines.get(name, Baseline("", ""))

    def with_link(self, **changes: Any) -> "Task":
        return replace(self, link=self.link and replace(self.link, **changes))

    def with_note(self, note: Note) -> "Task":
        return replace(self, notes=(*self.notes, note))

    def with_baselines(self, baselines: Mapping[str, Baseline]) -> "Task":
        merged = {name: each for name, each in {**self.baselines, **baselines}.items() if any(each)}
        return self.with_link(baselines=merged)

    def offered_in_place(self) -> "Task":
        """Make it pending, and its half of the baseline too, so that its item stays where a person put it."""
        status = self.mark("status")._replace(local="pending")
        return replace(self, status="pending").with_baselines({"status": status})

    def with_edges(self, edges: Edges) -> "Task":
        return self.with_link(edges=edges)

    def with_posted(self, note: Note) -> "Task":
        return self.with_link(posted=(*self.link.posted, note.id)) if self.link else self


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]
