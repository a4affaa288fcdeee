"""Replies of `apm_dependencies` as the terminal shows them."""

import sys

from apm_gateway.cli.runtime.running import Reply
from apm_gateway.cli.runtime.wording import command_line
from apm_gateway.cli.views.output import console, errors, plain, print_lines
from apm_text import counted


def _line(text: str = "", style: str = "") -> None:
    console.print(plain(text.replace("\n", " "), style), soft_wrap=True)


def show_damage(reply: Reply) -> None:
    results = reply["data"]["validationResults"]
    for tangle in results["circularDependencies"]:
        rest = f" → … ({counted(tangle['length'], 'step')})" if tangle.get("pathTruncated") else ""
        wider = f", in a tangle of {tangle['tangleSize']:,} tasks" if tangle["tangleSize"] > tangle["length"] else ""
        _line(f"Cycle: {' → '.join(tangle['path'])}{rest}{wider}")
    for row in results["missingDependencies"]:
        _line(f"Missing: {row['taskId']} depends on {', '.join(row['missingDependencies'])}")
    for row in results["repeatedIds"]:
        _line(f"Repeated: {row['count']:,} tasks have the id {row['taskId']}")
    if results["valid"]:
        _line(f"{reply['message']}.", "green")
    else:
        _line(f"{reply['message']}. To see the repair, run: {command_line('fix', dryRun=True)}", "red")


def show_fixes(reply: Reply) -> None:
    results = reply["data"]["fixResults"]
    remove, renumber = ("Removed", "Renumbered") if results["fixesApplied"] else ("Would remove", "Would renumber")
    for key, cause in (("circularDependenciesFixed", "cycle"), ("missingDependenciesFixed", "missing")):
        for row in results[key]:
            _line(f"{remove} {row['taskId']} → {', '.join(row['removedDependencies'])} ({cause})")
    for row in results["repeatedIdsFixed"]:
        _line(f"{renumber} {row['previousId']} as {row['taskId']}: {row['title']}")
    _line(f"{reply['message']}.")


def show_blockers(reply: Reply) -> None:
    data = reply["data"]
    if not data["blocked"]:
        _line(reply["message"])
        return
    _line(f"Task {data['task']['id']} ({data['task']['status']}) waits for", "bold")
    for blocker in data["blockers"]:
        _line(f"  {_named(blocker)}")
    _line("Where to act", "bold")
    for blocker in data["rootBlockers"]:
        _line(f"  {_named(blocker)}, needed by {blocker['neededBy']}")
        _line(f"    {blocker['remedy']}")


def _named(task: Reply) -> str:
    return " ".join(filter(None, (task["id"], task["title"], f"({task['status']})")))


def show_schedule(reply: Reply) -> None:
    data, estimate = reply["data"], reply["data"]["estimate"]
    critical = set(data["criticalPath"])
    for number, wave in enumerate(data["waves"], 1):
        _line(f"Wave {number}", "bold")
        print_lines(
            [("  * " if each in critical else "    ", "red"), (each, "cyan"), (f" {data['titles'][each]}", "")]
            for each in wave
        )
    if data["unscheduled"]:
        _line("Can't be finished as things stand (see agentpm why ID)", "bold")
    for task in data["unscheduled"]:
        _line(f"    {task['id']} {task['title']} ({task['reason'].lower()}: {task['blockedBy']})")
    if not critical:
        _line("No work can be scheduled.")
        return
    _line(f"* Critical path, of weight {estimate['criticalPathWeight']:,}: {' → '.join(data['criticalPath'])}")
    _line(
        f"With {counted(data['agents'], 'agent')}, work of weight {estimate['totalWeight']:,} takes "
        f"{estimate['duration']:,}. No order takes less than {estimate['lowerBound']:,}."
    )


def show_graph(reply: Reply) -> None:
    sys.stdout.buffer.write(f"{reply['data']['mermaid']}\n".encode())
    if reply["data"]["omittedTasks"]:
        errors.print(plain(reply["message"]))
