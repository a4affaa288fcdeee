"""The tutorial and the README print what they show. TUTORIAL_AGENTPM names another installation to try."""

import os
import shutil
import signal
import subprocess
import sysconfig
from pathlib import Path

import httpx
import pytest

from tests.support.manual import steps_of
from tests.support.paths import ROOT

PROGRAM = os.environ.get("TUTORIAL_AGENTPM") or Path(sysconfig.get_path("scripts"), "agentpm")


class Reader:
    """Someone in a new home, whose PATH has the installed program and nothing else of the checkout's."""

    def __init__(self, home):
        self.home = self.folder = home
        (home / "bin").mkdir()
        programs = {"agentpm": Path(PROGRAM).absolute(), "git": shutil.which("git"), "python3": shutil.which("python3")}
        for name, program in programs.items():
            (home / "bin" / name).symlink_to(Path(program).resolve())
        (home / ".gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.com\n")
        self.env = {"HOME": str(home), "PATH": f"{home / 'bin'}:{os.defpath}", "LANG": "C.UTF-8", "BROWSER": "true"}

    def start(self, script):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(["sh", "-ec", script], cwd=self.folder, env=self.env, encoding="utf-8", **pipes)

    def follow(self, step):
        with self.start(f"trap 'pwd > ~/folder' EXIT\n{step.commands}") as shell:
            printed = shell.stdout.read()
        assert shell.returncode == step.exit_code, f"{step.commands}\n{printed}"
        step.check(printed)
        self.folder = (self.home / "folder").read_text().strip()


@pytest.fixture
def reader(project):
    return Reader(project)


def test_the_tutorial(reader):
    *steps, last = steps_of(ROOT / "docs/tutorial.md")
    for step in steps:
        reader.follow(step)
    with reader.start(f"exec {last.commands}") as board:
        try:
            address = board.stdout.readline()
            last.check(address + board.stdout.readline())
            assert "<script" in httpx.get(address.strip(), trust_env=False, timeout=30).text
        finally:
            board.send_signal(signal.SIGINT)


def test_the_readmes_first_screen(reader):
    steps = steps_of(ROOT / "README.md")
    first = next(index for index, step in enumerate(steps) if step.commands.startswith("sh examples/"))
    last = max(index for index, step in enumerate(steps) if step.shown)
    reader.folder = ROOT
    for step in steps[first : last + 1]:
        reader.follow(step._replace(commands=step.commands.replace("/tmp/words", "~/words")))
