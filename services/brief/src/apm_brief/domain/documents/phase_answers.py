"""Phases as an interview asks for them: one to a line, and then named beside each feature."""

import re
from collections.abc import Sequence

from apm_brief.domain.briefs.brief import Phase, fold
from apm_brief.domain.documents.cues import mentions_time, scheduled_in
from apm_brief.domain.documents.vocabulary import Role, phase_mark, role_of
from apm_brief.domain.documents.wording import plain, split_name

_LONGEST_LINE = 500
_MOST_PHASES = 50
_MOST_WORDS_IN_A_NAME = 5
_BULLET = re.compile(r"^(?:[-*+•]|\d+[.)]) +")
_WHEN = re.compile(
    r"(?:(?:by|in|until|before|within|due|about|the|end|of|early|mid|late|next|this) )*"
    r"(?:(?:\w+ )?(?:days?|weeks?|months?|years?)|q[1-4]|20\d\d|spring|summer|autumn|fall|winter|january|february"
    r"|march|april|may|june|july|august|september|october|november|december)(?: \d+\w*){0,2}"
)
_BEFORE_A_DATE = re.compile(r",? (?=\(|(?:by|in|until|before|within|due) )|, ")


def phases_by_line(lines: Sequence[str]) -> dict[str, list[str]]:
    """Give each line's phase, with the work that it lists. Give nothing if lines belong to those above them."""
    lines = [line.rstrip() for line in lines if line.strip()]
    if any(line[0] in " \t#|" or line.endswith(":") or len(line) > _LONGEST_LINE for line in lines):
        return {}
    if len(lines) > _MOST_PHASES or len({bool(_BULLET.match(line)) for line in lines}) > 1:
        return {}
    texts = [plain(_BULLET.sub("", line)) for line in lines]
    if (first := next((at for at, text in enumerate(texts) if _is_numbered(text)), None)) is not None:
        texts = texts[first:]
        if not all(map(phase_mark, texts)):
            return {}
    phases = dict(filter(None, map(_phase, texts)))
    return phases if len(phases) > 1 else {}


def _is_numbered(text: str) -> bool:
    return bool(mark := phase_mark(text)) and not mark.isalpha()


def _phase(text: str) -> tuple[str, list[str]] | None:
    name, rest = split_name(text)
    if name and (role_of(name) in (Role.OUT_OF_SCOPE, Role.ROADMAP) or fold(name) == "deadline"):
        return None
    work = [_undated(member) for member in scheduled_in(rest) if not _WHEN.fullmatch(fold(member))] if name else []
    if _is_numbered(name) and len(work) == 1 and work[0][:1].isupper():  # "Phase 1: Foundation" is only a name
        name, work = f"{name}: {work[0]}", []
    if not name:
        name = _undated(text.rstrip("."))
        is_prose = text.endswith(".") or len(name.split()) > _MOST_WORDS_IN_A_NAME or _WHEN.fullmatch(fold(text))
        if is_prose and not phase_mark(name):
            return None
    return (name[0].upper() + name[1:], work) if fold(name) else None


def _undated(text: str) -> str:
    for gap in _BEFORE_A_DATE.finditer(text):
        if _WHEN.fullmatch(fold(rest := text[gap.end() :])) or mentions_time(rest):
            return text[: gap.start()]
    return text


def without_phases(answer: str, phases: Sequence[Phase]) -> tuple[str, dict[str, list[str]]]:
    """Take the known phase out of each line such as "Search (Growth), depends on Cart". Also give each one's lines."""
    lines = answer.split("\n")
    tagged: dict[str, list[str]] = {}
    if len(lines) < 2 or len(phases) > _MOST_PHASES or any(line.startswith(("#", "|")) for line in lines):
        return answer, tagged
    for phase in phases:
        name = rf"(?:in )?(?:the )?(?:phase:? )?{re.escape(phase.name[:_LONGEST_LINE])}(?: phase)?"
        tag = re.compile(rf" \({name}\)|(?<!phase)(?:[,:;]| [-–—]) {name}(?=[,;]|\.?$)", re.IGNORECASE)
        for at, line in enumerate(lines):
            if len(line) <= _LONGEST_LINE and not line[:1].isspace() and tag.search(line):
                lines[at] = tag.sub("", line, count=1)
                tagged.setdefault(phase.name, []).append(_BULLET.sub("", lines[at]))
    return "\n".join(lines), tagged
