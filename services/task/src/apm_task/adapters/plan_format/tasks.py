"""One task, from and to the object that the plan file holds."""

from typing import Any

import msgspec
from msgspec.structs import replace

from apm_task.adapters.plan_format import values
from apm_task.adapters.plan_format.json_text import check_nesting, json_text, parse_exactly
from apm_task.adapters.plan_format.record import read_record, record_object
from apm_task.adapters.plan_format.values import (
    MisshapenError,
    count_of,
    extra_of,
    id_of,
    in_order,
    list_of,
    object_of,
    raw,
    text_of,
)
from apm_task.domain.plan.field import Kind, Stored
from apm_task.domain.plan.limits import MOST_NESTING
from apm_task.domain.plan.task import (
    FIELDS,
    PLAIN_FIELDS,
    Attempt,
    Baseline,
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
# A person's own key, such as "Type" or "discovered_from", is not taken for one of the optional fields.
_OPTIONAL = {key for key, field in _TOP.items() if field.stored is Stored.IF_SET} - {"priority"}
_SPELT = {keys: [key for key in keys if key not in _OPTIONAL] for keys in (_KEYS, _SUBTASK_KEYS)}
_KNOWN = {keys: set(keys) for keys in (_KEYS, _SUBTASK_KEYS)}
_READERS = {field.key: values.reader_of(field) for field in PLAIN_FIELDS}
# Most values are as we write them, and these let a large plan skip the lenient reading.
_TEXTS = {key: field.name for key, field in _TOP.items() if field.kind in (Kind.LINE, Kind.TEXT)}
_NOTE_TEXTS = {each.name for each in msgspec.structs.fields(Note) if each.default == "" and "_" not in each.name}
_CHOICES = {(key, str(each)): each for key, field in _TOP.items() for each in field.choices or ()}
_WRITTEN = [(key, field.name, field.stored is Stored.ALWAYS) for key, field in _TOP.items()]
_WRITTEN_IN_APM = [(key, field.name) for key, field in _APM.items()]
_TASK_DEPTH, SUBTASK_DEPTH = 3, 5  # how far into the file's JSON their objects are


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
    return value if value.keys() <= _KNOWN[keys] else values.with_known_spellings(value, _SPELT[keys])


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
    if key == "lastSubtaskId":
        return count_of(value)
    if key == "wordings":
        return values.ids_of(value)
    if key == "notes":
        return tuple(_read_note(each, depth + 1) for each in list_of(value, "apm.notes"))
    if key == "attempts":
        return tuple(read_record(Attempt, each, "an attempt", depth + 1) for each in list_of(value, "apm.attempts"))
    link = object_of(value, "apm.plane")
    stored = sorted(object_of(link.get("baselines"), "apm.plane.baselines").items())
    baselines = tuple((name, read_record(Baseline, each, "a baseline", depth + 2)) for name, each in stored)
    return read_record(PlaneLink, link, "apm.plane", depth, baselines=baselines) if link else None


def _read_note(value: object, depth: int) -> Note:
    if isinstance(value, dict) and all(key in _NOTE_TEXTS and isinstance(text, str) for key, text in value.items()):
        return Note(**value)
    return read_record(Note, {"text": value} if isinstance(value, str) else value, "a note", depth)


def task_object(task: Task, *, top_level: bool = True) -> dict[str, Any]:
    extra = raw(task.extra) if task.extra else {}
    stored = {key: value for key, name, always in _WRITTEN if (value := getattr(task, name)) or always or key in extra}
    if not top_level:
        del stored["subtasks"]
    elif task.subtasks:
        stored["subtasks"] = list(map(_subtask_object, task.subtasks))
    apm = {key: value for key, name in _WRITTEN_IN_APM if (value := getattr(task, name))}
    if task.last_subtask and any(number_in(each.id.rpartition(".")[2]) >= task.last_subtask for each in task.subtasks):
        del apm["lastSubtaskId"]
    for key in ("notes", "attempts"):
        if key in apm:  # one with no unknown keys encodes as it is, which matters where there are thousands
            apm[key] = [record_object(each) if each.extra else each for each in apm[key]]
    if task.plane:
        baselines = {name: record_object(each) for name, each in task.plane.baselines}
        apm["plane"] = record_object(task.plane) | {"baselines": baselines}
    # As a subtask it carried a third level, which must not take the place of the subtasks that it has now.
    if top_level and "subtasks" in extra and parse_exactly(third_level := extra.pop("subtasks")):
        extra[values.free_key(task.extra, "originalSubtasks")] = third_level
    stored |= extra
    stored["apm"] = apm | raw(task.apm_extra) if task.apm_extra else apm
    return in_order(stored, task.key_order)


def _subtask_object(subtask: Task) -> dict[str, Any]:
    stored = task_object(subtask, top_level=False)
    # It may have been read as a task, with two more levels of room, and what is written must open again.
    if subtask.extra or subtask.apm_extra or subtask.notes or subtask.attempts or subtask.plane:
        encoded = msgspec.json.encode(stored)
        if encoded.count(b"[") + encoded.count(b"{") + SUBTASK_DEPTH > MOST_NESTING:
            check_nesting(parse_exactly(encoded), SUBTASK_DEPTH - 1)
    return stored


def encode_task(task: Task) -> bytes:
    """Write a top-level task compactly, as the history and the database keep it."""
    return msgspec.json.encode(task_object(task))


def decode_task(encoded: bytes | str) -> Task:
    return read_task(parse_exactly(encoded))
