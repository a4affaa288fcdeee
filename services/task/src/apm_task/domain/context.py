"""The context packet: what an agent needs to start on a task, in a bounded amount of Markdown."""

from collections.abc import Sequence

from msgspec import Struct

from apm_task.domain.plan import Plan
from apm_task.domain.readiness import next_subtask, unmet
from apm_task.domain.task import Note, NoteKind, Status, Task
from apm_text import shorten, verbatim_block, verbatim_inline

MOST_CHARACTERS = 7_500  # of 8,000: the rest is for what only the caller's checkout can tell
_LEAST_PER_ENTRY = 120
_CUT = "\n[…cut; apm_task get_single has the rest]"

_Entry = tuple[str, str]  # a line of Markdown, and the user's text below it


class ContextPacket(Struct, frozen=True):
    text: str
    prerequisite_commits: dict[str, str]


def context_packet(plan: Plan, task: Task) -> ContextPacket:
    parent = plan.parent(task)
    family = [task, parent] if parent else list(task.with_subtasks())
    needed = dict.fromkeys(dependency for node in family for dependency in node.dependencies)
    prerequisites = [each for each in map(plan.by_id, needed) if each and plan.top(each).uid != task.uid]
    cited = {name for node in family for name in node.requirements}
    notes = sorted(((node, note) for node in family for note in node.notes), key=lambda each: each[1].at)
    sections: dict[str, list[_Entry]] = {
        "": [("", task.description)],
        "Details": [("", task.details)],
        "Test strategy": [("", task.test_strategy)],
        "Part of": [(_label(parent), parent.description)] if parent else [],
        "Subtasks": [_subtask_entry(each) for each in task.subtasks],
        "Requirements": [
            (f"**{verbatim_inline(each.id)}** {_title(each.title)}", each.text)
            for each in plan.header.requirements
            if each.id in cited
        ],
        "What the prerequisites reported": [_prerequisite_entry(plan, each) for each in prerequisites],
        "Earlier notes, newest first": [_note_entry(node, note) for node, note in reversed(notes)],
    }
    commits = {each.id: report.commit for each in prerequisites if (report := _report(plan, each)) and report.commit}
    return ContextPacket(_laid_out(_heading(plan, task), sections), commits)


def _heading(plan: Plan, task: Task) -> str:
    facts = [f"Status: {task.status}", f"Priority: {task.priority or plan.top(task).priority}"]
    if task.plane:
        facts.append(verbatim_inline(shorten(f"Plane: {task.plane.key} {task.plane.url}", 300)))
    if waiting := unmet(plan, task):
        facts.append(f"Still waiting for: {_title(', '.join(waiting))}")
    if subtask := next_subtask(plan, task):
        facts.append(f"Start with subtask {_title(subtask.id)}")
    return f"# Task {_title(task.id)}: {_title(task.title)}\n\n{' · '.join(facts)}"


def _title(text: str) -> str:
    return verbatim_inline(shorten(text, 200))


def _label(task: Task) -> str:
    return f"**{_title(task.id)}** {_title(task.title)} ({task.status})"


def _subtask_entry(subtask: Task) -> _Entry:
    after = f", after {_title(', '.join(subtask.dependencies))}" if subtask.dependencies else ""
    texts = (subtask.description, subtask.details, subtask.test_strategy)
    is_over = subtask.status in (Status.DONE, Status.CANCELLED)
    return _label(subtask) + after, "" if is_over else "\n".join(
        text for text in texts if text not in ("", subtask.title)
    )


def _report(plan: Plan, task: Task) -> Note | None:
    notes = (*plan.top(task).notes, *task.notes)
    return next((note for note in reversed(notes) if note.kind == NoteKind.COMPLETION), None)


def _prerequisite_entry(plan: Plan, task: Task) -> _Entry:
    report = _report(plan, task)
    if report is None:
        return _label(task), task.notes[-1].text if task.notes else ""
    commit = f", commit {_title(report.commit)}" if report.commit else ""
    evidence = f"\nEvidence: {report.evidence}" if report.evidence else ""
    return f"{_label(task)}, by {_title(report.author)}{commit}", report.text + evidence


def _note_entry(task: Task, note: Note) -> _Entry:
    return f"**{_title(note.author)}**, {_title(f'{note.kind} on {task.id} at {note.at}')}", note.text


def _laid_out(heading: str, sections: dict[str, list[_Entry]]) -> str:
    filled = {name: kept for name, entries in sections.items() if (kept := [each for each in entries if any(each)])}
    titles = [f"\n\n## {name}\n\n" if name else "\n\n" for name in filled]
    room = MOST_CHARACTERS - len(heading) - sum(map(len, titles))
    shares = _fair_shares([sum(_need(each, room) for each in entries[:200]) for entries in filled.values()], room)
    return heading + "".join(map(str.__add__, titles, map(_section, filled.values(), shares)))


def _fair_shares(needs: Sequence[int], room: int) -> list[int]:
    """Give the small ones all that they need, and split what is left evenly among the large."""
    shares = [0] * len(needs)
    for served, position in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[position] = min(needs[position], room // (len(needs) - served))
        room -= shares[position]
    return shares


def _section(entries: list[_Entry], room: int) -> str:
    needs = [_need(each, room) for each in entries[:200]]
    shown, more = len(needs), ""
    if sum(needs) > room or shown < len(entries):
        while (
            shown > 1
            and sum(
                min(need, len(each[0]) + _LEAST_PER_ENTRY) for need, each in zip(needs[:shown], entries, strict=False)
            )
            > room - 30
        ):
            shown -= 1
        more = f"\n\n…and {len(entries) - shown:,} more" if shown < len(entries) else ""
    shares = _fair_shares(needs[:shown], room - len(more))
    return "\n\n".join(_entry(each, share - 2) for each, share in zip(entries, shares, strict=False)) + more


def _need(entry: _Entry, room: int) -> int:
    line, text = entry
    return room if len(text) > room else len(line) + len(verbatim_block(text)) + 3


def _entry(entry: _Entry, room: int) -> str:
    line, text = entry
    keep = max(room, 0)
    while True:
        # Cut before fencing, so that a code block never loses its end.
        body = verbatim_block(text[:keep]) + (_CUT if keep < len(text) else "")
        whole = "\n".join(filter(None, (line, body)))
        if len(whole) <= room or not keep:
            return whole if len(whole) <= room else shorten(line, room)
        keep = max(min(keep, len(text)) - max((len(whole) - room) // 2, 8), 0)
