"""What starting any client takes: its program, its sandbox, and the server of the worker tools."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from apm_errors import ApmError, Code
from apm_runner.application.agents import Job
from apm_text import decode_text, jsonc
from apm_workspace.checks import environment_without_keys

SERVER = "agentpm"
SECONDS_TO_START = 60  # many agents start at once
MODEL_KEY = "ANTHROPIC_API_KEY"  # our planner's, which a client may sign in with too
READING_GIT = ("git diff", "git log", "git show", "git status")


def program(name: str, package: str) -> str:
    if not (found := shutil.which(name)):
        message = f"{name} is not on PATH. Install it with `npm install -g {package}`, or choose another client."
        raise ApmError(Code.NOT_CONFIGURED, message)
    return str(Path(found).absolute())


def ask(argv: Sequence[str], env: Mapping[str, str] | None = None) -> "subprocess.CompletedProcess[str]":
    """Put a question to a program, which gets none of our keys."""
    try:
        return subprocess.run(
            argv,
            env={**environment_without_keys(), **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=SECONDS_TO_START,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ApmError(Code.NOT_CONFIGURED, f"`{shlex.join(argv)}` does not work: {error}") from None


@cache
def require_sandbox(client: str, *programs: str) -> None:
    """Without a working sandbox, the agent would spend its attempts on commands that all fail."""
    if sys.platform != "linux":
        return
    instead = "Or give the agent as a command, with the permissions that you choose."
    if missing := [name for name in ("bwrap", *programs) if not shutil.which(name)]:
        packages = " and ".join(missing).replace("bwrap", "bubblewrap")
        raise ApmError(Code.NOT_CONFIGURED, f"The sandbox of {client} needs {packages}. Install that. {instead}")
    tried = ask(["bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true"])
    if tried.returncode:
        message = f"The sandbox of {client} can't start here ({tried.stderr.strip()}). Allow user namespaces. {instead}"
        raise ApmError(Code.NOT_CONFIGURED, message)


def server_command(job: Job) -> list[str]:
    return ["/bin/sh", str(job.scratch / "server.sh")]


def server_files(job: Job) -> dict[Path, str]:
    """A script holds the server's settings, which are thus on no command line and in no agent's environment."""
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in job.server.env.items())
    script = f"unset {MODEL_KEY}\n{exports}exec {shlex.join(job.server.argv)}\n"
    return {Path(server_command(job)[1]): script} if job.role == "work" else {}


def settings_in(file: Path) -> dict[str, Any]:
    return own_settings(decode_text(file.read_bytes()), file) if file.is_file() else {}


def own_settings(text: str, source: object) -> dict[str, Any]:
    """Read the settings that a person has given a client."""
    try:
        if isinstance(settings := jsonc.parse(text), dict):
            return settings
        fault = "it is not an object"
    except ValueError as error:
        fault = str(error)
    raise ApmError(Code.NOT_CONFIGURED, f"{source} can't be read: {fault}. Mend it, then try again.")
