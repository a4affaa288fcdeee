"""Tells which tool some files are from, and reads them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import msgspec

from apm_errors import YOURS, ApmError, Code, listing, remedy
from apm_task.adapters.importers.beads import read_beads, records_in, rows_in
from apm_task.adapters.importers.beads_backup import TABLES, joined, missing_tables
from apm_task.adapters.importers.foreign import File
from apm_task.adapters.importers.task_master import read_task_master
from apm_task.adapters.plan_format.counting import check_count, check_first_list, check_subtasks, entries_of, members_of
from apm_task.adapters.plan_format.document import read_plan
from apm_task.adapters.plan_format.json_text import parse_exactly, read_json, unreadable
from apm_task.adapters.plan_format.values import MisshapenError
from apm_task.domain.imports.source import AGENTPM, Source, notice_of
from apm_task.domain.plan.limits import MOST_TASKS, check_task_count, too_deep
from apm_text import decode_text, shorten
from apm_text.wrapping import unwrapped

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
    first = files[0]
    suffix = PurePosixPath(first.name).suffix.lower()
    check_first_list(first.content)
    if suffix == ".json" and len(files) == 1:
        return [_read_json(first, tag, state)]
    texts = [(file, unwrapped(decode_text(file.content))) for file in files]
    text = texts[0][1].lstrip()
    if suffix == ".jsonl" and text.startswith("["):
        return [read_beads(read_json(first.content, first.label, _parse_within_limit), first)]
    if suffix == ".jsonl" or _is_beads_line(text.partition("\n")[0]):
        return [_read_beads_lines(texts)]
    if suffix != ".md" and text[:1] in ("{", "[", "") and len(files) == 1:
        return [_read_json(first, tag, state)]
    return _read_markdown(texts, tag)


def _read_beads_lines(texts: Sequence[tuple[File, str]]) -> Source:
    (file, text), *beside = texts
    issues = list(records_in(text, file))
    tables = {key: rows_in(rows, each) for each, rows in beside if (key := TABLES.get(PurePosixPath(each.name).name))}
    source = read_beads(joined(issues, tables) if tables else issues, file)
    return replace(source, notices=[*missing_tables(issues, file, tables), *source.notices])


def _is_beads_line(line: str) -> bool:
    try:
        keys = members_of(line.encode()).keys()
    except msgspec.DecodeError:
        return False
    return "tasks" not in keys and ("_type" in keys or {"id", "title"} <= keys)


def _parse_within_limit(text: bytes) -> Any:
    if re.search(rb'"tasks"\s*:\s*\{', text[:100_000]):  # keyed by id, and a dict of millions is slow to build
        check_count(re.finditer(rb'"\d+"\s*:\s*\{', text))
    _check_lists(text, 3)
    return parse_exactly(text)


def _check_lists(value: msgspec.Raw | bytes, depth: int) -> None:
    """Any list or object this near the top may hold the tasks, as in {"tags": {"master": {"tasks": []}}}."""
    members = members_of(value)
    tasks = entries_of(value) or members.values()
    check_task_count(len(tasks))
    for key, member in members.items():
        if depth and len(member) > MOST_TASKS and key != "metadata":
            _check_lists(member, depth - 1)
    check_subtasks((task for task in tasks if not members or len(task) <= MOST_TASKS), len(tasks))


def _read_markdown(texts: Sequence[tuple[File, str]], tag: str) -> list[Source]:
    # Their parsers are slow to import.
    from apm_task.adapters.importers.backlog import is_backlog_task, read_backlog
    from apm_task.adapters.importers.task_list import check_steps, read_list

    if any(is_backlog_task(text) for file, text in texts if PurePosixPath(file.name).name != "tasks.md"):
        return [read_backlog(texts)]
    check_steps(text for _, text in texts)
    features = [read_list(*each) for each in texts]
    chosen = [each for each in features if each.tasks]
    if not chosen:
        message = f"There are no tasks of another tool, and no task list, in {texts[0][0].label}."
        raise ApmError(Code.PLAN_EMPTY, message, remedy("plan", "plan from it as a requirements document", input=YOURS))
    if tag:
        names = [each.tag for each in chosen]
        chosen = [each for each in chosen if tag.lower() in (each.tag.lower(), each.tag.partition("-")[0])]
        if not chosen:
            message = f"There is no feature {shorten(tag, 80)} with tasks. Give one of: {listing(names)}."
            raise ApmError(Code.INVALID_ARGUMENT, message, tags=names[:100])
        return chosen
    empty = (each.tag for each in features if not each.tasks)
    skipped = notice_of(
        "RECORDS_SKIPPED", "These features have no steps such as `- [ ] T001`, and were left out: {}.", empty
    )
    return [replace(chosen[0], notices=[*chosen[0].notices, *skipped]), *chosen[1:]]


def _read_json(file: File, tag: str, state: File | None) -> Source:
    stored: object = read_json(file.content, file.label, _parse_within_limit)
    if isinstance(stored, list) and any(isinstance(each, dict) and "issue_type" in each for each in stored):
        return read_beads(stored, file)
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
