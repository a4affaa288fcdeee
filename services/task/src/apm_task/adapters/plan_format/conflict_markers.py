"""Two versions of a plan file as one, with git's conflict markers wherever they differ."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

Lines = Sequence[bytes]

# A task, the end of the list, a subtask or a requirement. Pairing these by id never pairs unrelated tasks' lines.
_PART = re.compile(rb"^(?= {4}\{$| {2}\]| {8}\{$)", re.MULTILINE)
_ID = re.compile(rb'^ +"id": .*', re.MULTILINE)
_MOST_LINES_COMPARED = 2000  # the time grows with their square


def with_conflict_markers(ours: bytes, theirs: bytes) -> bytes:
    """Both have \\n for line ends. Keeping one side of every conflict gives that version."""
    marked: list[bytes] = []
    for mine, other in _runs(_PART.split(ours), _PART.split(theirs)):
        marked += mine if mine == other else [b"<<<<<<< ours\n", *mine, b"=======\n", *other, b">>>>>>> theirs\n"]
    return b"".join(marked)


def _runs(ours: Lines, theirs: Lines) -> Iterator[tuple[Lines, Lines]]:
    """Cut both lists of parts into runs of lines that are either the same or a conflict."""
    for how, start, end, other_start, other_end in SequenceMatcher(None, _ids(ours), _ids(theirs)).get_opcodes():
        if how != "equal":
            yield from _ends_and_middle(_lines(ours[start:end]), _lines(theirs[other_start:other_end]))
            continue
        for mine, other in zip(ours[start:end], theirs[other_start:other_end], strict=True):
            yield from [([mine], [other])] if mine == other else _differences(_lines([mine]), _lines([other]))


def _ids(parts: Lines) -> list[bytes]:
    return [found[0] if (found := _ID.search(part)) else b"" for part in parts]


def _lines(parts: Lines) -> Lines:
    return b"".join(parts).splitlines(keepends=True)


def _differences(ours: Lines, theirs: Lines) -> list[tuple[Lines, Lines]]:
    if len(ours) + len(theirs) > _MOST_LINES_COMPARED:
        return _ends_and_middle(ours, theirs)
    spans = SequenceMatcher(None, ours, theirs).get_opcodes()
    return [(ours[start:end], theirs[other_start:other_end]) for _, start, end, other_start, other_end in spans]


def _ends_and_middle(ours: Lines, theirs: Lines) -> list[tuple[Lines, Lines]]:
    head = _common(ours, theirs)
    tail = _common(ours[head:][::-1], theirs[head:][::-1])
    end, other_end = len(ours) - tail, len(theirs) - tail
    return [(ours[:head], theirs[:head]), (ours[head:end], theirs[head:other_end]), (ours[end:], theirs[other_end:])]


def _common(ours: Lines, theirs: Lines) -> int:
    differing = (n for n, (mine, other) in enumerate(zip(ours, theirs, strict=False)) if mine != other)
    return next(differing, min(len(ours), len(theirs)))
