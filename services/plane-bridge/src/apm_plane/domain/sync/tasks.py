"""The plan's tasks, as far as a sync needs them."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from apm_plane.domain.keys import UUID
from apm_plane.domain.model import ItemRef
from apm_plane.domain.sync.edges import Edges


class Baseline(NamedTuple):
    """What a field held on each side when the two last agreed."""

    local: str
    remote: str


@dataclass(frozen=True, slots=True)
class Link:
    workspace: str
    project_id: str
    item_id: str
    key: str
    url: str
    baselines: Mapping[str, Baseline] = field(default_factory=dict)  # by field
    edges: Edges = field(default_factory=Edges)
    posted: tuple[str, ...] = ()  # the ids of the completions that Plane has as comments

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
class Completion:
    """The report that an agent left when it finished a task."""

    at: str
    author: str
    text: str
    commit: str = ""
    evidence: str = ""

    @property
    def id(self) -> str:
        return digest(self.at, self.author, self.text)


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
    completions: tuple[Completion, ...] = ()
    claimed_by: str = ""
    link: Link | None = None

    @property
    def baselines(self) -> Mapping[str, Baseline]:
        return self.link.baselines if self.link else {}

    @property
    def edges(self) -> Edges:
        return self.link.edges if self.link else Edges()

    @property
    def unposted(self) -> list[Completion]:
        posted = self.link.posted if self.link else ()
        return list({each.id: each for each in self.completions if each.id not in posted}.values())

    def with_baselines(self, baselines: Mapping[str, Baseline]) -> "Task":
        merged = {name: each for name, each in {**self.baselines, **baselines}.items() if any(each)}
        return replace(self, link=self.link and replace(self.link, baselines=merged))

    def with_edges(self, edges: Edges) -> "Task":
        return replace(self, link=self.link and replace(self.link, edges=edges))

    def with_posted(self, completion: Completion) -> "Task":
        return replace(self, link=self.link and replace(self.link, posted=(*self.link.posted, completion.id)))


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]
