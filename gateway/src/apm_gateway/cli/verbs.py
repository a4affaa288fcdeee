"""Declares a verb: a function from its own arguments to what it does, given the options that all verbs share."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from apm_errors import ApmError
from apm_gateway.cli.options import FileOption, JsonOption, ProjectOption
from apm_gateway.cli.running import Reply, Tools, fail, run_verb
from apm_gateway.cli.wording import Commands
from apm_gateway.toolkit.wording import wording

View = Callable[[Reply], None]
"""Prints a reply. A verb imports its view when it runs, since views import much that `--help` doesn't need."""


def _show_message(reply: Reply) -> None:
    from apm_gateway.cli.views.output import plain, say

    say(plain(reply["message"]))  # not reworded as hints are, since it may quote a title


@dataclass(frozen=True)
class Job:
    work: Callable[[Tools], Awaitable[Reply]]
    view: View = _show_message
    exit_code: Callable[[Reply], int] = lambda _reply: 0
    owns_stdout: bool = False  # the work writes a document there, which the JSON of a reply would spoil
    names_commands: bool = False  # in JSON too, where remedies are otherwise tool calls


def calling(tool: str, action: str | None = None, view: View = _show_message, /, **arguments: object) -> Job:
    return Job(lambda tools: tools.call(tool, None, action=action, **arguments), view)


def verb(commands: typer.Typer, name: str | None = None) -> Callable[[Callable[..., Job]], None]:
    def register(describe: Callable[..., Job]) -> None:
        @wraps(describe)
        def run(context: typer.Context, project: Path | None, file: str | None, as_json: bool, **own: Any) -> None:
            if not as_json:
                wording.set(Commands(context))
            try:
                job = describe(**own)
            except ApmError as error:
                fail(error, as_json=as_json)
            if job.names_commands:
                wording.set(Commands(context))
            reply = run_verb(
                context, job.work, job.view, project=project, as_json=as_json and not job.owns_stdout, file=file
            )
            raise typer.Exit(job.exit_code(reply))

        shared = inspect.signature(_shared_options).parameters.values()
        parameters = [*inspect.signature(describe).parameters.values(), *shared]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        commands.command(name)(run)

    return register


def _shared_options(
    *, context: typer.Context, project: ProjectOption = None, file: FileOption = None, as_json: JsonOption = False
) -> None:
    pass
