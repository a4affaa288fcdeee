"""Beads' issues.jsonl, and the list that `bd list --json` prints."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from apm_errors import ApmError, Code
from apm_task.adapters.importers.foreign import File, in_our_words, status_remark
from apm_task.adapters.importers.nesting import nested
from apm_task.adapters.plan_format.counting import check_count
from apm_task.adapters.plan_format.json_text import read_json, unreadable
from apm_task.adapters.plan_format.tasks import read_task
from apm_task.adapters.plan_format.values import id_of, list_of, object_of, text_of, with_known_spellings
from apm_task.domain.imports.source import Source, notice_of
from apm_task.domain.plan.task import NoteKind, Task, TaskType
from apm_text import letters

Record = dict[str, Any]

_BLOCKING = ("blocks", "conditionalblocks", "waitsfor")
_KEYS = ("id", "title", "status", "priority", "dependencies", "design", "acceptance_criteria", "notes", "comments")


def records_in(text: str, file: File) -> Iterator[object]:
    check_count(re.finditer(r"\S[^\r\n]*", text))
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
    positions = {name: position for position, (name, _) in enumerate(live)}
    tasks = [_task(record, deleted) for _, record in live]
    parents = {positions[name]: positions[p] for name, each in live if (p := _parent(name, each)) in positions}
    plan, remarks = nested(list(map(in_our_words, tasks)), parents)
    notices = [
        *notice_of(
            "RECORDS_SKIPPED", "These were deleted in Beads, and left out with their edges: {}.", sorted(deleted)
        ),
        *notice_of("RECORDS_SKIPPED", "These are in the file twice, and the later version was taken: {}.", superseded),
        *notice_of("RECORDS_SKIPPED", "These records are not issues, and were left out: {}.", not_issues),
    ]
    return Source("beads", file.name, plan, notices=notices, remarks=[*remarks, status_remark(tasks)], reuses_ids=False)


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


def _task(record: Record, deleted: set[str]) -> Task:
    edges = list(_edges(record))
    notes = [{"kind": NoteKind.NOTE, "text": record["notes"]}] if record.get("notes") else []
    for comment in list_of(record.get("comments"), f"the comments of {id_of(record['id'])}"):
        fields = dict(comment) if isinstance(comment, dict) else {"text": comment}
        notes.append({"kind": NoteKind.NOTE, "at": fields.pop("created_at", "")} | fields)
    level = id_of(record.get("priority"))
    ours = {
        "id": record["id"],
        "title": record.get("title"),
        "status": "in-progress" if _word(record.get("status")) == "hooked" else record.get("status"),
        "priority": f"P{level}" if level.isdigit() else level,
        "dependencies": [target for kind, target, _ in edges if kind in _BLOCKING and target not in deleted],
        "details": record.get("design") or record.get("details"),
        "testStrategy": record.get("acceptance_criteria"),
        "apm": {"notes": notes},
    }
    if (kind := _word(record.get("issue_type"))) in tuple(TaskType):
        ours["type"] = kind
    if found := [target for kind, target, _ in edges if kind == "discoveredfrom" and target not in deleted]:
        ours["discoveredFrom"] = found[0]
    relations = [edge for kind, _, edge in edges if kind != "blocks"]
    others = {key: value for key, value in record.items() if key not in _KEYS}
    if "subtasks" in others:  # only its edges say what is under an issue
        others["originalSubtasks"] = others.pop("subtasks")
    return read_task(others | ours | ({"relations": relations} if relations else {}))
