"""Runs the board on a loopback port until it is told to stop."""

import os
import socket
import sys
import threading
import webbrowser
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

import uvicorn

from apm_errors import ApmError, Code
from apm_gateway.board.app import build_app
from apm_gateway.board.guard import Guard, Keys
from apm_gateway.board.plan import BoardPlan
from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.naming import settle_name
from apm_gateway.toolkit.project import Project
from apm_gateway.web_server import serve_until
from apm_rpc.client import Connections
from apm_rpc.stopping import stop_requested

LOOPBACK = "127.0.0.1"
USUAL_PORT = 7420


async def serve_board(
    connecting: AbstractAsyncContextManager[Connections],
    root: Path,
    file: str | None,
    *,
    port: int | None,
    open_browser: bool,
) -> None:
    project = Project.at(str(root))
    with _listen(port) as listener:
        async with connecting as connections:
            await settle_name(connections, project.root)
            keys = Keys()
            closing = stop_requested()  # it also ends the open pages' feeds, which have no end
            plan = BoardPlan(Gateway(connections, waits_to_the_end=True), project, file)
            app = Guard(build_app(lambda: plan, closing), keys)
            config = uvicorn.Config(
                app, ws="none", lifespan="off", log_level="error", proxy_headers=False, timeout_graceful_shutdown=5
            )
            address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
            print(f"{address}#key={keys.key}", flush=True)
            print("The board is at this address, which holds its key. Press Ctrl+C to stop.", file=sys.stderr)
            if open_browser and _has_a_screen():
                threading.Thread(target=webbrowser.open, args=[f"{address}#key={keys.ticket}"], daemon=True).start()
            await serve_until(closing, config, listener)


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, USUAL_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        message = f"Can't listen on port {port}: {cause}. Give another --port, or leave it out to get a free one."
        raise ApmError(Code.UNAVAILABLE, message) from error


def _has_a_screen() -> bool:
    """Without one, `webbrowser` would start a text browser in the terminal."""
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
