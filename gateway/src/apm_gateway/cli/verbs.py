"""Declares a verb: a function from its own arguments to what it does, given the options that all verbs share."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import typer

from apm_gateway.cli.options import FileOption, JsonOption, ProjectOption
from apm_gateway.cli.running import Reply, Tools, run_verb


@dataclass(frozen=True)
class Job:
    work: Callable[[Tools], Awaitable[Reply]]
    view: str = "show_message"  # by name, since the views import much that `--help` doesn't need


def calling(tool: str, action: str | None = None, /, view: str = "show_message", **arguments: object) -> Job:
    return Job(lambda tools: tools.call(tool, None, action=action, **arguments), view)


def verb(commands: typer.Typer, panel: str, name: str | None = None) -> Callable[[Callable[..., Job]], None]:
    def register(describe: Callable[..., Job]) -> None:
        @wraps(describe)
        def run(context: typer.Context, project: Path | None, file: str | None, as_json: bool, **own: Any) -> None:
            job = describe(**own)
            show = getattr(import_module("apm_gateway.cli.views"), job.view)
            run_verb(context, job.work, show, project=project, as_json=as_json, file=file)

        shared = inspect.signature(_shared_options).parameters.values()
        parameters = [*inspect.signature(describe).parameters.values(), *shared]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        commands.command(name, rich_help_panel=panel)(run)

    return register


def _shared_options(
    *, context: typer.Context, project: ProjectOption = None, file: FileOption = None, as_json: JsonOption = False
) -> None:
    pass
