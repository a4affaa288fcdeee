"""How each client is started. Here its program is only a name, and the real ones are in tests/e2e/runner."""

import json
import shutil
from subprocess import CompletedProcess

import pytest

from apm_errors import ApmError
from apm_runner.adapters.clients import CLIENTS, claude, gemini
from apm_runner.application.agents import Job, ToolServer

KEY, TOKEN, URL = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"


@pytest.fixture
def launch(tmp_path, project, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("GEMINI_CLI_HOME", "OPENCODE_CONFIG_CONTENT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(shutil, "which", lambda name: f"/nowhere/{name}")
    for module in (claude, gemini):
        monkeypatch.setattr(module, "require_sandbox", lambda *_: None)
    server = ToolServer(["agentpm", "serve"], {"PROJECT_ROOT": str(project), "APM_TOKEN": "team-secret"})
    return lambda name, **job: CLIENTS[name]().launch(Job(tmp_path / "worktree", tmp_path / "scratch", server, **job))


@pytest.mark.parametrize("name", CLIENTS)
def test_the_teams_token_is_only_in_the_servers_script_and_a_reviewer_has_none(launch, tmp_path, name):
    work = launch(name)
    assert "team-secret" not in repr((work.argv, work.env))
    assert [path.name for path, text in work.files.items() if "team-secret" in text] == ["server.sh"]
    assert all(path.is_relative_to(tmp_path / "scratch") for path in (*work.files, *work.links))
    assert "team-secret" not in repr(launch(name, role="review"))


@pytest.mark.parametrize(
    ("variables", "has_sign_in", "given"),
    [
        ([KEY, URL], True, []),
        ([KEY, URL], False, [KEY, URL]),
        ([KEY, TOKEN, URL], False, [TOKEN, URL]),
        ([URL], True, [URL]),
    ],
)
def test_claude_gets_the_key_only_if_it_has_no_other_way_in(launch, monkeypatch, variables, has_sign_in, given):
    for name in variables:
        monkeypatch.setenv(name, "dummy")
    monkeypatch.setattr(claude, "ask", lambda argv: CompletedProcess(argv, 0 if has_sign_in else 1))
    assert [name for name in launch("claude").env if name.startswith("ANTHROPIC_")] == given


def test_claude_is_held_to_its_share_of_the_budget(launch):
    assert "--max-budget-usd 2.5000" in " ".join(launch("claude", budget=2.5).argv)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_gemini_keeps_the_persons_settings_and_sign_in(launch, save, tmp_path, encoding):
    text = '{\r\n// Mine\r\n"model": {"name": "é"}, "security": {"auth": {"selectedType": "oauth"}},}'
    save("../.gemini/settings.json", text.encode(encoding))
    sign_in, _ = save("../.gemini/oauth_creds.json", "{}"), save("../.gemini/trustedFolders.json", "{}")
    started = launch("gemini")
    settings = json.loads(started.files[tmp_path / "scratch/.gemini/settings.json"])
    assert (settings["model"]["name"], settings["security"]["auth"]["selectedType"]) == ("é", "oauth")
    assert settings["security"]["toolSandboxing"]
    assert list(started.links.values()) == [sign_in]


def test_opencode_keeps_the_projects_model_and_allows_each_part_of_the_check(launch, save):
    save("opencode.json", {"model": "local/small", "agent": {"build": {"permission": "allow"}}})
    config = json.loads(launch("opencode", check="ruff check && pytest -q").env["OPENCODE_CONFIG_CONTENT"])
    assert config["model"] == "local/small"
    rules = list(config["agent"]["build"]["permission"]["bash"].items())
    assert [rules[0], *rules[-2:]] == [("*", "deny"), ("ruff check *", "allow"), ("pytest -q *", "allow")]


@pytest.mark.parametrize(("name", "file"), [("gemini", "../.gemini/settings.json"), ("opencode", "opencode.json")])
@pytest.mark.parametrize("text", ["{oops", "[]"])
def test_settings_that_cannot_be_read_are_named(launch, save, name, file, text):
    path = save(file, text)
    with pytest.raises(ApmError, match=f"{path} can't be read"):
        launch(name)
