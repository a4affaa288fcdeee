"""Tasks as the terminal shows them."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from rich import box
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from apm_errors import listing
from apm_gateway.cli.output import console, plain
from apm_text import shorten

Shown = Mapping[str, Any]

_STATUS_LOOKS = {
    "pending": ("○", ""),
    "in-progress": ("◐", "yellow"),
    "review": ("◎", "magenta"),
    "done": ("●", "green"),
    "deferred": ("◌", "dim"),
    "cancelled": ("✕", "dim"),
}
_PRIORITY_STYLES = {"high": "red", "low": "dim"}
_SECTIONS = {"description": "Description", "details": "Details", "testStrategy": "Test strategy"}
_SHOWN_APART = {"id", "title", "status", "priority", "subtasks", "notes", "claim", "plane", *_SECTIONS}


def status_text(status: str) -> Text:
    mark, style = _STATUS_LOOKS[status]
    return Text(f"{mark} {status}", style)


def one_line(text: str, style: str = "") -> Text:
    return plain(shorten(" ".join(text.split()), 200), style)


def new_table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold")
    for column in columns:
        table.add_column(column, overflow="fold")
    return table


def show_message(reply: Shown) -> None:
    console.print(plain(reply["message"]), soft_wrap=True)


def show_tasks(tasks: Iterable[Shown]) -> None:
    """Print a table of tasks, with their subtasks beneath them if they have any."""
    table = new_table("ID", "Task", "Status", "Priority", "After")
    for column in (0, 2, 3):
        table.columns[column].no_wrap = True
    for task in tasks:
        _add_row(table, task, one_line(task["title"], "bold" if task.get("subtasks") else ""))
        subtasks = task.get("subtasks", ())
        for position, subtask in enumerate(subtasks, 1):
            branch = Table.grid()
            branch.add_row(Text("└ " if position == len(subtasks) else "├ ", "dim"), one_line(subtask["title"]))
            branch.columns[0].min_width = 2
            _add_row(table, subtask, branch)
    console.print(table)


def _add_row(table: Table, task: Shown, title: Text | Table) -> None:
    status = status_text(task["status"])
    if claim := task.get("claim"):
        status += one_line(f"({shorten(claim['agent'], 20)})", "dim").join([Text(" "), Text()])
    priority = task.get("priority", "")
    after = plain(listing(task["dependencies"], 6), "dim")
    table.add_row(
        one_line(task["id"], "cyan"), title, status, Text(priority, _PRIORITY_STYLES.get(priority, "")), after
    )


def show_task(task: Shown) -> None:
    console.print(Text.assemble(one_line(task["id"], "bold cyan"), "  ", one_line(task["title"], "bold")))
    facts = [status_text(task["status"])]
    if "priority" in task:
        facts.append(Text(f"{task['priority']} priority"))
    if claim := task.get("claim"):
        facts.append(one_line(f"claimed by {claim['agent']} until {claim['expiresAt']}"))
    if link := task.get("plane"):
        facts.append(one_line(f"{link['key']} {link['url']}"))
    facts += [one_line(f"{key}: {_fact(value)}") for key, value in task.items() if key not in _SHOWN_APART and value]
    console.print(Text(" · ").join(facts))
    for key, heading in _SECTIONS.items():
        _show_section(heading, task.get(key, ""))
    if task.get("subtasks"):
        console.print()
        show_tasks(task["subtasks"])
    for note in task.get("notes", ()):
        more = "".join(f"\n{key}: {note[key]}" for key in ("commit", "evidence") if key in note)
        _show_section(f"{note['kind'].capitalize()} by {note['author']}, {note['at']}", note["text"] + more)


def _fact(value: object) -> str:
    return (
        bytes(value).decode()
        if isinstance(value, msgspec.Raw)
        else listing(value)
        if isinstance(value, list)
        else str(value)
    )


def _show_section(heading: str, text: str) -> None:
    if text.strip():
        console.print()
        console.print(one_line(heading, "bold"))
        console.print(Padding(plain(text.strip()), (0, 0, 0, 2), expand=False))


def show_next(reply: Shown) -> None:
    """Print the reply of `apm_task` `get_next`."""
    data = reply["data"]
    if data["nextTask"] is None:
        show_message(reply)
        return
    console.print(Text("Next task: ", "bold green"), end="")
    show_task(data["nextTask"])
    if subtask := data["nextSubtask"]:
        console.print(Text.assemble("\nStart with ", one_line(subtask["id"], "cyan"), ": ", one_line(subtask["title"])))
