"""Comparing changes to one file."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

WHOLE_FILE = (0, sys.maxsize)
_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? .*\n", re.MULTILINE)


class Hunk(NamedTuple):
    """Lines `start` up to `end` of the old file, from 0, were replaced."""

    start: int
    end: int
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()

    def touches(self, other: "Hunk") -> bool:
        """As git sees it, changes to neighbouring lines conflict too."""
        return self.start <= other.end and other.start <= self.end

    def moved_by(self, others: Iterable["Hunk"]) -> "Hunk":
        shift = sum(len(each.added) - len(each.removed) for each in others if 0 <= each.start < self.start)
        return self._replace(start=self.start + shift, end=self.end + shift)

    def is_within(self, other: "Hunk") -> bool:
        if not self.added:  # lines that were rewritten were not deleted
            return other.start <= self.start and self.end <= other.end and not other.added
        runs = (other.added[at : at + len(self.added)] for at in range(len(other.added)))
        return other.start <= self.start and self.end <= other.end and self.added in runs


def parse_hunks(patch: str) -> list[Hunk]:
    """Read a diff of one file that has no lines of context."""
    _, *parts = _HEADER.split(patch)
    hunks = []
    for first, count, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        length, lines = int(count or 1), body.split("\n")
        removed, added = (tuple(line[1:] for line in lines if line.startswith(sign)) for sign in "-+")
        start = int(first) - bool(length)
        hunks.append(Hunk(start, start + length, removed, added))
    return hunks


def includes(theirs: Sequence[Hunk], ours: Sequence[Hunk], drafts: Iterable[Sequence[Hunk]]) -> bool:
    """Tell whether their change has ours, and nothing that ours took back from its drafts. All start from one file."""
    if not all(any(hunk.is_within(other) for other in theirs) for hunk in ours):
        return False
    final = _lines(ours)
    surplus = _lines(theirs) - final
    return not any(surplus & (_lines(draft) - final) for draft in drafts)


def replays(theirs: Sequence[Hunk], ours: Sequence[Hunk], beneath: Sequence[Hunk]) -> bool:
    """Tell whether their change is ours made on top of another. Only where those two conflict may it differ."""
    clean = (hunk for hunk in ours if not any(map(hunk.touches, beneath)))
    return includes(theirs, [hunk.moved_by(beneath) for hunk in clean], ())


def _lines(hunks: Iterable[Hunk]) -> Counter[tuple[str, str]]:
    return Counter(
        (sign, line) for hunk in hunks for sign, lines in (("-", hunk.removed), ("+", hunk.added)) for line in lines
    )
