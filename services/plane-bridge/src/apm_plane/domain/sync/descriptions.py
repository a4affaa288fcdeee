"""A description's text and Plane's HTML: comparing them, merging edits of both, and what can't be written."""

from collections.abc import Mapping
from functools import lru_cache
from html import escape

from apm_errors import listing
from apm_plane.domain import alignment
from apm_plane.domain.html_editing import as_plane_keeps, rewritten
from apm_plane.domain.html_formatting import lost
from apm_plane.domain.html_reading import mentioned_ids, read_html
from apm_plane.domain.html_writing import storable, text_to_html
from apm_plane.domain.sync.tasks import digest

_HASH_LENGTH = 8
_MAX_MERGED_LINES = 1000  # the plan stores a hash of each


@lru_cache(maxsize=4096)
def fingerprint(html: str) -> str:
    """Change when the words or images do, and not when Plane or its editor only rewrites the markup."""
    read = read_html(html, {person: person for person in mentioned_ids(html)})
    return digest(read.text, *(image.attributes.get("src", "") for image in read.images))


def says(html: str, text: str, people: Mapping[str, str]) -> bool:
    shown = read_html(html, people).text
    return shown == text or shown == as_plane_keeps(text)


def version(text: str, common: str | None = None) -> str:
    """Give the plan's half of a baseline: a digest of its text, and a hash of each line that the two sides share."""
    hashes = _hashes(_lines(text if common is None else common))
    return f"{digest(text)} {''.join(hashes) if len(hashes) <= _MAX_MERGED_LINES else ''}".rstrip()


def is_same_text(one: str, other: str) -> bool:
    """Compare two results of `version`."""
    return one.partition(" ")[0] == other.partition(" ")[0]


def has_same_lines(one: str, other: str) -> bool:
    """Compare two results of `version`."""
    return one.partition(" ")[2] == other.partition(" ")[2]


def merged(base: str, local: str, plane: str) -> str | None:
    """Merge two edits of the text whose `version` is `base`, or give None if both changed one paragraph."""
    if not (hashes := base.partition(" ")[2]):
        return None
    sides = _lines(plane), _lines(local)
    lines = [hashes[at : at + _HASH_LENGTH] for at in range(0, len(hashes), _HASH_LENGTH)]
    found = alignment.merge(lines, [_hashes(side) for side in sides], blank=_hashes([""])[0])
    return None if found is None else "\n".join(sides[side][at] for side, at in found)


def would_lose(html: str, text: str, people: Mapping[str, str]) -> list[str]:
    """Name what writing `text` would destroy: all that writing the old text again would not bring back."""
    old = read_html(html, people)
    restored = rewritten(rewritten(html, text, people), old.text, people)
    if losses := lost(html, restored):
        return losses
    # Markers are numbered by position, so after a swap the plan's would name other images.
    return (
        []
        if [it.attributes for it in read_html(restored).images] == [it.attributes for it in old.images]
        else ["the order of the images"]
    )


def changes_html(old: str, new: str) -> str:
    before, after = _lines(old), _lines(new)
    parts = []
    for hunk in alignment.hunks(before, after):
        gone, added = before[hunk.start : hunk.end], after[hunk.new_start : hunk.new_end]
        previous = next(filter(None, reversed(before[: hunk.start])), "")
        if any(gone):
            parts += [_quoted("Replace", gone), _quoted("with", added)] if any(added) else [_quoted("Remove", gone)]
        elif any(added) and previous:
            parts += [_quoted("After", [previous]), _quoted("add", added)]
        elif any(added):
            parts.append(_quoted("At the top, add", added))
    return "".join(parts)


def offer_html(changes: str, losses: list[str]) -> str:
    why = f"The description was edited in AgentPM. Making the edit here would lose {listing(losses)}"
    return f"<p>{escape(why, quote=False)}, so it was left for you to make, if you agree.</p>{changes}"


def _quoted(label: str, lines: list[str]) -> str:
    text = "\n".join(lines)
    return f"<p><strong>{label}</strong></p><blockquote>{text_to_html(text)}</blockquote>"


def _lines(text: str) -> list[str]:
    """Leave out the white space that Plane would."""
    text = "\n".join(line.rstrip() for line in storable(text).replace("\xa0", " ").split("\n")).strip("\n")
    return text.split("\n") if text else []


def _hashes(lines: list[str]) -> list[str]:
    return [digest(line)[:_HASH_LENGTH] for line in lines]
