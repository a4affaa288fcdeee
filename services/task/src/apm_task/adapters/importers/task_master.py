"""Task Master's tasks.json, flat or with tags."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from apm_errors import YOURS, ApmError, Code, Notice, again, listing
from apm_task.adapters.importers.foreign import File, flattening_remark, in_our_words, status_remark
from apm_task.adapters.plan_format.json_text import json_text, read_json
from apm_task.adapters.plan_format.tasks import SUBTASK_DEPTH, read_task
from apm_task.adapters.plan_format.values import (
    MisshapenError,
    count_of,
    id_of,
    ids_of,
    list_of,
    text_of,
    with_known_spellings,
)
from apm_task.domain.imports.source import Remark, Source, notice_of
from apm_task.domain.plan.limits import MOST_NESTING, too_deep
from apm_task.domain.plan.task import Header, Task, number_in
from apm_text import counted, shorten

Entry = dict[str, Any]

_DEFAULT_TAG = "master"
_UNTAGGED = f"{_DEFAULT_TAG}-2"  # a flat list beside master: two versions of Task Master have written to the file
_PARENT_KEYS = ("parentId", "parentTaskId")


def read_task_master(stored: object, file: File, tag: str, state: File | None) -> Source:
    tags = _tags(stored)
    active, notices = _active_tag(state) if state and not tag else ("", [])
    chosen = _chosen(tags, tag, active, file)
    reader = _Reader()
    tasks = reader.tasks(tags[chosen]["tasks"])
    others = [_sized(name, each) for name, each in tags.items() if name != chosen and each["tasks"]]
    if active and active != chosen:
        message = f"The active tag, {shorten(active, 80)}, has no tasks, so {shorten(chosen, 80)} was imported."
        notices.append(Notice("ACTIVE_TAG_EMPTY", message))
    notices += notice_of("OTHER_TAGS", "These tags were not imported: {}.", others, again("add one", tag=YOURS))
    is_untagged = chosen == _UNTAGGED and isinstance(stored, dict) and chosen not in stored
    return Source(
        "taskmaster",
        file.name,
        list(map(in_our_words, tasks)),
        chosen,
        _header(chosen, tags[chosen]),
        notices=notices,
        remarks=[status_remark(tasks), *reader.remarks()],
        version_of=_DEFAULT_TAG if is_untagged else "",
    )


def _task_list(value: object) -> Entry | None:
    if not isinstance(value, dict):
        return None
    entry = with_known_spellings(value, ("tasks", "metadata"))
    if isinstance(keyed := entry.get("tasks"), dict) and all(isinstance(each, dict) for each in keyed.values()):
        entry["tasks"] = [{"id": key} | each for key, each in keyed.items()] if "tasks" not in keyed else None
    return entry if isinstance(entry.get("tasks"), list) else None


def _with_lists_as_tags(holder: Entry) -> Entry:
    """Files that a model wrote often have the tasks right under the tag's name."""

    def is_tag(name: str, value: object) -> bool:
        if name.lower() == "tasks" or not isinstance(value, list):
            return False
        keys = ({key.lower() for key in each} for each in value if isinstance(each, dict))
        return any("title" in each and not each.isdisjoint(("status", "dependencies", "subtasks")) for each in keys)

    return {name: {"tasks": value} if is_tag(name, value) else value for name, value in holder.items()}


def _tags(stored: object) -> dict[str, Entry]:
    top: Entry = stored if isinstance(stored, dict) else {"tasks": stored}
    # Beside a flat list, another one is more likely milestones or phases.
    if not any(name.lower() == "tasks" and isinstance(value, list) and value for name, value in top.items()):
        top = _with_lists_as_tags(top)
    nested: Entry = top["tags"] if isinstance(top.get("tags"), dict) and not _task_list(top["tags"]) else {}
    named = (*top.items(), *_with_lists_as_tags(nested).items())
    found = [(name, entry) for name, value in named if (entry := _task_list(value))]
    # What is neither a tag nor a list of them belongs to the whole file.
    beside = {key: value for key, value in top.items() if not _task_list(value) and value is not nested}
    if flat := _task_list(beside):
        found.append((_DEFAULT_TAG, flat))
    tags: dict[str, Entry] = {}
    for name, entry in found:
        while name in tags and tags[name]["tasks"]:
            name += "-2"
        tags[name] = entry if flat else beside | entry
    return tags


def _active_tag(state: File) -> tuple[str, list[Notice]]:
    try:
        stored: object = read_json(state.content, state.name)
    except ApmError:
        stored = None
    if isinstance(stored, dict):
        return text_of(with_known_spellings(stored, ["currentTag"]).get("currentTag")).strip(), []
    return "", [Notice("ACTIVE_TAG_UNKNOWN", f"{state.name} can't be read, so the active tag is not known.")]


def _chosen(tags: dict[str, Entry], wanted: str, active: str, file: File) -> str:
    filled = [name for name, each in tags.items() if each["tasks"]]
    if not filled:
        raise ApmError(Code.PLAN_EMPTY, f"There are no tasks in {file.label}. Nothing was imported; check the path.")
    choices = listing(_sized(name, tags[name]) for name in filled)
    if wanted:
        name = wanted if wanted in tags else next((each for each in tags if each.lower() == wanted.lower()), "")
        if name in filled:
            return name
        fault = f"The tag {shorten(wanted, 80)} {'has no tasks' if name else 'is not'} in {file.label}."
        code = Code.PLAN_EMPTY if name else Code.INVALID_ARGUMENT
        raise ApmError(code, f"{fault} Give one of: {choices}.", tags=filled[:100])
    for name in (active, _DEFAULT_TAG):
        if name in filled:
            return name
    if len(filled) > 1:
        message = f"There are several tags in {file.label}, and none is active. Give tag, one of: {choices}."
        raise ApmError(Code.INVALID_ARGUMENT, message, tags=filled[:100])
    return filled[0]


def _sized(name: str, tag: Entry) -> str:
    return f"{shorten(name, 60)} ({counted(len(tag['tasks']), 'task')})"


def _header(name: str, tag: Entry) -> Header:
    beside = {key: value for key, value in tag.items() if key != "tasks" and value}
    named = (each.get("projectName") for each in beside.values() if isinstance(each, dict))
    extra = ((f"taskmaster:{name}", json_text(beside, 2)),) if beside else ()
    return Header(project_name=text_of(next(filter(None, named), "")), metadata_extra=extra)


@dataclass
class _Reader:
    task_ids: set[str] = field(default_factory=set)
    flattened: list[str] = field(default_factory=list)
    ambiguous: list[str] = field(default_factory=list)

    def tasks(self, values: list[Any]) -> list[Task]:
        entries = _entries(values, "")
        self.task_ids = {entry["id"] for entry in entries}
        tasks = []
        for entry in entries:
            task = read_task(entry | {"subtasks": list(self._subtasks(entry, (), SUBTASK_DEPTH))})
            tasks.append(replace(task, complexity=task.complexity or min(count_of(entry.get("complexity")), 10)))
        return tasks

    def _subtasks(self, parent: Entry, inherited: tuple[str, ...], depth: int) -> Iterator[Entry]:
        """Give all that is below a task as one list, with every id and dependency written in full."""
        prefix = f"{parent['id']}."
        entries = _entries(list_of(parent.get("subtasks"), f"the subtasks of {parent['id']}"), prefix)
        if entries and depth > MOST_NESTING:
            raise too_deep()
        siblings = {entry["id"] for entry in entries}
        for entry in entries:
            given = entry.get("dependencies")
            meant = []
            for name in ids_of(given):
                is_sibling = prefix + name in siblings and prefix + name != entry["id"]
                meant.append(prefix + name if is_sibling else name)
                # Task Master writes a sibling as a number, and a task as a string that it then reads as a sibling.
                if is_sibling and name in self.task_ids and isinstance(given, list) and name in given:
                    self.ambiguous.append(entry["id"])
            needs = (*meant, *inherited)
            below = list(self._subtasks(entry, needs, depth + 2))
            if below:
                self.flattened.append(entry["id"])
            # The nesting says who the parent is, and stays true when ids change.
            restated = {key for key in _PARENT_KEYS if id_of(entry.get(key)) in ("", "undefined", parent["id"])}
            own = {key: value for key, value in entry.items() if key != "subtasks" and key not in restated}
            parts = [each["id"] for each in below if entry["id"] not in each["dependencies"]]
            yield own | {"dependencies": [*needs, *parts]}
            yield from below

    def remarks(self) -> list[Remark]:
        ambiguous = "These have a dependency that could mean a sibling or a task, and was read as the sibling: {}."
        return [
            flattening_remark(self.flattened),
            Remark("AMBIGUOUS_DEPENDENCIES", ambiguous, dict.fromkeys(self.ambiguous, "")),
        ]


def _entries(values: list[Any], prefix: str) -> list[Entry]:
    """Give each task as an object whose id is written in full."""
    entries = []
    for value in values:
        if not isinstance(value, dict | str | None):
            raise MisshapenError(f"a task must be an object, not {json_text(value)[:40]}")
        if value:
            entry = {"title": value} if isinstance(value, str) else value
            entries.append(with_known_spellings(entry, ("id", "dependencies", "subtasks")))
    ids = [id_of(entry.get("id")).removeprefix(prefix) for entry in entries]
    highest = max(map(number_in, ids), default=0)
    for entry, name in zip(entries, ids, strict=True):
        highest += not name
        entry["id"] = f"{prefix}{name or highest}"
    return entries
