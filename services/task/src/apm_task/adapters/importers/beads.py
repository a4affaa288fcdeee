"""Beads' issues.jsonl, and the list that `bd list --json` prints."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from apm_errors import ApmError, Code
from apm_task.adapters.importers.foreign import File, in_our_words, status_remark, with_labels, with_status
from apm_task.adapters.importers.nesting import MOST_IMPLIED_EDGES, nested, too_many_edges
from apm_task.adapters.plan_format.counting import check_count
from apm_task.adapters.plan_format.json_text import read_json, unreadable
from apm_task.adapters.plan_format.tasks import read_task
from apm_task.adapters.plan_format.values import id_of, list_of, object_of, text_of, with_known_spellings
from apm_task.domain.imports.source import Remark, Source, notice_of
from apm_task.domain.plan.task import OPEN, NoteKind, Status, Task, TaskType
from apm_text import letters, shorten

Record = dict[str, Any]

_NOT_WORK = ("message", "agent", "role", "rig", "gate", "mergerequest", "event")
_FLAGS = {"is_template": "template", "ephemeral": "ephemeral", "pinned": "pinned"}
_KEYS = ("id", "title", "status", "priority", "dependencies", "design", "acceptance_criteria", "notes", "comments")


def records_in(text: str, file: File) -> Iterator[object]:
    check_count(re.finditer(r"\S[^\r\n]*", text))
    return rows_in(text, file)


def rows_in(text: str, file: File) -> Iterator[object]:
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):
        try:
            yield from [read_json(line.encode(), file.label)] if line.strip() else []
        except ApmError as error:
            if error.code != Code.PLAN_UNREADABLE:
                raise
            raise unreadable(file.label, str(error.details["cause"]), number) from None


def read_beads(values: Sequence[object], file: File) -> Source:
    records: dict[str, Record] = {}
    superseded, not_issues = [], []
    for number, value in enumerate(values, 1):
        record = with_known_spellings(object_of(value, f"record {number}"), _KEYS)
        name = id_of(record.get("id"))
        if not name or record.get("_type", "issue") != "issue":
            not_issues.append(str(number))
            continue
        if name in records:  # a merge leaves both versions of an issue
            superseded.append(name)
            record = max(record, records[name], key=lambda each: text_of(each.get("updated_at")))
        records[name] = record
    deleted = {name for name, record in records.items() if _word(record.get("status")) == "tombstone"}
    live = sorted(((name, each) for name, each in records.items() if name not in deleted), key=_creation_order)
    issues = _Issues(dict(live), deleted)
    reasons = {name: reason for name, each in live if (reason := _why_not_work(each))}
    as_read = [issues.task(name) for name, _ in live]
    withheld = {task.uid: f" ({reasons[task.id]})" for task in as_read if task.id in reasons and task.status in OPEN}
    tasks = [
        with_status(task, Status.DEFERRED, text_of(record.get("status"))) if task.uid in withheld else task
        for task, (_, record) in zip(as_read, live, strict=True)
    ]
    positions = {name: position for position, (name, _) in enumerate(live)}
    # Work that is filed under a message or an agent's record is still work.
    parents = {
        positions[name]: positions[parent]
        for name, parent in issues.parents.items()
        if _word(records[parent].get("issue_type")) not in _NOT_WORK and not _is_pinned(records[parent])
    }
    plan, remarks = nested(list(map(in_our_words, tasks)), parents)
    not_offered = "These are no work for now in Beads, so they are deferred until you make them pending: {}."
    any_child = "These wait for any one child in Beads, and here for all of them: {}."
    remarks += [
        Remark("NOT_OFFERED", not_offered, withheld),
        Remark("WAITS_FOR_ALL", any_child, dict.fromkeys(issues.waiting_for_more, "")),
        status_remark(tasks),
    ]
    notices = [
        *notice_of(
            "RECORDS_SKIPPED", "These were deleted in Beads, and left out with their edges: {}.", sorted(deleted)
        ),
        *notice_of("RECORDS_SKIPPED", "These are in the file twice, and the later version was taken: {}.", superseded),
        *notice_of("RECORDS_SKIPPED", "These records are not issues, and were left out: {}.", not_issues),
    ]
    return Source("beads", file.name, plan, notices=notices, remarks=remarks, reuses_ids=False)


def _word(value: object) -> str:
    return letters(text_of(value))


def _creation_order(entry: tuple[str, Record]) -> str:
    return text_of(entry[1].get("created_at"))


def _edges(record: Record) -> Iterator[tuple[str, str, object]]:
    """Give each edge's kind, the issue that it points at, and the edge as stored."""
    for edge in list_of(record.get("dependencies"), f"the dependencies of {id_of(record['id'])}"):
        fields = edge if isinstance(edge, dict) else {"id": edge}
        kind = _word(fields.get("type") or fields.get("dependency_type") or "blocks")
        yield kind, id_of(fields.get("depends_on_id") or fields.get("id")), edge


def _parent(name: str, record: Record) -> str:
    linked = (target for kind, target, _ in _edges(record) if kind == "parentchild")
    return next(linked, id_of(record.get("parent")) or name.rpartition(".")[0])


def _is_set(flag: object) -> bool:
    return id_of(flag).lower() in ("true", "1")  # a backup has numbers


def _is_pinned(record: Record) -> bool:
    return _is_set(record.get("pinned")) or _word(record.get("status")) == "pinned"


def _why_not_work(record: Record) -> str:
    """Say why Beads would not offer an open issue that nothing blocks."""
    if _word(kind := record.get("issue_type")) in _NOT_WORK:
        return shorten(text_of(kind), 40)
    if flag := next((word for key, word in _FLAGS.items() if _is_set(record.get(key))), ""):
        return flag
    if not (until := text_of(record.get("defer_until")).strip()):
        return ""
    with suppress(ValueError):  # a date that can't be read may well be to come
        moment = datetime.fromisoformat(until)
        if moment.replace(tzinfo=moment.tzinfo or UTC) <= datetime.now(UTC):
            return ""
    return f"until {until[:10]}"


class _Issues:
    """The live issues, and what their edges mean."""

    def __init__(self, records: Mapping[str, Record], deleted: set[str]) -> None:
        self._records, self._deleted = records, deleted
        self.parents = {name: parent for name, each in records.items() if (parent := _parent(name, each)) in records}
        self._children: dict[str, list[str]] = defaultdict(list)
        for name, parent in self.parents.items():
            self._children[parent].append(name)
        self._milestones: dict[str, list[str]] = defaultdict(list)
        for name, record in records.items():
            if _word(record.get("issue_type")) == "milestone":
                awaited = (target for kind, target, _ in _edges(record) if kind == "blocks")
                for member in (name, *self._children[name], *awaited):
                    self._milestones[member].append(text_of(record.get("title")) or name)
        self._edges_left = MOST_IMPLIED_EDGES
        self.waiting_for_more: list[str] = []

    def task(self, name: str) -> Task:
        record = self._records[name]
        edges = list(_edges(record))
        notes = [{"kind": NoteKind.NOTE, "text": record["notes"]}] if record.get("notes") else []
        for comment in list_of(record.get("comments"), f"the comments of {name}"):
            fields = dict(comment) if isinstance(comment, dict) else {"text": comment}
            notes.append({"kind": NoteKind.NOTE, "at": fields.pop("created_at", "")} | fields)
        level = id_of(record.get("priority"))
        awaited = [each for edge in edges for each in self._awaited(name, *edge)]
        ours = {
            "id": record["id"],
            "title": record.get("title"),
            "status": "in-progress" if _word(record.get("status")) == "hooked" else record.get("status"),
            "priority": f"P{level}" if level.isdigit() else level,
            "dependencies": [each for each in awaited if each not in self._deleted and self._status(each) != "pinned"],
            "details": record.get("design") or record.get("details"),
            "testStrategy": record.get("acceptance_criteria"),
            "apm": {"notes": notes},
        }
        if (kind := _word(record.get("issue_type"))) in tuple(TaskType):
            ours["type"] = kind
        elif kind == "molecule" or (kind == "milestone" and self._children[name]):  # only their parts are work
            ours["type"] = TaskType.EPIC
        if found := [target for kind, target, _ in edges if kind == "discoveredfrom" and target not in self._deleted]:
            ours["discoveredFrom"] = found[0]
        relations = [edge for kind, _, edge in edges if kind != "blocks"]
        others = {key: value for key, value in record.items() if key not in _KEYS}
        if "subtasks" in others:  # only its edges say what is under an issue
            others["originalSubtasks"] = others.pop("subtasks")
        task = read_task(others | ours | ({"relations": relations} if relations else {}))
        return with_labels(task, text_of(record.get("issue_type")), self._milestones[name])

    def _status(self, name: str) -> str:
        return _word(self._records.get(name, {}).get("status"))

    def _awaited(self, name: str, kind: str, target: str, edge: object) -> list[str]:
        if kind != "waitsfor":
            return [target] if kind in ("blocks", "conditionalblocks") else []
        children = [child for child in self._children[target] if child != name]
        self._edges_left -= len(children)
        if self._edges_left < 0:
            raise too_many_edges()
        if isinstance(edge, dict) and "any-children" in text_of(edge.get("metadata")) and len(children) > 1:
            if closed := [child for child in children if self._status(child) == "closed"]:
                return closed[:1]
            self.waiting_for_more.append(name)
        return children or ([] if self._children[target] else [target])  # which has yet to make them
