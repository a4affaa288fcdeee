"""Two versions of a plan file as one, with git's conflict markers wherever they differ."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

Lines = Sequence[bytes]

# A task, the end of the list, or a requirement. Comparing these first is quick, and never pairs unrelated tasks' lines.
_PART = re.compile(rb"^(?= {4}\{$| {2}\]| {8}\{$)", re.MULTILINE)


def with_conflict_markers(ours: bytes, theirs: bytes) -> bytes:
    """Both have \\n for line ends. Keeping one side of every conflict gives that version."""
    marked: list[bytes] = []
    for my_parts, other_parts in _runs(_PART.split(ours), _PART.split(theirs)):
        mine, other = (b"".join(parts).splitlines(keepends=True) for parts in (my_parts, other_parts))
        are_versions = _ids(my_parts) == _ids(other_parts) and mine != other
        for my_lines, other_lines in _runs(mine, other) if are_versions else _ends_and_middle(mine, other):
            if my_lines == other_lines:
                marked += my_lines
            else:
                marked += [b"<<<<<<< ours\n", *my_lines, b"=======\n", *other_lines, b">>>>>>> theirs\n"]
    return b"".join(marked)


def _ids(parts: Lines) -> list[list[bytes]]:
    return [re.findall(rb'^ +"id": .*', part, re.MULTILINE)[:1] for part in parts]


def _runs(ours: Lines, theirs: Lines) -> Iterator[tuple[Lines, Lines]]:
    for _, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        yield ours[start:end], theirs[other_start:other_end]


def _ends_and_middle(ours: Lines, theirs: Lines) -> list[tuple[Lines, Lines]]:
    head = _common(ours, theirs)
    tail = _common(ours[head:][::-1], theirs[head:][::-1])
    end, other_end = len(ours) - tail, len(theirs) - tail
    return [(ours[:head], theirs[:head]), (ours[head:end], theirs[head:other_end]), (ours[end:], theirs[other_end:])]


def _common(ours: Lines, theirs: Lines) -> int:
    differing = (n for n, (mine, other) in enumerate(zip(ours, theirs, strict=False)) if mine != other)
    return next(differing, min(len(ours), len(theirs)))
