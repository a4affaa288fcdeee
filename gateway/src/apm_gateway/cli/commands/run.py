"""`agentpm run`."""

import asyncio
import math
import os
import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

import typer

from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_errors import ApmError, Code
from apm_gateway.cli.commands.run_sync import sync_beside
from apm_gateway.cli.runtime.running import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_REFUSED, exit_code_of
from apm_gateway.cli.runtime.verbs import AS_JSON, command
from apm_gateway.cli.views import output
from apm_gateway.cli.views.asking import ask_for_client, can_ask
from apm_gateway.cli.views.run_events import Printer, printer_for
from apm_gateway.cli.views.runs import as_json
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, failure
from apm_gateway.toolkit.rpcs import fields_from
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.toolkit.wording import warnings_json
from apm_gateway.tools.common.arguments import DRY_RUN
from apm_gateway.tools.plane.bridge import is_configured

_CLIENTS = ("claude", "codex", "gemini", "opencode")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
_EXIT_CODES = {"done": 0, "waiting": EXIT_REFUSED, "stopped": EXIT_INTERRUPTED}
_STREAM_SECONDS = 10 * 365 * 86_400
_PREVIEW_SECONDS = 300  # it may ask each client whether it is signed in
_NO_CHECK = "There is no check, so whatever the agents write will land untested. Give one with --check."


def _seconds(value: object) -> float:
    found = re.fullmatch(r"(\d*\.?\d+) ?([smh]?)", str(value).strip().lower())
    if not found or not 0 < (seconds := float(found[1]) * _UNITS[found[2]]) < math.inf:
        raise ValueError("a time such as 90s, 30m or 2h")
    return seconds


CLIENTS = params.text_list("clients", f"{', '.join(_CLIENTS)}, or several with commas").cli("--client NAME")
COMMAND = params.text("command", "Another agent, for the shell. It gets the prompt on standard input").cli("CMD")
WATCH = params.flag("watch", "Wait for new work until Ctrl-C, and keep the plan in step with Plane")
EVERY = params.integer("every", "With --watch: seconds between syncs with Plane. By default, 30", most=86_400).cli("N")
_OPTIONS = (
    params.integer("agents", "How many work at once. By default, 1").cli("N"),
    CLIENTS,
    COMMAND,
    params.text("check", "What work must pass to land. By default, `git config agentpm.check`").cli("CMD"),
    params.text("setup", "Run this in each new worktree, such as `npm ci`").cli("CMD"),
    params.text("into", "Where work lands. By default `git config agentpm.target`, or this branch").cli("BRANCH"),
    params.text_list("labels", "Take only tasks that have all of these, with commas"),
    WATCH,
    EVERY,
    params.flag("review", "Hold each task until you approve it"),
    params.choice("reviewer", _CLIENTS, "Have a second agent review each task first").cli("CLIENT"),
    params.text("reviewerCommand", "Another reviewer, for the shell").cli("CMD"),
    params.integer("attempts", "Park a task after this many failures. By default, 3").cli("N"),
    params.Param("timeoutSeconds", {"type": "number"}, _seconds).cli(
        "--timeout TIME", "For each attempt, such as 90s or 2h. By default, 30m"
    ),
    params.integer("maxTasks", "Take no more tasks than this").cli("N"),
    params.number("budget", "Stop at this many US dollars. For claude and opencode", least=0.0001, most=1_000_000).cli(
        "USD"
    ),
    DRY_RUN.cli(help="Show the order and the exact commands, and start nothing."),
)


@command(Verb("run", Section.WORK, "runs.show_preview"), optional=_OPTIONS)
async def run(call: Call) -> Reply:
    """Have agents work through the plan, and land what passes the check.

    Each task gets a git worktree of its own. Exits with 0 when all is done, and 4 when something waits for you.

    Example: agentpm run --agents 4 --client claude --check "pytest -q"
    """
    if DRY_RUN in call:
        return call.answer(as_json(await _preview(call, _options(call))), "Nothing was started.")
    try:
        await _preview(call, options := _options(call))
        output.print_warnings(warnings_json(call.warnings))
        with closing(printer_for(as_json=call[AS_JSON])) as printer:
            outcome = await _follow(call, options, printer)
    except ApmError as error:
        if not call[AS_JSON]:
            raise
        output.print_json_line({"event": "error", **failure(error)})
        raise typer.Exit(exit_code_of(error)) from None
    raise typer.Exit(_EXIT_CODES.get(outcome, EXIT_FAILED))


def _options(call: Call) -> pb.RunOptions:
    if EVERY in call and WATCH not in call:
        raise ApmError(Code.INVALID_ARGUMENT, "--every goes with --watch. See agentpm run --help.")
    options = pb.RunOptions(**fields_from(call.values, pb.RunOptions))
    if CLIENTS not in call and COMMAND not in call:
        options.clients.extend(_chosen_clients(call))
    return options


async def _preview(call: Call, options: pb.RunOptions) -> pb.PreviewRunResponse:
    preview = await call.ask(pb.PreviewRunResponse, seconds=_PREVIEW_SECONDS, options=options)
    if not preview.options.check:
        call.warn("NO_CHECK", _NO_CHECK)
    return preview


def _chosen_clients(call: Call) -> list[str]:
    """No agent is started, and no subscription spent, that the person has not chosen."""
    if not can_ask(as_json=call[AS_JSON]):
        message = f"Choose who does the work: --client with {', '.join(_CLIENTS)}, or --command with any other agent."
        raise ApmError(Code.INVALID_ARGUMENT, message, missing=[CLIENTS.name])
    return CLIENTS.parse(ask_for_client(_CLIENTS))


async def _follow(call: Call, options: pb.RunOptions, printer: Printer) -> str:
    """Print the events to the last, which a run that is stopped sends too. Give its outcome."""
    run_id: asyncio.Future[str] = asyncio.get_running_loop().create_future()
    is_wanted = asyncio.Event()

    async def stop_when_wanted() -> None:
        await is_wanted.wait()
        await call.ask(pb.StopRunResponse, run_id=await run_id)

    stopping = asyncio.create_task(stop_when_wanted())
    syncing: asyncio.Task[None] | None = None
    latest = pb.Run()

    def show_sync(event: pb.Event) -> None:
        if not latest.HasField("summary"):
            printer.show(pb.RunResponse(event=event, run=latest))

    with _interruptible(printer, is_wanted.set):
        try:
            request = call.request(pb.RunResponse, options=options)
            async for response in call.rpc(pb.RunResponse)(request, timeout=_STREAM_SECONDS):
                if not run_id.done():
                    run_id.set_result(response.run.id)
                    if options.watch and is_configured():
                        syncing = asyncio.create_task(sync_beside(call, call.get(EVERY, 0), show_sync))
                latest = response.run
                printer.show(response)
        finally:
            stopping.cancel()
            if syncing:
                syncing.cancel()
    return latest.summary.outcome


@contextmanager
def _interruptible(printer: Printer, stop: Callable[[], None]) -> Iterator[None]:
    loop, first = asyncio.get_running_loop(), None

    def interrupted() -> None:
        nonlocal first
        if first is None:
            first = time.monotonic()
            stop()
            with suppress(OSError):  # the terminal may be what has gone
                printer.stopping()
        elif time.monotonic() - first > 1:  # a wrapper such as `uv run` passes one Ctrl-C on as two
            with suppress(OSError):
                printer.close()
            os._exit(EXIT_INTERRUPTED)  # the runner is made to be killed

    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        signals.append(signal.SIGHUP)
    for each in signals:
        loop.add_signal_handler(each, interrupted)
    try:
        yield
    finally:
        for each in signals:
            loop.remove_signal_handler(each)
