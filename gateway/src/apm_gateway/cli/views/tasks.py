"""Tasks as the terminal shows them."""

from datetime import datetime

import msgspec
from rich import box
from rich.table import Table
from rich.text import Text

from apm_errors import listing
from apm_gateway.cli.runtime.wording import command_line
from apm_gateway.cli.views.inbox import show_in_brief
from apm_gateway.cli.views.output import Shown, console, plain, print_indented, print_table, say, show_message
from apm_gateway.cli.views.task_table import STATUS_LOOKS, show_tasks
from apm_gateway.tools.common.fields import FIELDS, Kind
from apm_gateway.tools.common.task_json import claim_would_take
from apm_text import shorten_line

_SECTIONS = {key: field.label for key, field in FIELDS.items() if field.kind is Kind.TEXT}
_VERDICTS = {"approve": "what you checked", "reopen": "what is wrong"}
_SHOWN_APART = {"id", "title", "status", "priority", "subtasks", "notes", "claim", "plane", *_SECTIONS}


def status_text(status: str) -> Text:
    mark, style = STATUS_LOOKS[status]
    return Text(f"{mark} {status}", style)


def one_line(text: str, style: str = "") -> Text:
    return plain(shorten_line(text), style)


def _local_time(moment: str) -> str:
    try:
        return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")
    except (ValueError, OverflowError):  # a person may have typed it
        return moment


def new_table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold")
    for column in columns:
        table.add_column(column, overflow="fold")
    return table


def show_task(task: Shown) -> None:
    console.print(Text.assemble(one_line(task["id"], "bold cyan"), "  ", one_line(task["title"], "bold")))
    facts = [status_text(task["status"])]
    if "priority" in task:
        facts.append(Text(f"{task['priority']} priority"))
    if claim := task.get("claim"):
        facts.append(one_line(f"claimed by {claim['agent']} until {_local_time(claim['expiresAt'])}"))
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
        more = "".join(f"\n{key}: {note[key]}" for key in ("commit", "branch", "evidence") if key in note)
        if check := note.get("check"):
            more += f"\ncheck: {check['outcome'].replace('-', ' ')}" + (check["detail"] and f" ({check['detail']})")
        _show_section(
            f"{note['kind'].capitalize()} by {note['author']}, {_local_time(note['at'])}", note["text"] + more
        )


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
        print_indented(text, 2)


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
    if "claimWouldTake" in data:
        console.print(plain(f"\n{claim_would_take(data['claimWouldTake'])}.", "dim"))


def show_list(reply: Shown) -> None:
    if reply["data"]["tasks"]:
        show_tasks(reply["data"]["tasks"])
        console.print()
    show_message(reply)


def show_single(reply: Shown) -> None:
    show_task(reply["data"]["task"])
    if parent := reply["data"].get("parent"):
        labels = f", whose labels it shares: {', '.join(parent['labels'])}" if parent["labels"] else ""
        console.print("", one_line(f"Part of {parent['id']} {parent['title']}{labels}", "dim"), sep="\n")


def progress_bar(done: int, total: int, width: int = 20) -> Text:
    filled = width * done // total if total else 0
    return Text.assemble(("━" * filled, "green"), ("─" * (width - filled), "dim"))


def show_status(reply: Shown) -> None:
    if "stats" not in reply["data"]:  # a status was set
        show_message(reply)
        return
    stats = reply["data"]["stats"]
    done, total = stats["completedTasks"], stats["totalTasks"] - stats["cancelledTasks"]
    summary = f" {stats['taskCompletionPercentage']}%  {done:,} of {total:,} tasks done"
    width = max(min(30, console.width - len(summary)), 5)
    console.print(progress_bar(done, total, width) + Text(summary, "bold"))
    names = {
        "inProgress": "in progress or review",
        "pending": "pending",
        "deferred": "deferred",
        "cancelled": "cancelled",
    }
    if counts := [f"{stats[f'{key}Tasks']:,} {name}" for key, name in names.items() if stats[f"{key}Tasks"]]:
        console.print(" · ".join(counts))
    if reply["data"]["inProgress"]:
        console.print()
        show_tasks(reply["data"]["inProgress"])
    show_in_brief(reply["data"]["inbox"])
    console.print()
    if task := reply["data"]["nextTask"]:
        console.print(
            Text.assemble(("Next: ", "bold green"), one_line(task["id"], "cyan"), "  ", one_line(task["title"]))
        )
    else:
        show_message(reply)
    if (branch := reply["data"]["branch"]) and branch["toPush"]:
        console.print(plain(f"The plan has changes that are not on {branch['name']}. Run `{command_line('push')}`."))
    elif branch and branch["toPull"]:
        console.print(plain(f"{branch['name']} has changes that are not in the plan. Run `{command_line('pull')}`."))


def show_context(reply: Shown) -> None:
    if reply["data"]["context"]:
        console.print(plain(reply["data"]["context"]), soft_wrap=True)


def show_claim(reply: Shown) -> None:
    if not (claim := reply["data"]["claim"]):
        show_message(reply)
        return
    show_context(reply)
    task = reply["data"]["task"]
    endings = _VERDICTS if task["status"] == "review" else {"complete": "what you did"}
    command = "\n  ".join(
        command_line(verb, id=task["id"], text=text, claimId=claim["claimId"]) for verb, text in endings.items()
    )
    until = _local_time(claim["expiresAt"])
    console.print(plain(f"\nYours until {until}. When it is finished:\n  {command}", "bold"), soft_wrap=True)


def show_completion(reply: Shown) -> None:
    show_message(reply)
    if reply["data"].get("next", {}).get("claim"):
        console.print()
        show_claim({"data": reply["data"]["next"]})


def show_history(reply: Shown) -> None:
    table = new_table("Change", "When", "Who", "Action", "What")
    for change in reply["data"]["changes"]:
        when = _local_time(change["at"])
        what = change["summary"] + (f" (undone by {change['undoneBy']})" if "undoneBy" in change else "")
        what += f" (accepted by {change['acceptedBy']})" if "acceptedBy" in change else ""
        cells = (str(change["changeId"]), when, change["actor"], change["action"], what)
        table.add_row(*map(one_line, cells), style="dim" if "undoneBy" in change else "")
    print_table(table if table.rows else "No changes have been made here yet.")
    if cursor := reply["data"].get("nextCursor"):
        console.print(plain(f"\nOlder ones: {command_line('', cursor=cursor)}"), soft_wrap=True)


def show_coverage(reply: Shown) -> None:
    data = reply["data"]
    table = new_table("ID", "Requirement", "Progress", "Tasks")
    for each in data["covered"]:
        progress = progress_bar(each["done"], each["total"], 10) + Text(f" {each['done']}/{each['total']}")
        table.add_row(
            one_line(each["id"], "cyan"), one_line(each["title"]), progress, one_line(listing(each["tasks"], 8))
        )
    for each in data["uncovered"]:
        table.add_row(one_line(each["id"], "cyan"), one_line(each["title"]), Text("no task", "red"), "")
    for each in data["retired"]:
        cells = (each["id"], each["title"], "retired", listing(each["tasks"], 8))
        table.add_row(*map(one_line, cells), style="dim")
    if table.rows:
        print_table(table)
        console.print()
    for each in data["changed"]:
        then = f" Follow-up: {listing(each['followUps'])}." if each["followUps"] else ""
        console.print(one_line(f"{each['id']} changed after the work on {listing(each['tasks'], 8)}.{then}", "yellow"))
    say(plain(reply["message"].partition(" Tasks that serve none")[0]))
    if data["tasksWithoutRequirement"]:
        console.print(one_line(f"Serving no requirement: {listing(data['tasksWithoutRequirement'])}"))
