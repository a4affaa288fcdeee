"""Planning as the terminal shows it."""

from collections.abc import Sequence

from rich.text import Text

from apm_gateway.cli.runtime.wording import command_line
from apm_gateway.cli.views.output import Shown, console, errors, plain, say, show_message
from apm_gateway.cli.views.task_table import show_columns, show_tasks
from apm_gateway.cli.views.tasks import one_line, show_next
from apm_text import counted, shorten, shorten_line


def _show_cost(made: Shown) -> None:
    usage = made["usage"]
    if usage["inputTokens"] or usage["outputTokens"]:
        tokens = f"{usage['inputTokens']:,} tokens in, {usage['outputTokens']:,} out"
        console.print(one_line(f"{usage.get('model', 'Research')}: {tokens}", "dim"))


def _show_path(label: str, path: str) -> None:
    console.print(Text(f"{label:<8}", "dim") + plain(path), soft_wrap=True)


def show_plan(reply: Shown) -> None:
    if reply["tasks"]:
        show_tasks(reply["tasks"])
        console.print()
    how = " Drafted from the document's outline, with no model." if "workOrder" in reply else ""
    console.print(plain(reply["userCommunication"]["message"] + how))
    if "background" in reply:
        say(plain(f"Kept in the brief as background, with no task: {reply['background']}."))
    _show_cost(reply)
    for label, key in (("Plan", "tasksPath"), ("Brief", "markdownPath"), ("Export", "exportPath")):
        if key in reply:
            _show_path(label, reply[key])
    order = reply.get("workOrder", {})
    if order and not order.get("needed"):
        lint = command_line("lint", workOrder=True)
        say(plain(f"To have your agent refine this draft, give it what `{lint}` prints.", "dim"))
    if not order.get("needed"):
        console.print()
        show_next(reply["next"])


def show_interview(reply: Shown) -> None:
    if "tasks" in reply:
        show_plan(reply)
    else:
        console.print(plain(f"To go on: {command_line('interview', sessionId=reply['sessionId'])}"))


def show_expansion(reply: Shown) -> None:
    data = reply["data"]
    if tasks := [data["task"]] if "task" in data else data["expandedTasks"]:
        show_tasks(tasks)
        console.print()
    show_message(reply)
    _show_cost(data)
    for failed in data.get("failedTasks", ()):
        errors.print(Text("error: ", "bold red") + plain(f"task {failed['id']}: {failed['message']}"))


def show_complexity(reply: Shown) -> None:
    data = reply["data"]
    rows = []
    for row in data["report"]["tasks"]:
        urgent = row["complexity"] >= data["report"]["metadata"]["threshold"]
        command = command_line("expand", id=row["taskId"], num=row["recommendedSubtasks"]) if urgent else ""
        score = (f"{row['complexity']:>2}/10", "bold red" if urgent else "green")
        title = shorten_line(row["title"])
        rows.append([(shorten(row["taskId"], 200), "cyan"), (title, ""), score, (command, "")])
    if rows:
        show_columns(("ID", "Task", "Score", "Next step"), rows)
        console.print()
    show_message(reply)
    _show_cost(data)
    _show_path("Report", data["markdownOutputPath"])


def show_revision(reply: Shown) -> None:
    data = reply["data"]
    kinds = {"added": ("+", "green"), "changed": ("~", "yellow"), "obsolete": ("-", "red"), "leftAlone": ("=", "dim")}
    kinds["replaced"] = ("-", "red")
    for kind, (mark, style) in kinds.items():
        for task in data[kind]:
            if kind == "added":
                note = counted(len(task["subtasks"]), "subtask") if task.get("subtasks") else ""
            elif kind == "replaced":
                note = "removed"
            else:
                note = ", ".join(task["changedFields"]) if kind == "changed" else task["status"]
            line = one_line(f"{mark} {task['id']} {task['title']}", style)
            console.print(line + Text(f"  ({note})" if note else "", "dim"))
    for kind, requirements in data["requirements"].items():
        if requirements:
            told = ", ".join(f"{known['id']} {known['title']}" for known in requirements)
            console.print(plain(f"Requirements {kind}: {told}", "dim"))
    _show_findings(data.get("findings", ()))
    show_message(reply)
    if data.get("findings"):
        console.print(plain(f"Token: {data['token']}"))
    _show_cost(data)


def _show_findings(findings: Sequence[Shown]) -> None:
    for each in findings:
        name = f"{each['ids'][0]} " if each["kind"] == "unplaced" else ""
        say(Text(f"{each['kind']}: ", "yellow") + plain(name + " ".join(each["text"].split())))


def show_lint(reply: Shown) -> None:
    if order := reply["data"].get("workOrder"):
        text = f"{order['instructions']}\n\nThe token is {order['token']}\n\n{order['context']}"
        console.print(plain(text), soft_wrap=True)
    else:
        _show_findings(reply["data"]["findings"])
        show_message(reply)
