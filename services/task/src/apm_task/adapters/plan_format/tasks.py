"""One task, from and to the object that the plan file holds."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from apm_task.adapters.plan_format import values
from apm_task.adapters.plan_format.json_text import check_nesting, json_text, parse_exactly
from apm_task.adapters.plan_format.values import count_of, extra_of, id_of, ids_of, text_of
from apm_task.domain.plan.limits import MOST_NESTING
from apm_task.domain.plan.task import (
    Attempt,
    Baseline,
    Extra,
    Note,
    PlaneLink,
    Priority,
    Status,
    Task,
    derived_uid,
    number_in,
)

_TEXT_KEYS = ("title", "description", "details", "testStrategy")
_KEYS = (
    "id",
    "title",
    "description",
    "status",
    "priority",
    "dependencies",
    "details",
    "testStrategy",
    "subtasks",
    "apm",
)
_SUBTASK_KEYS = tuple(key for key in _KEYS if key != "subtasks")  # a third level is carried along unread
_APM_KEYS = frozenset({"uid", "requirements", "origin", "complexity", "lastSubtaskId", "notes", "attempts", "plane"})
_NOTE_KEYS = ("kind", "at", "author", "text", "commit", "evidence")
_ATTEMPT_KEYS = ("key", "agent", "ids", "ended")
_LINK_KEYS = ("workspace", "projectId", "itemId", "key", "url")
_TASK_DEPTH, SUBTASK_DEPTH = 3, 5  # how far into the file's JSON their objects are


class MisshapenError(Exception):
    """The JSON is sound, but something in it is of the wrong kind."""


def object_of(value: object, what: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise MisshapenError(f"{what} must be an object")
    return value or {}


def list_of(value: object, what: str) -> list[Any]:
    if not values.is_blank(value) and not isinstance(value, list):
        raise MisshapenError(f"{what} must be a list")
    return value if isinstance(value, list) else []


def read_task(value: object) -> Task:
    """Read a top-level task. If it has no id, the result has an empty one, and should be read again with one."""
    stored = _task_object(value, _KEYS)
    task = _read(stored, id_of(stored.get("id")), _KEYS)
    if entries := list_of(stored.get("subtasks"), "subtasks"):
        subtasks = _read_subtasks(task, [_task_object(entry, _SUBTASK_KEYS) for entry in entries])
        highest = max(number_in(subtask.id.rpartition(".")[2]) for subtask in subtasks)
        task = replace(task, subtasks=subtasks, last_subtask=max(task.last_subtask, highest))
    return task


def with_id(value: object, task_id: str) -> dict[str, Any]:
    return _task_object(value, _KEYS) | {"id": task_id}


def _task_object(value: object, keys: tuple[str, ...]) -> dict[str, Any]:
    if isinstance(value, str):
        return {"title": value}
    if not isinstance(value, dict):
        raise MisshapenError(f"a task must be an object, not {json_text(value)[:40]}")
    return value if all(key in keys for key in value) else values.with_known_spellings(value, keys)


def _read_subtasks(parent: Task, entries: list[dict[str, Any]]) -> tuple[Task, ...]:
    stored_ids = [id_of(entry.get("id")) for entry in entries]
    highest = max(parent.last_subtask, *(number_in(each.rpartition(".")[2]) for each in stored_ids))
    ids = []
    for stored_id in stored_ids:
        highest += not stored_id
        ids.append(stored_id if "." in stored_id else f"{parent.id}.{stored_id or highest}")
    siblings = set(ids)
    subtasks = []
    for entry, stored_id, subtask_id in zip(entries, stored_ids, ids, strict=True):
        subtask = _read(entry, subtask_id, _SUBTASK_KEYS)
        if "." not in stored_id:
            as_siblings = ((each, f"{parent.id}.{each}") for each in subtask.dependencies)
            meant = (
                sibling if sibling in siblings and sibling != subtask_id else bare for bare, sibling in as_siblings
            )
            subtask = replace(subtask, dependencies=tuple(dict.fromkeys(meant)))
        subtasks.append(subtask)
    return tuple(subtasks)


def _read(stored: dict[str, Any], task_id: str, keys: tuple[str, ...]) -> Task:
    depth = _TASK_DEPTH if keys is _KEYS else SUBTASK_DEPTH
    status = values.status_of(stored.get("status"))
    priority = values.priority_of(stored.get("priority"))
    # A value that we can only approximate is written back as it was, until someone sets that field.
    approximated = [key for key in _TEXT_KEYS if isinstance(stored.get(key), list | dict)]
    if status is None:
        approximated.append("status")
    if priority is None and not values.is_blank(stored.get("priority")):
        approximated.append("priority")
        priority = values.nearest_priority(stored["priority"])
    apm = object_of(stored.get("apm"), "apm")
    title = text_of(stored.get("title"))
    return Task(
        id=task_id,
        uid=text_of(apm.get("uid")) or derived_uid(task_id, title),
        title=title,
        description=text_of(stored.get("description")),
        status=status or Status.DEFERRED,
        priority=priority or (Priority.MEDIUM if keys is _KEYS else None),
        dependencies=ids_of(stored["dependencies"]) if stored.get("dependencies") not in (None, []) else (),
        details=text_of(stored.get("details")),
        test_strategy=text_of(stored.get("testStrategy")),
        extra=extra_of(stored, set(keys).difference(approximated) if approximated else keys, depth),
        key_order=values.unusual_order(tuple(stored), keys),
        **(_read_apm(apm, depth + 1) if apm.keys() - {"uid"} else {}),
    )


def _read_apm(apm: dict[str, Any], depth: int) -> dict[str, Any]:
    link = object_of(apm.get("plane"), "apm.plane")
    return {
        "requirements": ids_of(apm.get("requirements")),
        "origin": text_of(apm.get("origin")),
        "complexity": min(count_of(apm.get("complexity")), 10),
        "last_subtask": count_of(apm.get("lastSubtaskId")),
        "notes": tuple(_read_note(note, depth + 2) for note in list_of(apm.get("notes"), "apm.notes")),
        "attempts": tuple(_read_attempt(each, depth + 2) for each in list_of(apm.get("attempts"), "apm.attempts")),
        "plane": _read_link(link, depth + 1) if link else None,
        "apm_extra": extra_of(apm, _APM_KEYS, depth),
    }


def _read_note(value: object, depth: int) -> Note:
    stored = {"text": value} if isinstance(value, str) else object_of(value, "a note")
    if all(key in _NOTE_KEYS and isinstance(text, str) for key, text in stored.items()):  # as we write them
        return Note(**stored)
    return Note(**{key: text_of(stored.get(key)) for key in _NOTE_KEYS}, extra=extra_of(stored, _NOTE_KEYS, depth))


def _read_attempt(value: object, depth: int) -> Attempt:
    stored = object_of(value, "an attempt")
    key, agent, ended = (text_of(stored.get(name)) for name in ("key", "agent", "ended"))
    return Attempt(key, agent, ids_of(stored.get("ids")), ended, extra_of(stored, _ATTEMPT_KEYS, depth))


def _read_link(stored: dict[str, Any], depth: int) -> PlaneLink:
    baselines = []
    for name, value in object_of(stored.get("baselines"), "apm.plane.baselines").items():
        sides = object_of(value, "a baseline")
        extra = extra_of(sides, ("local", "remote"), depth + 2)
        baselines.append((name, Baseline(text_of(sides.get("local")), text_of(sides.get("remote")), extra)))
    workspace, project_id, item_id, key, url = (text_of(stored.get(key)) for key in _LINK_KEYS)
    extra = extra_of(stored, (*_LINK_KEYS, "baselines"), depth)
    return PlaneLink(
        workspace, project_id, item_id, key, url, tuple(sorted(baselines, key=lambda each: each[0])), extra
    )


def task_object(task: Task, *, top_level: bool = True) -> dict[str, Any]:
    stored: dict[str, Any] = {
        "id": task.id,
        "title": task.title,
        "description": task.description,
        "status": task.status,
    }
    if task.priority:
        stored["priority"] = task.priority
    stored |= {"dependencies": task.dependencies, "details": task.details, "testStrategy": task.test_strategy}
    if top_level:
        stored["subtasks"] = list(map(_subtask_object, task.subtasks))
    highest = max((number_in(subtask.id.rpartition(".")[2]) for subtask in task.subtasks), default=0)
    apm = {
        "uid": task.uid,
        "requirements": task.requirements,
        "origin": task.origin,
        "complexity": task.complexity,
        "lastSubtaskId": task.last_subtask if task.last_subtask > highest else 0,
        "notes": _objects(task.notes, _NOTE_KEYS),
        "attempts": _objects(task.attempts, _ATTEMPT_KEYS),
        "plane": task.plane and _link_object(task.plane),
    }
    extra = raw(task.extra)
    # As a subtask it carried a third level, which must not take the place of the subtasks that it has now.
    if top_level and "subtasks" in extra and parse_exactly(third_level := extra.pop("subtasks")):
        extra[values.free_key(task.extra, "originalSubtasks")] = third_level
    return in_order(stored | extra | {"apm": filled(apm) | raw(task.apm_extra)}, task.key_order)


def _objects(records: Iterable[Note | Attempt], keys: tuple[str, ...]) -> list[object]:
    """One with no unknown keys encodes as it is, which matters where there are thousands."""
    return [
        filled({key: getattr(each, key) for key in keys}) | raw(each.extra) if each.extra else each for each in records
    ]


def _subtask_object(subtask: Task) -> dict[str, Any]:
    stored = task_object(subtask, top_level=False)
    # It may have been read as a task, with two more levels of room, and what is written must open again.
    if subtask.extra or subtask.apm_extra or subtask.notes or subtask.attempts or subtask.plane:
        encoded = msgspec.json.encode(stored)
        if encoded.count(b"[") + encoded.count(b"{") + SUBTASK_DEPTH > MOST_NESTING:
            check_nesting(parse_exactly(encoded), SUBTASK_DEPTH - 1)
    return stored


def _link_object(link: PlaneLink) -> dict[str, Any]:
    texts = (link.workspace, link.project_id, link.item_id, link.key, link.url)
    baselines = {name: {"local": each.local, "remote": each.remote} | raw(each.extra) for name, each in link.baselines}
    return dict(zip(_LINK_KEYS, texts, strict=True)) | {"baselines": baselines} | raw(link.extra)


def filled(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in stored.items() if value}


def raw(extra: Extra) -> dict[str, msgspec.Raw]:
    return {key: msgspec.Raw(text) for key, text in extra}


def in_order(stored: dict[str, Any], order: tuple[str, ...]) -> dict[str, Any]:
    return {key: stored[key] for key in order if key in stored} | stored if order else stored


def encode_task(task: Task) -> bytes:
    """Write a top-level task compactly, as the history and the database keep it."""
    return msgspec.json.encode(task_object(task))


def decode_task(encoded: bytes | str) -> Task:
    return read_task(parse_exactly(encoded))
