import json

import pytest

from apm_workspace.layout import locate
from tests.support.commands import git
from tests.support.mcp_client import task
from tests.support.plane.team import contract_team, settings_for
from tests.support.plane.wire import Wire
from tests.support.services import running


@pytest.fixture
def doctor(run):
    def doctor(*, expect=0, **options):
        """Give each area's findings, as lines."""
        done = run("doctor", "--json", expect=expect, **options)
        assert "secret" not in done.stdout + done.stderr
        data = json.loads(done.stdout)["data"]
        assert data["healthy"] is (expect == 0)
        areas = {}
        for check in data["checks"]:
            areas[check["area"]] = areas.get(check["area"], "") + "{status}: {message} -> {remedy}\n".format(**check)
        return areas

    return doctor


def test_a_project_that_init_set_up_is_well(run, agent, project):
    git(project, "init")
    run("init", "--client", "all", "--yes")
    agent.create()
    git(project, "add", ".")
    shown = run("doctor").stdout
    assert all(
        part in shown for part in ("1 task, 0 done", "does not track the plan", "starts and answers", "Codex has")
    )
    assert shown.endswith("All is well.\n")


@pytest.mark.parametrize(
    "damaged",
    [lambda _: b"not a database" * 100, lambda data: data[:9000], lambda data: data[:-4096] + b"\xff" * 4096],
    ids=["overwritten", "cut short", "one page"],
)
def test_a_corrupt_state_is_an_error_whose_remedy_works(run, doctor, project, damaged):
    run("add", "A task")
    state = locate(project).state_dir / "state.db"
    state.write_bytes(damaged(state.read_bytes()))
    assert doctor(expect=1)["plan"].startswith(f"error: {state} is damaged")
    state.unlink()
    assert "ok: 1 task" in doctor()["plan"]


def test_each_fault_comes_with_its_remedy(doctor, agent, project):
    git(project, "init")
    agent.write_plan(task("1", "2"), task("2", "1"))
    (project / ".gitattributes").write_text("apm-artifacts/artifacts.json merge=agentpm\n")
    git(project, "add", ".")
    entry = {"command": "/gone/agentpm", "env": {"PLANE_API_KEY": "written-secret"}}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"agentpm": entry}}))
    (project / ".vscode").mkdir()
    (project / ".vscode/mcp.json").write_text("{")
    (project / ".codex").mkdir()
    (project / ".codex/config.toml").write_text('[mcp_servers.agentpm]\ncommand = "git"\nenabled = false\n')
    found = doctor(expect=1, env={"ANTHROPIC_API_KEY": '"sk-ant-secret"', "PERPLEXITY_API_KEY": "pplx-secret"})
    assert found["plan"].splitlines()[1].startswith("error: ")
    assert "agentpm fix" in found["plan"]
    assert "can rewind it. -> agentpm untrack" in found["git"]
    assert "this clone can't run. -> agentpm merge-driver --install" in found["git"]
    assert "/gone/agentpm, which isn't on this machine. -> agentpm init --client claude" in found["mcp"]
    assert "warning: .mcp.json holds the value of PLANE_API_KEY" in found["mcp"]
    assert "error: Can't use .vscode/mcp.json" in found["mcp"]
    assert "turns the server off" in found["mcp"]
    assert "Codex may not pass ANTHROPIC_API_KEY, PERPLEXITY_API_KEY" in found["mcp"]
    assert "error: ANTHROPIC_API_KEY has characters" in found["keys"]
    assert "warning: PERPLEXITY_API_KEY doesn't look like a key" in found["keys"]


def test_an_unreadable_plan_in_a_worktree_stops_no_other_check(doctor, agent, project, tmp_path):
    git(project, "init")
    agent.create()
    git(project, "commit", "--allow-empty", "-m", "Start")
    git(project, "worktree", "add", tmp_path / "side")
    agent.plan_file.write_text('{\n<<<<<<< HEAD\n"tasks": []\n=======\n>>>>>>> side\n}')
    found = doctor(expect=1, cwd=tmp_path / "side", env={"ANTHROPIC_API_KEY": "sk-ant-secret" + "x" * 40})
    assert found["plan"].startswith("error: ")
    assert "conflict" in found["plan"]
    assert f"shares the plan of {project}" in found["git"]
    assert "ok: ANTHROPIC_API_KEY is set" in found["keys"]


def test_plane_is_asked_who_we_are(doctor):
    with contract_team() as team, Wire(team.backend) as wire:
        found = doctor(env=settings_for(team, wire))["plane"]
        assert found.startswith("ok: Signed in")
        assert f"ok: The workspace {team.slug}" in found
        assert team.key not in found
        refused = doctor(expect=1, env=settings_for(team, wire, PLANE_API_KEY="wrong-secret"))["plane"]
        assert refused.startswith("error: ")
        assert "PLANE_API_KEY" in refused
        wire.reset()
        # Were the key sent to some default address, this proxy would be what got it.
        unnamed = settings_for(team, wire, PLANE_BASE_URL="", https_proxy=wire.url, no_proxy="")
        assert "Set PLANE_BASE_URL" in doctor(expect=1, env=unnamed)["plane"]
        assert wire.requests == []


def test_each_replica_of_a_remote_service_is_checked(doctor, tmp_path):
    with running("task") as service:
        absent = f"unix:{tmp_path}/absent"
        found = doctor(expect=1, env={"APM_TASK_ADDR": f"{service.address},{absent}"})
        first, second = found["services"].splitlines()
        assert first.startswith(f"ok: The task service at {service.address} is serving")
        assert second.startswith(f"error: The task service at {absent} can't be reached")
        assert "APM_TASK_ADDR" in second
        assert "no plan yet" in found["plan"]


def test_it_says_whether_work_is_checked(doctor, project):
    git(project, "init")
    (project / "go.mod").touch()
    found = doctor()["check"]
    assert found.startswith("note: No check is set")
    assert found.endswith("git config agentpm.check 'go test ./...'\n")
    git(project, "config", "agentpm.check", "touch ran")
    assert doctor()["check"].startswith("ok: Work must pass `touch ran` within 600 s.")
    assert not (project / "ran").exists()
    git(project, "config", "agentpm.checkTimeout", "10m")
    assert doctor(expect=1)["check"].startswith("error: `git config agentpm.checkTimeout` is '10m'")
