"""Carries an edit of a description's text over to its HTML. A block whose text is unchanged is not touched."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from xml.etree.ElementTree import Element, SubElement

from apm_plane.domain.alignment import origins, places
from apm_plane.domain.html_inline import Inlines
from apm_plane.domain.html_reading import IMAGE_MARKER, Reader, is_block, read_html
from apm_plane.domain.html_tree import contents, outermost, parse, serialise
from apm_plane.domain.html_writing import text_to_html

_MAX_DEPTH = 12
_LEAST_LIKENESS = 0.4  # of a line and its edit. Inside a list or a cell, its place is enough
_INDENTED = r"(?:\n*+  .*\n)*+"
# What the reader makes of each kind of block.
_CHUNK = re.compile(
    r"(?P<pre>(`{3,})[\w+#.-]*\n(?:(?!\2).*\n)*+\2\n)"
    rf"|(?P<tasks>(?:- \[[ x]\](?: .*)?\n{_INDENTED})++)"
    rf"|(?P<ul>(?:-(?! \[[ x]\]\s)(?: .*)?\n{_INDENTED})++)"
    rf"|(?P<ol>(?:[0-9]{{1,9}}\.(?: .*)?\n{_INDENTED})++)"
    r"|(?P<blockquote>(?:>(?: .*)?\n)++)"
    r"|(?P<table>\| .* \|\n\|(?: --- \|)+\n(?:\| .* \|\n(?!\| --- \|))*+)"
    r"|(?P<hr>---\n)|(?P<h1>#{1,6} .*\n)|(?P<p>.*\n)"
)
_ITEM = re.compile(r"(?P<bullet>-|(?P<number>[0-9]{1,9})\.)(?: \[(?P<box>[ x])\])?(?: (?P<text>.*))?")
_HEADING = re.compile("(#{1,6}) (.*)")
_TEXT_BLOCKS = {"p", *(f"h{level}" for level in range(1, 7))}


def as_plane_keeps(text: str) -> str:
    return read_html(text_to_html(text)).text


def rewritten(html: str, text: str, people: Mapping[str, str], *, markdown: bool = True) -> str:
    """Give HTML that reads as `text`, made of the blocks of `html` as far as they go.

    With `markdown`, new lines that read like lists, headings, tables, code or links become those.
    """
    if not (wanted := as_plane_keeps(text)):
        return "<p></p>"
    root = parse(html)
    while len(root) == 1 and root[0].tag == "div" and not (root.text or root[0].tail or root[0].attrib):
        root = root[0]  # Plane wraps several blocks in a bare div
    reader = Reader(people)
    old = "\n".join(reader.lines(root))
    if words := old.strip("\n"):
        wanted = wanted.join(old.split(words))  # the text does not show blank paragraphs at either end
    _Editor(reader, Inlines(reader, root), markdown).fill(root, wanted.split("\n"), depth=0)
    return serialise(root)


class _Editor:
    """Changes elements in place. Each change is read back, and one that says something else is dropped."""

    def __init__(self, reader: Reader, inlines: Inlines, markdown: bool) -> None:
        self._reader, self._inlines, self._markdown = reader, inlines, markdown
        self._images = {image.marker: element for element, image in reader.images.items()}

    def fill(self, parent: Element, lines: list[str], depth: int) -> None:
        blocks = _blocks_of(parent)
        texts = [self._reader.block(block) for block in blocks]
        owners = _owners(texts, lines, 0 if depth else _LEAST_LIKENESS, self._markdown)
        _grow(owners, lines, {at for at, block in enumerate(blocks) if block.tag not in _TEXT_BLOCKS})
        result: list[tuple[int | None, Element]] = []
        for at, run in groupby(zip(owners, lines, strict=True), key=lambda pair: pair[0]):
            span = [line for _, line in run]
            if at is not None and (span == texts[at] or self._edit(blocks[at], span, depth)):
                result.append((at, blocks[at]))
            else:
                result += [(None, block) for block in self._new_blocks(span, depth)]
        for at in (at for at, text in enumerate(texts) if not text):  # such as an embed, which the text can't remove
            before = [place for place, (other, _) in enumerate(result) if other is not None and other < at]
            result.insert(before[-1] + 1 if before else 0, (at, blocks[at]))
        parent.text, parent[:] = None, [block for _, block in result]

    def _new_blocks(self, lines: Sequence[str], depth: int) -> Iterator[Element]:
        for kind, span in _chunks(lines):
            block = Element("ul", {"data-type": "taskList"}) if kind == "tasks" else Element(kind)
            if self._markdown and kind != "p" and self._edit(block, span, depth):
                yield block
            else:
                yield from (block for line in span for block in self._paragraphs(line))

    def _paragraphs(self, line: str) -> Iterator[Element]:
        start = 0
        for marker in self._markers_in(line):
            if (words := line[start : marker.start()]).strip():
                yield self._inlines.element("p", words, self._markdown)
            yield self._images[marker[0]]
            self._images[marker[0]].tail, start = None, marker.end()
        if not start or line[start:].strip():
            yield self._inlines.element("p", line[start:], self._markdown)

    def _markers_in(self, text: str) -> list[re.Match[str]]:
        return [marker for marker in IMAGE_MARKER.finditer(text) if marker[0] in self._images]

    def _edit(self, block: Element, lines: list[str], depth: int) -> bool:
        if depth > _MAX_DEPTH:
            return False
        match block.tag:
            case "ul" | "ol":
                self._edit_list(block, lines, depth + 1)
            case "table":
                self._edit_table(block, lines, depth + 1)
            case "blockquote":
                self.fill(block, [line[2:] for line in lines], depth + 1)
            case "div" if block.get("data-type") != "horizontalRule":  # such as a callout
                self.fill(block, lines, depth + 1)
            case "pre":
                _edit_code(block, lines)
            case tag if tag in _TEXT_BLOCKS:
                return self._edit_text(block, "\n".join(lines))
        return self._reader.block(block) == lines

    def _edit_text(self, block: Element, text: str) -> bool:
        if len(self._markers_in(text)) != sum(each in self._reader.images for each in block.iter()):
            return False
        words = text
        if block.tag != "p" and (heading := _HEADING.fullmatch(text)):
            block.tag, words = f"h{len(heading[1])}", heading[2]
        self._inlines.edit(block, words, self._markdown)
        return "\n".join(self._reader.block(block)) == text

    def _edit_list(self, block: Element, lines: list[str], depth: int) -> None:
        items: list[tuple[re.Match[str], list[str]]] = []
        for line in lines:
            if start := _ITEM.fullmatch(line):
                items.append((start, [start["text"] or ""]))
            elif items:
                items[-1][1].append(line[len(items[-1][0]["bullet"]) + 1 :])
        old = block.findall("li")
        texts = ["\n".join(self._reader.lines(item)).lstrip(" ") for item in old]
        found = origins(texts, ["\n".join(content) for _, content in items])
        block.text, block[:] = None, [old[found[at]] if at in found else Element("li") for at in range(len(items))]
        for at, (start, content) in enumerate(items):
            item = block[at]
            if start["box"]:
                _tick(item, start["box"] == "x")
            if at not in found or texts[found[at]] != "\n".join(content):
                body = item.find("div") if item.get("data-type") == "taskItem" else None
                self.fill(item if body is None else body, content, depth)
        if items and (number := items[0][0]["number"]) and number != block.get("start", "1"):
            block.set("start", number)

    def _edit_table(self, block: Element, lines: list[str], depth: int) -> None:
        old, lines = list(outermost(block, "tr")), [*lines[:1], *lines[2:]]
        texts = [[self._reader.cells(cell) for cell in outermost(row, "td", "th")] for row in old]
        shown = [f"| {' | '.join(text for cell in row for text in cell)} |" for row in texts]
        found, rows = origins(shown, lines), []
        for at, line in enumerate(lines):
            wanted = line[2:-2].split(" | ")
            rows.append(row := old[found[at]] if at in found else _new_row(old, len(wanted), is_first=not at))
            for cell in outermost(row, "td", "th"):
                was = self._reader.cells(cell)
                if wanted and (wanted[0] != was[0] or not len(cell) + len(cell.text or "")):
                    text = wanted[0].replace("\\|", "|")
                    self.fill(cell, text.split(" / ") if len(self._reader.lines(cell)) > 1 else [text], depth)
                wanted = wanted[len(was) :]
        if rows != old:
            block[:] = [child for child in block if child.tag not in ("thead", "tbody", "tfoot", "tr")]
            SubElement(block, "tbody").extend(rows)


def _blocks_of(parent: Element) -> list[Element]:
    """Loose text is put in paragraphs, as Plane's editor would."""
    blocks: list[Element] = []
    nodes = list(contents(parent))
    for are_blocks, run in groupby(nodes, key=lambda node: isinstance(node, Element) and is_block(node)):
        loose = Element("p")
        for node in run:
            if isinstance(node, Element):
                node.tail = None
                loose.append(node)
            elif len(loose):
                loose[-1].tail = node
            else:
                loose.text = node
        blocks += [loose] if not are_blocks and any(Reader({}).lines(loose)) else list(loose)
    return blocks


def _chunks(lines: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    for chunk in _CHUNK.finditer("".join(f"{line}\n" for line in lines)):
        kind, span = chunk.lastgroup or "p", chunk[0].split("\n")[:-1]
        start, expected = 0, None
        for at, line in enumerate(span if kind == "ol" else ()):
            if (item := _ITEM.fullmatch(line)) is not None:
                if expected not in (None, int(item["number"])):  # another list begins
                    yield kind, span[start:at]
                    start = at
                expected = int(item["number"]) + 1
        yield kind, span[start:]


def _kinds(lines: Sequence[str]) -> list[str]:
    return [kind for kind, span in _chunks(lines) for _ in span]


def _owners(blocks: Sequence[list[str]], lines: list[str], least_likeness: float, markdown: bool) -> list[int | None]:
    """Say which block each line comes from. A block has one run of lines at most."""
    owners = _whole_blocks(blocks, lines)
    placed = set(owners)
    every = [(at, line) for at, block in enumerate(blocks) for line in block]
    kinds, new_kinds = _kinds([line for _, line in every]), _kinds(lines)
    # A block that has its place is compared as one line, which keeps the others on their side of it.
    old = _collapsed([(at if at in placed else None, line) for at, line in every])
    new = _collapsed(list(zip(owners, lines, strict=True)))
    found = {
        new[new_at][0]: every[old[at][0]][0]
        for new_at, at in origins([line for _, line in old], [line for _, line in new], least_likeness).items()
        if kinds[old[at][0]] == new_kinds[new[new_at][0]] or (not markdown and old[at][1] == new[new_at][1])
    }
    longest: dict[int, range] = {}
    for at, run in groupby(sorted(found), key=found.__getitem__):
        spots = list(run)
        if at not in placed and len(span := range(spots[0], spots[-1] + 1)) > len(longest.get(at, ())):
            longest[at] = span
    for at, span in longest.items():
        owners[span.start : span.stop] = [at] * len(span)
    return owners


def _collapsed(lines: Sequence[tuple[int | None, str]]) -> list[tuple[int, str]]:
    """Give each line with its place, but one stand-in for all those that have the same owner."""
    return [
        (place, line if owner is None else f"\0{owner}")
        for place, (owner, line) in enumerate(lines)
        if owner is None or not place or lines[place - 1][0] != owner
    ]


def _whole_blocks(blocks: Sequence[list[str]], lines: list[str]) -> list[int | None]:
    """Find the blocks of several lines that are unchanged, even if they have moved."""
    owners: list[int | None] = [None] * len(lines)
    kept = places([line for block in blocks for line in block], lines)
    starts: dict[str, list[int]] = {}
    for place, line in enumerate(lines):
        starts.setdefault(line, []).append(place)
    placed = set[int]()
    for has_moved in (False, True):
        first = 0
        for at, block in enumerate(blocks):
            if len(block) > 1 and at not in placed:
                for place in starts.get(block[0], ()) if has_moved else [kept[first]] if first in kept else ():
                    span = slice(place, place + len(block))
                    if owners[place] is None and lines[span] == block and set(owners[span]) == {None}:
                        owners[span] = [at] * len(block)
                        placed.add(at)
                        break
            first += len(block)
    return owners


def _grow(owners: list[int | None], lines: Sequence[str], containers: set[int]) -> None:
    """Give a list, a table, a quote or a piece of code the new lines at its two ends."""
    start = 0
    for _, chunk in _chunks(lines):
        span = range(start, start := start + len(chunk))
        for order in (span, span[::-1]):
            for previous, place in pairwise(order):
                if owners[place] is None and owners[previous] in containers:
                    owners[place] = owners[previous]


def _edit_code(block: Element, lines: Sequence[str]) -> None:
    language = lines[0].lstrip("`")
    block.text, block[:] = None, []
    SubElement(block, "code", {"class": f"language-{language}"} if language else {}).text = "\n".join(lines[1:-1])


def _tick(item: Element, is_checked: bool) -> None:
    if not len(item) and not item.text:
        item.set("data-type", "taskItem")
        SubElement(item, "label").extend([Element("input", type="checkbox"), Element("span")])
        SubElement(item, "div")
    elif (item.get("data-checked") in ("true", "")) == is_checked and "data-checked" in item.attrib:
        return
    item.set("data-checked", str(is_checked).lower())
    for box in (each for each in outermost(item, "input", "ul", "ol") if each.tag == "input"):
        box.attrib.pop("checked", None)
        box.attrib.update({"checked": "checked"} if is_checked else {})


def _new_row(others: Sequence[Element], width: int, *, is_first: bool) -> Element:
    """Its cells are like those of the table's last row, so that the columns keep their widths."""
    row = Element("tr")
    above = list(outermost(others[-1], "td", "th")) if others else []
    for column in range(width):
        like = above[column] if len(above) == width else Element("th" if is_first else "td")
        kept = {name: value for name, value in like.items() if name != "rowspan" or value == "1"}
        kept.pop("data-id", None)
        SubElement(row, "td" if len(others) == 1 else like.tag, kept)
    return row
