"""Plane's HTML as text: a line for each paragraph, and Markdown's marks for lists, tables, code and links."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import unescape
from html.parser import HTMLParser

from apm_plane.domain.keys import UUID

IMAGE_MARKER = re.compile(r"\[image ([1-9][0-9]{0,8})\]")

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_UNSEEN = {"script", "style", "head", "template", "iframe", "object", "svg"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_CONTAINERS = {"div", "section", "article", "aside", "header", "footer", "main", "nav", "figure", "figcaption", "html"}
_CONTAINERS |= {"body", "details", "summary", "dl", "dt", "dd", "li", "tr"}
_BLOCKS = {"p", "ul", "ol", "pre", "table", "blockquote", "hr", "image-component", *_HEADINGS, *_CONTAINERS}
# The open elements that a start tag closes, where HTML lets their end tags be left out.
_CLOSES = {"li": {"li", "p"}, "td": {"td", "th", "p"}, "th": {"td", "th", "p"}, "tr": {"tr", "td", "th", "p"}}
_DEEPEST = 60  # markup below this is flattened, so that no comment can exhaust the stack
_ASSET = re.compile(rf"(?:/api/assets/\S*/)?({UUID})/?")
_MENTIONED = re.compile(rf"entity_identifier=[\"']?({UUID})")
_LONG_REFERENCE = re.compile("&#(?=[0-9]{10})0*([0-9]{1,9})[0-9]*")
_SOURCE_BREAK = re.compile(r"(?<![ \t])[ \t]*[\r\n][ \t\r\n]*")
_SOFT_SPACE = "\r"  # stands for a line break in the source: a space between words, and nothing at a line's ends


@dataclass(frozen=True, slots=True)
class Image:
    number: int
    tag: str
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
    is_broken: bool = False  # the markup is not safe to give to another parser


def mentioned_ids(html: str) -> set[str]:
    return set(_MENTIONED.findall(html))


def read_html(html: str, people: Mapping[str, str] | None = None) -> Text:
    """`people` gives the names of those who may be mentioned, by id."""
    parser = _Parser()
    # Python raises on a marked section that it does not know, and on a number of thousands of digits.
    tamed = _LONG_REFERENCE.sub(r"&#\1", html.replace("<![", "<!-["))
    parser.feed(tamed)
    unclosed, parser.rawdata = parser.rawdata, ""  # it is read as text, since `close` would take quadratic time
    parser.handle_data(unescape(unclosed))
    writer = _Writer(people or {})
    text = "\n".join(writer.lines(parser.root)).strip("\n")
    return Text(text, writer.images, is_broken=tamed != html or "<" in unclosed)


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["_Element | str"] = field(default_factory=list)

    def find(self, *tags: str) -> Iterator["_Element"]:
        """Give the outermost descendants with one of these tags."""
        for child in self.children:
            if isinstance(child, _Element):
                yield from (child,) if child.tag in tags else child.find(*tags)

    def verbatim(self) -> str:
        if self.tag == "br":
            return "\n"
        return "".join(child if isinstance(child, str) else child.verbatim() for child in self.children)


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.root = _Element("div")
        self._open = [self.root]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        closed = _CLOSES.get(tag) or ({"p"} if tag in _BLOCKS and tag != "image-component" else set())
        while self._open[-1].tag in closed:
            self._open.pop()
        element = _Element(tag, {name: value or "" for name, value in attrs})
        self._open[-1].children.append(element)
        if tag not in _VOID and len(self._open) < _DEEPEST:
            self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        for depth in range(len(self._open) - 1, 0, -1):
            if self._open[depth].tag == tag:
                del self._open[depth:]
                return

    def handle_data(self, data: str) -> None:
        self._open[-1].children.append(data)


class _Writer:
    def __init__(self, people: Mapping[str, str]) -> None:
        self._people = people
        self.images: list[Image] = []

    def lines(self, parent: _Element) -> list[str]:
        lines: list[str] = []
        run: list[str] = []
        for child in parent.children:
            if isinstance(child, _Element) and _is_block(child, parent):
                lines += _lines_of(run) + self._block(child)
                run = []
            else:
                run.append(self._inline(child))
        return lines + _lines_of(run)

    def _block(self, element: _Element) -> list[str]:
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
            case _:
                return ["---"] if element.attributes.get("data-type") == "horizontalRule" else self.lines(element)

    def _list(self, element: _Element) -> list[str]:
        start = element.attributes.get("start", "")
        number = int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
        lines: list[str] = []
        for child in element.children:
            if isinstance(child, str) or child.tag != "li":
                lines += [f"  {line}" for line in self.lines(_Element("div", children=[child]))]
                continue
            bullet = f"{number}. " if element.tag == "ol" else "- "
            number += 1
            first, *rest = self.lines(child) or [""]
            lines.append(f"{bullet}{_checkbox(child)}{first.strip()}".rstrip())
            lines += [(" " * len(bullet) + line).rstrip() for line in rest]
        return lines

    def _table(self, element: _Element) -> list[str]:
        caption = [line for found in element.find("caption") for line in self.lines(found)]
        rows = [[text for cell in row.find("td", "th") for text in self._cells(cell)] for row in element.find("tr")]
        if not any(rows):
            return caption
        rows.insert(1, ["---"] * max(map(len, rows)))
        return caption + [f"| {' | '.join(row)} |" for row in rows]

    def _cells(self, cell: _Element) -> list[str]:
        span = cell.attributes.get("colspan", "")
        text = " / ".join(line.strip() for line in self.lines(cell) if line.strip()).replace("|", "\\|")
        return [text, *[""] * (int(span) - 1 if re.fullmatch("[0-9]{1,2}", span) else 0)]

    def _inline(self, node: _Element | str) -> str:
        if isinstance(node, str):
            return _SOURCE_BREAK.sub(_SOFT_SPACE, node).replace("\xa0", " ")
        if node.tag in _UNSEEN:
            return ""
        if node.tag == "br":
            return "\n"
        if node.tag in ("img", "image-component"):
            return self._image(node)
        inner = "".join(map(self._inline, node.children))
        if node.tag == "mention-component":
            return f"@{self._people.get(node.attributes.get('entity_identifier', ''), 'unknown')}{inner}"
        if node.tag == "a":
            return _link(inner, node.attributes.get("href", ""))
        if node.tag == "code" and inner:
            ticks = _backticks(inner, 1)
            return f"{ticks} {inner} {ticks}" if "`" in inner else f"`{inner}`"
        return f"~~{inner}~~" if node.tag in ("s", "del", "strike") and inner else inner

    def _image(self, element: _Element) -> str:
        self.images.append(Image(len(self.images) + 1, element.tag, element.attributes))
        return self.images[-1].marker


def _is_block(element: _Element, parent: _Element) -> bool:
    if element.tag == "img":
        return parent.tag != "p"
    if element.tag in _UNSEEN or element.tag == "a":
        return False
    return element.tag in _BLOCKS or any(element.find(*_BLOCKS))


def _lines_of(run: list[str]) -> list[str]:
    text = "".join(run)
    if not text.strip():
        return []
    lines = text.rstrip().split("\n")
    return [re.sub(f"{_SOFT_SPACE}+", " ", line.strip(_SOFT_SPACE)).rstrip() for line in lines]


def _checkbox(item: _Element) -> str:
    if "data-checked" in item.attributes or item.attributes.get("data-type") == "taskItem":
        return "[x] " if item.attributes.get("data-checked") in ("true", "") else "[ ] "
    box = next(item.find("input", "ul", "ol"), None)
    if box and box.attributes.get("type") == "checkbox":
        return "[x] " if "checked" in box.attributes else "[ ] "
    return ""


def _code_block(element: _Element) -> list[str]:
    code = element.verbatim().replace("\r\n", "\n").strip("\n")
    inner = next(element.find("code"), element)
    named = re.search(r"language-([\w+#.-]+)", inner.attributes.get("class", ""))
    fence = _backticks(code, 3)
    return [fence + (named[1] if named else ""), *code.split("\n"), fence]


def _backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _link(label: str, target: str) -> str:
    if not target or label.strip() in (target, re.sub("^(mailto:|https?://)", "", target)):
        return label
    return f"[{label}]({target})" if label.strip() else target
