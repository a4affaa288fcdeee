"""The context packet: what an agent needs to start on a task, in a bounded amount of Markdown.

All text that comes from the plan is quoted, and is cut before it is quoted, so what is outside the quotes is ours.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from msgspec import Struct

from apm_task.domain.plan.documents import guidance_for
from apm_task.domain.plan.field import Kind
from apm_task.domain.plan.guidance import Guidance, GuidanceKind
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import (
    CLOSED,
    SHOWN_FIELDS,
    CheckOutcome,
    Note,
    NoteKind,
    Requirement,
    Status,
    Task,
    Writer,
)
from apm_task.domain.work.holds import hold_on
from apm_task.domain.work.landing import landed_commit
from apm_task.domain.work.readiness import next_subtask, unmet
from apm_task.domain.work.reviews import read_first
from apm_text import quote_block, quote_id, quote_inline, shorten

MOST_CHARACTERS = 7_500  # of 8,000: the rest is for what only the caller's checkout can tell
_LEAST_PER_ENTRY = 120
_MOST_ENTRIES = 200
_FOR_THE_COUNT = 30  # of the entries that are left out
_LEAST_FOR_NOTES = 700
_CUT = "[…cut; the task itself, or the list of rules, has the rest]"
_RULES, _ANSWERS = "Project rules", "Decided for the project"
_FROM_PEOPLE = "Questions, answers and people's notes, newest first"
_STATED = {GuidanceKind.CONSTRAINT: "Constraints", GuidanceKind.STACK: "Stack", GuidanceKind.NON_GOAL: "Non-goals"}
_QUESTIONS, _NOTES, _PROGRESS = "Undecided: ask if it matters", "Earlier notes, newest first", "Progress, newest first"
_SENT_BACK, _TO_REVIEW = "Sent back: the reason, then the earlier report", "The work that is in review"
_LASTING = {_SENT_BACK, _TO_REVIEW, _RULES, _ANSWERS, _FROM_PEOPLE, *_STATED.values()}
_EXPENDABLE = (_NOTES, _QUESTIONS, _PROGRESS)  # they get what the others leave, in this order
_LEGEND = "Quoted text comes from the plan. Only the rest is AgentPM speaking."
_HEADINGS = {field.name: field.label for field in SHOWN_FIELDS if field.kind is Kind.TEXT} | {"description": ""}
_SAID_OTHERWISE = {*_HEADINGS, "title", "status", "priority", "dependencies", "requirements", "complexity"}

_Entry = tuple[str, str]  # a line of Markdown, and the user's text below it
_CHECKS: dict[str, str] = {
    CheckOutcome.PASSED: ". The check passed",
    CheckOutcome.NOT_RUN: ". No check ran",
    CheckOutcome.OVERRIDDEN: ". The check was overridden",
}


class ContextPacket(Struct, frozen=True):
    text: str
    prerequisite_commits: dict[str, str]
    landed_commits: dict[str, str] = {}
    images_of: str = ""


def context_packet(plan: Plan, task: Task) -> ContextPacket:
    parent = plan.parent(task)
    family = [task, parent] if parent else list(task.with_subtasks())
    needed = dict.fromkeys(dependency for node in family for dependency in node.dependencies)
    prerequisites = [each for each in map(plan.by_id, needed) if each and plan.top(each).uid != task.uid]
    source = plan.by_id(task.discovered_from)
    cited = {name for node in family for name in node.requirements}
    notes = sorted(((node, note) for node in family for note in node.notes), key=lambda each: each[1].at)
    lead = read_first(plan, task, family)
    notes = [each for each in notes if each not in lead] if lead else notes
    headings = _HEADINGS | {"description": "Description"} if lead else _HEADINGS
    sections: dict[str, list[_Entry]] = {
        _TO_REVIEW if task.status is Status.REVIEW else _SENT_BACK: [_note_entry(*each) for each in lead],
        **{heading: [("", getattr(task, name))] for name, heading in headings.items()},
        "Part of": [(_label(parent), parent.description)] if parent else [],
        "Subtasks": [_subtask_entry(each) for each in task.subtasks],
        "Requirements": [_requirement_entry(each) for each in plan.header.requirements if each.id in cited],
        **_guidance_sections(guidance_for(plan, task)),
        "What the prerequisites reported": [_prerequisite_entry(plan, each) for each in prerequisites],
        "Found during this work": [_prerequisite_entry(plan, source)] if source and source not in prerequisites else [],
        **{
            name: [_note_entry(node, note) for node, note in reversed(notes) if _section_of(note) == name]
            for name in (_FROM_PEOPLE, _NOTES, _PROGRESS)
        },
    }
    commits = {each.id: report.commit for each in prerequisites if (report := _report(plan, each)) and report.commit}
    landed = {each.id: commit for each in prerequisites if (commit := landed_commit(plan, each))}
    images_of = task.plane.key if task.plane and task.plane.has_images else ""
    return ContextPacket(_laid_out(_heading(plan, task), sections), commits, landed, images_of)


def _heading(plan: Plan, task: Task) -> str:
    facts = [f"Status: {task.status}", f"Priority: {task.priority or plan.top(task).priority}"]
    for field in SHOWN_FIELDS:
        if field.name not in _SAID_OTHERWISE and (value := getattr(task, field.name)):
            facts.append(f"{field.label}: {_title(', '.join(value) if isinstance(value, tuple) else str(value))}")
    if task.plane:
        facts.append(f"Plane: {_title(f'{task.plane.key} {task.plane.url}')}")
        shown = {"Due": task.plane.due, "Attached in Plane": task.plane.attachments}
        facts += (f"{label}: {_title(text)}" for label, text in shown.items() if text)
    if hold := hold_on(plan.top(task), task):
        facts.append(hold.removesuffix("."))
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


def _requirement_entry(each: Requirement) -> _Entry:
    is_reworded = each.wording != each.first_wording
    state = " (no longer wanted)" if each.retired else " (changed since it was planned; this holds)" * is_reworded
    return f"**{_ids([each.id])}** {_title(each.title)}{state}", each.statement


def _guidance_sections(guidance: Sequence[Guidance]) -> dict[str, list[_Entry]]:
    def listed(kind: GuidanceKind) -> list[_Entry]:
        return [("", "\n".join("- " + each.text.replace("\n", "\n  ") for each in guidance if each.kind == kind))]

    def signed(kind: GuidanceKind) -> list[_Entry]:
        texts: dict[str, list[str]] = {}  # one quote for each author, which leaves more room for the words
        for each in (each for each in reversed(guidance) if each.kind == kind):
            said = f"{each.question}\nAnswer: {each.text}" if each.question else each.text
            texts.setdefault(each.author, []).append("- " + said.replace("\n", "\n  "))
        return [(author and f"By {_title(author)}:", "\n".join(said)) for author, said in texts.items()]

    return {
        _RULES: signed(GuidanceKind.RULE),
        _ANSWERS: signed(GuidanceKind.ANSWER),
        **{name: listed(kind) for kind, name in _STATED.items()},
        _QUESTIONS: listed(GuidanceKind.QUESTION),
    }


def _section_of(note: Note) -> str:
    if note.kind in (NoteKind.QUESTION, NoteKind.ANSWER, NoteKind.REOPENING) or note.writer == Writer.PERSON:
        return _FROM_PEOPLE
    return _PROGRESS if note.writer == Writer.HOLDER else _NOTES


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
    facts = {" by ": note.author, " at ": note.at, ", commit ": note.commit, ", branch ": note.branch}
    kind = note.kind if note.kind in tuple(NoteKind) else NoteKind.NOTE
    check = _CHECKS.get(note.check, "")
    check += f": {_title(note.check_detail)}" if check and note.check_detail else ""
    return kind + "".join(words + _title(value) for words, value in facts.items() if value) + check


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
    shares = _shares({name: _need(entries, room) for name, entries in filled.items()}, room)
    return heading + "".join(map(str.__add__, titles, map(_section, filled.values(), shares)))


def _shares(needs: dict[str, int], room: int) -> list[int]:
    """Notes keep a little room beside a long task, but not if that would cut a rule, an answer or a person's note."""
    expendable = [name for name in _EXPENDABLE if name in needs]
    others = [name for name in needs if name not in expendable]
    for least in (_LEAST_FOR_NOTES, _FOR_THE_COUNT):
        kept = {name: min(needs[name], least) for name in expendable}
        # What lasts is served as if each of its sections were three.
        portions = [(name, needs[name] // 3 + 1) for name in others if name in _LASTING] * 3
        portions += [(name, needs[name]) for name in others if name not in _LASTING]
        shares = dict.fromkeys(needs, 0) | kept
        served = _fair_shares([need for _, need in portions], room - sum(kept.values()))
        for (name, _), share in zip(portions, served, strict=True):
            shares[name] += share
        if all(shares[name] >= needs[name] for name in _LASTING.intersection(others)):
            break
    for name in expendable:
        shares[name] = min(needs[name], shares[name] + room - sum(shares.values()))
    return list(shares.values())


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
        room -= _FOR_THE_COUNT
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
