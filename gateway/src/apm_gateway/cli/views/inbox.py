"""What waits for a person, as the terminal shows it."""

from collections.abc import Sequence

from rich.text import Text

from apm_gateway.cli.runtime.wording import command_line
from apm_gateway.cli.views.output import Shown, console, plain, print_indented, show_message
from apm_text import shorten_line

_MOST_IN_BRIEF = 10


def show_inbox(reply: Shown) -> None:
    for item in reply["data"]["items"]:
        console.print(_heading(item, item.get("title", "")))
        print_indented(item["text"], 4)
        if "remedy" in item:
            console.print(plain(f"    {item['remedy']}", "dim"), soft_wrap=True)
        console.print()
    show_message(reply)


def show_in_brief(items: Sequence[Shown]) -> None:
    if not items:
        return
    console.print(plain(f"\nWaiting for you (see `{command_line('inbox')}`)", "bold"), soft_wrap=True)
    for item in items[:_MOST_IN_BRIEF]:
        console.print(Text("  ") + _heading(item, item["text"]), no_wrap=True, overflow="ellipsis")
    if items[_MOST_IN_BRIEF:]:
        console.print(f"  and {len(items) - _MOST_IN_BRIEF:,} more")


def _heading(item: Shown, text: str) -> Text:
    name, text = (shorten_line(each) for each in (item["id"], text))
    return Text("  ").join(filter(None, (plain(item["kind"], "bold yellow"), plain(name, "cyan"), plain(text))))
