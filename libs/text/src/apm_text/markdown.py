"""Escaping and quoting text in Markdown."""

import re

from apm_text.plain import strip_controls

_INLINE_MARKUP = re.compile(r"[\\`*\[\]<|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_MAY_BE_MARKUP = re.compile(r"[\\`*\[\]<|~_&]")  # far quicker to look for
# A code span is kept. It must be the whole of a backtick run, and hold no pipe, which would end it in a table.
_SPAN_OR_MARKUP = re.compile(r"(?<!`)(`[^`|]+`)(?!`)|([\\`<]|&(?=#?\w+;)|\](?=[(:\[]))")
_HEADING_OR_FENCE = re.compile(r"^((?:[\s>]|[-+*]\s|\d+[.)]\s)*?)(#|~~~|[-=]+\s*$)")
_FENCE = re.compile(r"(`{3,})[\w+#.-]*")
_USUAL_ID = re.compile(r"R?[0-9]+(\.[0-9]+)?")


def escape_inline(text: str) -> str:
    """Make text safe on one line of Markdown, such as a heading or a table cell."""
    line = " ".join(strip_controls(text).split())
    if _MAY_BE_MARKUP.search(line):
        line = _INLINE_MARKUP.sub(r"\\\g<0>", line)
    before_hashes = line.rstrip("#")  # which would close a heading
    return before_hashes + "\\#" * (len(line) - len(before_hashes))


def escape_block(text: str) -> str:
    """Make text safe as top-level paragraphs: it keeps its lists and code, but adds no HTML, link, image or heading."""
    lines = strip_controls(text).strip().split("\n")
    escaped: list[str] = []
    position = 0
    while position < len(lines):
        end = _end_of_code_block(lines, position)
        escaped += lines[position:end] if end else [_escape_line(lines[position])]
        position = end or position + 1
    return "\n".join(escaped)


def quote_inline(text: str) -> str:
    """Show someone else's words within a line, as a code span."""
    line = strip_controls(" ".join(text.split())) or " "
    ticks, gap = backticks_around(line, 1), " " * ("`" in line)
    return f"{ticks}{gap}{line}{gap}{ticks}"


def quote_id(name: str) -> str:
    """An id in a plan can be any text. Only those of the form that we give out go unquoted."""
    return name if _USUAL_ID.fullmatch(name) else quote_inline(name)


def quote_block(text: str) -> str:
    """Show someone else's lines to the letter, as code in a block quote. Leave a blank line after it.

    The fence keeps a parser from finding structure in them, and the mark on every line does so for any other reader.
    """
    body = strip_controls("\n".join(text.splitlines())).rstrip().lstrip("\n")
    fence = backticks_around(body, 3)
    return f"> {fence}\n{body}\n{fence}".replace("\n", "\n> ") if body else ""


def backticks_around(text: str, least: int) -> str:
    return "`" * (max(least, max(map(len, re.findall("`+", text))) + 1) if "`" in text else least)


def _end_of_code_block(lines: list[str], start: int) -> int | None:
    opening = _FENCE.fullmatch(lines[start].rstrip())
    if opening:
        for end in range(start + 1, len(lines)):
            if lines[end].lstrip().startswith(opening[1]):
                # Renderers disagree on any looser closing line, so such a block is escaped as text.
                return end + 1 if lines[end] == opening[1] else None
    return None


def _escape_line(line: str) -> str:
    line = _SPAN_OR_MARKUP.sub(lambda found: found[1] or "\\" + found[2], line)
    return _HEADING_OR_FENCE.sub(r"\1\\\2", line)
