"""Everything in the plan file but its tasks."""

from typing import Any

import msgspec

from apm_errors import ApmError, Code
from apm_task.adapters.plan_format import FORMAT_VERSION
from apm_task.adapters.plan_format.json_text import parse_exactly
from apm_task.adapters.plan_format.tasks import MisshapenError, filled, in_order, list_of, object_of, raw
from apm_task.adapters.plan_format.values import count_of, extra_of, id_of, text_of, unusual_order
from apm_task.domain.plan.task import Counters, Header, Requirement, number_in

KEYS = ("tasks", "metadata")
_METADATA_KEYS = ("projectName", "apm")
_APM_KEYS = ("formatVersion", "lastId", "lastRequirementId", "requirements")
_REQUIREMENT_KEYS = ("id", "title", "text", "origin", "retired")


def read_header(stored: dict[str, Any]) -> tuple[Header, Counters]:
    metadata = object_of(stored.get("metadata"), "metadata")
    apm = object_of(metadata.get("apm"), "metadata.apm")
    _check_version(apm.get("formatVersion", FORMAT_VERSION))
    requirements = tuple(map(_read_requirement, list_of(apm.get("requirements"), "metadata.apm.requirements")))
    header = Header(
        project_name=text_of(metadata.get("projectName")),
        requirements=requirements,
        extra=extra_of(stored, KEYS, 1),
        metadata_extra=extra_of(metadata, _METADATA_KEYS, 2),
        apm_extra=extra_of(apm, _APM_KEYS, 3),
        key_order=unusual_order(tuple(stored), KEYS),
        metadata_key_order=unusual_order(tuple(metadata), _METADATA_KEYS),
    )
    highest = max((number_in(each.id.removeprefix("R")) for each in requirements), default=0)
    return header, Counters(count_of(apm.get("lastId")), max(count_of(apm.get("lastRequirementId")), highest))


def _check_version(version: object) -> None:
    number = number_in(id_of(version).partition(".")[0])
    if number > FORMAT_VERSION:
        message = f"The plan is in format {number}, and this AgentPM knows up to {FORMAT_VERSION}. Upgrade AgentPM."
        raise ApmError(Code.FORMAT_TOO_NEW, message, formatVersion=number)
    if version is not None and not number:
        raise MisshapenError("metadata.apm.formatVersion must be a whole number")


def _read_requirement(value: object) -> Requirement:
    stored = object_of(value, "a requirement")
    name, title, text, origin = (text_of(stored.get(key)) for key in _REQUIREMENT_KEYS[:4])
    return Requirement(name, title, text, origin, stored.get("retired") is True, extra_of(stored, _REQUIREMENT_KEYS, 5))


def plan_object(header: Header, counters: Counters, tasks: object) -> dict[str, Any]:
    requirements = [
        filled({key: getattr(each, key) for key in _REQUIREMENT_KEYS}) | raw(each.extra) for each in header.requirements
    ]
    apm = dict(zip(_APM_KEYS, (FORMAT_VERSION, counters.task, counters.requirement, requirements), strict=True))
    metadata = filled({"projectName": header.project_name}) | raw(header.metadata_extra)
    metadata = in_order(metadata | {"apm": apm | raw(header.apm_extra)}, header.metadata_key_order)
    return in_order({"tasks": tasks, **raw(header.extra), "metadata": metadata}, header.key_order)


def encode_header(header: Header) -> bytes:
    """Write a header compactly, as the history and the database keep it."""
    return msgspec.json.encode(plan_object(header, Counters(), []))


def decode_header(encoded: bytes | str) -> Header:
    return read_header(parse_exactly(encoded))[0]
