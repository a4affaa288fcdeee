"""A note, an attempt, a link, a baseline or a requirement. Its struct says which keys the plan file has for it."""

import re
from typing import Any, TypeVar

from msgspec import structs

from apm_task.adapters.plan_format.values import extra_of, ids_of, object_of, raw, text_of
from apm_task.domain.plan.guidance import Guidance
from apm_task.domain.plan.task import ITEM_FACTS, Attempt, Baseline, Note, PlaneLink, Requirement, SyncRule

Record = TypeVar("Record", bound=Note | Attempt | PlaneLink | Baseline | Requirement | Guidance | SyncRule)

_READERS: dict[type, Any] = {str: text_of, tuple: ids_of, bool: lambda value: value is True}  # by the default's type
_FIELDS: dict[type, dict[str, tuple[str, Any]]] = {
    kind: {
        re.sub("_(.)", lambda found: found[1].upper(), each.name): (each.name, _READERS[type(each.default)])
        for each in structs.fields(kind)
        if each.name != "extra"
    }
    for kind in (Note, Attempt, PlaneLink, Baseline, Requirement, Guidance, SyncRule)
}


def read_record(kind: type[Record], value: object, what: str, depth: int, **given: Any) -> Record:
    stored, fields = object_of(value, what), _FIELDS[kind]
    for key, each in stored.items():
        if key not in fields:
            given["extra"] = given.get("extra") or extra_of(stored, fields, depth)
        elif (name := fields[key][0]) not in given:
            given[name] = fields[key][1](each)
    return kind(**given)


def record_object(record: Record) -> dict[str, Any]:
    is_whole = isinstance(record, PlaneLink | Baseline)
    return {
        key: value
        for key, (name, _) in _FIELDS[type(record)].items()
        if (value := getattr(record, name)) or (is_whole and name not in ITEM_FACTS)
    } | raw(record.extra)
