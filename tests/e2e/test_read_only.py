"""Commands where nothing can be written: not the plan, git's folder, the state or a temporary file."""

import subprocess

from tests.support.commands import agentpm, git
from tests.support.mcp_client import AGENTPM
from tests.support.programs import program

READS = ["status", "next", "why 2", "graph", "coverage", "history", "context 1", "validate", "export"]


def test_every_read_gives_what_it_gives_elsewhere(project):
    git(project, "init")
    for words in ("add First", "add Second", "depend 2 1", "claim --agent early-bird"):
        agentpm(*words.split(), cwd=project)
    read_only = [program("bwrap", installer=".ci/clients"), "--ro-bind", "/", "/", "--dev", "/dev"]
    for words in READS:
        inside, outside = (
            subprocess.run([*wrapper, *AGENTPM, *words.split()], cwd=project, capture_output=True, timeout=120)
            for wrapper in (read_only, [])
        )
        assert (inside.returncode, inside.stdout, inside.stderr) == (0, outside.stdout, outside.stderr), words
