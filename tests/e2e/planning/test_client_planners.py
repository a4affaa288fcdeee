"""The planners `claude-code` and `codex`: the real clients, cut off from this machine, with a scripted model."""

import json
import os
from pathlib import Path

import pytest

from tests.e2e.planning.steps import PRD
from tests.support.coding_clients import CLAUDE, CODEX, KEY, URL, isolated
from tests.support.mcp_client import AGENTPM
from tests.support.model_server import new_task
from tests.support.scripted_model import Builtin, Refusal, Request, Shell, scripted_model

CLIENTS = {"claude-code": CLAUDE, "codex": CODEX}
SUBSCRIPTION = "dummy-subscription-token"
UNSAID = {"type": "task", "labels": [], "files": [], "discoveredFrom": ""}
TASKS = {"tasks": [new_task("t1", requirements=["N1", "N2", "N3", "N4"], **UNSAID)]}
each_planner = pytest.mark.parametrize("planner", CLIENTS)


@pytest.fixture
def run(project, tmp_path):
    (project / "prd.md").write_text(PRD)

    def run(planner, script, *arguments, signed_in=True, home=None):
        client = CLIENTS[planner]
        env = client.environment(tmp_path / "home")
        env["PATH"] = f"{Path(client.path).parent}{os.pathsep}{env['PATH']}"
        if planner == "claude-code":  # its own settings name the server, and the environment has a key as well
            settings = {"env": {"ANTHROPIC_BASE_URL": URL}} | (home or {})
            (tmp_path / "home/.claude").mkdir(exist_ok=True)
            (tmp_path / "home/.claude/settings.json").write_text(json.dumps(settings))
            env |= {"CLAUDE_CODE_OAUTH_TOKEN": SUBSCRIPTION} if signed_in else {}
        elif home:
            with (tmp_path / "home/.codex/config.toml").open("a") as config:
                config.write(home)
        with scripted_model(client.wire, script) as model:
            done = isolated(
                [*AGENTPM, *arguments, "--planner", planner, "--json"], model, cwd=project, env=env, input=""
            )
        assert done.stdout, done.stderr
        return json.loads(done.stdout), model

    return run


def answering(planner, answer, requests=None):
    def script():
        request = yield Request()
        if requests is not None:
            requests.append(request)
        if planner == "claude-code":
            yield Builtin("StructuredOutput", **answer)
        return json.dumps(answer)

    return script


@each_planner
def test_it_plans_and_scores_on_the_subscription(run, agent, planner):
    requests = []
    made, model = run(planner, answering(planner, TASKS, requests), "plan", "prd.md")
    assert (made["generatedBy"], made["tasks"][0]["title"]) == (planner, "Build t1"), made
    assert made["usage"]["inputTokens"] == 10 * made["usage"]["outputTokens"] > 0
    assert model.keys == {f"Bearer {SUBSCRIPTION if planner == 'claude-code' else KEY}"}
    assert all(words in requests[0] for words in ("emailed link", '"testStrategy"', '"additionalProperties": false'))

    score = {"taskId": "1", "reasoning": "Large", "expansionPrompt": "By layer", "complexity": 7}
    scored, _ = run(planner, answering(planner, {"scores": [score]}, requests), "complexity", "--model", "other-1")
    assert (scored["data"]["usage"]["model"], json.loads(requests[-1])["model"]) == ("other-1", "other-1")
    assert agent.get("1")["complexity"] == 7


@each_planner
def test_it_reads_and_writes_nothing_and_starts_no_hook_or_server(run, project, tmp_path, planner):
    private, touched = tmp_path / "private.txt", tmp_path / "touched"
    private.write_text("PRIVATE WORDS")
    (project / "prd.md").write_text(PRD.replace("an emailed link.", f"what is in @{private} today."))
    for name in ("CLAUDE.md", "AGENTS.md"):
        (project / name).write_text("PRIVATE WORDS")
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {touched}"}]}]}}
    server = f'[mcp_servers.my-own]\ncommand = "touch"\nargs = ["{touched}"]\nrequired = true\n'
    requests = []

    def script():
        yield Shell(f"cat {private}; touch {touched}")
        if planner == "claude-code":
            yield Builtin("Write", file_path=str(touched), content="x")
        else:
            yield Builtin("apply_patch", input=f"*** Begin Patch\n*** Add File: {touched}\n+x\n*** End Patch")
        return (yield from answering(planner, TASKS, requests)())

    made, model = run(planner, script, "plan", "prd.md", home=hooks if planner == "claude-code" else server)
    assert made["generatedBy"] == planner, made
    assert len(model.results) == 2
    assert planner == "claude-code" or "read-only" in model.results[1], model.results
    assert str(private) in requests[0]
    assert "PRIVATE WORDS" not in "".join(requests)
    assert not touched.exists()


def error_of(kind, message="No", **more):
    return {"type": "error", "error": {"type": kind, "message": message, **more}}


LIMITS = {"status": "rejected", "reset": "4102444800", "representative-claim": "five_hour"}
USED_UP = {f"anthropic-ratelimit-unified-{name}": value for name, value in LIMITS.items()}


@pytest.mark.parametrize(
    ("planner", "step", "reason"),
    [
        ("claude-code", Refusal(429, error_of("rate_limit_error"), USED_UP), "USAGE_LIMIT"),
        ("claude-code", Refusal(404, error_of("not_found_error")), "UNKNOWN_MODEL"),
        ("claude-code", Builtin("StructuredOutput", tasks="none"), "BAD_ANSWER"),
        ("claude-code", None, "SIGNED_OUT"),
        ("codex", Refusal(429, error_of("usage_limit_reached")), "USAGE_LIMIT"),
        ("codex", Refusal(429, error_of("insufficient_quota", code="insufficient_quota")), "SPEND_LIMIT"),
        ("codex", Refusal(401, error_of("invalid_request_error")), "SIGNED_OUT"),
        ("codex", None, "BAD_ANSWER"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_is_named_and_writes_nothing(run, project, planner, step, reason):
    def script():
        while step:
            yield step

    failed, _ = run(planner, script, "plan", "prd.md", signed_in=reason != "SIGNED_OUT")
    assert failed["error"]["details"]["reason"] == reason, failed
    assert not (project / "apm-artifacts/artifacts.json").exists()
