"""Comparing two lists of lines: which became which, and merging two edits of one list."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, product, takewhile
from typing import NamedTuple

_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"  # in Thai, Japanese and Chinese, each letter counts as a word
WORD = re.compile(rf"[^\W{_UNSPACED}]+|\w")

_MAX_COMPARISONS = 3000**2  # comparing is quadratic
_MAX_CANDIDATES = 200**2
_LEADING_MARK = re.compile(r"\s*(#{1,6} |- |> |\| |(?=[0-9]+\. ))")


class Hunk(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def places(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Say where each piece that is still there has gone, keeping their order."""
    shorter, shift = min(len(old), len(new)), len(new) - len(old)
    head = sum(1 for _ in takewhile(lambda at: old[at] == new[at], range(shorter)))
    tail = sum(1 for _ in takewhile(lambda at: old[~at] == new[~at], range(shorter - head)))
    found = {at: at for at in range(head)}
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(before) * len(after) <= _MAX_COMPARISONS:
        for start, new_start, size in SequenceMatcher(None, before, after).get_matching_blocks():
            found |= {head + start + step: head + new_start + step for step in range(size)}
    return found | {at: at + shift for at in range(len(old) - tail, len(old))}


def hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    for (start, new_start), (end, new_end) in pairwise([(-1, -1), *places(old, new).items(), (len(old), len(new))]):
        if end - start > 1 or new_end - new_start > 1:
            yield Hunk(start + 1, end, new_start + 1, new_end)


def origins(old: Sequence[str], new: Sequence[str], least_likeness: float = 0) -> dict[int, int]:
    """Say which old line each new one is: the same, the same after a move, or an edit of it."""
    found = {new_at: at for at, new_at in places(old, new).items()}
    changed = list(hunks(old, new))
    removed: dict[str, list[int]] = {}
    for at in (at for hunk in changed for at in range(hunk.start, hunk.end) if old[at]):
        removed.setdefault(old[at], []).append(at)
    for new_at, line in enumerate(new):
        if new_at not in found and removed.get(line):
            found[new_at] = removed[line].pop(0)
    used = set(found.values())
    for hunk in changed:
        before = [at for at in range(hunk.start, hunk.end) if at not in used]
        after = [at for at in range(hunk.new_start, hunk.new_end) if at not in found]
        is_small = len(before) * len(after) <= _MAX_CANDIDATES
        candidates = product(before, after) if is_small else zip(before, after, strict=False)
        for score, at, new_at in sorted((-likeness(old[at], new[new_at]), at, new_at) for at, new_at in candidates):
            if -score >= least_likeness and at not in used and new_at not in found:
                found[new_at] = at
                used.add(at)
    return found


def likeness(one: str, other: str) -> float:
    """Give the share of words that two lines have in common, and a half more if both are headings, items or such."""
    words = [set(WORD.findall(line)) for line in (one, other)]
    marks = [found and found[0] for found in map(_LEADING_MARK.match, (one, other))]
    shared = sum(len(words[0] & words[1]) / max(len(each), 1) for each in words) / 2  # a line may grow a lot
    return shared + 0.5 * (marks[0] is not None and marks[0] == marks[1])


def merge(base: Sequence[str], sides: Sequence[Sequence[str]], blank: str) -> list[tuple[int, int]] | None:
    """Give the merged lines as (side, index), or None if two sides changed one line in different ways.

    Unlike diff3, this merges edits of neighbouring lines: each is a paragraph. What both sides add at one place is all
    kept, unless a line that is not `blank` would be there twice.
    """
    edits = {
        (hunk.start, hunk.end, tuple(lines[hunk.new_start : hunk.new_end])): (side, hunk)
        for side, lines in enumerate(sides)
        for hunk in _line_by_line(base, lines)
    }
    unchanged = places(base, sides[0])
    merged: list[tuple[int, int]] = []
    done, added = 0, (-1, set[str]())
    for (start, end, lines), (side, hunk) in sorted(edits.items(), key=lambda edit: (edit[0][:2], edit[1][0])):
        if start < done or (start == added[0] and added[1].intersection(lines)):
            return None
        merged += [(0, unchanged[at]) for at in range(done, start)]
        merged += [(side, at) for at in range(hunk.new_start, hunk.new_end)]
        done, added = end, (end, set(lines) - {blank})
    return merged + [(0, unchanged[at]) for at in range(done, len(base))]


def _line_by_line(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    """Split the hunks that have as many lines as before, so that a change that both sides made is seen as one."""
    for hunk in hunks(old, new):
        if hunk.end - hunk.start == hunk.new_end - hunk.new_start:
            for at, new_at in enumerate(range(hunk.new_start, hunk.new_end), hunk.start):
                yield Hunk(at, at + 1, new_at, new_at + 1)
        else:
            yield hunk
