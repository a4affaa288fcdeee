"""Markdown as a tree of harmless elements. The page builds them one by one, so no HTML is ever made or parsed."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from apm_text import without_colours

Element = str | dict[str, Any]

_MOST_CHARACTERS = 50_000  # more would take the parser too long
_MOST_DEPTH = 20  # the parser drops what is nested deeper, so such a text is shown plain
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": _MOST_DEPTH}).enable(["table", "strikethrough"])
_PARSER.disable("reference")  # it would hide a line such as "[bug]: flaky"
_CONTAINERS = {"p", "ul", "ol", "li", "blockquote", "em", "strong", "s", "table", "thead", "tbody", "tr", "th", "td"}


def web_address(address: object) -> str | None:
    return str(address) if re.match(r"https?://[^\s/]", str(address), re.IGNORECASE) else None


def prose(text: str) -> list[Element]:
    text = without_colours(text)  # a report or a failure may quote a terminal
    if len(text) <= _MOST_CHARACTERS:
        try:
            return _inside(SyntaxTreeNode(_PARSER.parse(text)), depth=0)
        except RecursionError:
            pass
    return [{"tag": "p", "children": [text]}]


def _inside(parent: SyntaxTreeNode, depth: int) -> list[Element]:
    if depth >= _MOST_DEPTH:
        raise RecursionError
    return [element for node in parent.children for element in _elements(node, _inside(node, depth + 1))]


def _elements(node: SyntaxTreeNode, children: list[Element]) -> list[Element]:
    match node.type:
        case "softbreak" | "hardbreak":
            return ["\n"]
        case "code_inline":
            return [{"tag": "code", "children": [node.content]}]
        case "fence" | "code_block":
            return [{"tag": "pre", "children": [node.content]}]
        case "heading":
            return [{"tag": "h4", "children": children}]
        case "hr":
            return [{"tag": "hr", "children": []}]
        case "ordered_list":
            return [{"tag": "ol", "start": node.attrs.get("start", 1), "children": children}]
        case "link" | "image":  # an image is only linked to: loading it would tell its host who is looking
            target = node.attrs.get("href") or node.attrs.get("src") or ""
            if address := web_address(target):
                return [{"tag": "a", "href": address, "children": children or [address]}]
            return [*children, f" ({target})"]
    if node.tag in _CONTAINERS:
        return [{"tag": node.tag, "children": children}]
    return children or [node.content]
