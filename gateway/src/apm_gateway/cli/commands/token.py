"""`agentpm token`."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from apm_errors import ApmError, Code, listing
from apm_gateway.cli.runtime.options import JsonOption
from apm_gateway.cli.runtime.running import fail
from apm_gateway.toolkit.verb import Section

if TYPE_CHECKING:
    from apm_rpc.tokens import Token

commands = typer.Typer()
token = typer.Typer(
    help="Make, list and revoke the tokens that servers ask for.\n\nExample: agentpm token create ci --project shop",
    no_args_is_help=True,
)
commands.add_typer(token, name="token", rich_help_panel=Section.SERVE)

NameArgument = Annotated[str, typer.Argument(help="Whose token it is. The history and the logs show this.")]
TokensOption = Annotated[Path, typer.Option("--tokens", envvar="APM_TOKENS_FILE", help="The file of tokens.")]


@token.command()
def create(
    name: NameArgument,
    projects: Annotated[
        list[str], typer.Option("--project", help="A project's name, in which * is any text. Repeat it for more.")
    ],
    path: TokensOption,
    write: Annotated[bool, typer.Option("--write", help="Allow changes as well as reading.")] = False,
    plane: Annotated[bool, typer.Option("--plane", help="Allow the use of the server's Plane key.")] = False,
    days: Annotated[int | None, typer.Option(min=1, max=36_500, help="Let it expire after this many days.")] = None,
) -> None:
    """Print a new token, once. The file keeps only its hash.

    Example: agentpm token create ci --project shop --write --tokens tokens.json
    """
    from apm_rpc.tokens import Token, digest, new_secret

    secret, now = new_secret(), datetime.now(UTC).replace(microsecond=0)
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
        raise ApmError(Code.INVALID_ARGUMENT, f"{name!r} can't name a token. Use letters, digits and . _ @ -.")
    patterns = [_pattern(project) for given in projects for project in given.split(",")]
    expires = now + timedelta(days=days) if days else None
    with _editing(path, missing_ok=True) as tokens:
        if any(other.name == name for other in tokens):
            raise ApmError(Code.CONFLICT, f"A token is named {name} already. Revoke it, or use another name.")
        tokens.append(Token(name, digest(secret), patterns, "write" if write else "read", now, plane, expires))
    print(secret)


@token.command("list")
def list_tokens(path: TokensOption, as_json: JsonOption = False) -> None:
    """Show each token's name and what it allows.

    Example: agentpm token list --tokens tokens.json
    """
    from rich.table import Table

    from apm_gateway.cli.views import output
    from apm_rpc.tokens import read_tokens

    try:
        tokens = read_tokens(path)
    except ApmError as error:
        fail(error, as_json=as_json)
    if as_json:
        shown = ("name", "projects", "access", "plane", "created", "expires")
        output.print_json({"tokens": [{field: getattr(each, field) for field in shown} for each in tokens]})
        return
    table = Table("Name", "Projects", "Access", "Expires", box=None)
    for each in tokens:
        access = f"{each.access}, Plane" if each.plane else each.access
        cells = (each.name, ", ".join(each.projects), access, each.expires.date() if each.expires else "never")
        table.add_row(*map(output.plain, cells))
    output.print_table(table)


@token.command()
def revoke(name: NameArgument, path: TokensOption) -> None:
    """Remove a token. Running servers refuse it from their next call.

    Example: agentpm token revoke ci --tokens tokens.json
    """
    with _editing(path) as tokens:
        names = [each.name for each in tokens]
        if name not in names:
            raise ApmError("TOKEN_NOT_FOUND", f"No token is named {name!r}. There are: {listing(names) or 'none'}.")
        tokens[:] = [each for each in tokens if each.name != name]
    print(f"Revoked {name}.")


def _pattern(given: str) -> str:
    from apm_rpc.projects import project_name

    project_name(given.replace("*", "x"))
    return given.strip().lower()


@contextmanager
def _editing(path: Path, *, missing_ok: bool = False) -> Iterator[list["Token"]]:
    from filelock import FileLock

    from apm_rpc.tokens import encode_tokens, read_tokens
    from apm_workspace.files import reporting_write_failure, write_atomically

    path = path.resolve()
    lock = FileLock(f"{path}.lock", timeout=15, mode=0o666)  # root's must not bar the owner
    with reporting_write_failure(path), lock:
        tokens = [] if missing_ok and not path.exists() else read_tokens(path)
        if sys.platform != "win32" and path.exists() and os.geteuid() not in (0, path.stat().st_uid):
            message = f"{path} is another user's, and would become yours. Run this as its owner, or as root."
            raise ApmError(Code.PERMISSION_DENIED, message)
        yield tokens
        write_atomically(path, encode_tokens(tokens))
