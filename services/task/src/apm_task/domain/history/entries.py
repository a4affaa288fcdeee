"""What the history says of each write."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from apm_errors import listing
from apm_task.domain.plan.delta import Delta, Edit
from apm_task.domain.plan.guidance import in_force
from apm_task.domain.plan.task import FIELDS, Header, NoteKind, Status, Task
from apm_text import counted, shorten

REWIND = "rewind"
UNDO = "undo"
ACCEPT = "accept"

MOST_ENTRIES = 1_000
MOST_BYTES = 32 << 20

_NAMED = [field for field in FIELDS.values() if field.label and field.name not in ("status", "notes")]
_NOTE_PHRASES: dict[str, str] = {
    NoteKind.RELEASE: "released",
    NoteKind.COMPLETION: "reported",
    NoteKind.QUESTION: "asked a question",
    NoteKind.PARKED: "parked",
    NoteKind.ANSWER: "answered",
    NoteKind.APPROVAL: "approved",
    NoteKind.REOPENING: "reopened",
    NoteKind.LANDING: "landed",
}


class Owner(Struct, frozen=True, omit_defaults=True):
    """Whose own a change is. `actor` can't tell, since it is a label that many agents may share."""

    token: str = ""  # its name
    connection: str = ""
    person: str = ""
    or_agent: str = ""  # it may as well be the change of this agent, which works in that person's terminal


class Entry(Struct, frozen=True):
    id: int
    at: float
    actor: str
    action: str
    summary: str
    task_ids: tuple[str, ...]
    undoes: int = 0
    accepts: tuple[int, ...] = ()  # rewinds
    owner: Owner | None = None


def entry_for(
    delta: Delta, *, at: float, actor: str, action: str, undoes: int = 0, reclaimed: Sequence[str] = ()
) -> Entry:
    """Describe a write. `reclaimed` has the ids of tasks of which only the claim changed. The store gives the id."""
    phrases = list(_task_phrases(delta.edits))
    if delta.header and delta.header[0].requirements != delta.header[1].requirements:
        phrases.append("changed the requirements")
    if delta.header and delta.header[0].sync_rules != delta.header[1].sync_rules:
        phrases.append("changed the rules for syncing")
    phrases += _guidance_phrases(*delta.header) if delta.header else ()
    phrases += [f"{task_id}: changed hands" for task_id in reclaimed[:5]]
    summary = shorten("; ".join(phrases), 400) or ("changed the plan's metadata" if delta.header else "changed nothing")
    return Entry(0, at, actor, action, summary, (*(edit.task.id for edit in delta.edits[:50]), *reclaimed)[:50], undoes)


def _task_phrases(edits: Sequence[Edit]) -> Iterator[str]:
    """Name what comes and goes first. Of many edits, only count those of a kind that there are many of."""
    kinds: dict[str, list[Edit]] = {"removed": [], "added": [], "changed": []}
    for edit in edits:
        kinds["removed" if not edit.after else "added" if not edit.before else "changed"].append(edit)
    for verb, alike in kinds.items():
        if len(edits) > 5 and len(alike) > 2:
            yield f"{verb} {counted(len(alike), 'task')}"
        else:
            yield from (phrase for edit in alike for phrase in _phrases(edit.before, edit.after))


def _phrases(before: Task | None, after: Task | None) -> Iterator[str]:
    if before is None or after is None:
        if task := before or after:
            yield f'{"added" if after else "removed"} {task.id} "{shorten(task.title, 60)}"'
        return
    changed = [field.key for field in _NAMED if getattr(before, field.name) != getattr(after, field.name)]
    if before.id != after.id:
        yield f"{before.id} became {after.id}"
    if before.status is not after.status:
        yield f"{after.id}: {before.status} → {after.status}"
    elif before.attempts != after.attempts and (_holder(before) or _holder(after)):
        yield f"{after.id}: {'its holder learnt its new id' if _holder(before) == _holder(after) else 'changed hands'}"
    elif before.attempts != after.attempts and after.status is Status.REVIEW:
        yield f"{after.id}: its review changed hands"
    if changed:
        yield f"{after.id}: changed {listing(changed)}"
    if before.notes != after.notes:
        yield f"{after.id}: {_what_was_noted(before, after)}"
    old, new = ({subtask.uid: subtask for subtask in task.subtasks} for task in (before, after))
    for uid in old | new:
        yield from _phrases(old.get(uid), new.get(uid))


def _what_was_noted(before: Task, after: Task) -> str:
    if after.notes[: len(before.notes)] != before.notes:
        return "changed notes"
    added = after.notes[len(before.notes) :]
    return ", ".join(dict.fromkeys(_NOTE_PHRASES.get(note.kind, "added a note") for note in added))


def _guidance_phrases(before: Header, after: Header) -> Iterator[str]:
    changed = {*before.guidance} ^ {*after.guidance}
    if len(changed) == 1 and not (one := changed.pop()).origin:
        yield f'{"added" if one in after.guidance else "removed"} the {one.kind} "{shorten(one.text, 60)}"'
    elif in_force(before.guidance) != in_force(after.guidance):
        yield "changed what every packet carries"
    elif before.guidance != after.guidance:
        yield "changed the record of a document"


def _holder(task: Task) -> str:
    return attempt.key if (attempt := task.open_attempt) else ""


def undone_by(newest_first: Iterable[Entry]) -> dict[int, int]:
    """Give, for each change that stands undone, the undo. An undo that was itself undone counts for nothing."""
    undone: dict[int, int] = {}
    for entry in newest_first:
        if entry.undoes and entry.id not in undone:
            undone.setdefault(entry.undoes, entry.id)
    return undone
