"""Markdown line by line, for formats that are lists and headings."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt


class Line(NamedTuple):
    text: str
    is_literal: bool = False  # in a code block or a comment
    level: int = 0  # of a heading
    heading: str = ""


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").disable(["inline", "lheading"])  # a rule under a line is not meant as a heading


def lines_of(text: str) -> Iterator[Line]:
    lines = re.split("\r\n?|\n", text)
    tokens = _parser().parse(text.replace("\xa0", " "))  # as left by pasting from a web page
    literal: set[int] = set()
    headings = {}
    for position, token in enumerate(tokens):
        if token.map and (
            token.type == "fence" or (token.type == "html_block" and token.content.lstrip()[:4] == "<!--")
        ):
            literal.update(range(*token.map))
        elif token.map and token.type == "heading_open" and not token.level:
            headings[token.map[0]] = (int(token.tag[1]), tokens[position + 1].content)
    return (Line(line, number in literal, *headings.get(number, (0, ""))) for number, line in enumerate(lines))
