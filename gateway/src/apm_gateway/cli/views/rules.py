"""What every agent is told."""

from apm_gateway.cli.views.output import Shown, console, print_table, show_message
from apm_gateway.cli.views.tasks import new_table, one_line


def show_rules(reply: Shown) -> None:
    table = new_table("ID", "Kind", "Text")
    for each in reply["data"].get("rules", ()):
        text = f"{each['question']} → {each['text']}" if "question" in each else each["text"]
        table.add_row(one_line(each["id"], "cyan"), one_line(each["kind"]), one_line(text))
    if table.rows:
        print_table(table)
        console.print()
    show_message(reply)
