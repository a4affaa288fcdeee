"""A run as it goes: as JSON, as plain lines, or as lines above a live table."""

import time

from google.protobuf.timestamp_pb2 import Timestamp
from rich.console import Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_gateway.cli.views.output import console, errors, plain, print_json_line, print_lines
from apm_gateway.cli.views.runs import as_json, cost_of, count_landed, duration, gist, show_ending
from apm_gateway.tools.common.task_json import item_json
from apm_text import shorten_line, without_colours

_STYLES = {
    **dict.fromkeys(["landed", "done"], "green"),
    **dict.fromkeys(["failed", "returned"], "red"),
    **dict.fromkeys(["held", "blocked", "parked", "paused", "warning"], "yellow"),
}
_STOPPING = "Stopping. The work so far stays on its branches."


class Printer:
    """A line for each event but the agents' steps, and then the ending."""

    def show(self, response: pb.RunResponse) -> None:
        event = response.event
        if event.kind == "finished":
            self.close()
            show_ending(response.run)
        elif event.kind != "step":
            task = [(f"{event.task_id} ", "cyan"), (shorten_line(event.title, 60), "")] if event.task_id else []
            text = f"{': ' if task and event.text else ''}{gist(event.text)}"
            kind = (f" {event.kind:<9} ", _STYLES.get(event.kind, ""))
            print_lines([[(_clock(event.time, "%H:%M:%S"), "dim"), kind, *task, (text, "dim" if task else "")]])

    def stopping(self) -> None:
        errors.print(_STOPPING)

    def close(self) -> None:
        pass


class _Json(Printer):
    def show(self, response: pb.RunResponse) -> None:
        event, run = as_json(response.event), response.run
        line = {"event": event.pop("kind"), "runId": run.id} | {name: value for name, value in event.items() if value}
        if line["event"] in ("started", "finished"):
            line["run"] = as_json(run)
            if run.HasField("summary"):
                line["run"]["summary"]["inbox"] = list(map(item_json, run.summary.inbox))
        print_json_line(line)


class _Live(Printer):
    def __init__(self) -> None:
        self._run = pb.Run()
        self._is_stopping = False
        self._live = Live(
            console=console,
            get_renderable=self._view,
            refresh_per_second=4,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def show(self, response: pb.RunResponse) -> None:
        self._run = response.run
        if response.event.kind == "started":
            self._live.start()
        super().show(response)

    def stopping(self) -> None:
        self._is_stopping = True

    def close(self) -> None:
        self._live.stop()

    def _view(self) -> RenderableType:
        run, now = self._run, time.time()
        attempts = sorted((each for each in run.attempts if not each.outcome), key=lambda each: each.phase != "agent")
        pauses = [f"{each.client} is paused until {_clock(each.end_time, '%a %H:%M')}" for each in run.pauses]
        shown = attempts[: max(console.height - 5 - len(pauses), 1)]
        facts = [
            f"{count_landed(run):,} landed",
            f"{len(attempts):,} under way",
            duration(now - run.start_time.seconds),
            cost_of(run) + (f" of ${run.options.budget:,.2f}" if cost_of(run) and run.options.budget else ""),
            _STOPPING if self._is_stopping else "Ctrl-C stops",
        ]
        footer = [*(plain(each, "yellow") for each in pauses), plain(" · ".join(filter(None, facts)), "bold")]
        return Group(Text(), *([_table(shown, now)] if shown else []), *footer)


def _table(attempts: list[pb.Attempt], now: float) -> Table:
    table = Table(
        Column("agent", no_wrap=True),
        Column("task", no_wrap=True, ratio=1),
        Column("step", no_wrap=True, ratio=1),
        Column("time", no_wrap=True, justify="right", min_width=7),
        Column("cost", no_wrap=True, justify="right", min_width=6),
        box=None,
        expand=True,
        pad_edge=False,
        header_style="dim",
    )
    for each in attempts:
        again = plain(f"(attempt {each.number}) " if each.number > 1 else "", "yellow")
        table.add_row(
            plain(f"{each.agent} {each.client}"),
            Text.assemble(plain(f"{shorten_line(each.task_id)} ", "cyan"), again, plain(shorten_line(each.title))),
            plain(shorten_line(without_colours(each.step)) or each.phase, "" if each.phase == "agent" else "magenta"),
            duration(now - each.start_time.ToMilliseconds() / 1000),
            cost_of(each),
        )
    return table


def _clock(moment: Timestamp, layout: str) -> str:
    return time.strftime(layout, time.localtime(moment.seconds))


def printer_for(*, as_json: bool) -> Printer:
    return _Json() if as_json else _Live() if console.is_interactive else Printer()
