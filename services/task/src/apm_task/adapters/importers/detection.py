"""Tells which tool some files are from, and reads them."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from apm_errors import ApmError, Code
from apm_task.adapters.importers.foreign import File
from apm_task.adapters.importers.task_master import read_task_master
from apm_task.adapters.plan_format.document import read_plan
from apm_task.adapters.plan_format.json_text import read_json, unreadable
from apm_task.adapters.plan_format.tasks import MisshapenError
from apm_task.domain.import_source import AGENTPM, Source
from apm_task.domain.limits import too_deep

_AGENTPM_METADATA = {"apm", "projectVersion", "projectDescription", "projectBriefUri"}


def read_sources(files: Sequence[File], tag: str) -> list[Source]:
    """Give what to import, which is never nothing."""
    if not files:
        raise ApmError(Code.INVALID_ARGUMENT, "There is nothing to import. Send a file's content.")
    state = next((file for file in files if PurePosixPath(file.name).name == "state.json" and len(files) > 1), None)
    files = [file for file in files if file is not state]
    try:
        sources = _read(files, tag, state)
    except MisshapenError as error:
        raise unreadable(files[0].label, str(error)) from None
    except RecursionError:
        raise too_deep() from None
    if not any(source.tasks or source.header.requirements for source in sources):
        message = f"There are no tasks in {files[0].label}. Nothing was imported; check the path."
        raise ApmError(Code.PLAN_EMPTY, message)
    if tag and not sources[0].tag:
        message = f"Only Task Master and spec-kit have tags, and {files[0].label} is neither. Leave tag out."
        raise ApmError(Code.INVALID_ARGUMENT, message)
    return sources


def _read(files: Sequence[File], tag: str, state: File | None) -> list[Source]:
    return [_read_json(files[0], tag, state)]


def _read_json(file: File, tag: str, state: File | None) -> Source:
    stored: object = read_json(file.content, file.label)
    if not _is_agentpm(stored, file):
        return read_task_master(stored, file, tag, state)
    del stored  # it may be very large
    plan = read_plan(file.content, file.label)
    return Source(AGENTPM, file.name, plan.tasks, header=plan.header, counters=plan.counters)


def _is_agentpm(stored: object, file: File) -> bool:
    """Tell our file from a flat one of Task Master, which has the same shape."""
    if not isinstance(stored, dict) or not isinstance(stored.get("tasks"), list):
        return False
    metadata = stored.get("metadata")
    return (
        PurePosixPath(file.name).name == "artifacts.json"
        or (isinstance(metadata, dict) and not _AGENTPM_METADATA.isdisjoint(metadata))
        or any(isinstance(task, dict) and "apm" in task for task in stored["tasks"])
    )
