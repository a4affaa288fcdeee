"""What every command shares: finding the project, printing a reply, and turning a failure into an exit code."""

import os
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import typer

from apm_errors import ApmError, Code
from apm_gateway.cli.runtime.encoding import check_decoded
from apm_gateway.cli.runtime.sandbox import with_sandbox_advice

if TYPE_CHECKING:
    from apm_rpc.client import Connections

T = TypeVar("T")
Reply = dict[str, Any]
Connect = Callable[[], AbstractAsyncContextManager["Connections"]]

EXIT_FAILED, EXIT_USAGE, EXIT_NOT_FOUND, EXIT_REFUSED, EXIT_TRY_AGAIN = 1, 2, 3, 4, 5
EXIT_INTERRUPTED, EXIT_PIPE_CLOSED = 130, 141  # as shells report SIGINT and SIGPIPE
_EXIT_CODES: dict[str, int] = {
    **dict.fromkeys([Code.INVALID_ARGUMENT, Code.AMBIGUOUS_ID, Code.LIMIT_EXCEEDED, Code.NOT_CONFIGURED], EXIT_USAGE),
    **dict.fromkeys([Code.CONFLICT, Code.CONFIRMATION_REQUIRED, Code.CIRCULAR_DEPENDENCY], EXIT_REFUSED),
    **dict.fromkeys([Code.TASK_CHANGED, Code.TASK_CLAIMED, Code.TASK_NOT_READY, Code.CLAIM_LOST], EXIT_REFUSED),
    **dict.fromkeys([Code.UNCOMMITTED_WORK, Code.CHECK_FAILED, Code.CHECK_REQUIRED], EXIT_REFUSED),
    **dict.fromkeys([Code.BUSY, Code.UNAVAILABLE, Code.RATE_LIMITED, Code.DEADLINE_EXCEEDED], EXIT_TRY_AGAIN),
}


def print_reply(reply: Reply, show: Callable[[Reply], None], *, as_json: bool) -> None:
    """Print JSON, or else what `show` makes of the reply, with its warnings on stderr."""
    from apm_gateway.cli.views import output

    if as_json:
        output.print_json(reply)
    else:
        show(reply)
        output.print_updates(reply.get("data", {}).get("updates", ()))
        output.print_warnings(reply.get("warnings", ()))


def run_async(work: Coroutine[Any, Any, T], *, as_json: bool = False, new_loop: Callable[[], Any] | None = None) -> T:
    import asyncio

    try:
        with asyncio.Runner(loop_factory=new_loop) as runner:
            return runner.run(work)
    except ApmError as error:
        fail(error, as_json=as_json)


def fail(error: ApmError, *, as_json: bool = False) -> NoReturn:
    from apm_gateway.cli.views import output
    from apm_gateway.toolkit.replies import failure

    error = with_sandbox_advice(error)
    if as_json:
        output.print_json(failure(error))
    else:
        output.print_error(error)
    raise typer.Exit(exit_code_of(error))


def exit_code_of(error: ApmError) -> int:
    return _EXIT_CODES.get(error.code, EXIT_NOT_FOUND if error.code.endswith("NOT_FOUND") else EXIT_FAILED)


def project_root(given: Path | None) -> Path:
    """Give the folder named, else PROJECT_ROOT, else the nearest that has a plan or is the top of a checkout."""
    root = _named_or_nearest(given)
    check_decoded(str(root), "Rename the folder, or set LANG to the encoding of its name.")
    return root


def _named_or_nearest(given: Path | None) -> Path:
    if named := given or os.environ.get("PROJECT_ROOT"):
        if not os.path.isdir(named):  # noqa: PTH112 - Path.is_dir raises on a long name
            setting = "--project" if given else "PROJECT_ROOT"
            raise ApmError(Code.INVALID_ARGUMENT, f"There is no folder {named}. Check {setting}.")
        return Path(named).resolve()
    try:
        here = Path.cwd()
    except FileNotFoundError:
        raise ApmError(Code.INVALID_ARGUMENT, "The folder that you are in has been removed. Go to another.") from None
    marked = (
        folder for folder in (here, *here.parents) for mark in ("apm-artifacts", ".git") if (folder / mark).exists()
    )
    return next(marked, here)
