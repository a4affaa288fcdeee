import json
import os
import sys
import sysconfig
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from apm_gateway.setup import guide, launching
from tests.support.commands import git
from tests.support.mcp_client import Agent, mcp_server
from tests.support.terminal import terminal

SCRIPT = Path(sysconfig.get_path("scripts"), "agentpm")


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def entry_in(path, servers="mcpServers"):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())[servers]["agentpm"]


@pytest.mark.parametrize("unset", ["", "${env:%s}"], ids=["empty", "unexpanded"])
def test_settings_that_are_made_later_reach_the_server_and_do_no_harm_until_then(run, project, unset):
    run("init", "--client", "cursor,codex")
    names = list(entry_in(project / ".codex/config.toml", "mcp_servers")["env_vars"])
    assert {"APM_SERVER_ADDR", "APM_DATABASE_URL", "APM_TOKEN", "APM_PROJECT", "PLANE_SYNC_STATES"} < set(names)
    assert set(names) <= set(entry_in(project / ".cursor/mcp.json")["env"])
    with mcp_server({name: unset and unset % name for name in names}) as server:
        agent = Agent(server, project)
        agent.call("apm_project_brief_create", content="# Shop\n## Features\n- Take orders\n", generate=True)
        assert agent.data("apm_work", "claim", agent="ana")["task"]["title"] == "Take orders"


def test_every_client_is_set_up_once_and_no_key_is_written(run, project):
    git(project, "init")
    env = {"ANTHROPIC_API_KEY": "sk-ant-secret", "PLANE_API_KEY": "plane-secret", "APM_TOKEN": "apm-secret"}
    untouched = snapshot(project)
    assert '"args": ["serve"]' in run("init", "--client", "all", "--yes", "--dry-run", env=env).stdout
    assert snapshot(project) == untouched

    assert "Set PLANE_BASE_URL" in run("init", "--client", "all", "--yes", "--merge-driver", env=env).stdout
    start = {"command": str(SCRIPT), "args": ["serve"]}
    assert entry_in(project / ".mcp.json") == start | {"type": "stdio"}
    vscode = entry_in(project / ".vscode/mcp.json", "servers")
    assert vscode == start | {"type": "stdio", "env": {"PROJECT_ROOT": "${workspaceFolder}"}}
    assert entry_in(project / ".cursor/mcp.json")["env"]["APM_TOKEN"] == "${env:APM_TOKEN}"
    assert entry_in(project / ".gemini/settings.json")["env"]["PLANE_API_KEY"] == "${PLANE_API_KEY}"
    assert {*env, "ANTHROPIC_BASE_URL"} < set(entry_in(project / ".codex/config.toml", "mcp_servers")["env_vars"])
    assert entry_in(project / "opencode.json", "mcp")["command"] == [str(SCRIPT), "serve"]
    assert all("apm_work" in (project / name).read_text() for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"))
    assert git(project, "check-attr", "merge", "apm-artifacts/artifacts.json").stdout.endswith("agentpm\n")
    written = snapshot(project)
    assert not [path for path, (content, _) in written.items() if b"-secret" in content]

    again = json.loads(run("init", "--client", "all", "--yes", "--json").stdout)
    assert {file["change"] for file in again["data"]["files"]} == {"unchanged"}
    assert snapshot(project) == written


def test_one_broken_file_stops_every_change(run, project):
    (project / ".gemini").mkdir()
    (project / ".gemini/settings.json").write_text('{\n  "key": "s3cret" oops\n}')
    before = snapshot(project)
    refusal = run("init", "--client", "all", "--yes", expect=1).stderr
    assert ".gemini/settings.json" in refusal
    assert "line 2" in refusal
    assert "s3cret" not in refusal
    assert snapshot(project) == before


def test_a_gitattributes_that_git_cannot_read_stops_every_change(run, project):
    git(project, "init")
    (project / ".gitattributes").write_text("*.png binary\n", "utf-16")
    before = snapshot(project)
    assert "Save it as UTF-8" in run("init", "--client", "all", "--yes", "--merge-driver", expect=2).stderr
    assert snapshot(project) == before
    assert sorted(path.name for path in project.iterdir()) == [".git", ".gitattributes"]


def track_a_plan(project):
    git(project, "init")
    (project / "apm-artifacts").mkdir()
    (project / "apm-artifacts/artifacts.json").write_text('{"tasks": []}')
    git(project, "add", ".")


def test_a_tracked_plan_is_moved_when_the_offer_is_taken_and_then_needs_no_driver(run, project):
    track_a_plan(project)
    steps = json.loads(run("init", "--client", "none", "--json").stdout)["data"]["nextSteps"]
    commands = ["agentpm untrack", "agentpm init --merge-driver", "git config agentpm.check 'YOUR TEST COMMAND'"]
    assert [step.rpartition(": ")[2] for step in steps[1:]] == commands
    assert "Would untrack" in run("init", "--client", "none", "--yes", "--dry-run").stdout
    assert git(project, "ls-files").stdout
    run("init", "--client", "none", "--yes", "--no-guide")
    assert git(project, "status", "--porcelain").stdout == ""
    assert (project / "apm-artifacts/artifacts.json").exists()


def test_a_script_gets_the_clients_in_use_and_hears_of_the_rest(run, project, programs):
    git(project, "init")
    (project / ".cursor").mkdir()
    (programs / "codex").touch(0o755)
    for name in (".taskmaster/tasks/tasks.json", ".beads/issues.jsonl", "backlog/tasks/a.md", "specs/001/tasks.md"):
        (project / name).parent.mkdir(parents=True)
        (project / name).touch()
    data = json.loads(run("init", "--dry-run", "--json").stdout)["data"]
    assert [file["path"] for file in data["files"]] == [".cursor/mcp.json", ".codex/config.toml"]
    assert data["importable"] == [".taskmaster/tasks/tasks.json", ".beads/issues.jsonl", "backlog", "specs"]
    steps = " ".join(data["nextSteps"])
    assert all(command in steps for command in ("init --guide", "import backlog"))


def test_a_person_is_asked(project, programs):
    track_a_plan(project)
    with terminal("init", cwd=project, env={"PATH": str(programs)}) as screen:
        screen.answer("[claude]", "vscode")
        screen.answer("AGENTS.md? [Y/n]", "")
        screen.answer("your checkout? [Y/n]", "n")
        screen.answer("in git? [Y/n]", "n")
        assert screen.finish() == 0
    assert sorted(path.name for path in project.iterdir()) == [".git", ".vscode", "AGENTS.md", "apm-artifacts"]


def test_ctrl_c_at_a_question_changes_nothing(project, programs):
    with terminal("init", cwd=project, env={"PATH": str(programs)}) as screen:
        screen.answer("[claude]", "")
        screen.interrupt_at("[Y/n]")
        assert screen.finish() == 130
    assert not list(project.iterdir())


def test_the_guide_is_added_once_through_links_and_imports(run, project):
    (project / "AGENTS.md").write_bytes(b"# Rules\r\n\r\nBe kind.")
    (project / "CLAUDE.md").write_text("@AGENTS.md\n")
    (project / "GEMINI.md").symlink_to("AGENTS.md")
    run("init", "--client", "claude,gemini", "--guide")
    guide = (project / "AGENTS.md").read_bytes()
    assert guide.startswith(b"# Rules\r\n\r\nBe kind.\r\n\r\n<!-- agentpm:start -->\r\n")
    assert guide.count(b"## Tasks") == 1
    assert (project / "CLAUDE.md").read_text() == "@AGENTS.md\n"
    assert (project / "GEMINI.md").is_symlink()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_earlier_guide_is_replaced_and_an_edited_one_is_left(run, project, line_end):
    def around(block):
        return f"# Rules\n\n{block}\nBe kind.\n".replace("\n", line_end).encode()

    first, file = (Path(__file__).parents[2] / "fixtures/first-guide.md").read_text(), project / "AGENTS.md"
    file.write_bytes(around(first))
    run("init", "--client", "none", "--no-guide")
    assert file.read_bytes() == around(first)
    for _ in range(2):
        assert "edited" not in run("init", "--client", "none").stderr
        assert file.read_bytes() == around(guide.GUIDE)
    for edited in (first.replace("is tested", "is reviewed"), first.replace("<!-- agentpm:end -->", "")):
        file.write_bytes(around(edited))
        assert "AGENTS.md has been edited" in run("init", "--client", "none", "--guide").stderr
        assert file.read_bytes() == around(edited)


def test_a_link_out_of_the_project_is_not_followed(run, project, tmp_path):
    (project / ".mcp.json").symlink_to(tmp_path / "elsewhere.json")
    assert "outside the project" in run("init", expect=2).stderr
    assert not (tmp_path / "elsewhere.json").exists()


def test_a_command_that_does_not_start_is_not_written(run, project):
    assert "doesn't start" in run("init", "--command", "no-such-program", expect=1).stderr
    assert "SERVER_FAILED" in run("init", "--command", "git", expect=1).stderr
    assert "Choose from claude" in run("init", "--client", "emacs", expect=2).stderr
    assert not list(project.iterdir())


def test_a_path_from_another_machine_is_replaced(run, project, programs):
    (programs / "agentpm").symlink_to(SCRIPT)
    entry = {"command": "/home/other/agentpm", "args": ["serve"], "env": {"PLANE_WORKSPACE": "acme"}}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"agentpm": entry}}))
    assert "isn't on this machine" in run("init").stderr
    assert entry_in(project / ".mcp.json") == entry | {"command": "agentpm"}


def test_an_entry_of_ours_gains_what_headless_runs_need_and_keeps_what_the_person_chose(run, project, programs):
    (programs / "agentpm").symlink_to(SCRIPT)
    for folder in (".codex", ".gemini"):
        (project / folder).mkdir()
    codex = '[mcp_servers.agentpm]\ncommand = "agentpm"\nargs = ["serve"]\nrequired = false\n'
    (project / ".codex/config.toml").write_text(codex)
    stranger = {"command": "git", "args": ["serve"]}
    (project / ".gemini/settings.json").write_text(json.dumps({"mcpServers": {"agentpm": stranger}}))
    assert "a headless Codex lacks the tools" in run("doctor", "--json").stdout
    run("init")
    assert (project / ".codex/config.toml").read_text() == codex + 'default_tools_approval_mode = "approve"\n'
    assert entry_in(project / ".gemini/settings.json") == stranger
    assert "headless" not in run("doctor", "--json").stdout


def test_opencode_gets_the_server_in_the_file_that_the_project_has(run, project):
    (project / "opencode.jsonc").write_text("{}")
    run("init")
    assert [path.name for path in project.iterdir()] == ["opencode.jsonc"]
    assert entry_in(project / "opencode.jsonc", "mcp")["type"] == "local"


def test_the_bare_name_is_not_used_for_another_program_or_an_activated_environment(programs, monkeypatch):
    monkeypatch.setenv("PATH", f"{SCRIPT.parent}{os.pathsep}{programs}")
    (programs / "agentpm").touch(0o755)
    assert launching.own_program() == [str(SCRIPT)]


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ({}, "agentpm-mcp==1.2"),
        (
            {"url": "https://me:token@example.com/pm", "vcs_info": {"vcs": "git", "requested_revision": "v1"}},
            "git+https://example.com/pm@v1",
        ),
    ],
)
def test_an_environment_that_uvx_may_remove_is_not_named(programs, tmp_path, monkeypatch, origin, source):
    (programs / "uvx").touch(0o755)
    (tmp_path / "CACHEDIR.TAG").touch()
    installed = SimpleNamespace(version="1.2", read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr(launching, "distribution", lambda _: installed)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "archive-v0/abc"))
    monkeypatch.setenv("PATH", str(programs))
    assert launching.own_program() == ["uvx", "--from", source, "agentpm"]


def test_a_reference_that_a_client_did_not_expand_is_no_key():
    with mcp_server({"PLANE_API_KEY": "${env:PLANE_API_KEY}"}) as server:
        assert "plane_whoami" not in [tool.name for tool in server.request("list_tools").tools]
