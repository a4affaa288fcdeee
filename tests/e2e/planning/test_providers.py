"""A second provider is one file and its registration."""

import json
from pathlib import Path

from tests.e2e.planning.steps import MODIFY, PRD, generate, titles
from tests.support.mcp_client import Agent, mcp_server
from tests.support.model_server import new_task


def test_a_second_provider_does_what_the_first_does(project, tmp_path, agent):
    answers = [
        "Not JSON, so it is asked again",
        {"tasks": [new_task("t1", requirements=["N1"])]},
        {"add": [], "change": [], "obsolete": []},  # the round of repair
        {"subtasks": [new_task("s1")]},
        {"details": "With queues"},
        {"add": [new_task("t2", "1")], "change": [], "obsolete": []},
        {"scores": [{"taskId": "2", "complexity": 7}]},
    ]
    (folder := tmp_path / "answers").mkdir()
    for number, answer in enumerate(answers):
        (folder / str(number)).write_text(json.dumps(answer))
    env = {"PYTHONPATH": str(Path(__file__).with_name("second_provider")), "CANNED_FOLDER": str(folder)}
    with mcp_server(env | {"APM_PLANNER": "canned"}) as server:
        canned = Agent(server, project)
        made = generate(canned)
        assert made["usage"] == {"model": "tin-1", "inputTokens": 0, "outputTokens": 15}
        later = [
            canned.data(MODIFY, "expand", id="1", num=1),
            canned.data(MODIFY, "update", id="1", prompt="Use queues"),
            canned.data("apm_plan", "revise", prompt="Add a task"),
            canned.data("apm_complexity_node"),
        ]
        assert {result["generatedBy"] for result in (made, *later)} == {"canned"}
        assert generate(canned)["addedCount"] == 0
    assert (titles(agent.get("1")["subtasks"]), agent.get("2")["complexity"]) == (["Build s1"], 7)
    # With no model, its text is kept as any model's is.
    agent.call("apm_plan", "revise", content=PRD.replace("emailed link", "passkey"))
    assert agent.get("1")["details"].startswith("With queues\n\nR1 was revised")
