"""A sync's reply, for a terminal."""

from rich.text import Text

from apm_gateway.cli.runtime.running import Reply
from apm_gateway.cli.views.output import console, plain, print_warnings

_VERBS = {
    "relate": "blocked by",
    "unrelate": "no longer blocked by",
    "comment": "comment:",
    "link": "linked to",
    "depend": "depends on",
    "undepend": "no longer depends on",
}


def show_sync(reply: Reply) -> None:
    data = reply["data"]
    for rule in data.get("rules", ()):
        console.print(Text.assemble(plain(rule["id"], "cyan"), "  ", plain(rule["text"])), soft_wrap=True)
    for heading, changes in (("To Plane", data.get("toPlane", ())), ("From Plane", data.get("fromPlane", ()))):
        if changes:
            console.print(Text(heading, "bold"))
        for change in changes:
            console.print(Text.assemble("  ", _subject(change), "  ", plain(described(change))), soft_wrap=True)
    if data.get("conflicts"):
        console.print(Text("Conflicts", "bold red"))
    for conflict in data.get("conflicts", ()):
        console.print(Text.assemble("  ", _subject(conflict), "  ", conflict["field"]))
        for side in ("local", "plane"):
            value = plain(conflict[side].replace("\n", "\n" + " " * 11))
            console.print(Text.assemble((f"    {side}: ", "dim"), value), soft_wrap=True)
    console.print(plain(reply["message"]), soft_wrap=True)
    print_warnings(data.get("warnings", ()))


def _subject(row: Reply) -> Text:
    return Text(" ").join(plain(row[name], style) for name, style in (("id", "cyan"), ("key", "dim")) if row[name])


def described(change: Reply) -> str:
    if change["action"] == "create":
        text = f"new: {change['title']}"
    elif change["action"] == "update":
        text = f"{change['field']}: {change['from'] or '(none)'} → {change['to'] or '(none)'}"
    else:
        text = f"{_VERBS.get(change['action'], change['action'])} {change['value']}"
    return " ".join(text.split())
