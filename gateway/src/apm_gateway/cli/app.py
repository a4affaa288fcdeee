"""Assembles the `agentpm` command."""

import io
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import apm_gateway.cli.commands
from apm_errors import ApmError, Code
from apm_gateway.cli.running import EXIT_INTERRUPTED, EXIT_PIPE_CLOSED, fail
from apm_gateway.setup.variables import drop_unexpanded

# The order of `--help`. A verb that is not named here comes last.
_SECTIONS = {
    "Start": "init plan interview import doctor",
    "See the plan": "status list next show why schedule graph coverage history board",
    "Change the plan": "add edit move delete depend undepend expand complexity revise undo accept",
    "Work on a task": "claim context note complete release",
    "Mend and share": "validate fix push pull sync generate export untrack merge-driver",
    "Run servers": "serve service token health",
}


class _Verbs(TyperGroup):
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
        left = {name: command for name, command in self.commands.items() if not command.hidden}
        width = max(map(len, left))
        for heading, names in [*_SECTIONS.items(), ("More", " ".join(left))]:
            listed = [(name, left.pop(name)) for name in names.split() if name in left]
            if rows := [(name.ljust(width), command.get_short_help_str(120)) for name, command in listed]:
                with formatter.section(heading):
                    formatter.write_dl(rows)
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
    for module in pkgutil.iter_modules(apm_gateway.cli.commands.__path__, "apm_gateway.cli.commands."):
        app.add_typer(import_module(module.name).commands)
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
