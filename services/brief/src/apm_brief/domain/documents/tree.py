"""A document as a tree of headings, items, paragraphs, tables and code."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from apm_brief.domain.documents.layout import NUMBER_END, regular_markdown
from apm_brief.domain.documents.vocabulary import facet_of, phase_mark, role_of, rules_out
from apm_brief.domain.documents.wording import heading_name, plain, split_label, split_number, states_work

if TYPE_CHECKING:
    from markdown_it.token import Token

# Lines that act as headings rank below the six real levels.
NAMED_LABEL, BOLD_LABEL, LEAD_IN = 7, 8, 9

_CHECKBOX = re.compile(r"\[([ xX]?)\] ")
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
    # None unless it has a checkbox.
    done: bool | None = None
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
            parent.done, text = box[1] in ("x", "X"), text[box.end() :]
        parent.text = text.replace(NUMBER_END, "")
        return
    text = text.replace(NUMBER_END, "")
    if opened == "heading_open":
        parent.children[-1].number, parent.children[-1].text = split_number(plain(text))
    elif opened == "paragraph_open":
        parent.children.append(Node(Kind.TEXT, text))
    else:
        parent.children[-1].rows[-1].append(text)


def _nest(blocks: list[Node]) -> Node:
    root = Node(Kind.HEADING)
    path = [root]
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.kind is Kind.TEXT and following and (level := _label_level(block.text, following)):
            block.kind, block.level = Kind.HEADING, level
            block.number, block.text = split_number(plain(block.text))
        if block.kind is Kind.HEADING:
            block.text = block.text.rstrip(": ")
            while path[-1].level >= block.level:
                path.pop()
        elif block.kind is Kind.TEXT and path[-1].level == LEAD_IN and _ends_with_list(path[-1]):
            path.pop()
        path[-1].children.append(block)
        if block.kind is Kind.HEADING:
            path.append(block)
    return root


def _ends_with_list(node: Node) -> bool:
    return bool(node.children) and node.children[-1].kind is not Kind.TEXT


def _label_level(text: str, following: Node) -> int:
    if len(text) > 120 or following.kind is Kind.HEADING:
        return 0
    name, introduces = heading_name(text), plain(text).endswith(":")
    bold = _BOLD.fullmatch(text) and not name.endswith(".")
    listed = following.kind is Kind.ITEM
    if (bold or listed) and (phase_mark(name) or split_label(name)[0]) and not name.endswith("."):
        return NAMED_LABEL
    if bold:
        return LEAD_IN if introduces or facet_of(name) else BOLD_LABEL
    short = len(name.split()) <= 4 and not states_work(name)
    return LEAD_IN if introduces and (role_of(name) or facet_of(name) or (listed and (short or rules_out(name)))) else 0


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
            return "\n".join([f"- {node.text}".rstrip(), *nested])
        case Kind.TABLE:
            head, *rows = node.rows
            return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])
    return node.text
