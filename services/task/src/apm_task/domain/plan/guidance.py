"""What holds for every task: the brief's constraints, stack, non-goals and questions, and rules and answers."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from apm_errors import ApmError, Code, Notice, listing, remedy
from apm_text import shorten

MOST_CHARACTERS = 2_000  # of a rule or an answer, since every packet carries it


class GuidanceKind(StrEnum):
    RULE = "rule"
    ANSWER = "answer"
    CONSTRAINT = "constraint"
    STACK = "stack"
    NON_GOAL = "non-goal"
    QUESTION = "question"
    # The rest are planning's record of a document, which no packet carries.
    BRIEF = "brief"  # a title, which shows that the plan has what that brief states, even if that is nothing
    SOURCE = "source"  # its path
    DIGEST = "digest"  # of the text at that path
    BACKGROUND = "background"
    UNPLACED = "unplaced"
    SET_ASIDE = "set-aside"
    TICKED = "ticked"


RECORDS = frozenset(map(GuidanceKind, ("brief", "source", "digest", "background", "unplaced", "set-aside", "ticked")))


class Guidance(Struct, frozen=True):
    """It is added or removed, never edited, so two versions of a plan can't conflict over one."""

    kind: str = ""
    text: str = ""
    origin: str = ""  # the key of the brief that states it
    question: str = ""  # that an answer is to
    author: str = ""
    at: str = ""
    extra: tuple[tuple[str, str], ...] = ()

    @property
    def id(self) -> str:
        """Comes from what it says, so it is the same in every clone."""
        said = "\0".join((self.kind, " ".join(self.question.split()), " ".join(self.text.split())))
        prefix = "Q" if self.kind == GuidanceKind.QUESTION else "G"
        return f"{prefix}-{hashlib.sha256(said.encode(errors='replace')).hexdigest()[:6]}"

    @property
    def question_id(self) -> str:
        return Guidance(GuidanceKind.QUESTION, self.question).id


def in_force(held: Sequence[Guidance]) -> list[Guidance]:
    """Give each thing once, without the questions that have been answered."""
    answered = {each.question_id for each in held if each.question}
    distinct = {each.id: each for each in held if each.kind not in RECORDS and each.text.strip()}
    return [each for name, each in distinct.items() if name not in answered]


def open_questions(held: Sequence[Guidance]) -> list[Guidance]:
    return [each for each in in_force(held) if each.kind == GuidanceKind.QUESTION]


def orphaned_answers(held: Sequence[Guidance]) -> list[Guidance]:
    """Give the answers whose questions are gone. What took a question's place may say otherwise."""
    asked = {each.id for each in held if each.kind == GuidanceKind.QUESTION}
    return [each for each in held if each.question and each.question_id not in asked]


def orphaning_notices(before: Sequence[Guidance], after: Sequence[Guidance]) -> Iterator[Notice]:
    known = orphaned_answers(before)
    for each in (each for each in orphaned_answers(after) if each not in known):
        message = f"The document no longer asks {shorten(each.question, 200)!r}."
        message += f" Agents are still told its answer, {shorten(each.text, 200)!r}."
        yield Notice("ANSWER_KEPT", message, (remedy("rules", "drop it if it no longer holds", remove=each.id),))


def find(held: Sequence[Guidance], name: str) -> Guidance:
    for each in held:
        if each.id.casefold() == name.casefold():
            return each
    known = listing(each.id for each in in_force(held)) or "none"
    message = f"There is no rule or question {shorten(name, 100)}. The plan has: {known}."
    raise ApmError(Code.INVALID_ARGUMENT, message, remedy("rules", "list them"))


def with_added(held: Sequence[Guidance], new: Guidance) -> tuple[Guidance, ...]:
    if not new.text.strip():
        raise ApmError(Code.INVALID_ARGUMENT, "text is blank. Say what every agent should know.")
    if len(new.text) > MOST_CHARACTERS:
        message = f"Every packet carries this, so it can have {MOST_CHARACTERS:,} characters. Name a file for the rest."
        raise ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_CHARACTERS)
    if any(each.id == new.id for each in held):
        return tuple(held)
    # A second answer to a question corrects the first.
    return (*(each for each in held if not new.question or each.question != new.question), new)


def without(held: Sequence[Guidance], gone: Guidance) -> tuple[Guidance, ...]:
    return tuple(each for each in held if each.id != gone.id)


def with_stated(
    held: Sequence[Guidance], origin: str, stated: Iterable[Guidance], *, only_adds: bool
) -> tuple[Guidance, ...]:
    """Follow what one brief states now. Rules, answers and other briefs' statements stay."""
    wanted = {each.id: each for each in stated}
    kept = [each for each in held if only_adds or each.origin != origin or each.id in wanted]
    there = {each.id for each in kept if each.origin == origin}
    return (*kept, *(each for name, each in wanted.items() if name not in there))
