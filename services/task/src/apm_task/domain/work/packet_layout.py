"""Fitting a context packet's sections into its room. Text is cut before it is quoted, so no quote is left open."""

from bisect import bisect_right
from collections.abc import Sequence, Set
from itertools import accumulate

from apm_text import quote_block

Entry = tuple[str, str]
"""A line of our own Markdown, and the user's text below it."""

_LEAST_PER_ENTRY = 120
_MOST_ENTRIES = 200
_FOR_THE_COUNT = 30  # of the entries that are left out
_LEAST_FOR_NOTES = 700
_CUT = "[…cut; the task itself, or the list of rules, has the rest]"


def laid_out(
    heading: str, sections: dict[str, list[Entry]], most: int, *, lasting: Set[str], expendable: Sequence[str]
) -> str:
    """The `lasting` sections get a triple share. The `expendable` ones get what the others leave, in their order."""
    filled = {
        name: kept
        for name, entries in sections.items()
        if (kept := [each for each in entries if "".join(each).strip()])
    }
    titles = [f"\n\n## {name}\n\n" if name else "\n\n" for name in filled]
    room = most - len(heading) - sum(map(len, titles))
    shares = _shares({name: _need(entries, room) for name, entries in filled.items()}, room, lasting, expendable)
    return heading + "".join(map(str.__add__, titles, map(_section, filled.values(), shares)))


def _shares(needs: dict[str, int], room: int, lasting: Set[str], expendable: Sequence[str]) -> list[int]:
    """Notes keep a little room beside a long task, but not if that would cut a rule, an answer or a person's note."""
    expendable = [name for name in expendable if name in needs]
    others = [name for name in needs if name not in expendable]
    for least in (_LEAST_FOR_NOTES, _FOR_THE_COUNT):
        kept = {name: min(needs[name], least) for name in expendable}
        portions = [(name, needs[name] // 3 + 1) for name in others if name in lasting] * 3
        portions += [(name, needs[name]) for name in others if name not in lasting]
        shares = dict.fromkeys(needs, 0) | kept
        served = _fair_shares([need for _, need in portions], room - sum(kept.values()))
        for (name, _), share in zip(portions, served, strict=True):
            shares[name] += share
        if all(shares[name] >= needs[name] for name in others if name in lasting):
            break
    for name in expendable:
        shares[name] = min(needs[name], shares[name] + room - sum(shares.values()))
    return list(shares.values())


def _fair_shares(needs: Sequence[int], room: int) -> list[int]:
    """Give the small ones all that they need, and split what is left evenly among the large."""
    shares = [0] * len(needs)
    for served, position in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[position] = min(needs[position], room // (len(needs) - served))
        room -= shares[position]
    return shares


def _need(entries: list[Entry], room: int) -> int:
    if len(entries) > _MOST_ENTRIES:
        return room
    return sum(len(line) + 3 + _quoted_size(text, room) for line, text in entries)


def _quoted_size(text: str, room: int) -> int:
    return len(text) if len(text) > room else len(quote_block(text))


def _section(entries: list[Entry], room: int) -> str:
    """Show each entry's line whole or not at all, since a part of one could end inside a quote."""
    shown = entries[:_MOST_ENTRIES]
    needs = [_quoted_size(text, room) for _, text in shown]
    if _need(entries, room) > room or len(shown) < len(entries):
        room -= _FOR_THE_COUNT
        least = (len(line) + 3 + min(need, _LEAST_PER_ENTRY) for (line, _), need in zip(shown, needs, strict=True))
        shown = shown[: sum(total <= room for total in accumulate(least))]
    shares = _fair_shares(needs[: len(shown)], room - sum(len(line) + 3 for line, _ in shown))
    parts = [f"{line}\n{_quoted(text, share)}".strip("\n") for (line, text), share in zip(shown, shares, strict=True)]
    return "\n\n".join(parts + [f"…and {len(entries) - len(shown):,} more"] * (len(shown) < len(entries)))


def _quoted(text: str, room: int) -> str:
    def cut(keep: int) -> str:
        return f"{quote_block(text[:keep])}\n\n{_CUT}".lstrip()

    if _quoted_size(text, room) <= room:
        return quote_block(text)
    return cut(max(bisect_right(range(room), room, key=lambda keep: len(cut(keep))) - 1, 0))
