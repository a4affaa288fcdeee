"""Changes the words of a paragraph or a heading, inside the emphasis, links and mentions that it has."""

import re
from collections.abc import Iterator
from copy import copy
from itertools import accumulate, groupby
from operator import itemgetter
from typing import NamedTuple
from xml.etree.ElementTree import Element

from apm_plane.domain.alignment import WORD, hunks, likeness
from apm_plane.domain.html_reading import Reader
from apm_plane.domain.html_tree import contents, parse
from apm_plane.domain.html_writing import inline_markdown_to_html

_WORDS = re.compile(rf"{WORD.pattern}|\W")
_HAS_MARKS = re.compile(r"`|\]\(|~~|https?://")
_LEAST_LIKENESS = 0.4  # below it, emphasis would land on words that have nothing to do with it
_MAX_MARKDOWN_LENGTH = 10_000


class _Slot(NamedTuple):
    """A place for text in the tree."""

    element: Element
    attribute: str
    lead: str  # what the reader shows just before it, such as a backtick or a mention

    @property
    def text(self) -> str:
        return self.lead + (getattr(self.element, self.attribute) or "")


class Inlines:
    def __init__(self, reader: Reader, description: Element) -> None:
        """A name stays a mention, wherever it goes, if the description has that mention."""
        self._reader = reader
        self._mentions = {reader.inline(it): it for it in description.iter("mention-component") if not it.text}
        names = "|".join(map(re.escape, sorted(self._mentions, key=len, reverse=True)))
        self._special = re.compile(rf"(\n|(?<!\w)(?:{names})(?![\w@-]|\.\w))" if names else r"(\n)")

    def element(self, tag: str, text: str, markdown: bool) -> Element:
        made = Element(tag)
        made.text = text
        if markdown and len(text) <= _MAX_MARKDOWN_LENGTH and _HAS_MARKS.search(text):
            rich = parse(f"<{tag}>{inline_markdown_to_html(text)}</{tag}>")[0]
            made = rich if rich.find(".//img") is None and self._inner(rich) == text else made
        self._expand(made)
        return made

    def edit(self, block: Element, text: str, markdown: bool) -> None:
        slots = list(self._slots(block))
        old = "".join(slot.text for slot in slots)
        is_uniform = sum(bool(slot.text) for slot in slots) == 1
        if len(block) and (is_uniform or likeness(old, text) >= _LEAST_LIKENESS):
            _patch(slots, text)
            _prune(block)
            self._expand(block)
            if self._inner(block) == text:
                return
        made = self.element(block.tag, text, markdown)
        block.text, block[:] = made.text, list(made)

    def _expand(self, block: Element) -> None:
        """Make elements of the line breaks and mentions in its own text."""
        children = list(block)
        block.text, block[:] = self._split(block.text)
        for child in children:
            child.tail, following = self._split(child.tail)
            block.extend([child, *following])

    def _split(self, text: str | None) -> tuple[str, list[Element]]:
        first, *rest = self._special.split(text or "")
        made = [copy(self._mentions[name]) if name != "\n" else Element("br") for name in rest[::2]]
        for element, tail in zip(made, rest[1::2], strict=True):
            element.tail = tail
        return first, made

    def _inner(self, element: Element) -> str:
        return "".join(map(self._reader.inline, contents(element)))

    def _slots(self, parent: Element, lead: str = "") -> Iterator[_Slot]:
        yield _Slot(parent, "text", lead)
        for child in parent:
            whole = self._reader.inline(child)
            if inner := self._inner(child):
                opening, _, whole = whole.partition(inner)
                yield from self._slots(child, opening)
            yield _Slot(child, "tail", whole)


def _patch(slots: list[_Slot], text: str) -> None:
    """New words go where the ones that they replace were, or else with the word before them."""
    letters = [(at, letter) for at, slot in enumerate(slots) for letter in slot.text]
    before = _WORDS.findall("".join(letter for _, letter in letters).replace("\xa0", " "))
    after, starts = _WORDS.findall(text), [0, *accumulate(map(len, before))]
    for hunk in reversed(list(hunks(before, after))):
        start, end = starts[hunk.start], starts[hunk.end]
        at = letters[start][0] if end > start else letters[start - 1][0] if start else 0
        letters[start:end] = [(at, "".join(after[hunk.new_start : hunk.new_end]))]
    texts = {at: "".join(map(itemgetter(1), run)) for at, run in groupby(letters, key=itemgetter(0))}
    for at, slot in enumerate(slots):
        setattr(slot.element, slot.attribute, texts.get(at, "").removeprefix(slot.lead))
        if slot.lead and not texts.get(at, "").startswith(slot.lead):
            slot.element.tag = "" if slot.attribute == "tail" else slot.element.tag  # its mark was removed
        elif slot.attribute == "text" and at and not slot.element.text and not len(slot.element):
            slot.element.tag = ""


def _prune(parent: Element) -> None:
    """Put in place of each element that has no tag what it holds."""
    nodes: list[Element | str] = [parent.text or ""]
    for child in parent:
        _prune(child)
        nodes += [*([child] if child.tag else contents(child)), child.tail or ""]
    parent.text, parent[:] = "", []
    for node in nodes:
        if isinstance(node, Element):
            node.tail = ""
            parent.append(node)
        elif len(parent):
            parent[-1].tail = (parent[-1].tail or "") + node
        else:
            parent.text += node
