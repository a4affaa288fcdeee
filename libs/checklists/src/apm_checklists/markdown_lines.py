"""Markdown line by line, for formats that are lists and headings."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt

_FULL_CHECKBOX = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+\[.?\].{55}")
_GOES_ON = re.compile(r"\s+(?![-*+•] |\d+[.)] |[|>#]|[*_]*[A-Z]\w*(?: \w+){0,2}[*_]*:)\S")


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


def unwrapped(lines: Iterable[Line]) -> Iterator[Line]:
    """Put a checkbox's text on one line, if it filled its first and went on below. A line with a label stays apart."""
    parts: list[str] = []
    for line in lines:
        if parts and not line.is_literal and _GOES_ON.match(line.text):
            parts.append(line.text.strip())
            continue
        yield from [Line(" ".join(parts))] * bool(parts)
        parts = [line.text.rstrip()] if not line.is_literal and _FULL_CHECKBOX.match(line.text) else []
        yield from [line] * (not parts)
    yield from [Line(" ".join(parts))] * bool(parts)
