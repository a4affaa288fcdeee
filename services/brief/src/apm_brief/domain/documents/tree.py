"""A document as a tree of headings, items, paragraphs, tables and code."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from apm_brief.domain.documents.layout import NUMBER_END, regular_markdown
from apm_brief.domain.documents.vocabulary import POSTPONED, Facet, Role, facet_of, phase_mark, role_of
from apm_brief.domain.documents.wording import (
    heading_name,
    in_words,
    plain,
    sentences,
    split_label,
    split_name,
    split_number,
)
from apm_checklists.marks import heads_finished_work, status_of, without_tick
from apm_text import shorten

if TYPE_CHECKING:
    from markdown_it.token import Token

# Lines that act as headings rank below the six real levels.
NAMED_LABEL, BOLD_LABEL, LEAD_IN = 7, 8, 9

_CHECKBOX = re.compile(r"\[(.?)\]\*? ")
_GOES_ON = re.compile(r"\W*(?:given|when|then|and|but)\b|\d+: ", re.IGNORECASE)
_STRUCK = re.compile(r"~~.*~~(?: \([^()]*\))?")
_RULED_OUT = re.compile(r"^❌|[(\[](?:future|deferred|out of scope|won.t have)[)\]]", re.IGNORECASE)
_BOLD = re.compile(r"[^\w*]{0,4}(?:\*\*|__)([^*]{1,100})(?:\*\*|__)( ?\([^()]*\))?:?")


class Kind(Enum):
    HEADING = auto()
    ITEM = auto()
    TEXT = auto()
    TABLE = auto()
    CODE = auto()


@dataclass(slots=True)
class Node:
    kind: Kind
    text: str = ""
    children: list["Node"] = field(default_factory=list)
    level: int = 0
    number: str = ""
    # None unless it has a checkbox, or is marked as finished.
    done: bool | None = None
    started: bool = False
    is_struck: bool = False  # of a heading, whose text has no markup
    rows: list[list[str]] = field(default_factory=list)

    def of_kind(self, *kinds: Kind) -> list["Node"]:
        return [child for child in self.children if child.kind in kinds]

    def walk(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.walk()


def parse(text: str) -> Node:
    """Read tidy Markdown or plain text."""
    from markdown_it import MarkdownIt  # slow to import, and most calls read no document

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    parser.disable(["inline", "code", "html_block", "reference", "lheading", "blockquote", "text_join"])
    return _nest(_blocks(parser.parse(regular_markdown(text))))


def _blocks(tokens: Iterable["Token"]) -> list[Node]:
    top = Node(Kind.ITEM, "top")
    path = [top]
    opened = ""
    for token in tokens:
        siblings = path[-1].children
        match token.type:
            case "list_item_open":
                siblings.append(Node(Kind.ITEM))
                path.append(siblings[-1])
            case "list_item_close":
                path.pop()
            case "heading_open":
                siblings.append(Node(Kind.HEADING, level=int(token.tag[1])))
            case "table_open":
                siblings.append(Node(Kind.TABLE))
            case "tr_open":
                siblings[-1].rows.append([])
            case "fence":
                siblings.append(Node(Kind.CODE, f"{token.markup}{token.info}\n{token.content}{token.markup}"))
            case "inline":
                _add_text(path[-1], opened, token.content.replace("\n", " "))
        opened = token.type
    return top.children


def _add_text(parent: Node, opened: str, text: str) -> None:
    if opened == "paragraph_open" and text.startswith(NUMBER_END) and not parent.text:
        _, parent.number, text = text.split(NUMBER_END, 2)
        if box := _CHECKBOX.match(text):
            status, text = status_of(box[1]), text[box.end() :]
            parent.done, parent.started = status == "done", status == "in-progress"
        text, is_ticked = (text, False) if box or labelled(Node(Kind.ITEM, text))[0] else without_tick(text)
        parent.text, parent.done = text.replace(NUMBER_END, ""), is_ticked or parent.done
        return
    text = text.replace(NUMBER_END, "")
    if opened == "heading_open":
        _name(parent.children[-1], text)
    elif opened == "paragraph_open":
        parent.children.append(Node(Kind.TEXT, text))
    else:
        parent.children[-1].rows[-1].append(text)


def _name(heading: Node, text: str) -> None:
    text, is_ticked = without_tick(text.replace("**", ""))
    heading.number, heading.text = split_number(plain(text))
    heading.is_struck = not is_ticked and bool(_STRUCK.fullmatch(text))
    # Before other names a tick is often a mere ornament, as in "✅ In scope".
    is_step = phase_mark(heading.text) or split_label(heading.text)[0]
    heading.done = is_ticked or bool(is_step and "✅" in text) or heads_finished_work(heading.text) or None


def _nest(blocks: list[Node]) -> Node:
    root = Node(Kind.HEADING)
    path = [root]
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.kind is Kind.TEXT and following and (level := _label_level(block.text, following)):
            block.kind, block.level = Kind.HEADING, level
            _name(block, block.text)
        if block.kind is Kind.HEADING:
            block.text = block.text.rstrip(":： ")
            while path[-1].level >= block.level:
                path.pop()
        elif block.kind is Kind.TEXT and path[-1].level == LEAD_IN and _ends_lead_in(block, path[-1]):
            path.pop()
        path[-1].children.append(block)
        if block.kind is Kind.HEADING:
            path.append(block)
    return root


def _ends_lead_in(paragraph: Node, label: Node) -> bool:
    follows_list = bool(label.children) and label.children[-1].kind is not Kind.TEXT
    return bool(labelled(paragraph)[0] or (follows_list and not _GOES_ON.match(paragraph.text)))


def _label_level(text: str, following: Node) -> int:
    if len(text) > 120 or following.kind is Kind.HEADING:
        return 0
    name, introduces = heading_name(text), plain(text).endswith(":")
    bold = _BOLD.fullmatch(text) and not name.endswith(".")
    listed = following.kind is Kind.ITEM
    if (bold or listed) and (phase_mark(name) or split_label(name)[0]) and not name.endswith("."):
        return NAMED_LABEL
    if _GOES_ON.match(name):
        return 0
    if listed and facet_of(name) is Facet.ACCEPTANCE:
        return LEAD_IN
    if bold:
        return LEAD_IN if introduces or facet_of(name) else BOLD_LABEL
    return LEAD_IN if introduces and (role_of(name) or facet_of(name) or (listed and len(name.split()) <= 3)) else 0


def lead_in(paragraph: Node) -> str:
    """Give the words with which a paragraph leads to a list, if it does."""
    text = plain(paragraph.text)
    return shorten(sentences(text)[-1][:-1], 200) if text.endswith((":", "：")) else ""


def labelled(node: Node) -> tuple[Facet | None, str]:
    """Give the facet that a node is labelled with, and the value on its own line."""
    if node.kind in (Kind.TABLE, Kind.CODE):
        return None, ""
    name, value = split_name(node.text)
    if not name and (node.children or node.level):
        name, value = plain(node.text), ""
    return facet_of(name), value


def is_excluded(node: Node) -> bool:
    """Whether a node is struck out, or is labelled as not to be built."""
    name = node.text if node.level else split_name(node.text)[0] or (plain(node.text) if node.children else "")
    is_marked = node.is_struck or bool(_STRUCK.fullmatch(node.text) or _RULED_OUT.search(node.text))
    return node.kind is not Kind.CODE and (is_marked or role_of(name) is Role.OUT_OF_SCOPE)


def entries(nodes: list[Node]) -> list[str]:
    """Give each bullet, row and paragraph as one entry of a list."""
    found = []
    for node in nodes:
        inner = entries(node.children)
        if node.kind is Kind.TABLE:
            found += [_row(node.rows[0], row) for row in node.rows[1:]]
        elif node.level and (role_of(node.text) or facet_of(node.text)):
            later = POSTPONED.search(node.text)
            found += (f"{each} ({later[0]})" if later else each for each in inner)
        elif inner:
            found.append(f"{in_words(node.text).rstrip(':')}: {'; '.join(inner)}")
        else:
            found.append(node.text if node.kind is Kind.CODE else in_words(node.text))
    return [entry.strip() for entry in found if entry.strip()]


def _row(heads: list[str], row: list[str]) -> str:
    return "; ".join(
        in_words(f"{head}: {cell}" if head else cell) for head, cell in zip(heads, row, strict=True) if cell
    )


def render(nodes: Iterable[Node]) -> str:
    """Write nodes as Markdown that holds no heading."""
    parts: list[str] = []
    previous = None
    for node in nodes:
        if text := _render(node):
            parts += ["\n" if previous is node.kind is Kind.ITEM else "\n\n", text]
            previous = node.kind
    return "".join(parts).strip()


def _render(node: Node) -> str:
    match node.kind:
        case Kind.HEADING:
            return f"{node.text}:\n{render(node.children)}".strip()
        case Kind.ITEM:
            nested = (f"  {line}".rstrip() for line in render(node.children).splitlines())
            return "\n".join([f"- {'[x] ' * bool(node.done)}{node.text}".rstrip(), *nested])
        case Kind.TABLE:
            head, *rows = node.rows
            return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])
    return node.text
