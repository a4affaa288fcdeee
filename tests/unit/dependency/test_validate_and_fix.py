import random

from tests.support.mcp_client import all_edges, task

TOOL = "apm_dependencies"


def findings(agent, **arguments):
    return agent.data(TOOL, "validate", **arguments)["validationResults"]


def test_damage_is_found_and_mended_at_both_levels(agent):
    agent.write_plan(
        task("1", subtasks=[task("1.1", "1.2"), task("1.2", "1.1", "1.9")]),
        task("2", subtasks=[task("2.1", "3")]),
        task("3", "2"),
        task("4", "4", "77"),
    )
    found = findings(agent)
    paths = [tangle["path"] for tangle in found["circularDependencies"]]
    assert paths == [["1.1", "1.2", "1.1"], ["2.1", "3", "2", "2.1"], ["4", "4"]]
    assert [row["taskId"] for row in found["missingDependencies"]] == ["1.2", "4"]
    agent.call(TOOL, "fix")
    assert all_edges(agent.stored()) == {"1": [], "1.1": [], "1.2": ["1.1"], "2": [], "2.1": [], "3": ["2"], "4": []}


def test_a_large_graph_is_seen_afresh_after_each_write(agent):
    agent.write_plan(*(task(str(number)) for number in range(1, 2_001)), task("2001", "gone"))

    def dangling():
        return [row["taskId"] for row in findings(agent)["missingDependencies"]]

    assert dangling() == ["2001"]
    agent.call(TOOL, "remove", id="2001", dependsOn="gone")
    assert dangling() == []
    agent.call("apm_plan", "undo")
    agent.call("apm_task_modify", "delete", id="1")
    assert dangling() == ["2001"]


def test_renumbering_brings_no_hidden_cycle_to_light(agent):
    agent.write_plan(
        task("1", subtasks=[task("1.1"), task("1.2")]),
        task("1", subtasks=[task("1.1", "1.2"), task("1.2", "1.1")]),
    )
    agent.call(TOOL, "fix")
    assert all_edges(agent.stored()) == {"1": [], "1.1": [], "1.2": [], "2": [], "2.1": [], "2.2": ["2.1"]}


def test_one_fix_mends_any_plan_and_loses_no_task(agent):
    chance = random.Random(3)
    names = [f"{top}{sub}" for top in range(1, 7) for sub in ("", ".1", ".2")]

    def tangled(task_id, **fields):
        return task(task_id, *chance.sample(names, chance.randint(0, 2)), title=str(chance.random()), **fields)

    def titles():
        return [each["title"] for top in agent.stored()["tasks"] for each in (top, *top["subtasks"])]

    for _ in range(60):
        ids = [str(chance.randint(1, 5)) for _ in range(6)]
        tasks = [
            tangled(top, subtasks=[tangled(f"{top}.{chance.randint(1, 2)}") for _ in range(chance.randint(0, 3))])
            for top in ids
        ]
        agent.write_plan(*tasks)
        before = titles()
        agent.call(TOOL, "fix")
        assert findings(agent)["valid"], tasks
        assert titles() == before
