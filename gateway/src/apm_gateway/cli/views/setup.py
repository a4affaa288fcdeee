"""Setting up and checking, as the terminal shows them."""

from itertools import groupby
from textwrap import indent

from rich.table import Table
from rich.text import Text

from apm_gateway.cli.views.output import Shown, console, plain, print_table, show_message

_CHANGES = {
    "created": ("create", "green"),
    "updated": ("update", "yellow"),
    "unchanged": ("keep", "dim"),
    "untracked": ("untrack", "yellow"),
}
_MARKS = {"ok": ("✓", "green"), "note": ("·", "dim"), "warning": ("!", "bold yellow"), "error": ("✗", "bold red")}
_ASCII_MARKS = str.maketrans({"✓": "+", "·": "-", "✗": "x", "→": ">"})
_AREAS = {"mcp": "MCP"}


def show_init(reply: Shown) -> None:
    data = reply["data"]
    width = max((len(file["path"]) for file in data["files"]), default=0)
    previews: set[str] = set()
    for file in data["files"]:
        verb, style = _CHANGES[file["change"]]
        done = f"Would {verb:<6}" if data["dryRun"] else f"{file['change'].capitalize():<9}"
        line = Text.assemble((done, style), plain(f" {file['path']:<{width}}  "), (file["purpose"], "dim"))
        console.print(line, soft_wrap=True)
        if "added" in file and file["added"] not in previews:
            previews.add(file["added"])
            console.print(plain(indent(file["added"], "    "), "dim"), soft_wrap=True)
    console.print()
    show_message(reply)
    if data["nextSteps"]:
        console.print(Text("\nNext", "bold"))
    for step in data["nextSteps"]:
        console.print(plain(f"  {step}"), soft_wrap=True)


def _printable(mark: str) -> str:
    """An encoding that lacks the marks would show a pass and a failure alike, as "?"."""
    return mark if console.encoding.startswith("utf") else mark.translate(_ASCII_MARKS)


def show_diagnosis(reply: Shown) -> None:
    for area, checks in groupby(reply["data"]["checks"], lambda check: str(check["area"])):
        console.print(Text(_AREAS.get(area, area.capitalize()), "bold"))
        rows = Table.grid(padding=(0, 1))
        rows.add_column(width=3, justify="right")
        rows.add_column(overflow="fold")
        for check in checks:
            mark, style = _MARKS[check["status"]]
            rows.add_row(Text(_printable(mark), style), plain(check["message"]))
            if check["remedy"]:
                rows.add_row("", plain(f"{_printable('→')} {check['remedy']}", "cyan"))
        print_table(rows)
    console.print(Text(f"\n{reply['message']}", "bold green" if reply["data"]["healthy"] else "bold red"))
