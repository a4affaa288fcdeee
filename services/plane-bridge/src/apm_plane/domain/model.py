"""Plane's things, as far as the bridge needs them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, TypedDict

STATE_GROUPS = ("backlog", "unstarted", "started", "completed", "cancelled")
PRIORITIES = ("urgent", "high", "medium", "low", "none")
MAX_TITLE_LENGTH = 255
SOURCE = "agentpm"  # the external source of our items and comments
NEVER = datetime.fromtimestamp(0, UTC)


def stored_moment(text: str) -> datetime | None:
    """Read a time from the plan or the journal, which a hand may have edited."""
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text).astimezone(UTC)
    return None


@dataclass(frozen=True, slots=True)
class User:
    id: str
    display_name: str
    email: str = ""
    full_name: str = ""
    is_guest: bool = False  # only the workspace's list of members tells

    @property
    def qualified_name(self) -> str:
        return f"{self.display_name} ({self.email})" if self.email else self.display_name


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    identifier: str
    name: str
    joined: bool = True
    archived: bool = False
    as_guest: bool = False
    has_default_assignee: bool = False  # who gets every item that is made with none

    def key_of(self, item: "Item") -> str:
        return f"{self.identifier}-{item.number}"


@dataclass(frozen=True, slots=True)
class State:
    id: str
    name: str
    group: str
    is_default: bool = False


@dataclass(frozen=True, slots=True)
class Label:
    id: str
    name: str


GroupKind = Literal["cycle", "module"]


@dataclass(frozen=True, slots=True)
class Group:
    """A cycle or a module."""

    id: str
    name: str


@dataclass(frozen=True, slots=True)
class ItemRef:
    project_id: str
    item_id: str


@dataclass(frozen=True, slots=True)
class Item:
    """A work item. Fields that a request left out have their defaults."""

    id: str
    number: int = 0
    project_id: str = ""
    title: str = ""
    description_html: str = ""
    priority: str = "none"
    state_id: str = ""
    assignee_ids: tuple[str, ...] = ()
    label_ids: tuple[str, ...] = ()
    parent_id: str = ""
    start_date: str = ""
    target_date: str = ""
    created_at: datetime = NEVER
    updated_at: datetime = NEVER  # Plane moves it again shortly after answering a write
    external_source: str = ""
    external_id: str = ""
    archived: bool = False
    is_draft: bool = False
    created_by: str = ""
    updated_by: str = ""
    # As they are named now, if the request asked for that. A new name moves no item.
    identifier: str = field(default="", compare=False)  # its project's
    assignees: tuple[User, ...] = field(default=(), compare=False)
    labels: tuple[Label, ...] = field(default=(), compare=False)

    @property
    def ref(self) -> ItemRef:
        return ItemRef(self.project_id, self.id)


@dataclass(frozen=True, slots=True)
class NamedItem:
    """An item with the things that its ids stand for."""

    item: Item
    project: Project
    state: State | None
    assignees: Sequence[User]
    labels: Sequence[Label]

    @property
    def key(self) -> str:
        return self.project.key_of(self.item)

    @property
    def ref(self) -> ItemRef:
        return ItemRef(self.project.id, self.item.id)


class ItemFields(TypedDict, total=False):
    """What to write, under Plane's own names: it ignores any other name without a word."""

    name: str
    description_html: str
    priority: str
    state: str
    assignees: list[str]
    labels: list[str]
    parent: str | None
    start_date: str | None
    target_date: str | None
    external_source: str
    external_id: str


@dataclass(frozen=True, slots=True)
class Comment:
    id: str
    author: User | None
    created_at: datetime
    html: str
    external_source: str = ""
    external_id: str = ""
    updated_at: datetime | None = None

    def is_unchanged_since(self, moment: datetime) -> bool:
        return self.updated_at is not None and self.updated_at <= moment


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    created_by: str


@dataclass(frozen=True, slots=True)
class Relations:
    blocked_by: Sequence[ItemRef]
    blocking: Sequence[ItemRef]
    others: Sequence[ItemRef]  # of any other kind
