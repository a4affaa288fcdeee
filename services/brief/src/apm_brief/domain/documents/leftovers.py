"""The rule that nothing is lost: whatever a document says that its brief does not is added to the brief."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import msgspec

from apm_brief.domain.briefs.brief import Brief, Note
from apm_brief.domain.documents.vocabulary import KIND_OF_DOCUMENT, Facet, facet_of, is_keyword
from apm_brief.domain.documents.wording import heading_name, split_label, split_name
from apm_text import without_accents

COMMENTS = "Comments hidden in the document"
HEADINGS_AND_FIELDS = "Other headings and fields"

_MARKUP = re.compile(r"[*_~`\\]|\[.?\]")
_OPENING = re.compile(r"^[^\w<]*(?:\d[\d.]*[a-z]?[.):]? |[a-zIVX]{1,4}[.)] )?")  # a bullet, or a number in a list
# Reading may take a line apart at any of these.
_JOINT = re.compile(r"</?[a-zA-Z][\w-]* ?/?>|<(?:div|p|details) [^<>]*>|[^\w\s'’-]|\s-+\s|\s(?:and|e|y)\s")
_HEADING = re.compile(r"#{1,6} ?(.+)|\*\*([^*]+)\*\*:?")
_FIELDS = (Facet.DEPENDENCIES, Facet.PRIORITY, Facet.PHASE)


def with_comments(brief: Brief, comments: list[str]) -> Brief:
    """They are not unplaced, since a feature that was commented out is not wanted."""
    return replace(brief, notes=(*brief.notes, Note(COMMENTS, "\n\n".join(comments)))) if comments else brief


def with_leftovers(brief: Brief, text: str) -> Brief:
    """Such a line is unplaced. It is only a note if it was read as a heading or a field, and says a little more."""
    held = _Held(brief)
    lost: defaultdict[str, list[str]] = defaultdict(list)
    read: dict[str, None] = {}
    section = "Opening"
    for line in (" ".join(line.split()) for line in text.split("\n")):
        heading = _HEADING.fullmatch(line)
        name = heading_name(heading[1] or heading[2]) if heading else ""
        section = name if name and line[0] == "#" else section
        if held.has(line) or (heading and held.has(KIND_OF_DOCUMENT.sub("|", name))):
            continue
        if heading or facet_of(split_name(line.lstrip("-+ "))[0]) in _FIELDS:
            read[f"- {line.lstrip('# ')}" if heading else f"- {section}: {line.lstrip('-+ ')}"] = None
        else:
            lost[section].append(line)
    return replace(
        brief,
        unplaced=(*brief.unplaced, *(Note(f"Lines under {name}", "\n".join(lines)) for name, lines in lost.items())),
        notes=(*brief.notes, Note(HEADINGS_AND_FIELDS, "\n".join(read))) if read else brief.notes,
    )


class _Held:
    """A brief's words, alone and in pairs: a lost line may well have no word of its own."""

    def __init__(self, brief: Brief) -> None:
        self._runs: set[str | tuple[str, str]] = set()
        for text in _texts(msgspec.to_builtins(brief)):
            words = _words(_MARKUP.sub("", text))
            self._runs.update(words, pairwise(words))

    def has(self, line: str) -> bool:
        # Bold type may end a name, or only stress a part of a word.
        return self._has_text(line) or self._has_text(line.replace("**", "|"))

    def _has_text(self, text: str) -> bool:
        text = _OPENING.sub("", _MARKUP.sub("", text))
        parts = split_label(text.strip())
        return all(self._has_phrase(each) for part in parts for each in _JOINT.split(part)) or is_keyword(text)

    def _has_phrase(self, phrase: str) -> bool:
        words = _words(phrase)
        return self._runs.issuperset(pairwise(words) if words[1:] else words) or is_keyword(phrase)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]+|\d+", without_accents(text).casefold())


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)
