"""Carries an edit of a description's text over to its HTML, disturbing as little of the markup as it can."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

from apm_plane.domain.html_reading import IMAGE_MARKER, Image, read_html
from apm_plane.domain.html_tree import parse
from apm_plane.domain.html_writing import markdown_to_html, markers_in, text_to_html

_HAS_MARKS = re.compile(r"^(#{1,6} |- |[0-9]+\. |> |\| )|`|\]\(|~~|https?://", re.MULTILINE)
_UNWRITTEN = re.compile(r"<(strong|b|em|i|u|span [^>]*|mention-component[^>]*)>")  # what the text has no marks for
_WORDS = re.compile(r"\w+|\W")
# Comparing is quadratic.
_MAX_PATCHED_LENGTH = 3000
_MAX_LINES_SKIPPED = 20
_MAX_COMPARISONS = 3000**2


class _Block(NamedTuple):
    html: str
    first: int  # of its lines, in the whole text
    lines: list[str]


def as_plane_keeps(text: str) -> str:
    return read_html(text_to_html(text)).text


def loses_formatting(before: str, after: str) -> bool:
    return len(_UNWRITTEN.findall(after)) < len(_UNWRITTEN.findall(before))


def rewritten(html: str, text: str, people: Mapping[str, str]) -> str:
    """Give HTML that reads as `text`, made of the blocks of `html` wherever their lines are still there."""
    old, wanted = read_html(html, people), as_plane_keeps(text)
    if not wanted:
        return "<p></p>"
    lines = wanted.split("\n")
    places = _places(old.text.split("\n"), lines)
    parts: list[str] = []
    edited: list[_Block] = []
    written = 0
    for block in _blocks(html, people) if old.text else ():
        at = places.get(block.first, -1)
        if at >= written and all(places.get(block.first + step) == at + step for step in range(len(block.lines))):
            parts += [_between(edited, lines[written:at], old.images, people), block.html]
            edited, written = [], at + len(block.lines)
        else:
            edited.append(block)
    result = "".join([*parts, _between(edited, lines[written:], old.images, people)])
    return result if read_html(result, people).text == wanted else text_to_html(text, old.images)


def _places(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Say where each piece that is still there has gone. Long texts are matched only from their two ends."""
    if len(old) * len(new) <= _MAX_COMPARISONS:
        matches = SequenceMatcher(None, old, new).get_matching_blocks()
        return {match.a + step: match.b + step for match in matches for step in range(match.size)}
    shorter, shift = min(len(old), len(new)), len(new) - len(old)
    head = list(takewhile(lambda at: old[at] == new[at], range(shorter)))
    tail = takewhile(lambda at: old[at] == new[at + shift], reversed(range(len(old) - shorter + len(head), len(old))))
    return {at: at for at in head} | {at: at + shift for at in tail}


def _written(element: Element) -> str:
    element.tail = None
    return tostring(element, encoding="unicode", method="html")


def _text_slots(parent: Element) -> Iterator[tuple[Element, str]]:
    """Give each element and attribute that can hold a piece of the text, in reading order."""
    yield parent, "text"
    for child in parent:
        yield from (*_text_slots(child), (child, "tail"))


def _lines_of(block: str, people: Mapping[str, str]) -> list[str]:
    return read_html(f"<p>[</p>{block}<p>]</p>", people).text.split("\n")[1:-1]  # with its blank ones


def _blocks(html: str, people: Mapping[str, str]) -> list[_Block]:
    root = parse(html)
    while len(root) == 1 and root[0].tag == "div" and not (root.text or root[0].tail or root[0].attrib):
        root = root[0]  # Plane wraps several blocks in a bare div
    pieces = [_written(child) for child in root]
    texts = [_lines_of(piece, people) for piece in pieces]
    first = -next((number for number, line in enumerate(line for text in texts for line in text) if line), 0)
    blocks = []
    for piece, text in zip(pieces, texts, strict=True):
        blocks.append(_Block(piece, first, text))
        first += len(text)
    return blocks


def _between(edited: Sequence[_Block], lines: list[str], images: Sequence[Image], people: Mapping[str, str]) -> str:
    """Write the lines that lie between two kept blocks, reusing the edited blocks that they resemble."""
    parts = []
    for block in edited:
        old, count = "\n".join(block.lines), len(block.lines)
        if not old or len(old) > _MAX_PATCHED_LENGTH or IMAGE_MARKER.search(old) or not _UNWRITTEN.search(block.html):
            continue
        for at in range(min(len(lines) - count + 1, _MAX_LINES_SKIPPED)):
            new = lines[at : at + count]
            if (html := _patched(block.html, old, "\n".join(new))) and _lines_of(html, people) == new:
                parts += [_new_blocks(lines[:at], images), html]
                lines = lines[at + count :]
                break
    return "".join([*parts, _new_blocks(lines, images)])


def _patched(html: str, old: str, new: str) -> str:
    """Change the words inside the markup, or give nothing if the two texts have little in common."""
    before, after = _WORDS.findall(old), _WORDS.findall(new[: 2 * _MAX_PATCHED_LENGTH])
    words = SequenceMatcher(None, before, after)
    if words.quick_ratio() < 0.6 or words.ratio() < 0.6:
        return ""
    root = parse(html)
    owned = [(slot, word) for slot in _text_slots(root) for word in _WORDS.findall(getattr(*slot) or "")]
    cells = [word for _, word in owned]
    places = _places(before, cells)
    for kind, start, end, new_start, new_end in words.get_opcodes():
        found, added = [places[at] for at in range(start, end) if at in places], "".join(after[new_start:new_end])
        if kind != "equal" and found:
            for place in found:
                cells[place] = added if place == found[0] else ""
        elif kind == "insert" and start - 1 in places:
            cells[places[start - 1]] += added
        elif kind == "insert" and start in places:
            cells[places[start]] = added + cells[places[start]]
    for (element, attribute), run in groupby(range(len(cells)), key=lambda at: owned[at][0]):
        setattr(element, attribute, "".join(cells[at] for at in run))
    return "".join(map(_written, root))


def _new_blocks(lines: Sequence[str], images: Sequence[Image]) -> str:
    html = []
    for has_words, run in groupby(lines, key=bool):
        text = "\n".join(run)
        html.append(_passage(text, images) if has_words else "<p></p>" * (len(text) + 1))
    return "".join(html)


def _passage(text: str, images: Sequence[Image]) -> str:
    """Make real lists, headings, code and links of Markdown, provided that they read back as the same text."""
    if _HAS_MARKS.search(text) and not markers_in(text, images):
        rich = markdown_to_html(text)
        if read_html(rich).text == text:
            return rich
    return text_to_html(text, images)
