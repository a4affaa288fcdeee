"""Runs a project's check: the command that says whether its code works."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct

from apm_errors import ApmError, Code
from apm_workspace.git import Checkout
from apm_workspace.settings import settings_of

USUAL_SECONDS = 600
_MOST_SECONDS = 86_400
_KEPT_BYTES = 16_384
_POLL_SECONDS = 0.02
_OUR_VARIABLES = ("ANTHROPIC_", "PERPLEXITY_", "PLANE_", "APM_", "PROJECT_ROOT")
# Standard input is a pipe that closes when we die, even by SIGKILL. A watcher then ends the whole group.
_WATCHED = 'exec 3<&0 </dev/null; ( (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & ); exec /bin/sh -c "$1" 3<&-'


class Check(Struct, frozen=True):
    command: str  # for the shell
    seconds: float = USUAL_SECONDS


class CheckResult(Struct, frozen=True):
    exit_code: int | None  # None if its time ran out
    seconds: float
    output: str  # the end of both streams, as they were written

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


def configured_check(checkout: Checkout) -> Check | None:
    """Read the person's git config, which no clone brings with it. A config that can't be read is an error."""
    settings = settings_of(checkout)
    return Check(command, _seconds(settings)) if (command := settings.get("agentpm.check", "").strip()) else None


def check_seconds(checkout: Checkout) -> int:
    """Give the time limit alone, for a check that the person gives in another way."""
    return _seconds(settings_of(checkout))


def _seconds(settings: dict[str, str]) -> int:
    seconds = settings.get("agentpm.checktimeout", "").strip() or str(USUAL_SECONDS)
    if not (seconds.isdecimal() and len(seconds) < 10 and 0 < int(seconds) <= _MOST_SECONDS):
        message = f"`git config agentpm.checkTimeout` is {seconds!r}. Set it to seconds, from 1 to {_MOST_SECONDS}."
        raise ApmError(Code.NOT_CONFIGURED, message)
    return int(seconds)


def environment_without_keys() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(_OUR_VARIABLES)}


async def run_check(check: Check, folder: Path) -> CheckResult:
    """Run it with no input. However that ends, cancelling included, its process group does not outlive it."""
    began, end = time.monotonic(), bytearray()
    process = _start(check.command, folder)
    reader = threading.Thread(target=_keep_end, args=(process.stdout, end), daemon=True)
    try:
        reader.start()
        while (exit_code := process.poll()) is None and time.monotonic() - began < check.seconds:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        _kill(process)
    seconds = time.monotonic() - began
    await asyncio.to_thread(reader.join, 1)  # a daemon that left the group may hold the pipe for ever
    return CheckResult(exit_code, seconds, end.decode(errors="replace"))


def _start(command: str, folder: Path) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        command if os.name == "nt" else ["/bin/sh", "-c", _WATCHED, "sh", command],
        shell=os.name == "nt",
        cwd=folder,
        env=environment_without_keys(),
        stdin=subprocess.DEVNULL if os.name == "nt" else subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=True,
    )


def _keep_end(output: IO[bytes], end: bytearray) -> None:
    with output:
        while chunk := output.read(65_536):
            end[:] = (end + chunk)[-_KEPT_BYTES:]


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    if process.stdin:
        process.stdin.close()
    process.wait()
