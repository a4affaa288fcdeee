"""One task, from and to the object that the plan file holds."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from apm_task.adapters.plan_format import values
from apm_task.adapters.plan_format.json_text import check_nesting, json_text, parse_exactly
from apm_task.adapters.plan_format.values import count_of, extra_of, id_of, ids_of, text_of
from apm_task.domain.plan.field import Kind, Stored
from apm_task.domain.plan.limits import MOST_NESTING
from apm_task.domain.plan.task import (
    FIELDS,
    PLAIN_FIELDS,
    Attempt,
    Baseline,
    Extra,
    Note,
    PlaneLink,
    Priority,
    Task,
    derived_uid,
    number_in,
)

_TOP = {field.key: field for field in FIELDS.values() if field.stored is not Stored.IN_APM}
_APM = {field.key: field for field in FIELDS.values() if field.stored is Stored.IN_APM}
_KEYS = (*_TOP, "apm")
_SUBTASK_KEYS = tuple(key for key in _KEYS if key != "subtasks")  # a third level is carried along unread
_READERS = {field.key: values.reader_of(field) for field in PLAIN_FIELDS}
# Most values are as we write them, and these let a large plan skip the lenient reading.
_TEXTS = {key: field.name for key, field in _TOP.items() if field.kind in (Kind.LINE, Kind.TEXT)}
_CHOICES = {(key, str(each)): each for key, field in _TOP.items() for each in field.choices or ()}
_WRITTEN = [(key, field.name, field.stored is Stored.ALWAYS) for key, field in _TOP.items()]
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
    read: dict[str, Any] = {"id": task_id, "title": ""}
    extra = []
    for key, value in stored.items():
        if type(value) is str and key in _TEXTS:
            read[_TEXTS[key]] = value
        elif type(value) is str and (key, value) in _CHOICES:
            read[_TOP[key].name] = _CHOICES[key, value]
        elif key not in keys:
            extra.append((key, json_text(value, depth)))
        elif key not in ("id", "subtasks", "apm"):
            read[_TOP[key].name], is_exact = _READERS[key](value)
            if not is_exact:  # it is written back as it was, until someone sets that field
                extra.append((key, json_text(value, depth)))
    apm = object_of(stored.get("apm"), "apm")
    read["uid"] = text_of(apm.get("uid")) or derived_uid(task_id, read["title"])
    if apm.keys() - {"uid"}:
        for key, value in apm.items():
            if key in _APM and key != "uid":
                read[_APM[key].name] = _READERS[key](value)[0] if key in _READERS else _read_own(key, value, depth + 2)
        read["apm_extra"] = extra_of(apm, _APM, depth + 1)
    if keys is _KEYS:
        read["priority"] = read.get("priority") or Priority.MEDIUM
    return Task(**read, extra=tuple(extra), key_order=values.unusual_order(tuple(stored), keys))


def _read_own(key: str, value: object, depth: int) -> object:
    if key == "plane":
        return _read_link(link, depth) if (link := object_of(value, "apm.plane")) else None
    if key == "lastSubtaskId":
        return count_of(value)
    read = {"notes": _read_note, "attempts": _read_attempt}[key]
    return tuple(read(each, depth + 1) for each in list_of(value, f"apm.{key}"))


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
    extra = raw(task.extra) if task.extra else {}
    stored = {key: value for key, name, always in _WRITTEN if (value := getattr(task, name)) or always or key in extra}
    if top_level:
        stored["subtasks"] = list(map(_subtask_object, task.subtasks))
    else:
        del stored["subtasks"]
    apm = {key: value for key, field in _APM.items() if (value := getattr(task, field.name))}
    if task.last_subtask and any(number_in(each.id.rpartition(".")[2]) >= task.last_subtask for each in task.subtasks):
        del apm["lastSubtaskId"]
    if task.notes:
        apm["notes"] = _objects(task.notes, _NOTE_KEYS)
    if task.attempts:
        apm["attempts"] = _objects(task.attempts, _ATTEMPT_KEYS)
    if task.plane:
        apm["plane"] = _link_object(task.plane)
    # As a subtask it carried a third level, which must not take the place of the subtasks that it has now.
    if top_level and "subtasks" in extra and parse_exactly(third_level := extra.pop("subtasks")):
        extra[values.free_key(task.extra, "originalSubtasks")] = third_level
    return in_order(stored | extra | {"apm": apm | raw(task.apm_extra)}, task.key_order)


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
