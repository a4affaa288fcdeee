import asyncio
import fcntl
import subprocess
import sys

import pytest

from apm_errors import ApmError
from apm_workspace.checks import Check, configured_check, run_check
from apm_workspace.git import find_checkout
from tests.support.commands import git
from tests.support.services import eventually

# The lock is free again only once every process that the check started has ended.
STUBBORN = "trap '' TERM; exec 9>lock; flock 9; sleep 60 & echo begun | tee begun"


def run(command, folder, seconds=30):
    return asyncio.run(run_check(Check(command, seconds), folder))


def is_free(folder):
    with (folder / "lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_it_keeps_the_end_of_both_streams_and_gives_no_input(tmp_path):
    result = run(r"cat; seq 200000; printf 'caf\351\n' >/dev/stderr; exit 3", tmp_path)
    assert (result.exit_code, result.passed) == (3, False)
    assert result.output.endswith("199999\n200000\ncaf\ufffd\n")
    assert len(result.output) < 20_000


def test_it_has_none_of_our_keys(tmp_path, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "PERPLEXITY_API_KEY", "PLANE_API_KEY", "APM_TOKEN", "APM_DATABASE_URL"):
        monkeypatch.setenv(name, "dummy-secret")
    monkeypatch.setenv("THEIR_SETTING", "kept")
    output = run("env | grep -e dummy-secret -e THEIR_", tmp_path).output
    assert output == "THEIR_SETTING=kept\n"


@pytest.mark.parametrize(("rest", "seconds", "exit_code"), [("", 30, 0), ("; wait", 2, None)])
def test_nothing_outlives_a_pass_or_the_time_limit(tmp_path, rest, seconds, exit_code):
    result = run(STUBBORN + rest, tmp_path, seconds)
    assert (result.exit_code, result.output) == (exit_code, "begun\n")
    eventually(lambda: is_free(tmp_path))


def test_nothing_outlives_a_caller_that_is_killed(tmp_path):
    script = "import asyncio, sys; from apm_workspace.checks import *; asyncio.run(run_check(Check(sys.argv[1]), '.'))"
    with subprocess.Popen([sys.executable, "-c", script, f"{STUBBORN}; wait"], cwd=tmp_path) as caller:
        eventually((tmp_path / "begun").exists)
        assert not is_free(tmp_path)
        caller.kill()
    eventually(lambda: is_free(tmp_path))


def test_the_command_and_its_limit_come_from_git_config(tmp_path):
    git(tmp_path, "init")
    checkout = find_checkout(tmp_path)
    assert configured_check(checkout) is None
    git(tmp_path, "config", "agentpm.check", "lint &&\ntest 'a b'")
    assert configured_check(checkout) == Check("lint &&\ntest 'a b'", 600)
    git(tmp_path, "config", "agentpm.checkTimeout", "30")
    assert configured_check(checkout).seconds == 30
    git(tmp_path, "config", "agentpm.checkTimeout", "soon")
    with pytest.raises(ApmError, match="Set it to seconds"):
        configured_check(checkout)
