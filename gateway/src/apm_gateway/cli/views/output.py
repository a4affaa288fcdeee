"""Printing. Whatever users wrote goes through `plain`, so that it can't drive the terminal or be read as markup."""

import json
import re
import sys
from collections.abc import Iterable, Mapping
from textwrap import indent
from typing import TYPE_CHECKING, Any

import msgspec
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from apm_errors import ApmError
from apm_gateway.toolkit.wording import error_text
from apm_text import strip_controls

if TYPE_CHECKING:
    from rich.progress import Progress


class _Console(Console):
    def print(self, *objects: Any, **options: Any) -> None:
        """A pipe gets each line whole, so that it can be searched."""
        super().print(*objects, **options if self.is_terminal else options | {"soft_wrap": True})

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # the app has an exit code for this


console = _Console(highlight=False, markup=False, emoji=False)
errors = _Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)

Shown = Mapping[str, Any]  # a reply, or a part of one
Line = Iterable[tuple[str, str]]  # pieces of text, each with its style

_WIDEST_PIPED_TABLE = 10_000
_CONTROLS_THAT_JSON_ALLOWS = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object, style: str = "") -> Text:
    return Text(strip_controls(str(text)), style=style)


def say(text: Text, where: Console = console) -> None:
    """Print a message. A terminal gets it wrapped between words, unless that would break a command or a path."""
    can_wrap = "`agentpm " not in text.plain and all(len(word) < where.width for word in text.plain.split())
    where.print(text, soft_wrap=not can_wrap)


def show_message(reply: Mapping[str, Any]) -> None:
    say(plain(reply["message"]))


class ProgressBar:
    """On a terminal's stderr, from a call's first report until `close`."""

    def __init__(self) -> None:
        self._bar: Progress | None = None

    async def report(self, percent: float, message: str) -> None:
        if not errors.is_terminal:
            return
        if self._bar is None:
            from rich import progress

            words = progress.TextColumn("{task.description}", markup=False)
            columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn(), words)
            self._bar = progress.Progress(*columns, console=errors, transient=True)
            self._bar.add_task("", total=100)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=percent, description=strip_controls(message), refresh=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._bar = None


progress_bar = ProgressBar()


def print_indented(text: str, spaces: int) -> None:
    if console.is_terminal:
        console.print(Padding(plain(text.strip()), (0, 0, 0, spaces), expand=False))
    else:
        console.print(plain(indent(text.strip(), " " * spaces)))


def print_table(table: RenderableType) -> None:
    """In a pipe, cells are not wrapped, and rows do not end in padding."""
    if console.is_terminal:
        console.print(table)
    else:
        rows = console.render_lines(table, console.options.update_width(_WIDEST_PIPED_TABLE), pad=False)
        print_lines([("".join(segment.text for segment in row).rstrip(), "")] for row in rows)


def print_lines(lines: Iterable[Line]) -> None:
    """Print lines as they are. Laying out thousands through rich would take seconds."""
    segments = []
    if console.color_system:
        for line in lines:
            segments += [*(Segment(_on_one_line(text), Style.parse(style)) for text, style in line), Segment.line()]
    else:
        segments.append(Segment("".join(_on_one_line("".join([text for text, _ in line])) + "\n" for line in lines)))
    console.print(Segments(segments), crop=False)


def _on_one_line(text: str) -> str:
    return strip_controls(text).replace("\n", " ")


def print_json(value: object) -> None:
    sys.stdout.buffer.write(with_controls_escaped(msgspec.json.format(msgspec.json.encode(value), indent=2)) + b"\n")


def print_json_line(value: object) -> None:
    """For a stream of events."""
    sys.stdout.buffer.write(with_controls_escaped(msgspec.json.encode(value)) + b"\n")
    sys.stdout.buffer.flush()


def with_controls_escaped(document: bytes) -> bytes:
    """Give JSON of the same meaning that can't drive a terminal."""
    return _CONTROLS_THAT_JSON_ALLOWS.sub(lambda found: json.dumps(found[0])[1:-1], document.decode()).encode()


def print_warnings(warnings: Iterable[Mapping[str, str]]) -> None:
    for warning in warnings:
        code = plain(f" [{warning['code']}]" if warning.get("code") else "", "dim")
        say(Text.assemble(("warning: ", "yellow"), plain(warning["message"]), code), errors)


def print_updates(updates: Any, where: Console = console) -> None:
    for update in updates:
        where.print(
            Text.assemble((f"update {strip_controls(update['id'])}".strip() + ": ", "yellow"), plain(update["text"])),
            soft_wrap=True,
        )


def print_error(error: ApmError) -> None:
    print_updates(error.details.get("updates", ()), errors)
    message, code = plain(error_text(error)), plain(f" [{error.code}]", "dim")
    say(Text.assemble(("error: ", "bold red"), message, code), errors)
