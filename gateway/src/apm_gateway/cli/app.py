"""Assembles the `agentpm` command."""

import pkgutil
from importlib import import_module
from typing import Annotated

import typer

import apm_gateway.cli.commands


def build_app() -> typer.Typer:
    """Give the app. Run it with `obj` set to a `running.Connect`."""
    app = typer.Typer(
        help="The project manager for coding agents.\n\nStart with: agentpm plan requirements.md",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_global_options)
    for module in pkgutil.iter_modules(apm_gateway.cli.commands.__path__, "apm_gateway.cli.commands."):
        app.add_typer(import_module(module.name).commands)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"agentpm {version('agentpm-mcp')}")
        raise typer.Exit


def _global_options(
    _version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass
