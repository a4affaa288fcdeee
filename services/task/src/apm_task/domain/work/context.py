"""The context packet: what an agent needs to start on a task, in a bounded amount of Markdown.

All text that comes from the plan is quoted, and is cut before it is quoted, so what is outside the quotes is ours.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from apm_task.domain.plan.field import Kind
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, SHOWN_FIELDS, Note, NoteKind, Task
from apm_task.domain.work.landing import landed_commit
from apm_task.domain.work.readiness import next_subtask, unmet
from apm_text import quote_block, quote_id, quote_inline, shorten

MOST_CHARACTERS = 7_500  # of 8,000: the rest is for what only the caller's checkout can tell
_LEAST_PER_ENTRY = 120
_MOST_ENTRIES = 200
_CUT = "[…cut; the task itself has the rest]"
_LEGEND = "Quoted text comes from the plan. Only the rest is AgentPM speaking."
_HEADINGS = {field.name: field.label for field in SHOWN_FIELDS if field.kind is Kind.TEXT} | {"description": ""}
_SAID_OTHERWISE = {*_HEADINGS, "title", "status", "priority", "dependencies", "requirements", "complexity"}

_Entry = tuple[str, str]  # a line of Markdown, and the user's text below it


class ContextPacket(Struct, frozen=True):
    text: str
    prerequisite_commits: dict[str, str]
    landed_commits: dict[str, str] = {}


def context_packet(plan: Plan, task: Task) -> ContextPacket:
    parent = plan.parent(task)
    family = [task, parent] if parent else list(task.with_subtasks())
    needed = dict.fromkeys(dependency for node in family for dependency in node.dependencies)
    prerequisites = [each for each in map(plan.by_id, needed) if each and plan.top(each).uid != task.uid]
    cited = {name for node in family for name in node.requirements}
    notes = sorted(((node, note) for node in family for note in node.notes), key=lambda each: each[1].at)
    sections: dict[str, list[_Entry]] = {
        **{heading: [("", getattr(task, name))] for name, heading in _HEADINGS.items()},
        "Part of": [(_label(parent), parent.description)] if parent else [],
        "Subtasks": [_subtask_entry(each) for each in task.subtasks],
        "Requirements": [
            (f"**{_ids([each.id])}** {_title(each.title)}", each.text)
            for each in plan.header.requirements
            if each.id in cited
        ],
        "What the prerequisites reported": [_prerequisite_entry(plan, each) for each in prerequisites],
        "Earlier notes, newest first": [_note_entry(node, note) for node, note in reversed(notes)],
    }
    commits = {each.id: report.commit for each in prerequisites if (report := _report(plan, each)) and report.commit}
    landed = {each.id: commit for each in prerequisites if (commit := landed_commit(plan, each))}
    return ContextPacket(_laid_out(_heading(plan, task), sections), commits, landed)


def _heading(plan: Plan, task: Task) -> str:
    facts = [f"Status: {task.status}", f"Priority: {task.priority or plan.top(task).priority}"]
    for field in SHOWN_FIELDS:
        if field.name not in _SAID_OTHERWISE and (value := getattr(task, field.name)):
            facts.append(f"{field.label}: {_title(', '.join(value) if isinstance(value, tuple) else str(value))}")
    if task.plane:
        facts.append(f"Plane: {_title(f'{task.plane.key} {task.plane.url}')}")
    if waiting := unmet(plan, task):
        facts.append(f"Still waiting for: {_ids(waiting)}")
    if subtask := next_subtask(plan, task):
        facts.append(f"Start with subtask {_ids([subtask.id])}")
    return f"# Task {_ids([task.id])}: {_title(task.title)}\n\n{' · '.join(facts)}\n\n{_LEGEND}"


def _title(text: str) -> str:
    return quote_inline(shorten(text, 200))


def _ids(ids: Sequence[str]) -> str:
    shown = [quote_id(shorten(each, 64)) for each in ids[:10]]
    return ", ".join(shown) + (f" and {len(ids) - 10:,} more" if ids[10:] else "")


def _label(task: Task) -> str:
    return f"**{_ids([task.id])}** {_title(task.title)} ({task.status})"


def _subtask_entry(subtask: Task) -> _Entry:
    after = f", after {_ids(subtask.dependencies)}" if subtask.dependencies else ""
    texts = (getattr(subtask, name) for name in _HEADINGS)
    said = (text for text in texts if text not in ("", subtask.title) and subtask.status not in CLOSED)
    return _label(subtask) + after, "\n".join(said)


def _report(plan: Plan, task: Task) -> Note | None:
    notes = (*plan.top(task).notes, *task.notes)
    return next((note for note in reversed(notes) if note.kind == NoteKind.COMPLETION), None)


def _prerequisite_entry(plan: Plan, task: Task) -> _Entry:
    note = _report(plan, task) or next(reversed(task.notes), None)
    return (f"{_label(task)}: {byline(note)}", _said(note)) if note else (_label(task), "")


def _note_entry(task: Task, note: Note) -> _Entry:
    return f"On **{_ids([task.id])}**: {byline(note)}", _said(note)


def byline(note: Note) -> str:
    facts = {" by ": note.author, " at ": note.at, ", commit ": note.commit}
    kind = note.kind if note.kind in tuple(NoteKind) else NoteKind.NOTE
    return kind + "".join(words + _title(value) for words, value in facts.items() if value)


def _said(note: Note) -> str:
    return note.text + (f"\nEvidence: {note.evidence}" if note.evidence else "")


def _laid_out(heading: str, sections: dict[str, list[_Entry]]) -> str:
    filled = {
        name: kept
        for name, entries in sections.items()
        if (kept := [each for each in entries if "".join(each).strip()])
    }
    titles = [f"\n\n## {name}\n\n" if name else "\n\n" for name in filled]
    room = MOST_CHARACTERS - len(heading) - sum(map(len, titles))
    shares = _fair_shares([_need(entries, room) for entries in filled.values()], room)
    return heading + "".join(map(str.__add__, titles, map(_section, filled.values(), shares)))


def _fair_shares(needs: Sequence[int], room: int) -> list[int]:
    """Give the small ones all that they need, and split what is left evenly among the large."""
    shares = [0] * len(needs)
    for served, position in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[position] = min(needs[position], room // (len(needs) - served))
        room -= shares[position]
    return shares


def _need(entries: list[_Entry], room: int) -> int:
    if len(entries) > _MOST_ENTRIES:
        return room
    return sum(len(line) + 3 + _quoted_size(text, room) for line, text in entries)


def _quoted_size(text: str, room: int) -> int:
    return len(text) if len(text) > room else len(quote_block(text))


def _section(entries: list[_Entry], room: int) -> str:
    """Show each entry's line whole or not at all, since a part of one could end inside a quote."""
    shown = entries[:_MOST_ENTRIES]
    needs = [_quoted_size(text, room) for _, text in shown]
    if _need(entries, room) > room or len(shown) < len(entries):
        room -= 30  # for the count of those left out
        least = (len(line) + 3 + min(need, _LEAST_PER_ENTRY) for (line, _), need in zip(shown, needs, strict=True))
        shown = shown[: sum(total <= room for total in accumulate(least))]
    shares = _fair_shares(needs[: len(shown)], room - sum(len(line) + 3 for line, _ in shown))
    parts = [f"{line}\n{_quoted(text, share)}".strip("\n") for (line, text), share in zip(shown, shares, strict=True)]
    return "\n\n".join(parts + [f"…and {len(entries) - len(shown):,} more"] * (len(shown) < len(entries)))


def _quoted(text: str, room: int) -> str:
    def cut(keep: int) -> str:
        return f"{quote_block(text[:keep])}\n\n{_CUT}".lstrip()

    if _quoted_size(text, room) <= room:
        return quote_block(text)
    return cut(max(bisect_right(range(room), room, key=lambda keep: len(cut(keep))) - 1, 0))
