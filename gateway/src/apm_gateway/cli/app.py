"""Assembles the `agentpm` command."""

import io
import os
import sys
from importlib import import_module
from itertools import groupby
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_group

from apm_errors import ApmError, Code
from apm_gateway.cli.runtime.index import read_index, verb_action
from apm_gateway.cli.runtime.running import EXIT_INTERRUPTED, EXIT_PIPE_CLOSED, fail
from apm_gateway.setup.variables import drop_unexpanded


class _Verbs(TyperGroup):
    """Knows each verb by its line of help, until it is asked for."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        listed = {
            name: TyperCommand(name, help=entry.summary, rich_help_panel=entry.section)
            for name, entry in read_index().items()
        }
        self.commands = {**listed, **self.commands}

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in read_index():
            self.commands[args[0]] = load_verb(args[0])
        return super().resolve_command(ctx, args)

    def main(self, *args: Any, **options: Any) -> Any:
        if sys.stdin is None:  # it was closed
            sys.stdin = io.TextIOWrapper(io.BytesIO())
        return super().main(*args, **options)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_installing = "--install-completion" in args
        try:
            return super().parse_args(ctx, args)
        except (OSError, UnicodeError) as error:
            if not is_installing:
                raise
            remedy = "Add what `agentpm --show-completion` prints to it yourself."
            fail(ApmError(Code.WRITE_FAILED, f"Can't edit your shell's start-up file ({error}). {remedy}"))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, commands in groupby(self.commands.items(), lambda each: getattr(each[1], "rich_help_panel", "")):
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), each.get_short_help_str(120)) for name, each in commands])
        with formatter.section("Options"):
            formatter.write_dl([row for param in self.get_params(ctx) if (row := param.get_help_record(ctx))])

    def invoke(self, ctx: Any) -> None:
        """Whichever verb runs, the usual ways for it to be cut short end without a traceback."""
        try:
            try:
                super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except typer.Abort:
            print(file=sys.stderr)
            raise typer.Exit(EXIT_INTERRUPTED) from None
        except ApmError as error:
            fail(error)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would flush again as it exits
            if isinstance(error, BrokenPipeError):
                raise typer.Exit(EXIT_PIPE_CLOSED) from None
            subject = f"{error.filename}: " if error.filename else ""
            fail(ApmError(Code.WRITE_FAILED, f"{subject}{error.strerror or error}. Mend that, then try again."))


def load_verb(name: str) -> Any:
    app = typer.Typer(rich_markup_mode=None)
    if (action := verb_action(name)) and action.verb:
        from apm_gateway.cli.runtime.verbs import add_verb

        add_verb(app, action, action.verb)
    else:
        app.add_typer(import_module(read_index()[name].module).commands)
    return get_group(app).commands[name]


def build_app() -> typer.Typer:
    """Give the app. Run it with `obj` set to a `running.Connect`."""
    app = typer.Typer(
        cls=_Verbs,
        help="The project manager for coding agents.\n\nStart with: agentpm init, then agentpm plan requirements.md",
        epilog="`agentpm COMMAND --help` gives a command's options and an example.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # plain help is quicker to start, and suits any width
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_before_any_verb)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"agentpm {version('agentpm-mcp')}")
        raise typer.Exit


def _before_any_verb(
    _version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    drop_unexpanded()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # its encoding may lack our marks, or a title's letters
