import json
import subprocess

from tests.e2e.planning.steps import PRD, generate, titles
from tests.support.commands import agentpm, git
from tests.support.mcp_client import AGENTPM, task
from tests.support.model_server import Status, refusing
from tests.support.paths import ROOT

EXAMPLE = ROOT / "examples/prd.md"


def test_plan_prints_the_plan_and_the_next_task_and_a_repeat_changes_no_file(project):
    git(project, "init")
    shown = agentpm("plan", EXAMPLE, cwd=project).stdout
    assert all(text in shown for text in ("Lending desk", "Added 10 tasks", "Next task: 1"))
    git(project, "add", "--force", "apm-artifacts")
    git(project, "commit", "-m", "Plan")
    assert json.loads(agentpm("plan", EXAMPLE, "--json", cwd=project).stdout)["addedCount"] == 0
    assert git(project, "status", "--porcelain").stdout == ""


def test_plan_reads_standard_input_and_keeps_text_from_driving_the_terminal(project):
    shown = agentpm("plan", "-", cwd=project, stdin=PRD.replace("Recipes", "Recipes \x1b[2J [bold]")).stdout
    assert "[bold]" in shown
    assert "\x1b" not in shown


def test_an_interview_can_be_left_and_taken_up_again(agent):
    left = agentpm("interview", cwd=agent.root, stdin="Larder: tracks a kitchen.\n\nWaste less\n\n")
    session = left.stdout.split()[-1]
    rest = "skip\n\nPython\n\nskip\n\n- Accounts\n- Shelves\n\nyes\n"
    done = agentpm("interview", "--resume", session, cwd=agent.root, stdin=rest)
    assert "Waste less" in done.stderr
    assert "Next task: 1" in done.stdout
    assert titles(agent.stored()["tasks"]) == ["Accounts", "Shelves"]


def test_expand_shows_a_progress_bar_and_fails_if_a_task_does(agent, model):
    agent.write_plan(task("1"), task("2"))
    model.usual = refusing("2")
    env = model.env | {"FORCE_COLOR": "1", "TERM": "xterm", "APM_WAIT_SECONDS": "0"}
    done = agentpm("expand", "--all", "--num", "2", cwd=agent.root, env=env, expect=1)
    assert all(text in done.stdout for text in ("Build s2", "240 tokens in"))
    assert all(text in done.stderr for text in ("━", "task 2: Claude declined"))


def test_a_model_that_fails_gives_its_own_error(project, model):
    model.usual = Status(401, "authentication_error")
    assert "[MODEL_FAILED]" in agentpm("plan", EXAMPLE, cwd=project, env=model.env, expect=1).stderr


def test_without_a_key_expand_says_what_to_do_and_complexity_works(agent):
    agent.write_plan(task("1"))
    assert "--planner claude-code" in agentpm("expand", "1", cwd=agent.root, expect=1).stderr
    assert "agentpm expand 1 --num 2" in agentpm("complexity", "--threshold", "2", cwd=agent.root).stdout


def test_revise_shows_the_difference(agent):
    generate(agent)
    (agent.root / "prd.md").write_text(PRD.replace("Shopping list\n\nWhatever runs low goes on a list.", "Alerts"))
    shown = agentpm("revise", "prd.md", "--dry-run", cwd=agent.root).stdout
    assert all(text in shown for text in ("+ 5 Alerts", "- 4 Shopping list", "nothing written"))


def test_standard_input_over_the_limit_is_refused_and_not_cut(project):
    in_utf_16 = ("\ufeff" + PRD + "More.\n" * 200_000).encode("utf-16-le")
    done = subprocess.run([*AGENTPM, "plan", "-"], cwd=project, input=in_utf_16, capture_output=True, timeout=120)
    assert b"[LIMIT_EXCEEDED]" in done.stderr
    assert list(project.iterdir()) == []
