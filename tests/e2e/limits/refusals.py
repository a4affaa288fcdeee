"""What the tests of limits share."""

import os
import subprocess

import pytest

from tests.e2e.limits.capped import capped_command

only_on_request = pytest.mark.skipif(not os.environ.get("LARGE_LIMITS"), reason="`just limits` runs these")


def state(agent):
    _, reply = agent.reply("apm_plan", "history")
    status = agent.plan_file.stat() if agent.plan_file.exists() else None
    return reply.get("data") or reply["error"]["code"], status and (status.st_size, status.st_mtime_ns)


def refused(agent, tool, action=None, /, **arguments):
    before = state(agent)
    error = agent.error(tool, action, **arguments)
    assert error["code"] == "LIMIT_EXCEEDED", error
    assert state(agent) == before
    return error["message"]


def merge(folder, cap, *contents):
    """Run the merge driver on the base, ours and theirs. Give how it ended, and what it left as ours."""
    paths = [folder / name for name in ("base", "ours", "theirs")]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    done = subprocess.run([*capped_command(cap), "merge-driver", *paths], cwd=folder, capture_output=True, text=True)
    return done, paths[1].read_bytes()
