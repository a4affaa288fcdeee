"""A run before it starts and after it ends, and an attempt's log."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from rich.text import Text

from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_gateway.cli.runtime.wording import command_line
from apm_gateway.cli.views.output import Line, console, errors, plain, print_lines, show_message
from apm_gateway.toolkit.replies import Reply
from apm_gateway.tools.common.task_json import item_json
from apm_text import counted, shorten_line, strip_controls, without_colours

_MOST_LISTED = 20


def as_json(message: Message) -> Reply:
    return MessageToDict(message, always_print_fields_with_no_presence=True)


def gist(text: str) -> str:
    """Of many lines, such as a check's, the first says what happened and the last how it ended."""
    lines = [line for line in without_colours(text).splitlines() if line.strip()]
    if len(lines) <= 2:
        return shorten_line(" ".join(lines), 400)
    worded = [line for line in lines[1:] if any(map(str.isalnum, line))] or lines  # not a fence or a rule
    return f"{shorten_line(lines[0])} … {shorten_line(worded[-1])}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(round(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def cost_of(record: pb.Run | pb.Attempt | pb.LandedTask) -> str:
    if not record.HasField("cost"):
        return ""
    return "<$0.01" if 0 < record.cost < 0.005 else f"${record.cost:,.2f}"


def count_landed(run: pb.Run) -> int:
    """A task that is reopened lands again, and counts once."""
    return len({task.id for task in run.landed})


def show_preview(reply: Mapping[str, Any]) -> None:
    data = reply["data"]
    options, tasks = data["options"], data["tasks"]
    agents = counted(options["agents"], "agent")
    lines: list[Line] = [[(f"{counted(len(tasks), 'task')} for {agents}, to land on {options['into']}", "bold")]]
    width = max((len(task["id"]) for task in tasks), default=0)
    for before, task in zip([None, *tasks], tasks, strict=False):
        heading = "" if before and before["round"] == task["round"] else f"round {task['round']}"
        lines.append(
            [(f"  {heading:<10}", "dim"), (f"{task['id']:<{width}}  ", "cyan"), (shorten_line(task["title"]), "")]
        )
    if data["commands"]:
        lines += [[], [("Commands, in a worktree under ", "bold"), (data["worktrees"], "")]]
        lines += ([(f"  {each['purpose']:<10}", "dim"), (shlex.join(each["argv"]), "")] for each in data["commands"])
    print_lines([*lines, []])
    show_message(reply)


def show_ending(run: pb.Run) -> None:
    """Say what landed, what needs a person, and what it cost."""
    lines: list[Line] = [[]]
    if run.landed:
        lines += [[("Landed", "bold")], *_landed(run.landed, run.options.into), []]
    if run.summary.inbox:
        lines += [[("Needs you", "bold")], *_inbox(run), []]
    if kept := run.summary.kept_branches:
        lines += [[("Unlanded work is kept on ", "bold"), (", ".join(kept), "")], []]
    print_lines(lines)
    text = plain(without_colours(run.summary.text), "red" if run.summary.outcome == "failed" else "")
    console.print(Text("\n  ").join(text.split("\n")), soft_wrap=True)
    took = duration((run.end_time.ToDatetime() - run.start_time.ToDatetime()).total_seconds())
    landed = counted(count_landed(run), "task")
    console.print(plain(f"{landed} landed in {took}.{_spent(run)}", "bold"), soft_wrap=True)


def _landed(tasks: Sequence[pb.LandedTask], into: str) -> list[Line]:
    width = max(len(task.id) for task in tasks)
    return [
        [
            (f"  {task.id:<{width}}  ", "cyan"),
            (f"{task.commit[:10] or 'no change':<10}  ", "dim"),
            (shorten_line(task.title), ""),
            (f"  on {shorten_line(task.target)}" if task.commit and task.target != into else "", "yellow"),
            (f"  {', '.join(filter(None, [duration(task.seconds), cost_of(task)]))}", "dim"),
        ]
        for task in tasks
    ]


def _inbox(run: pb.Run) -> list[Line]:
    lines: list[Line] = []
    tried = {attempt.task_id for attempt in run.attempts}
    for item in map(item_json, run.summary.inbox[:_MOST_LISTED]):
        title = shorten_line(item.get("title", ""))
        lines.append([(f"  {item['kind']}  ", "bold yellow"), (f"{item['id']}  ", "cyan"), (title, "")])
        said = gist(item["text"]) if item["kind"] == "parked" else shorten_line(item["text"], 2_000)
        lines.append([(f"    {said}", "")])
        if "remedy" in item:
            lines.append([(f"    {item['remedy']}", "dim")])
        if item["kind"] == "parked" and item["id"] in tried:
            lines.append([(f"    To see what happened, run `{command_line('logs', id=item['id'])}`.", "dim")])
    if more := len(run.summary.inbox[_MOST_LISTED:]):
        lines.append([(f"  and {more:,} more. See `{command_line('inbox')}`.", "")])
    return lines


def _spent(run: pb.Run) -> str:
    silent = sorted({each.client for each in run.attempts if each.client and not each.HasField("cost")})
    if not run.HasField("cost"):
        return " No cost was reported." if silent else ""
    besides = f", besides attempts that gave no cost ({', '.join(silent)})" if silent else ""
    return f" It cost {cost_of(run)}{besides}."


def show_attempt(attempt: pb.Attempt) -> None:
    """On standard error, so that a pipe gets only the log."""
    facts = [f"attempt {attempt.number}", attempt.client, attempt.outcome or "running", cost_of(attempt)]
    heading = f"Task {attempt.task_id}: {shorten_line(attempt.title)} ({', '.join(filter(None, facts))})"
    errors.print(plain(heading, "bold"))


def print_log(text: str) -> None:
    """A progress bar becomes lines."""
    print(strip_controls(re.sub(r"\r+\n?", "\n", without_colours(text))), end="", flush=True)
