"""Printing. Whatever users wrote goes through `plain`, so that it can't drive the terminal or be read as markup."""

import json
import re
import sys
from collections.abc import Iterable, Mapping

import msgspec
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from apm_errors import ApmError
from apm_gateway.cli.hints import error_for_terminal, for_terminal
from apm_text import strip_controls


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # the app has an exit code for this


console = _Console(highlight=False, markup=False, emoji=False)
errors = _Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)

Line = Iterable[tuple[str, str]]  # pieces of text, each with its style

_CONTROLS_THAT_JSON_ALLOWS = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object, style: str = "") -> Text:
    return Text(strip_controls(str(text)), style=style)


def say(text: Text, where: Console = console) -> None:
    """Print a message. A terminal gets it wrapped between words, and a pipe gets it on one line."""
    is_wrapped = where.is_terminal and all(len(word) < where.width for word in text.plain.split())
    where.print(text, soft_wrap=not is_wrapped)


def print_lines(lines: Iterable[Line]) -> None:
    """Print lines as they are. Laying out thousands through rich would take seconds."""
    segments = []
    for line in lines:
        pieces = line if console.color_system else [("".join(text for text, _ in line), "")]
        segments += [Segment(strip_controls(text).replace("\n", " "), Style.parse(style)) for text, style in pieces]
        segments.append(Segment.line())
    console.print(Segments(segments), crop=False)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(with_controls_escaped(msgspec.json.format(msgspec.json.encode(value), indent=2)) + b"\n")


def with_controls_escaped(document: bytes) -> bytes:
    """Give JSON of the same meaning that can't drive a terminal."""
    return _CONTROLS_THAT_JSON_ALLOWS.sub(lambda found: json.dumps(found[0])[1:-1], document.decode()).encode()


def print_warnings(warnings: Iterable[Mapping[str, str]]) -> None:
    for warning in warnings:
        say(Text.assemble(("warning: ", "yellow"), plain(for_terminal(warning["message"]))), errors)


def print_error(error: ApmError) -> None:
    message, code = plain(error_for_terminal(error)), plain(f" [{error.code}]", "dim")
    say(Text.assemble(("error: ", "bold red"), message, code), errors)
