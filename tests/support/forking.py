"""Runs `agentpm` in a fork of a process that has its modules loaded, since loading them is most of what a verb costs.

Each run is still a process of its own, with its own folder, environment, streams and exit code.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import threading
from functools import cache
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.paths import ROOT

_STREAMS = ("stdin", "stdout", "stderr")
_LIBRARIES = ("pytest", "typer", "rich.console", "rich.table", "uvloop", "pydantic.json_schema")
# The first three read the terminal's width and colours as they are imported. Few verbs need the others, which are slow.
_LEFT_OUT = {"cli", "setup", "apm_launcher", "mcp", "board", "telemetry", "apm_brief", "__init__"}
_children = threading.Lock()  # starting one polls all the others, which can lose another thread's exit code


def can_fork(env):
    """Not if the run's settings are for the interpreter, which has read its own already."""
    return sys.platform == "linux" and not any(name.startswith(("PYTHON", "LANG", "LC_")) for name in env)


def run_forked(arguments, cwd, env, stdin, timeout):
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in _STREAMS]
        files[0].write_text(stdin, "utf-8")
        child = _context().Process(target=_run, args=(arguments, os.fspath(cwd), env, files))
        with _children:
            child.start()
        ended = wait([child.sentinel], timeout)
        with _children:
            if not ended:
                child.kill()
            child.join()
        if not ended:
            raise subprocess.TimeoutExpired(arguments, timeout)
        return subprocess.CompletedProcess(arguments, child.exitcode, *(file.read_text("utf-8") for file in files[1:]))


@cache
def _context():
    sources = [ROOT / "gateway/src", *ROOT.glob("services/*/src"), *ROOT.glob("libs/*/src")]
    modules = [path.relative_to(source).with_suffix("").parts for source in sources for path in source.rglob("*.py")]
    wanted = (parts for parts in modules if _LEFT_OUT.isdisjoint(parts))
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*_LIBRARIES, *sorted(map(".".join, wanted))])
    return context


def _run(arguments, cwd, env, files):
    for number, (name, file) in enumerate(zip(_STREAMS, files, strict=True)):
        mode, like = "w" if number else "r", getattr(sys, f"__{name}__")
        with file.open(mode) as opened:
            os.dup2(opened.fileno(), number)
        stream = os.fdopen(number, mode, encoding=like.encoding, errors=like.errors, closefd=False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: os.fspath(value) for name, value in env.items()})
    sys.argv[1:] = arguments
    runpy.run_module("apm_launcher", run_name="__main__", alter_sys=True)
