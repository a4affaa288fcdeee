"""Tasks in columns, one line each. On a terminal they are cut to its width, and in a pipe they are whole."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from rich.cells import cell_len, set_cell_size

from apm_errors import listing
from apm_gateway.cli.views.output import Line, console, print_lines
from apm_text import shorten, shorten_line, strip_controls

STATUS_LOOKS = {
    "pending": ("○", ""),
    "in-progress": ("◐", "yellow"),
    "review": ("◎", "magenta"),
    "done": ("●", "green"),
    "deferred": ("◌", "dim"),
    "cancelled": ("✕", "dim"),
}
_PRIORITY_STYLES = {"high": "red", "low": "dim"}
_HEADINGS = ("ID", "Task", "Status", "Priority", "After")
_TITLE, _GAP = 1, 2
_LEAST_TITLE = 30  # columns are dropped from the right to leave it this much
_WIDEST_PADDING = 80  # in a pipe, one long title should not push every other row's columns away

Row = list[tuple[str, str]]


def show_tasks(tasks: Iterable[Mapping[str, Any]]) -> None:
    """Print the tasks, with their subtasks beneath them if they have any."""
    _show(_HEADINGS, _rows(tasks), _fitted)


def show_columns(headings: Sequence[str], rows: Iterable[Row]) -> None:
    """Print rows whose second cell is a title. Only that is ever cut, since another may be a command to copy."""
    _show(headings, ([(strip_controls(text), style) for text, style in row] for row in rows), _with_title_fitted)


def _show(headings: Sequence[str], body_rows: Iterable[Row], fit: Callable[[list[int]], list[int]]) -> None:
    rows = [[(heading, "bold") for heading in headings], *body_rows]
    sizes = [_sizes([text for text, _ in column]) for column in zip(*rows, strict=True)]
    widths = [max(column) for column in sizes]
    widths = fit(widths) if console.is_terminal else [min(width, _WIDEST_PADDING) for width in widths]
    length = sum(widths) + _GAP * (len(widths) - 1)
    rule = [("─" * (min(length, console.width) if console.is_terminal else length), "dim")]
    lines = map(partial(_line, widths=widths, may_cut=console.is_terminal), rows, zip(*sizes, strict=True))
    print_lines(chain([next(lines), rule], lines))


def _sizes(texts: list[str]) -> list[int]:
    """Give the room that each takes on a terminal."""
    everything = "".join(texts)
    return list(map(len if everything.isascii() and everything.isprintable() else _size, texts))


def _size(text: str) -> int:
    return len(text) if text.isascii() and text.isprintable() else cell_len(text)


def _rows(tasks: Iterable[Mapping[str, Any]]) -> Iterator[Row]:
    for task in tasks:
        subtasks = task.get("subtasks", ())
        yield _row(task, "", "bold" if subtasks else "")
        for position, subtask in enumerate(subtasks, 1):
            yield _row(subtask, "└ " if position == len(subtasks) else "├ ", "")


def _row(task: Mapping[str, Any], branch: str, title_style: str) -> Row:
    mark, status_style = STATUS_LOOKS[task["status"]]
    holder = f" ({shorten(task['claim']['agent'], 20)})" if "claim" in task else ""
    holder += " (parked)" if task.get("waitsFor") == "answer" else ""
    priority = task.get("priority", "")
    cells = [
        (task["id"], "cyan"),
        (branch + task["title"], title_style),
        (f"{mark} {task['status']}{holder}", status_style),
        (priority, _PRIORITY_STYLES.get(priority, "")),
        (listing(task["dependencies"], 4), "dim"),
    ]
    return [(strip_controls(shorten_line(text, 300)), style) for text, style in cells]


def _room_for_title(widths: list[int]) -> int:
    return console.width - sum(widths) + widths[_TITLE] - _GAP * (len(widths) - 1)


def _with_title_fitted(widths: list[int]) -> list[int]:
    return [widths[0], min(widths[_TITLE], max(_room_for_title(widths), _LEAST_TITLE)), *widths[2:]]


def _fitted(widths: list[int]) -> list[int]:
    room = _room_for_title(widths)
    if room < min(widths[_TITLE], _LEAST_TITLE):
        if len(widths) > 3:
            return _fitted(widths[:-1])
        if widths[-1] > 1:
            return _fitted([*widths[:-1], 1])  # the status's mark alone
    return [widths[0], min(widths[_TITLE], max(room, 5)), *widths[2:]]


def _line(row: Row, sizes: Sequence[int], widths: list[int], *, may_cut: bool) -> Line:
    pieces = []
    for (text, style), size, width in zip(row, sizes, widths, strict=False):
        if may_cut and size > width:
            text = set_cell_size(text, width - 1) + "…" if width > 1 else text[0]
            size = _size(text)
        pieces += [(text, style), (" " * (max(width - size, 0) + _GAP), "")]
    while pieces and not pieces[-1][0].strip():
        pieces.pop()
    return pieces
