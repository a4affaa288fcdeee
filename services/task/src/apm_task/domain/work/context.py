"""The context packet: what an agent needs to start on a task, in a bounded amount of Markdown.

All text that comes from the plan is quoted, so what is outside the quotes is ours.
"""

from collections.abc import Sequence

from msgspec import Struct

from apm_task.domain.plan.documents import guidance_for
from apm_task.domain.plan.field import Kind
from apm_task.domain.plan.guidance import Guidance, GuidanceKind, orphaned_answers
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import (
    CLOSED,
    SHOWN_FIELDS,
    Note,
    NoteKind,
    Requirement,
    Status,
    Task,
    Writer,
)
from apm_task.domain.work.bylines import byline, quoted_briefly
from apm_task.domain.work.holds import hold_on
from apm_task.domain.work.landing import landed_as, landed_commit
from apm_task.domain.work.packet_layout import Entry, laid_out
from apm_task.domain.work.readiness import next_subtask, unmet
from apm_task.domain.work.reviews import read_first
from apm_text import quote_id, shorten

MOST_CHARACTERS = 7_500  # of 8,000: the rest is for what only the caller's checkout can tell
_RULES, _ANSWERS = "Project rules", "Decided for the project"
_ORPHANED = "Decided before the document changed: ask if the task now says otherwise"
_FROM_PEOPLE = "Questions, answers and people's notes, newest first"
_STATED = {GuidanceKind.CONSTRAINT: "Constraints", GuidanceKind.STACK: "Stack", GuidanceKind.NON_GOAL: "Non-goals"}
_QUESTIONS, _NOTES, _PROGRESS = "Undecided: ask if it matters", "Earlier notes, newest first", "Progress, newest first"
_SENT_BACK, _TO_REVIEW = "Sent back: the reason, then the earlier report", "The work that is in review"
_LASTING = {_SENT_BACK, _TO_REVIEW, _RULES, _ANSWERS, _ORPHANED, _FROM_PEOPLE, *_STATED.values()}
_EXPENDABLE = (_NOTES, _QUESTIONS, _PROGRESS)
_LEGEND = "Quoted text comes from the plan. Only the rest is AgentPM speaking."
_HEADINGS = {field.name: field.label for field in SHOWN_FIELDS if field.kind is Kind.TEXT} | {"description": ""}
_SAID_OTHERWISE = {*_HEADINGS, "title", "status", "priority", "dependencies", "requirements", "complexity"}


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
    sections: dict[str, list[Entry]] = {
        _TO_REVIEW if task.status is Status.REVIEW else _SENT_BACK: [_note_entry(*each) for each in lead],
        **{heading: [("", getattr(task, name))] for name, heading in headings.items()},
        "Part of": [(_label(parent), parent.description)] if parent else [],
        "Subtasks": [_subtask_entry(each) for each in task.subtasks],
        "Requirements": [_requirement_entry(each) for each in plan.header.requirements if each.id in cited],
        **_guidance_sections(guidance_for(plan, task), orphaned_answers(plan.header.guidance)),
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
    text = laid_out(_heading(plan, task), sections, MOST_CHARACTERS, lasting=_LASTING, expendable=_EXPENDABLE)
    return ContextPacket(text, commits, landed, images_of)


def _heading(plan: Plan, task: Task) -> str:
    facts = [f"Status: {task.status}", f"Priority: {task.priority or plan.top(task).priority}"]
    for field in SHOWN_FIELDS:
        if field.name not in _SAID_OTHERWISE and (value := getattr(task, field.name)):
            facts.append(
                f"{field.label}: {quoted_briefly(', '.join(value) if isinstance(value, tuple) else str(value))}"
            )
    if task.plane:
        facts.append(f"Plane: {quoted_briefly(f'{task.plane.key} {task.plane.url}')}")
        shown = {"Due": task.plane.due, "Attached in Plane": task.plane.attachments}
        facts += (f"{label}: {quoted_briefly(text)}" for label, text in shown.items() if text)
    if hold := hold_on(plan.top(task), task):
        facts.append(hold.removesuffix("."))
    if waiting := unmet(plan, task):
        facts.append(f"Still waiting for: {_ids(waiting)}")
    if subtask := next_subtask(plan, task):
        facts.append(f"Start with subtask {_ids([subtask.id])}")
    return f"# Task {_ids([task.id])}: {quoted_briefly(task.title)}\n\n{' · '.join(facts)}\n\n{_LEGEND}"


def _ids(ids: Sequence[str]) -> str:
    shown = [quote_id(shorten(each, 64)) for each in ids[:10]]
    return ", ".join(shown) + (f" and {len(ids) - 10:,} more" if ids[10:] else "")


def _label(task: Task) -> str:
    return f"**{_ids([task.id])}** {quoted_briefly(task.title)} ({task.status})"


def _requirement_entry(each: Requirement) -> Entry:
    is_reworded = each.wording != each.first_wording
    state = " (no longer wanted)" if each.retired else " (changed since it was planned; this holds)" * is_reworded
    return f"**{_ids([each.id])}** {quoted_briefly(each.title)}{state}", each.statement


def _guidance_sections(guidance: Sequence[Guidance], orphaned: Sequence[Guidance]) -> dict[str, list[Entry]]:
    def listed(kind: GuidanceKind) -> list[Entry]:
        return [("", "\n".join("- " + each.text.replace("\n", "\n  ") for each in guidance if each.kind == kind))]

    def signed(kind: GuidanceKind, *, is_orphaned: bool = False) -> list[Entry]:
        texts: dict[str, list[str]] = {}  # one quote for each author, which leaves more room for the words
        for each in (each for each in reversed(guidance) if each.kind == kind and (each in orphaned) == is_orphaned):
            said = f"{each.question}\nAnswer: {each.text}" if each.question else each.text
            texts.setdefault(each.author, []).append("- " + said.replace("\n", "\n  "))
        return [(author and f"By {quoted_briefly(author)}:", "\n".join(said)) for author, said in texts.items()]

    return {
        _RULES: signed(GuidanceKind.RULE),
        _ANSWERS: signed(GuidanceKind.ANSWER),
        _ORPHANED: signed(GuidanceKind.ANSWER, is_orphaned=True),
        **{name: listed(kind) for kind, name in _STATED.items()},
        _QUESTIONS: listed(GuidanceKind.QUESTION),
    }


def _section_of(note: Note) -> str:
    if note.kind in (NoteKind.QUESTION, NoteKind.ANSWER, NoteKind.REOPENING) or note.writer == Writer.PERSON:
        return _FROM_PEOPLE
    return _PROGRESS if note.writer == Writer.HOLDER else _NOTES


def _subtask_entry(subtask: Task) -> Entry:
    after = f", after {_ids(subtask.dependencies)}" if subtask.dependencies else ""
    texts = (getattr(subtask, name) for name in _HEADINGS)
    said = (text for text in texts if text not in ("", subtask.title) and subtask.status not in CLOSED)
    return _label(subtask) + after, "\n".join(said)


def _report(plan: Plan, task: Task) -> Note | None:
    notes = (*plan.top(task).notes, *task.notes)
    return next((note for note in reversed(notes) if note.kind == NoteKind.COMPLETION), None)


def _prerequisite_entry(plan: Plan, task: Task) -> Entry:
    note = _report(plan, task) or next(reversed(task.notes), None)
    if note is None:
        return _label(task), ""
    return f"{_label(task)}: {_byline(note, task if note in task.notes else plan.top(task))}", _said(note)


def _note_entry(task: Task, note: Note) -> Entry:
    return f"On **{_ids([task.id])}**: {_byline(note, task)}", _said(note)


def _byline(note: Note, task: Task) -> str:
    """After a rebase or a squash, the commit that was reported is on no branch."""
    landed = landed_as(task, note)
    return byline(note) + (f". It landed as commit {quoted_briefly(landed)}" if landed not in ("", note.commit) else "")


def _said(note: Note) -> str:
    return note.text + (f"\nEvidence: {note.evidence}" if note.evidence else "")
