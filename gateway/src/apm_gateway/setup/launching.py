"""The command by which a client, which has none of this shell's virtual environment, can start this installation."""

import filecmp
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from threading import Timer

DISTRIBUTION = "agentpm-mcp"
_SECONDS_TO_START = 90
_HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "agentpm", "version": "1"}},
}


def own_program() -> list[str]:
    """Give the words that stand for `agentpm`. The bare name is best, since it suits every clone of the project."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = os.pathsep.join(sysconfig.get_path("scripts", scheme) for scheme in schemes)
    script = shutil.which("agentpm", path=folders)
    on_path = shutil.which("agentpm", path=_lasting_path())
    # Another package has this name too. Installers link ours into PATH or, on Windows, copy it.
    if script and on_path and filecmp.cmp(script, on_path, shallow=False):
        return ["agentpm"]
    if _is_in_a_cache():
        for runner in (["uvx", "--from"], ["pipx", "run", "--spec"]):
            if shutil.which(runner[0], path=_lasting_path()):
                return [*runner, _source(), "agentpm"]
    return [script] if script else [sys.executable, "-P", "-m", "apm_launcher"]


def trouble_starting(command: list[str], root: Path) -> str:
    """Start a server, greet it as a client does, and give what went wrong."""
    with tempfile.TemporaryFile() as complaints:
        try:
            answer = _first_answer(command, root, complaints.fileno())
        except OSError as error:
            return str(error.strerror or error)
        if b'"serverInfo"' in answer:
            return ""
        complaints.seek(0)
        last_words = complaints.read().decode(errors="replace").strip().splitlines()[-1:]
        return "".join(last_words) or "it did not answer as an MCP server"


def _first_answer(command: list[str], root: Path, stderr: int) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "PYTHONPATH")}
    environment["PATH"] = _lasting_path()
    pipe = subprocess.PIPE
    with subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=stderr, cwd=root, env=environment) as server:
        assert server.stdin
        assert server.stdout
        deadline = Timer(_SECONDS_TO_START, server.kill)
        deadline.start()
        try:
            server.stdin.write(json.dumps(_HELLO).encode() + b"\n")
            return server.stdout.readline()
        except BrokenPipeError:
            return b""
        finally:
            deadline.cancel()
            server.terminate()


def _lasting_path() -> str:
    """Give PATH without the environments that this shell has activated."""
    conda = os.environ.get("CONDA_PREFIX")
    folders = [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
    return os.pathsep.join(
        str(folder)
        for folder in folders
        if not os.path.exists(folder.parent / "pyvenv.cfg")  # noqa: PTH110 - Path.exists raises in a closed folder
        and not (conda and folder.is_relative_to(conda))
    )


def _is_in_a_cache() -> bool:
    """Whether uvx or `pipx run` made this environment, and may remove it."""
    return any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents)


def _source() -> str:
    installed = distribution(DISTRIBUTION)
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"{DISTRIBUTION}=={installed.version}"
    url = re.sub(r"^(https?://)[^/]*@|\?.*", r"\1", origin["url"])  # those parts may hold a token
    if repository := origin.get("vcs_info"):
        revision = repository.get("requested_revision")
        return f"{repository['vcs']}+{url}" + (f"@{revision}" if revision else "")
    return url
