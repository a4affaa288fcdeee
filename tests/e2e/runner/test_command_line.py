"""`agentpm run` and `agentpm logs` as a person meets them: in a pipe, as JSON and on a terminal."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import agentpm, git
from tests.support.paths import ROOT
from tests.support.terminal import terminal

WRITES = 'echo $APM_TASK_ID > "$APM_TASK_ID.txt"; echo Wrote it'
HOSTILE = "[bold]Red\x1b]0;title\x07\x1b[2J"


@pytest.fixture(autouse=True)
def _own_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    programs = tmp_path / "bin"  # so that no coding client is found
    programs.mkdir()
    for name in ("git", "sh", "sleep", "cat", "mkdir", "cp", "dirname", "bash", "env", "ps"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), str(programs)]))


@pytest.fixture
def shop(project):
    git(project, "init")
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    git(project, "commit", "--allow-empty", "-m", "Start")
    agentpm("add", "Take orders", cwd=project)
    agentpm("add", "Send bills", "--after", "1", cwd=project)
    return project


def run(shop, *arguments, **options):
    return agentpm("run", *arguments, cwd=shop, fresh=True, **options)


def statuses(shop):
    return [task["status"] for task in json.loads((shop / "apm-artifacts/artifacts.json").read_bytes())["tasks"]]


def test_the_example_runs_as_it_is_documented(tmp_path):
    page = (ROOT / "examples/run/README.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    script = script.replace("./run ", "").replace("/tmp/words", str(tmp_path / "words"))
    done = subprocess.run(["sh", "-ec", script], cwd=ROOT, capture_output=True, encoding="utf-8", timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    for shown in ("4 tasks landed", "The check exited with 1", "AssertionError", "kept both sides", "(scripted agent)"):
        assert shown in done.stdout
    assert statuses(tmp_path / "words") == ["done"] * 4
    assert (tmp_path / "words/README.md").read_text().count("- `words.") == 4


def test_a_pipe_gets_plain_lines_and_then_the_ending(shop):
    asks = f'[ $APM_TASK_ID = 2 ] && echo "QUESTION: In euros?" || {{ {WRITES}; }}'
    done = run(shop, "--command", asks, expect=4)
    assert "no check" in done.stderr
    events, ending = done.stdout.split("\n\n", 1)
    assert [line.split()[1] for line in events.splitlines()] == ["started", "attempt", "landed", "attempt", "parked"]
    commit = git(shop, "rev-parse", "main").stdout[:10]
    assert re.search(rf"Landed\n  1  {commit}  Take orders", ending)
    assert re.search(r"Needs you\n  question  2  Send bills\n.*In euros\?\n.*`agentpm answer 2", ending)
    assert "1 task landed" in ending


def test_the_ending_says_where_a_task_landed_if_that_is_not_the_runs_target(shop):
    run(shop, "--command", WRITES, "--review", expect=4)
    agentpm("approve", "1", cwd=shop)
    git(shop, "switch", "--create", "other")
    ending = run(shop, "--command", WRITES).stdout.partition("\nLanded\n")[2]
    assert re.match(r".*Take orders  on main  \d+s\n.*Send bills  \d+s\n", ending)


def test_json_is_an_event_on_each_line(shop):
    done = run(shop, "--command", WRITES, "--check", "true", "--timeout", "1.5h", "--json")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert (events[0]["event"], events[-1]["event"], done.stderr) == ("started", "finished", "")
    assert events[0]["run"]["options"]["timeoutSeconds"] == 5400
    assert events[-1]["run"]["summary"]["outcome"] == "done"
    landed = [(event["taskId"], event["commit"]) for event in events if event["event"] == "landed"]
    assert landed == list(zip("12", git(shop, "rev-parse", "main~", "main").stdout.split(), strict=True))


def test_a_dry_run_shows_the_order_and_the_commands_and_starts_nothing(shop):
    shown = run(shop, "--command", "touch it", "--setup", "npm ci", "--check", "npm test", "--dry-run").stdout
    assert re.search(r"round 1 +1  Take orders\n +round 2 +2  Send bills", shown)
    assert re.findall(r"(\w+) +/bin/sh -c '(.*)'", shown) == [
        ("setup", "npm ci"),
        ("agent", "touch it"),
        ("check", "npm test"),
    ]
    assert statuses(shop) == ["pending", "pending"]
    assert git(shop, "branch").stdout == "* main\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--client with claude, codex"),
        (["--client", "codex"], "npm install -g @openai/codex"),
        (["--client", "cursor"], "cursor"),
        (["--client", "claude", "--command", "true"], "--command"),
        (["--command", "true", "--timeout", "soon"], "--timeout must be a time such as 90s"),
        (["--command", "true", "--budget", "5"], "--budget"),
        (["--command", "true", "--agents", "0"], "--agents"),
        (["--command", "true", "--into", "nowhere"], "nowhere"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_starts(shop, arguments, words):
    assert words in agentpm("run", *arguments, cwd=shop, expect=2).stderr
    assert statuses(shop) == ["pending", "pending"]


def test_a_terminal_asks_which_client(shop):
    with terminal("run", cwd=shop) as screen:
        screen.answer("Which client", "gemini")
        assert screen.finish() == 2
        assert "gemini is not on PATH" in screen.text
    with terminal("run", cwd=shop) as screen:
        screen.interrupt_at("Which client")
        assert screen.finish() == 130


def test_a_terminal_shows_each_agents_step_as_text_and_ctrl_c_keeps_its_work(shop):
    agentpm("edit", "1", "--title", HOSTILE, cwd=shop)
    agent = f"echo half > work.txt; echo '{HOSTILE}'; echo 'Thinking hard'; sleep 100"
    with terminal("run", "--command", agent, "--check", "true", cwd=shop) as screen:
        screen.interrupt_at("Thinking hard")
        assert screen.finish() == 130
    assert re.search(r"agent.*task.*step.*time.*cost", screen.text)
    assert "[bold]Red" in screen.text
    assert "agentpm/task-1" in screen.text
    assert screen.text.rfind("\x1b[?25h") > screen.text.rfind("\x1b[?25l")  # the cursor is back
    log = agentpm("logs", "1", cwd=shop).stdout
    assert "[bold]Red" in log
    for shown in (screen.text, log):
        assert not re.search(r"\x1b\]|\x07|\x1b\[2J", shown)
    assert git(shop, "show", "agentpm/task-1:work.txt").stdout == "half\n"
    assert statuses(shop) == ["pending", "pending"]


def test_logs_gives_any_attempt_and_follows_one_that_runs(shop, tmp_path):
    waits = f"until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    agent = f"[ -e ../tried ] || {{ : > ../tried; echo First; exit; }}; echo Second; {waits}; {WRITES}"
    with terminal("run", "--command", agent, "--max-tasks", "1", cwd=shop) as screen:
        screen.wait_for("Second")
        with terminal("logs", "1", "--follow", cwd=shop) as follower:
            follower.wait_for("Second")
            (tmp_path / "go").touch()
            assert (screen.finish(), follower.finish()) == (0, 0)
    assert re.search("Second\nWrote it\n.*Landed", follower.text, re.DOTALL)
    first = json.loads(agentpm("logs", "1", "--attempt", "1", "--json", cwd=shop).stdout)["data"]
    assert (first["attempt"]["outcome"], "First" in first["text"], "Second" in first["text"]) == ("failed", True, False)
    assert "2" in agentpm("logs", "2", cwd=shop, expect=3).stderr
