"""`agentpm run` with the real coding clients and a scripted model, through to landed commits."""

import json
import os
import re
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.coding_clients import CLAUDE, CLIENTS, CODEX, GEMINI, KEY, OPENCODE, URL, isolated
from tests.support.commands import agentpm, git
from tests.support.mcp_client import AGENTPM
from tests.support.scripted_model import Builtin, Refusal, Request, Shell, Tool, scripted_model

each_client = pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.name)
OUR_KEYS = {"ANTHROPIC_API_KEY": KEY, "PERPLEXITY_API_KEY": f"{KEY}-research", "PLANE_API_KEY": f"{KEY}-plane"}
SUBSCRIBER = {"CLAUDE_CODE_OAUTH_TOKEN": "dummy-subscription", "ANTHROPIC_API_KEY": ""}
CHECK = "sh check.sh"
# Stops the run once the command in $0 succeeds.
UNTIL = '"$@" >"$HOME/events" & until eval "$0" || ! kill -0 $!; do sleep 0.2; done; kill $!; wait $!'


class Shop:
    def __init__(self, folder, home):
        self.folder, self.home = folder, home
        (folder / "check.sh").write_text("env\n! grep -r wrong --include='*.txt' .\n")
        git(folder, "init")
        git(folder, "config", "user.name", "Test")
        git(folder, "config", "user.email", "test@example.com")
        for guide in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"):
            (folder / guide).write_text("Greet politely.\n")
        # The project has its own settings for each client, which name a server too.
        agentpm("init", "--client", "claude,codex,gemini,opencode", "--guide", cwd=folder)
        git(folder, "add", ".")
        git(folder, "commit", "-m", "Start")
        (private := folder.with_name("private.txt")).write_text("For nobody's eyes")
        agentpm("add", "Write the greeting", "--details", f"Ask @{private} first.", cwd=folder)
        self.start = git(folder, "rev-parse", "HEAD").stdout.strip()

    def run(self, client, script, *arguments, env=(), until="", expect=0):
        own = client.environment(self.home) | {"GEMINI_MODEL": "gemini-2.5-flash"}
        if client is CODEX:
            with (self.home / ".codex/config.toml").open("a") as config:
                config.write(f'[projects."{self.folder}"]\ntrust_level = "trusted"\n')
        own["PATH"] = os.pathsep.join([str(Path(client.path).parent), own["PATH"]])
        command = [*AGENTPM, "run", "--client", client.name, "--check", CHECK, "--json", *arguments]
        with scripted_model(client.wire, script) as self.model:
            wrapped = ["sh", "-c", UNTIL, until, *command] if until else command
            done = isolated(wrapped, self.model, cwd=self.folder, env=OUR_KEYS | own | dict(env))
        printed = (self.home / "events").read_text() if until else done.stdout
        assert done.returncode == expect, (printed, done.stderr, self.model.results)
        self.events = [json.loads(line) for line in printed.splitlines()]
        return self.events[-1].get("run")

    def changed(self, branch="main"):
        return git(self.folder, "diff", "--name-only", self.start, branch).stdout.split()

    def task(self):
        return json.loads(agentpm("show", "1", "--json", cwd=self.folder).stdout)["data"]["task"]

    def log(self):
        return agentpm("logs", "1", cwd=self.folder, env={"HOME": str(self.home)}).stdout


@pytest.fixture
def shop(project, tmp_path):
    return Shop(project, tmp_path / "home")


def writing(client, request, name, text):
    """With the client's own tool for edits."""
    if client is CODEX:
        return Shell(f"apply_patch <<EOF\n*** Begin Patch\n*** Add File: {name}\n+{text}\n*** End Patch\nEOF")
    path = re.search(r"/[\w/.-]+/worktrees/[\w.-]+/[\w-]+", request)[0] + f"/{name}"
    if client is OPENCODE:
        return Builtin("write", filePath=path, content=f"{text}\n")
    return Builtin("Write" if client is CLAUDE else "write_file", file_path=path, content=f"{text}\n")


@each_client
def test_an_agent_works_within_its_bounds_and_a_reviewer_only_reads(client, shop):
    seen = {}

    def script():
        request = yield Request()
        if "VERDICT" in request:
            yield writing(client, request, "review.txt", "Mine")
            yield Shell("touch touched.txt")
            seen["status"] = yield Shell("git status --short")
            seen["history"] = yield Shell("git log --oneline")
            return "VERDICT: approve"
        assert "Write the greeting" in request
        assert "Greet politely." in request
        seen["request"] = request
        claim = re.search(r"pass claimId \W*([\w-]+)", request)[1]
        yield writing(client, request, "greeting.txt", "Hello")
        yield Tool("apm_work", action="note", id="1", claimId=claim, text="It is in English")
        seen["environment"] = yield Shell(CHECK)
        time.sleep(2)  # of steps that come close together, only the last is an event
        yield Shell(f"touch {shop.folder}/outside.txt")
        return "Greeted the world."

    run = shop.run(client, script, "--reviewer", client.name)

    assert "For nobody's eyes" not in seen["request"]  # which a client may take an @path to ask for
    assert shop.changed() == ["greeting.txt"]
    assert (shop.folder / "greeting.txt").read_text() == "Hello\n"
    assert git(shop.folder, "status", "--porcelain").stdout == ""
    assert len(git(shop.folder, "worktree", "list").stdout.splitlines()) == 1
    task = shop.task()
    assert task["status"] == "done"
    assert "Greeted the world." in json.dumps(task)
    assert "It is in English" in json.dumps(task)
    assert "APM_TASK_ID=1" in seen["environment"]
    assert KEY not in seen["environment"]
    assert "Start" in seen["history"]
    assert not re.search("review.txt|touched.txt", seen["status"])
    assert (run.get("cost", 0) > 0) == (client in (CLAUDE, OPENCODE))
    assert any(CHECK in event["text"] for event in shop.events if event["event"] == "step")
    assert "> apm_work note" in shop.log()


@each_client
def test_a_refused_sign_in_stops_the_run_and_costs_the_task_nothing(client, shop):
    def script():
        yield Refusal(401, {"error": {"code": 401, "type": "authentication_error", "message": "Invalid API key"}})

    run = shop.run(client, script, expect=1)
    assert "sign in" in run["summary"]["text"]
    assert [attempt["outcome"] for attempt in run["attempts"]] == ["stopped"]
    assert shop.task()["status"] == "pending"


@each_client
def test_a_usage_limit_pauses_the_client_until_it_resets(client, shop):
    reset = int(time.time()) + 7200
    retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7200s"}
    error = {"type": "usage_limit_reached", "message": "Usage limit reached", "resets_at": reset}
    unified = {"status": "rejected", "reset": str(reset), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}

    def script():
        yield Refusal(429, {"error": error | ({"code": 429, "details": [retry]} if client is GEMINI else {})}, headers)

    run = shop.run(client, script, env=SUBSCRIBER, until='grep -q stopped "$HOME/events"', expect=130)
    [pause] = run["pauses"]
    if client is not OPENCODE:  # which does not say
        assert abs(datetime.fromisoformat(pause["endTime"]).timestamp() - reset) < 180
    assert [attempt["outcome"] for attempt in run["attempts"]] == ["stopped"]
    assert shop.task()["status"] == "pending"


def test_a_subscriber_is_not_billed_on_the_planners_key(shop):
    def script():
        yield Shell("echo Hello > greeting.txt")

    (shop.home / ".claude").mkdir(parents=True)
    (shop.home / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": URL}}))
    shop.run(CLAUDE, script, env=SUBSCRIBER | OUR_KEYS)
    assert shop.model.keys == {"Bearer dummy-subscription"}
    assert shop.changed() == ["greeting.txt"]


def test_opencode_is_not_left_to_choose_a_free_model_in_place_of_the_key(shop, tmp_path):
    shop.run(OPENCODE, None, env={"HOME": str(tmp_path / "empty")}, expect=2)
    assert "opencode auth login" in shop.events[0]["error"]["message"]


@pytest.mark.parametrize("client", [CLAUDE, CODEX, GEMINI], ids=lambda client: client.name)
def test_an_agent_that_is_killed_in_its_sandbox_leaves_only_its_work(client, shop):
    def script():
        yield Shell("echo Hello > greeting.txt; sleep 200")

    shop.run(client, script, until='ls "$HOME"/.local/state/agentpm/worktrees/*/*/greeting.txt', expect=130)
    assert shop.changed("agentpm/task-1") == ["greeting.txt"]
