"""Plane's HTML as text: a line for each paragraph, and Markdown's marks for lists, tables, code and links."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from apm_plane.domain.html_tree import contents, outermost, parse
from apm_plane.domain.keys import UUID
from apm_text import backticks_around

IMAGE_MARKER = re.compile(r"\[image ([1-9][0-9]{0,8})\]")

_UNSEEN = {"script", "style", "head", "template", "iframe", "object", "svg"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_CONTAINERS = {"div", "section", "article", "aside", "header", "footer", "main", "nav", "figure", "figcaption", "html"}
_CONTAINERS |= {"body", "details", "summary", "dl", "dt", "dd", "li", "tr"}
_BLOCKS = {"p", "ul", "ol", "pre", "table", "blockquote", "hr", "image-component", *_HEADINGS, *_CONTAINERS}
_ASSET = re.compile(rf"(?:/api/assets/\S*/)?({UUID})/?")
_MENTIONED = re.compile(rf"entity_identifier=[\"']?({UUID})")
_SOURCE_BREAK = re.compile(r"(?<![ \t])[ \t]*[\r\n][ \t\r\n]*")
_SOFT_SPACE = "\r"  # stands for a line break in the source: a space between words, and nothing at a line's ends


@dataclass(frozen=True, slots=True)
class Image:
    number: int
    attributes: Mapping[str, str]

    @property
    def asset_id(self) -> str:
        """Empty unless Plane holds the image."""
        found = _ASSET.fullmatch(self.attributes.get("src", ""))
        return found[1] if found else ""

    @property
    def external_url(self) -> str:
        return "" if self.asset_id else self.attributes.get("src", "")

    @property
    def marker(self) -> str:
        return f"[image {self.number}]"


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    images: Sequence[Image]


def mentioned_ids(html: str) -> set[str]:
    return set(_MENTIONED.findall(html))


def read_html(html: str, people: Mapping[str, str] | None = None) -> Text:
    """`people` gives the names of those who may be mentioned, by id."""
    reader = Reader(people or {})
    return Text("\n".join(reader.lines(parse(html))).strip("\n"), list(reader.images.values()))


class Reader:
    """An image keeps the number that it got when it was first read."""

    def __init__(self, people: Mapping[str, str]) -> None:
        self._people = people
        self.images: dict[Element, Image] = {}

    def lines(self, parent: Element) -> list[str]:
        return self._flow(contents(parent), in_paragraph=parent.tag == "p")

    def _flow(self, nodes: Iterable[Element | str], in_paragraph: bool = False) -> list[str]:
        lines: list[str] = []
        run: list[str] = []
        for node in nodes:
            if isinstance(node, Element) and is_block(node, in_paragraph):
                lines += _lines_of(run) + self.block(node)
                run = []
            else:
                run.append(self.inline(node))
        return lines + _lines_of(run)

    def block(self, element: Element) -> list[str]:
        match element.tag:
            case "p":
                return self.lines(element) or [""]
            case "ul" | "ol":
                return self._list(element)
            case "table":
                return self._table(element)
            case "pre":
                return _code_block(element)
            case "blockquote":
                return [f"> {line}".rstrip() for line in self.lines(element)]
            case "hr":
                return ["---"]
            case "image-component" | "img":
                return [self._image(element), *self.lines(element)]
            case tag if tag in _HEADINGS:
                return [_HEADINGS[tag] + " ".join(self.lines(element)).strip()]
            case tag if tag in _UNSEEN:
                return []
            case _:
                return ["---"] if element.get("data-type") == "horizontalRule" else self.lines(element)

    def _list(self, element: Element) -> list[str]:
        start = element.get("start", "")
        number = int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
        lines: list[str] = []
        for child in contents(element):
            if isinstance(child, str) or child.tag != "li":
                lines += [f"  {line}" for line in self._flow([child])]
                continue
            bullet = f"{number}. " if element.tag == "ol" else "- "
            number += 1
            first, *rest = self.lines(child) or [""]
            lines.append(f"{bullet}{_checkbox(child)}{first.strip()}".rstrip())
            lines += [(" " * len(bullet) + line).rstrip() for line in rest]
        return lines

    def _table(self, element: Element) -> list[str]:
        caption = [line for found in outermost(element, "caption") for line in self.lines(found)]
        rows = [
            [text for cell in outermost(row, "td", "th") for text in self.cells(cell)]
            for row in outermost(element, "tr")
        ]
        if not any(rows):
            return caption
        rows.insert(1, ["---"] * max(map(len, rows)))
        return caption + [f"| {' | '.join(row)} |" for row in rows]

    def cells(self, cell: Element) -> list[str]:
        span = cell.get("colspan", "")
        text = " / ".join(line.strip() for line in self.lines(cell) if line.strip()).replace("|", "\\|")
        return [text, *[""] * (int(span) - 1 if re.fullmatch("[0-9]{1,2}", span) else 0)]

    def inline(self, node: Element | str) -> str:
        if isinstance(node, str):
            return _SOURCE_BREAK.sub(_SOFT_SPACE, node).replace("\xa0", " ")
        if node.tag in _UNSEEN:
            return ""
        if node.tag == "br":
            return "\n"
        if node.tag in ("img", "image-component"):
            return self._image(node)
        inner = "".join(map(self.inline, contents(node)))
        if node.tag == "mention-component":
            return f"@{self._people.get(node.get('entity_identifier', ''), 'unknown')}{inner}"
        if node.tag == "a":
            return _link(inner, node.get("href", ""))
        if node.tag == "code" and inner:
            ticks = backticks_around(inner, 1)
            return f"{ticks} {inner} {ticks}" if "`" in inner else f"`{inner}`"
        return f"~~{inner}~~" if node.tag in ("s", "del", "strike") and inner else inner

    def _image(self, element: Element) -> str:
        return self.images.setdefault(element, Image(len(self.images) + 1, element.attrib)).marker


def is_block(element: Element, in_paragraph: bool = False) -> bool:
    if element.tag == "img":
        return not in_paragraph
    if element.tag in _UNSEEN or element.tag == "a":
        return False
    return any(each.tag in _BLOCKS for each in element.iter())


def _lines_of(run: list[str]) -> list[str]:
    text = "".join(run)
    if not text.strip():
        return []
    lines = text.rstrip().split("\n")
    return [re.sub(f"{_SOFT_SPACE}+", " ", line.strip(_SOFT_SPACE)).rstrip() for line in lines]


def _checkbox(item: Element) -> str:
    if "data-checked" in item.attrib or item.get("data-type") == "taskItem":
        return "[x] " if item.get("data-checked") in ("true", "") else "[ ] "
    box = next(outermost(item, "input", "ul", "ol"), None)
    if box is not None and box.get("type") == "checkbox":
        return "[x] " if "checked" in box.attrib else "[ ] "
    return ""


def _code_block(element: Element) -> list[str]:
    code = _verbatim(element).strip("\n")
    inner = next(element.iter("code"), element)
    named = re.search(r"language-([\w+#.-]+)", inner.get("class", ""))
    fence = backticks_around(code, 3)
    return [fence + (named[1] if named else ""), *code.split("\n"), fence]


def _verbatim(node: Element | str) -> str:
    if isinstance(node, str):
        return node
    return "\n" if node.tag == "br" else "".join(map(_verbatim, contents(node)))


def _link(label: str, target: str) -> str:
    if not target or label.strip() in (target, re.sub("^(mailto:|https?://)", "", target)):
        return label
    return f"[{label}]({target})" if label.strip() else target
