"""What a description has besides its words, so as to tell whether an edit loses any of it."""

from collections import Counter
from xml.etree.ElementTree import Element

from apm_plane.domain.html_tree import parse

_Mark = tuple[str, frozenset[tuple[str, str]]]

# Plane's editor makes these again by itself.
_PLAIN = {"body", "div", "span", "p", "br", "thead", "tbody", "label"}
_INCIDENTAL = {"class", "id", "data-id", "data-tight", "data-checked", "rel", "target", "spellcheck", "start"}
_NAMES = {"mention-component": "a mention", "a": "a link", "span": "colour"}
_NAMES |= dict.fromkeys(["image-component", "img"], "an image")
_NAMES |= dict.fromkeys(["table", "tr", "td", "th"], "a table's layout")
_NAMES |= dict.fromkeys(["strong", "b", "em", "i", "u"], "emphasis")


def lost(before: str, after: str) -> list[str]:
    """Name the kinds of formatting that some of the words of `before` have, and no longer have in `after`."""
    now = _marks(after)
    return sorted({_name(mark) for mark, letters in _marks(before).items() if letters - now.get(mark, Counter())})


def removed(before: str, after: str) -> list[str]:
    """Name the kinds of formatting, other than those that the text shows, of which `after` has less."""
    was, now = (
        Counter(_name(mark) for each in parse(html).iter() if (mark := _mark(each))) for html in (before, after)
    )
    return sorted((was - now).keys() - {"formatting", "an image", "a link"})


def _marks(html: str) -> dict[_Mark, Counter[str]]:
    """Give the letters that each mark covers. One that covers none, such as an image, counts as an empty letter."""
    found: dict[_Mark, Counter[str]] = {}
    for element in parse(html).iter():
        if mark := _mark(element):
            found.setdefault(mark, Counter()).update("".join("".join(element.itertext()).split()) or [""])
    return found


def _mark(element: Element) -> _Mark | None:
    if element.get("data-type") in ("emoji", "horizontalRule") or element.tag in ("hr", "input"):
        return None  # the text says it all
    attributes = frozenset(each for each in element.items() if each[0] not in _INCIDENTAL and each[1])
    return (element.tag, attributes) if attributes or element.tag not in _PLAIN else None


def _name(mark: _Mark) -> str:
    tag, attributes = mark
    return "a callout" if ("data-block-type", "callout-component") in attributes else _NAMES.get(tag, "formatting")
