"""The entry point. It imports little, so that `--help` is quick."""

import os
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Annotated

import typer

from apm_gateway.cli.app import build_app
from apm_gateway.cli.running import run_async

if TYPE_CHECKING:
    from apm_rpc.client import Connections


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its notices would land in the user's terminal
    app = build_app()
    app.command(rich_help_panel="Servers")(service)
    app(obj=_connect, prog_name="agentpm")


def service(
    name: Annotated[str, typer.Argument(help="task, dependency, brief or plane-bridge.")],
    listen: Annotated[str, typer.Option(help="HOST:PORT or unix:PATH. Port 0 picks a free one.")],
) -> None:
    """Run one gRPC service.

    Example: agentpm service task --listen 127.0.0.1:50051
    """
    from apm_launcher.standalone import run_service

    run_async(run_service(name, listen))


def _connect() -> AbstractAsyncContextManager["Connections"]:
    from apm_launcher.embedded import embedded

    return embedded()
