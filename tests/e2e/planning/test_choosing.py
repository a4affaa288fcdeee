"""Who chooses the planner, and where a key may go."""

import json
import shutil
import subprocess

import pytest

from tests.e2e.planning.steps import CREATE, MODIFY, PRD, generate
from tests.support.commands import agentpm, git
from tests.support.model_server import KEY, Status
from tests.support.services import eventually
from tests.support.terminal import terminal

# Stands in for a client. Its wire is tested with the real ones, in test_client_planners.py.
CLIENT = """#!/bin/sh
echo "$0" >>"$STARTED"
echo 'it is only a stand-in' >&2
exit 1
"""


@pytest.fixture
def env(tmp_path, project):
    """A machine that has git and both clients, and nothing else."""
    (folder := tmp_path / "programs").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    for name in ("claude", "codex"):
        (folder / name).write_text(CLIENT)
        (folder / name).chmod(0o755)
    (project / "prd.md").write_text(PRD)
    return {"PATH": str(folder), "STARTED": str(tmp_path / "started"), "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}


@pytest.fixture
def started(tmp_path):
    log = tmp_path / "started"
    return lambda: {line.rpartition("/")[2] for line in log.read_text().splitlines()} if log.exists() else set()


def planner_of(project, env, *options):
    return json.loads(agentpm("complexity", "--json", *options, cwd=project, env=env).stdout)["data"]["generatedBy"]


def test_the_option_wins_over_the_variable_and_that_over_git_config(project, env, model):
    git(project, "init")
    agentpm("add", "A", cwd=project, env=env)
    env |= model.shared_names
    assert planner_of(project, env) == "openai"
    git(project, "config", "agentpm.planner", "claude")
    assert planner_of(project, env) == "claude"
    assert planner_of(project, env | {"APM_PLANNER": "outline"}) == "outline"
    assert planner_of(project, env | {"APM_PLANNER": "outline"}, "--planner", "OpenAI") == "openai"
    assert [each.body["model"] for each in model.asked] == ["tiny-1"] * 3


def test_a_running_server_follows_each_projects_git_config(claude, model):
    git(claude.root, "init")
    git(claude.root, "config", "agentpm.planner", "outline")
    assert (generate(claude)["generatedBy"], model.asked) == ("outline", [])
    git(claude.root, "config", "agentpm.planner", "claude")
    assert claude.data(MODIFY, "expand", id="1", force=True)["generatedBy"] == "claude"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"APM_PLANNER": "gpt"}, "one of: claude-code, codex, claude, openai, outline"),
        ({"APM_PLANNER": "claude"}, "needs APM_MODEL_API_KEY"),
        ({"APM_MODEL_API_KEY": "sk-or-1", "APM_MODEL": "m"}, "Set APM_MODEL_BASE_URL"),
        ({"APM_MODEL_BASE_URL": "http://127.0.0.1:x", "APM_MODEL": "m"}, "APM_MODEL_BASE_URL: "),
        ({"APM_PLANNER": "codex", "PATH": "../programs"}, "needs `codex` on the server's PATH"),
    ],
)
def test_a_wrong_setting_is_named_by_plan_and_by_doctor(project, env, started, settings, said):
    failed = agentpm("plan", "prd.md", "--json", cwd=project, env=env | settings, expect=2)
    assert said in json.loads(failed.stdout)["error"]["message"]
    assert said in agentpm("doctor", "--json", cwd=project, env=env | settings, expect=1).stdout
    assert not (project / "apm-artifacts/artifacts.json").exists()
    assert not started()


def test_a_key_goes_only_to_the_address_of_its_own_family(project, env, model):
    agentpm("add", "A", cwd=project, env=env)
    url, theirs = model.env["ANTHROPIC_BASE_URL"], {"ANTHROPIC_CUSTOM_HEADERS": "X-Gate: other-secret"}
    theirs |= {"ANTHROPIC_API_KEY": "other-secret", "ANTHROPIC_BASE_URL": f"{url}/theirs"}
    for name in ("claude", "openai"):
        assert planner_of(project, env | theirs | model.shared_names, "--planner", name) == name
        keyless = env | theirs | model.shared_names | {"APM_MODEL_API_KEY": ""}
        agentpm("complexity", "--planner", name, cwd=project, env=keyless, expect=1)
    assert [each.path for each in model.asked] == ["/v1/messages"] * 2 + ["/v1/chat/completions"] * 2
    assert "other-secret" not in json.dumps([each.headers for each in model.asked])


@pytest.mark.parametrize(
    "fault",
    [
        Status(429, "rate_limit_error", "Over", more={"details": {"error_code": "enforced_spend_limit_reached"}}),
        Status(400, "invalid_request_error", "You have reached your specified workspace API usage limits."),
    ],
    ids=["the tier's", "the person's own"],
)
def test_a_spend_cap_stops_at_once(project, env, model, fault):
    agentpm("plan", "prd.md", cwd=project, env=env)
    agentpm("add", "A", cwd=project, env=env)
    agentpm("add", "B", cwd=project, env=env)
    model.usual = fault
    settings = env | model.env
    error = json.loads(agentpm("expand", "--all", "--json", cwd=project, env=settings, expect=1).stdout)["error"]
    assert (error["details"]["reason"], len(model.asked)) == ("SPEND_LIMIT", 1)
    assert "billing" in error["message"]
    assert "again" not in error["message"]
    assert KEY not in error["message"]


def test_neither_a_tool_argument_nor_a_downloaded_config_chooses(agent, project, env, started):
    assert agent.error(CREATE, content=PRD, generate=True, planner="codex")["code"] == "INVALID_ARGUMENT"
    git(project, "init", "--bare")
    git(project, "config", "agentpm.planner", "codex")
    checks = json.loads(agentpm("doctor", "--json", cwd=project, env=env).stdout)["data"]["checks"]
    assert [each["message"][:18] for each in checks if each["area"] == "planner"] == ["No model is chosen"]


def test_a_client_that_hangs_is_ended_with_its_children_and_gets_no_key(project, env, tmp_path):
    script = f'#!/bin/sh\nexport -p >"$STARTED.env"\n{shutil.which("sleep")} 100 &\necho $! >"$STARTED"\nwait\n'
    (tmp_path / "programs/claude").write_text(script)
    keys = dict.fromkeys(("ANTHROPIC_API_KEY", "APM_MODEL_API_KEY", "PLANE_API_KEY", "APM_TOKEN"), "kept-secret")
    settings = env | keys | {"APM_MODEL_TIMEOUT_SECONDS": "3"}
    failed = agentpm("plan", "prd.md", "--planner", "claude-code", "--json", cwd=project, env=settings, expect=1)
    assert json.loads(failed.stdout)["error"]["details"]["reason"] == "TIMEOUT"
    assert "kept-secret" not in (tmp_path / "started.env").read_text()
    state = ["ps", "-o", "stat=", "-p", (tmp_path / "started").read_text().strip()]
    eventually(lambda: subprocess.run(state, capture_output=True, text=True).stdout.strip()[:1] in ("", "Z"))


def test_a_remote_service_keeps_its_own_planner(project, env):
    remote = env | {"APM_BRIEF_ADDR": f"unix:{project}/none"}
    assert (
        "planner of its own"
        in agentpm("plan", "prd.md", "--planner", "codex", cwd=project, env=remote, expect=2).stderr
    )


@pytest.mark.parametrize("has_git", [True, False], ids=["in a repository", "outside one"])
def test_plan_offers_the_clients_once_and_enter_is_no(project, env, started, has_git):
    if has_git:
        git(project, "init")
    with terminal("plan", "prd.md", cwd=project, env=env) as screen:
        screen.answer("own claude-code?", "")
        screen.answer("own codex?", "n")
        assert screen.finish() == 0
    for arguments in (["plan", "prd.md"], ["init", "--client", "none", "--no-guide"]):
        with terminal(*arguments, cwd=project, env=env) as screen:
            assert (screen.finish(), "subscription" in screen.text) == (0, False)
    assert not started()


def test_a_yes_is_used_and_kept(project, env, started):
    git(project, "init")
    with terminal("plan", "prd.md", cwd=project, env=env) as screen:
        screen.answer("own claude-code?", "n")
        screen.answer("own codex?", "y")
        assert (screen.finish(), "only a stand-in" in " ".join(screen.text.split())) == (1, True)
    assert (started(), git(project, "config", "agentpm.planner").stdout) == ({"codex"}, "codex\n")


def test_ctrl_c_at_the_offer_changes_nothing(project, env, tmp_path):
    with terminal("plan", "prd.md", cwd=project, env=env) as screen:
        screen.interrupt_at("[y/N]")
        assert screen.finish() == 130
    assert ([path.name for path in project.iterdir()], (tmp_path / "gitconfig").exists()) == (["prd.md"], False)


def test_init_offers_a_client_but_yes_is_no_consent(project, env, started):
    git(project, "init")
    init = ["init", "--client", "none", "--no-guide"]
    assert "agentpm init --planner claude-code" in agentpm(*init, "--yes", cwd=project, env=env).stdout
    agentpm("plan", "prd.md", cwd=project, env=env)
    agentpm(*init, "--planner", "codex", "--dry-run", cwd=project, env=env)
    assert "Choose from" in agentpm(*init, "--planner", "gpt", cwd=project, env=env, expect=2).stderr
    assert git(project, "config", "agentpm.planner", check=False).stdout == ""
    with terminal(*init, cwd=project, env=env) as screen:
        screen.answer("own claude-code?", "y")
        assert screen.finish() == 0
    assert git(project, "config", "agentpm.planner").stdout == "claude-code\n"
    agentpm(*init, "--planner", "outline", cwd=project, env=env)
    assert (git(project, "config", "agentpm.planner").stdout, started()) == ("outline\n", set())
