"""The entry point. It imports little, so that `--help` is quick."""

import gc
import os
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Annotated

import typer

from apm_gateway.cli.app import build_app
from apm_gateway.cli.runtime.listening import TlsCertOption, TlsKeyOption, TokensOption, listener
from apm_gateway.cli.runtime.running import run_async
from apm_gateway.toolkit.verb import Section

if TYPE_CHECKING:
    from apm_rpc.client import Connections


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its notices would land in the user's terminal
    gc.set_threshold(50_000)  # at the default, starting and loading a plan spend much time finding no garbage
    app = build_app()
    app.command(rich_help_panel=Section.SERVE)(service)
    app.command(rich_help_panel=Section.SERVE)(health)
    app(obj=_connect, prog_name="agentpm")


def service(
    name: Annotated[str, typer.Argument(help="task, dependency, brief, plane-bridge or runner.")],
    listen: Annotated[str, typer.Option(help="HOST:PORT or unix:PATH. Port 0 picks a free one.")],
    tokens: TokensOption = None,
    tls_cert: TlsCertOption = None,
    tls_key: TlsKeyOption = None,
) -> None:
    """Run one gRPC service.

    Example: agentpm service task --listen 127.0.0.1:50051
    """
    from apm_launcher.standalone import run_service

    run_async(run_service(name, listener(listen, tokens, tls_cert, tls_key)))


def health(
    address: Annotated[str, typer.Argument(help="A service's HOST:PORT, or the HTTP gateway's URL.")],
) -> None:
    """Check that a server is ready for calls.

    Example: agentpm health 127.0.0.1:50051
    """
    from apm_launcher.probing import require_healthy

    run_async(require_healthy(address))
    print("serving")


def _connect(*, over_grpc: bool = False) -> AbstractAsyncContextManager["Connections"]:
    from apm_launcher.embedded import embedded

    return embedded(over_grpc=over_grpc)
