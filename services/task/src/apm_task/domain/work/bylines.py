"""The line that introduces a note, in a context packet and in a task's file."""

from apm_task.domain.plan.task import CheckOutcome, Note, NoteKind
from apm_text import quote_inline, shorten

_CHECKS: dict[str, str] = {
    CheckOutcome.PASSED: ". The check passed",
    CheckOutcome.NOT_RUN: ". No check ran",
    CheckOutcome.OVERRIDDEN: ". The check was overridden",
}


def byline(note: Note) -> str:
    facts = {" by ": note.author, " at ": note.at, ", commit ": note.commit, ", branch ": note.branch}
    kind = note.kind if note.kind in tuple(NoteKind) else NoteKind.NOTE
    check = _CHECKS.get(note.check, "")
    check += f": {quoted_briefly(note.check_detail)}" if check and note.check_detail else ""
    return kind + "".join(words + quoted_briefly(value) for words, value in facts.items() if value) + check


def quoted_briefly(text: str) -> str:
    return quote_inline(shorten(text, 200))
