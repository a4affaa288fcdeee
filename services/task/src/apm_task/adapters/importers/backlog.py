"""Backlog.md: one Markdown file a task, with YAML front matter."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import yaml
from msgspec.structs import replace

from apm_checklists.markdown_lines import lines_of
from apm_errors import ApmError, Code, Notice, listing
from apm_task.adapters.importers.backlog_statuses import statuses_in
from apm_task.adapters.importers.foreign import File, in_our_words, status_remark, with_labels, with_status
from apm_task.adapters.importers.nesting import nested
from apm_task.adapters.plan_format.json_text import unreadable
from apm_task.adapters.plan_format.tasks import read_task
from apm_task.adapters.plan_format.values import (
    MisshapenError,
    ids_of,
    status_of,
    text_of,
    with_known_spellings,
)
from apm_task.domain.imports.source import Remark, Source, notice_of
from apm_task.domain.plan.task import Status, Task, number_in
from apm_text import letters, shorten

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)[ \t]*---[ \t]*(?:\n|$)", re.DOTALL)
_ID = re.compile(r"(?:([a-z][a-z_-]*)-)?(\d+(?:\.\d+)*)", re.IGNORECASE)
_MARKER = re.compile(r"\s*<!-- [A-Z_:]+:(BEGIN|END) -->\s*")
_PLAIN_VALUE = re.compile(r"^(\w+:[ \t]+)([^\s'\"\[{|>].*)", re.MULTILINE)
_HANDLE = re.compile(r"((?:^[ \t]*-|[\[,])[ \t]*)(@[\w./-]+)(?=[ \t]*(?:[,\]]|$))", re.MULTILINE)
_FIELDS = {"description": "description", "acceptancecriteria": "testStrategy", "definitionofdone": "testStrategy"}
_ID_KEY = "backlogId"
_KEYS = ("id", "title", "status", "dependencies", "parent_task_id", "subtasks")


class _Item(NamedTuple):
    is_archived: bool
    task: Task
    parent: str


class _Project(NamedTuple):
    statuses: dict[str, Status]
    milestones: dict[str, str]  # titles by id

    def learn(self, file: File, text: str) -> None:
        if not file.name.endswith(".md"):
            self.statuses.update(statuses_in(_front_matter(text, file, "it") if text.strip() else {}))
        elif found := _FRONT_MATTER.match(text):
            fields = _front_matter(found[1], file)
            self.milestones.setdefault(text_of(fields.get("id")).lower(), text_of(fields.get("title")))


def _is_about_project(file: File) -> bool:
    path = PurePosixPath(file.name)
    return path.suffix in (".yml", ".yaml") or path.parent.name == "milestones"


def is_backlog_task(text: str) -> bool:
    found = _FRONT_MATTER.match(re.sub("\r\n?", "\n", text))
    return bool(found and re.search(r"^[^\S\n]*id\s*:", found[1], re.MULTILINE | re.IGNORECASE))


def read_backlog(texts: Sequence[tuple[File, str]]) -> Source:
    project, read, files = _Project({}, {}), [], []
    others: list[str] = []
    faults: list[ApmError] = []
    for file, text in sorted(texts, key=lambda each: not _is_about_project(each[0])):
        text = re.sub("\r\n?", "\n", text)
        try:
            if _is_about_project(file):
                project.learn(file, text)
            elif is_backlog_task(text):
                files.append(file)
                read.append(_item(file, text, project))
            else:
                others.append(file.name)
        except ApmError as error:
            if error.code != Code.PLAN_UNREADABLE:
                raise
            faults.append(error)
    if faults and not read:
        raise faults[-1]
    # Live tasks come first, so that they keep the ids that archived ones had before them.
    items = sorted(read, key=lambda item: (item.is_archived, _id_order(item.task.id)))
    positions = {(item.is_archived, item.task.id): n for n, item in reversed(list(enumerate(items)))}
    parents = {
        n: parent
        for n, item in enumerate(items)
        if (parent := positions.get((item.is_archived, item.parent), positions.get((False, item.parent)))) is not None
    }
    tasks, remarks = nested([in_our_words(item.task) for item in items], parents)
    cancelled = {item.task.uid: "" for item in items if item.is_archived and item.task.status is Status.CANCELLED}
    remarks += [
        status_remark(item.task for item in items if item.task.status is Status.DEFERRED),
        Remark("ARCHIVED_TASKS", "These were archived unfinished, so they are cancelled: {}.", cancelled),
    ]
    notices = notice_of(
        "RECORDS_SKIPPED",
        "These have no front matter with an id, and were left out: {}.",
        (each.name for each in map(PurePosixPath, others) if each.stem.lower() != "readme"),
    )
    if broken := listing(
        (f"{each.details['path']} ({shorten(str(each.details['cause']), 120)})" for each in faults), 10
    ):
        message = f"These can't be read, and were left out: {broken}. Mend them and import again."
        notices.append(Notice("RECORDS_SKIPPED", message))
    home = re.sub(r"(archive/)?[^/]*/[^/]*$", "tasks", files[0].name if files else "")
    return Source("backlog", home, tasks, notices=notices, remarks=remarks, id_key=_ID_KEY)


def _id_order(name: str) -> tuple[bool, list[int]]:
    return not name[:1].isdigit(), list(map(number_in, re.findall(r"\d+", name)))


def _id(value: object) -> str:
    """Give 14.1 for task-014.01 and BACK-14.1 alike: a project that changes its prefix keeps the old one in edges."""
    name = text_of(value).strip()
    if not (found := _ID.fullmatch(name)):
        return "" if name in ("null", "~") else name
    number = ".".join(part.lstrip("0") or "0" for part in found[2].split("."))
    return f"draft-{number}" if (found[1] or "").lower() == "draft" else number


def _item(file: File, text: str, project: _Project) -> _Item:
    found = _FRONT_MATTER.match(text)
    assert found
    fields = with_known_spellings(_front_matter(found[1], file), _KEYS)
    folders = PurePosixPath(file.name).parts[-3:-1]
    name = _id(fields.get("id")) or PurePosixPath(file.name).stem
    sections = _sections(text[found.end() :])
    ours = {
        "id": name,
        _ID_KEY: text_of(fields.get("id")).strip() or name,
        "dependencies": list(filter(None, map(_id, ids_of(fields.get("dependencies"))))),
        **{key: "\n\n".join(filter(None, [text_of(fields.get(key)), each])) for key, each in sections.items()},
    }
    if "files" not in fields and fields.get("modified_files"):
        ours["files"] = fields["modified_files"]
    try:
        task = read_task({"subtaskIds" if key == "subtasks" else key: value for key, value in fields.items()} | ours)
    except MisshapenError as error:
        raise unreadable(file.label, str(error)) from None
    task = replace(task, uid=file.name or task.uid)  # an archived task may have a live one's id and title
    is_archived = "archive" in folders
    word = text_of(fields.get("status"))
    status = project.statuses.get(letters(word), task.status)
    if folders[-1:] == ("completed",) and status_of(fields.get("status")) is None:
        status = Status.DONE  # a project may have its own word for it
    elif is_archived and status is not Status.DONE:
        status = Status.CANCELLED
    elif folders[-1:] == ("drafts",):
        status = Status.DEFERRED
    milestone = text_of(fields.get("milestone")).strip()
    milestones = [] if milestone in ("", "null", "~") else [project.milestones.get(milestone.lower()) or milestone]
    task = with_labels(with_status(task, status, word), text_of(fields.get("type")), milestones)
    return _Item(is_archived, task, _id(fields.get("parent_task_id")) or name.rpartition(".")[0])


def _front_matter(text: str, file: File, what: str = "its front matter") -> dict[str, Any]:
    """Read it as YAML or else, as Backlog.md does, with quotes around values such as @ana and `Fix: this`."""
    text = re.sub(r"(?<=[:-])\xa0|^\xa0+", lambda found: " " * len(found[0]), text, flags=re.MULTILINE)
    quoted = _PLAIN_VALUE.sub(lambda found: found[1] + json.dumps(found[2].rstrip(), ensure_ascii=False), text)
    fault = "it is not a list of fields"
    for attempt in (text, _HANDLE.sub(r'\1"\2"', quoted)):
        try:
            # A few aliases can stand for gigabytes.
            events = yaml.parse(attempt, yaml.BaseLoader) if "*" in attempt else ()
            if any(isinstance(event, yaml.AliasEvent) for event in events):
                raise yaml.YAMLError("it has an alias")
            if isinstance(fields := yaml.load(attempt, yaml.BaseLoader), dict):  # all as text, so that 14.10 stays
                return fields
        except yaml.YAMLError as error:
            fault = str(getattr(error, "problem", error))
    cause = "it has git conflict markers" if "\n<<<<<<<" in f"\n{text}" else f"{what} is not YAML ({fault})"
    raise unreadable(file.label, cause)


def _sections(body: str) -> dict[str, str]:
    """Sort the body into our three text fields. Whatever has no field of its own goes to details, heading and all."""
    parts: dict[str, list[str]] = {"description": [], "details": [], "testStrategy": []}
    current, depth = "description", 0
    for line in lines_of(body):
        if marker := _MARKER.fullmatch(line.text):
            depth = max(depth + (1 if marker[1] == "BEGIN" else -1), 0)
            continue
        if line.level == 2 and not depth:
            name = letters(line.heading.partition("(")[0])
            current = _FIELDS.get(name, "details")
            if name in ("description", "acceptancecriteria") and not "".join(parts[current]).strip():
                continue
        parts[current].append(line.text)
    return {key: "\n".join(lines).strip() for key, lines in parts.items()}
