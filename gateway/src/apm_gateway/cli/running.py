"""How a verb runs: it calls tools, prints their reply, and turns a failure into a message and an exit code."""

import gc
import os
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import typer

from apm_errors import ApmError, Code
from apm_gateway.cli.encoding import check_decoded
from apm_gateway.cli.event_loop import new_event_loop
from apm_gateway.cli.sandbox import with_sandbox_advice

if TYPE_CHECKING:
    from apm_gateway.toolkit.call import Gateway, Progress
    from apm_rpc.client import Connections

T = TypeVar("T")
Reply = dict[str, Any]
Connect = Callable[[], AbstractAsyncContextManager["Connections"]]

EXIT_FAILED, EXIT_USAGE, EXIT_NOT_FOUND, EXIT_REFUSED, EXIT_TRY_AGAIN = 1, 2, 3, 4, 5
EXIT_INTERRUPTED, EXIT_PIPE_CLOSED = 130, 141  # as shells report SIGINT and SIGPIPE
_EXIT_CODES: dict[str, int] = {
    **dict.fromkeys([Code.INVALID_ARGUMENT, Code.AMBIGUOUS_ID, Code.LIMIT_EXCEEDED, Code.NOT_CONFIGURED], EXIT_USAGE),
    **dict.fromkeys([Code.CONFLICT, Code.CONFIRMATION_REQUIRED, Code.CIRCULAR_DEPENDENCY], EXIT_REFUSED),
    **dict.fromkeys([Code.TASK_CLAIMED, Code.TASK_NOT_READY, Code.CLAIM_LOST], EXIT_REFUSED),
    **dict.fromkeys([Code.BUSY, Code.UNAVAILABLE, Code.RATE_LIMITED, Code.DEADLINE_EXCEEDED], EXIT_TRY_AGAIN),
}


@dataclass
class Tools:
    """Calls tools in one project."""

    gateway: "Gateway"
    root: Path
    file: str | None

    async def call(self, tool: str, /, progress: "Progress | None" = None, **arguments: object) -> Reply:
        """Give the tool's reply, or raise its error. Arguments that are None are left out."""
        from apm_gateway.dispatch import all_tools, call_tool
        from apm_gateway.toolkit.call import no_progress

        takes = all_tools()[tool].input_schema()["properties"]
        where = {name: value for name, value in (("projectRoot", str(self.root)), ("file", self.file)) if name in takes}
        given = {name: value for name, value in (where | arguments).items() if value is not None}
        for value in given.values():
            if isinstance(value, str):
                check_decoded(value, "Set LANG to your terminal's encoding, or convert the text.")
        reply = await call_tool(self.gateway, tool, given, progress or no_progress)
        if reply.get("success") is False and (error := reply.get("error")):
            raise ApmError(error["code"], error["message"], **error["details"])
        return reply


def run_verb(
    context: typer.Context,
    work: Callable[[Tools], Awaitable[Reply]],
    show: Callable[[Reply], None],
    *,
    project: Path | None,
    as_json: bool,
    file: str | None = None,
) -> Reply:
    """Run `work`, then print its reply."""
    gc.set_threshold(200_000)  # a verb makes many objects and little garbage, so frequent searches for it are wasted
    reply = run_async(with_tools(context, work, project, file), as_json=as_json, new_loop=new_event_loop)
    print_reply(reply, show, as_json=as_json)
    gc.freeze()  # nor is one needed at exit
    return reply


async def with_tools(
    context: typer.Context, work: Callable[[Tools], Awaitable[Reply]], project: Path | None, file: str | None
) -> Reply:
    from apm_gateway.toolkit.call import Gateway
    from apm_gateway.toolkit.naming import settle_name

    root = project_root(project)
    connect: Connect = context.obj
    async with connect() as connections:
        await settle_name(connections, root)
        return await work(Tools(Gateway(connections, waits_to_the_end=True), root, file))


def print_reply(reply: Reply, show: Callable[[Reply], None], *, as_json: bool) -> None:
    """Print JSON, or else what `show` makes of the reply, with its warnings on stderr."""
    from apm_gateway.cli.views import output

    if as_json:
        output.print_json(reply)
    else:
        show(reply)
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
    raise typer.Exit(_EXIT_CODES.get(error.code, EXIT_NOT_FOUND if error.code.endswith("NOT_FOUND") else EXIT_FAILED))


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
