import json
from pathlib import Path

import pytest

from tests.e2e.planning.steps import COMPLEXITY, MODIFY, warned
from tests.support.commands import agentpm
from tests.support.mcp_client import task
from tests.support.model_server import sensible

HARD = {
    "description": "word " * 60,
    "details": "API, database, OAuth, caching and migrations. " * 25,
    "priority": "high",
}


def scores(data):
    return [(row["taskId"], row["complexity"]) for row in data["report"]["tasks"]]


def test_the_five_factors_span_one_to_ten_and_only_open_unsplit_tasks_count(agent):
    skipped = [task("2", status="done"), task("3", status="cancelled"), task("4", subtasks=[task("4.1")])]
    agent.write_plan(task("1", priority="low"), *skipped, task("5"), task("6", *"12345", **HARD))
    data = agent.data(COMPLEXITY)
    assert scores(data) == [("6", 10), ("5", 2), ("1", 1)]
    assert (data["tasksAnalyzed"], data["complexTasks"], data["generatedBy"]) == (3, 1, "outline")
    hardest = data["report"]["tasks"][0]
    assert list(hardest["factors"].values()) == [0.2] * 5
    assert hardest["expansionCommand"] == "apm_task_modify --action=expand --id=6 --num=8"
    saved = json.loads((agent.root / "apm-artifacts/resources/reports/task-complexity-report.json").read_bytes())
    assert saved["tasks"] == data["report"]["tasks"]
    assert saved["metadata"].items() >= data["report"]["metadata"].items()
    assert Path(data["markdownOutputPath"]).read_text("utf-8") == data["formattedReport"]
    assert agent.data(COMPLEXITY, threshold=2)["complexTasks"] == 2


def test_a_plan_whose_tasks_are_all_closed_is_not_empty(agent):
    agent.write_plan(task("1", status="done"), task("2", status="cancelled"))
    assert "Every task is done, cancelled or split" in agent.call(COMPLEXITY)["message"]


def test_scoring_imports_nothing_that_reads_documents(agent):
    agent.write_plan(task("1", status="deferred"), task("2", status="review"))
    done = agentpm("complexity", cwd=agent.root, env={"PYTHONPROFILEIMPORTTIME": "1"}, fresh=True)
    assert "Analyzed 2 tasks" in done.stdout
    assert "apm_brief.domain.plans" in done.stderr
    assert "apm_brief.domain.documents" not in done.stderr


def test_claude_scores_in_batches_and_expand_follows_the_report(claude, model):
    claude.write_plan(*(task(str(n)) for n in range(1, 21)))
    data = claude.data(COMPLEXITY, model="claude-haiku-5-5", research=True)
    assert model.shapes() == ["Research", "Scores", "Scores"]
    assert (model.asked[1].body["model"], data["usage"]["model"]) == ("claude-haiku-5-5",) * 2
    assert scores(data)[:5] == [("5", 10), ("10", 10), ("15", 10), ("20", 10), ("2", 8)]
    assert "https://docs.example.org/guide" in data["formattedReport"]
    recommended = data["report"]["tasks"][4]["recommendedSubtasks"]
    assert len(claude.data(MODIFY, "expand", id="2")["task"]["subtasks"]) == recommended == 6


def test_a_task_that_is_rewritten_while_it_is_scored_keeps_no_score(claude, model):
    def rewrite_first(asked):
        claude.plan_file.write_text(claude.plan_file.read_text().replace("As it was", "Rewritten"))
        return sensible(asked)

    claude.write_plan(task("1", description="As it was"), task("2"))
    model.script = [rewrite_first]
    claude.call(COMPLEXITY)
    assert ["complexity" in each["apm"] for each in claude.stored()["tasks"]] == [False, True]


def test_wild_and_missing_scores_are_repaired(claude, model):
    claude.write_plan(task("1"), task("2"))
    model.script = [{"scores": [{"taskId": 1, "complexity": 40}, {"taskId": "9", "complexity": 3}]}]
    reply = claude.call(COMPLEXITY)
    assert scores(reply["data"]) == [("1", 10), ("2", 2)]
    assert all(told in warned(reply, "PLAN_REPAIRED") for told in ("no score for 2", "within 1 to 10"))


def test_a_large_report_is_whole_on_disk_and_shortened_in_the_reply(agent):
    agent.write_plan(*(task(str(n), **HARD) for n in range(1, 301)))
    reply = agent.call(COMPLEXITY)
    assert [warning["code"] for warning in reply["warnings"]] == ["REPLY_SHORTENED"]
    assert len(json.loads(Path(reply["data"]["jsonOutputPath"]).read_bytes())["tasks"]) == 300


@pytest.mark.parametrize("output", ["apm-artifacts/artifacts.json", "../outside.json", "apm-artifacts", "same.md"])
def test_a_report_is_never_saved_where_it_would_do_harm(agent, output):
    agent.write_plan(task("1"))
    before = agent.plan_file.read_bytes()
    assert agent.error(COMPLEXITY, output=output, markdownOutput="same.md")["code"] == "INVALID_ARGUMENT"
    assert agent.plan_file.read_bytes() == before


def test_there_must_be_tasks(agent):
    assert agent.error(COMPLEXITY)["code"] == "PLAN_NOT_FOUND"
    agent.write_plan()
    assert agent.error(COMPLEXITY)["code"] == "PLAN_EMPTY"
