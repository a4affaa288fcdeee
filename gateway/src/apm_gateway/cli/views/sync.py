"""A sync's reply, for a terminal."""

from rich.text import Text

from apm_gateway.cli.runtime.running import Reply
from apm_gateway.cli.views.output import console, plain, print_warnings

_VERBS = {
    "relate": "blocked by",
    "comment": "comment:",
    "link": "linked to",
    "depend": "depends on",
    "undepend": "no longer depends on",
}


def show_sync(reply: Reply) -> None:
    data = reply["data"]
    for heading, changes in (("To Plane", data["toPlane"]), ("From Plane", data["fromPlane"])):
        if changes:
            console.print(Text(heading, "bold"))
        for change in changes:
            console.print(Text.assemble("  ", _subject(change), "  ", plain(_described(change))), soft_wrap=True)
    if data["conflicts"]:
        console.print(Text("Conflicts", "bold red"))
    for conflict in data["conflicts"]:
        console.print(Text.assemble("  ", _subject(conflict), "  ", conflict["field"]))
        for side in ("local", "plane"):
            value = plain(conflict[side].replace("\n", "\n" + " " * 11))
            console.print(Text.assemble((f"    {side}: ", "dim"), value), soft_wrap=True)
    console.print(plain(reply["message"]), soft_wrap=True)
    print_warnings(data["warnings"])


def _subject(row: Reply) -> Text:
    return Text.assemble(plain(row["id"], "cyan"), plain(f" {row['key']}" if row["key"] else "", "dim"))


def _described(change: Reply) -> str:
    if change["action"] == "create":
        text = f"new: {change['title']}"
    elif change["action"] == "update":
        text = f"{change['field']}: {change['from'] or '(none)'} → {change['to'] or '(none)'}"
    else:
        text = f"{_VERBS.get(change['action'], change['action'])} {change['value']}"
    return " ".join(text.split())
