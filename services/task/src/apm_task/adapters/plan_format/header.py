"""Everything in the plan file but its tasks."""

from typing import Any

import msgspec

from apm_errors import ApmError, Code
from apm_task.adapters.plan_format import FORMAT_VERSION
from apm_task.adapters.plan_format.json_text import parse_exactly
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
    unusual_order,
)
from apm_task.domain.plan.guidance import Guidance, GuidanceKind
from apm_task.domain.plan.task import Counters, Header, Requirement, SyncRule, number_in

KEYS = ("tasks", "metadata")
_METADATA_KEYS = ("projectName", "apm")
_APM_KEYS = ("formatVersion", "lastId", "lastRequirementId", "requirements")


def read_header(stored: dict[str, Any]) -> tuple[Header, Counters]:
    metadata = object_of(stored.get("metadata"), "metadata")
    apm = object_of(metadata.get("apm"), "metadata.apm")
    _check_version(apm.get("formatVersion", FORMAT_VERSION))
    listed = list_of(apm.get("requirements"), "metadata.apm.requirements")
    requirements = tuple(read_record(Requirement, each, "a requirement", 5) for each in listed)
    header = Header(
        project_name=text_of(metadata.get("projectName")),
        requirements=requirements,
        extra=extra_of(stored, KEYS, 1),
        metadata_extra=extra_of(metadata, _METADATA_KEYS, 2),
        apm_extra=extra_of(apm, (*_APM_KEYS, "guidance", "syncRules"), 3),
        guidance=tuple(map(_read_guidance, list_of(apm.get("guidance"), "metadata.apm.guidance"))),
        sync_rules=tuple(
            read_record(SyncRule, each, "a sync rule", 5)
            for each in list_of(apm.get("syncRules"), "metadata.apm.syncRules")
        ),
        key_order=unusual_order(tuple(stored), KEYS),
        metadata_key_order=unusual_order(tuple(metadata), _METADATA_KEYS),
    )
    highest = max((number_in(each.id.removeprefix("R")) for each in requirements), default=0)
    return header, Counters(count_of(apm.get("lastId")), max(count_of(apm.get("lastRequirementId")), highest))


def _read_guidance(value: object) -> Guidance:
    read = read_record(Guidance, {"text": value} if isinstance(value, str) else value, "a rule", 5)
    return read if read.kind else msgspec.structs.replace(read, kind=GuidanceKind.RULE.value)


def _check_version(version: object) -> None:
    number = number_in(id_of(version).partition(".")[0])
    if number > FORMAT_VERSION:
        message = f"The plan is in format {number}, and this AgentPM knows up to {FORMAT_VERSION}. Upgrade AgentPM."
        raise ApmError(Code.FORMAT_TOO_NEW, message, formatVersion=number)
    if version is not None and not number:
        raise MisshapenError("metadata.apm.formatVersion must be a whole number")


def plan_object(header: Header, counters: Counters, tasks: object) -> dict[str, Any]:
    requirements = list(map(record_object, header.requirements))
    apm = dict(zip(_APM_KEYS, (FORMAT_VERSION, counters.task, counters.requirement, requirements), strict=True))
    if header.guidance:
        apm["guidance"] = list(map(record_object, header.guidance))
    if header.sync_rules:
        apm["syncRules"] = list(map(record_object, header.sync_rules))
    metadata = ({"projectName": header.project_name} if header.project_name else {}) | raw(header.metadata_extra)
    metadata = in_order(metadata | {"apm": apm | raw(header.apm_extra)}, header.metadata_key_order)
    return in_order({"tasks": tasks, **raw(header.extra), "metadata": metadata}, header.key_order)


def encode_header(header: Header) -> bytes:
    """Write a header compactly, as the history and the database keep it."""
    return msgspec.json.encode(plan_object(header, Counters(), []))


def decode_header(encoded: bytes | str) -> Header:
    return read_header(parse_exactly(encoded))[0]
