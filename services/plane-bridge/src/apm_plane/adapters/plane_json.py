"""Plane's JSON as the domain's values. A reference is an id or, when it was expanded, an object."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from apm_plane.domain.model import (
    NEVER,
    Attachment,
    Comment,
    Group,
    Item,
    ItemRef,
    Label,
    NamedItem,
    Project,
    Relations,
    State,
    User,
)

Json = Mapping[str, Any]

_GUEST = 5
_OTHER_RELATIONS = ("duplicate", "relates_to", "start_after", "start_before", "finish_after", "finish_before")


def user(row: Json) -> User:
    full_name = f"{row.get('first_name') or ''} {row.get('last_name') or ''}".strip()
    email = row.get("email") or ""
    return User(row["id"], row.get("display_name") or full_name or email, email, full_name, row.get("role") == _GUEST)


def project(row: Json) -> Project:
    joined, archived = bool(row.get("is_member", True)), bool(row.get("archived_at"))
    as_guest, has_default = row.get("member_role") == _GUEST, bool(row.get("default_assignee"))
    return Project(row["id"], row["identifier"], row["name"], joined, archived, as_guest, has_default)


def state(row: Json) -> State:
    return State(row["id"], row["name"], row["group"], bool(row.get("default")))


def label(row: Json) -> Label:
    return Label(row["id"], row["name"])


def group(row: Json) -> Group:
    return Group(row["id"], row["name"])


def item(row: Json) -> Item:
    return Item(
        id=row["id"],
        number=int(row.get("sequence_id") or 0),
        project_id=_id(row.get("project")),
        title=row.get("name") or "",
        description_html=row.get("description_html") or "",
        priority=row.get("priority") or "none",
        state_id=_id(row.get("state")),
        assignee_ids=tuple(map(_id, row.get("assignees") or ())),
        label_ids=tuple(map(_id, row.get("labels") or ())),
        parent_id=_id(row.get("parent")),
        start_date=row.get("start_date") or "",
        target_date=row.get("target_date") or "",
        created_at=_moment(row.get("created_at")),
        updated_at=_moment(row.get("updated_at")),
        external_source=row.get("external_source") or "",
        external_id=row.get("external_id") or "",
        archived=bool(row.get("archived_at")),
        is_draft=bool(row.get("is_draft")),
        created_by=_id(row.get("created_by")),
        updated_by=_id(row.get("updated_by")),
        identifier=row["project"]["identifier"] if isinstance(row.get("project"), Mapping) else "",
        assignees=tuple(user(it) for it in row.get("assignees") or () if isinstance(it, Mapping)),
        labels=tuple(label(it) for it in row.get("labels") or () if isinstance(it, Mapping)),
    )


def named_item(row: Json) -> NamedItem:
    return NamedItem(
        item(row),
        project(row["project"]),
        state(row["state"]) if _id(row.get("state")) else None,
        [user(it) for it in row["assignees"]],
        [label(it) for it in row["labels"]],
    )


def comment(row: Json) -> Comment:
    author = user(row["actor"]) if _id(row.get("actor")) else None
    html, source, external_id = (row.get(name) or "" for name in ("comment_html", "external_source", "external_id"))
    updated_at = _moment(row["updated_at"]) if row.get("updated_at") else None
    return Comment(row["id"], author, _moment(row["created_at"]), html, source, external_id, updated_at)


def attachment(row: Json) -> Attachment:
    return Attachment(str(row["attributes"].get("name", "")), _id(row.get("created_by")))


def relations(row: Json, project_id: str) -> Relations:
    def ref(entry: Json | str) -> ItemRef:
        # Plane 1.3.0 gives bare ids, and so no project.
        return ItemRef(project_id, entry) if isinstance(entry, str) else ItemRef(entry["project_id"], entry["issue_id"])

    blocked_by, blocking = ([ref(entry) for entry in row[kind]] for kind in ("blocked_by", "blocking"))
    return Relations(blocked_by, blocking, [ref(entry) for kind in _OTHER_RELATIONS for entry in row.get(kind, ())])


def _id(reference: Json | str | None) -> str:
    return (reference.get("id") if isinstance(reference, Mapping) else reference) or ""


def _moment(text: str | None) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC) if text else NEVER  # Plane writes the key owner's time zone
