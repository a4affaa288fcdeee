import pytest

from tests.support.mcp_client import task

TOOL = "apm_dependencies"


def briefly(blockers):
    return [(blocker["id"], blocker["reason"], blocker["neededBy"]) for blocker in blockers]


def weighing(complexity, *arguments, **fields):
    return task(*arguments, apm={"complexity": complexity}, **fields)


@pytest.mark.parametrize(
    ("first", "root", "remedy"),
    [
        (task("1"), ("1", "READY", "2"), "can start now"),
        (task("1", status="in-progress"), ("1", "IN_PROGRESS", "2"), "Finish it"),
        (task("1", status="review"), ("1", "REVIEW", "2"), "apm_work approve"),
        (task("1", "9", status="deferred"), ("1", "DEFERRED", "2"), 'with id "1" and status "pending"'),
        (task("1", status="cancelled"), ("1", "CANCELLED", "2"), 'remove with id "2" and dependsOn "1"'),
        (task("1", "9"), ("9", "MISSING", "1"), 'remove with id "1" and dependsOn "9"'),
        (task("1", "1"), ("1", "CYCLE", "2"), "1 → 1"),
        (task("1", subtasks=[task("1.1"), task("1.2", "1.1")]), ("1.1", "READY", "1"), "as part of task 1"),
    ],
)
def test_why_follows_the_chain_to_where_one_can_act(agent, first, root, remedy):
    agent.write_plan(first, task("2", "1"), task("3", "2", "4"), task("4", status="done"))
    reply = agent.call(TOOL, "why", id="3")
    assert reply["data"]["blocked"]
    assert briefly(reply["data"]["blockers"]) == [("2", "WAITING", "3")]
    assert briefly(reply["data"]["rootBlockers"]) == [root]
    assert remedy in reply["data"]["rootBlockers"][0]["remedy"]
    assert remedy in reply["message"]


def test_why_counts_the_hierarchy(agent):
    agent.write_plan(
        task("1", status="done", subtasks=[task("1.1")]),
        task("2", status="cancelled", subtasks=[task("2.1")]),
        task("3", "1.1"),
        task("4", "3", subtasks=[task("4.1", "2.1"), task("4.2", "4.1")]),
    )
    assert agent.call(TOOL, "why", id="3")["message"] == "Nothing blocks task 3. It can start now."
    assert "counts as done" in agent.call(TOOL, "why", id="1.1")["message"]
    assert "parent of task 2.1 is cancelled" in agent.call(TOOL, "why", id="2.1")["message"]
    assert briefly(agent.data(TOOL, "why", id="4")["blockers"]) == [("3", "READY", "4"), ("2.1", "CANCELLED", "4.1")]
    data = agent.data(TOOL, "why", id="4.2")
    assert briefly(data["blockers"]) == [("4.1", "WAITING", "4.2"), ("3", "READY", "4")]
    assert briefly(data["rootBlockers"]) == [("2.1", "CANCELLED", "4.1"), ("3", "READY", "4")]
    assert data["rootBlockers"][0]["remedy"].startswith("2 is cancelled")


@pytest.mark.parametrize("status", ["pending", "in-progress", "review", "done", "deferred", "cancelled"])
def test_why_agrees_with_get_next(agent, status):
    for subtasks in ([task("1.1", status=status), task("1.2", "1.1")], [task("1.1", "9", status=status)]):
        agent.write_plan(task("1", subtasks=subtasks))
        assert agent.data(TOOL, "why", id="1")["blocked"] == (agent.data("apm_task", "get_next")["nextTask"] is None)


@pytest.mark.parametrize("action", ["why", "graph"])
def test_an_unknown_id_is_an_error(agent, action):
    agent.write_plan(task("1", "9"))
    assert agent.error(TOOL, action, id="9")["code"] == "TASK_NOT_FOUND"


def test_a_schedule_is_weighted_by_complexity(agent):
    agent.write_plan(
        weighing(1, "1", status="done"),
        weighing(2, "2", "1"),
        weighing(2, "3", "2"),
        weighing(9, "4", "1"),
        task("5", "3", "4"),
    )
    data = agent.data(TOOL, "schedule")
    assert (data["criticalPath"], data["waves"], data["agents"]) == (["4", "5"], [["4", "2"], ["3"], ["5"]], 2)
    assert data["titles"]["4"] == "Task 4"
    estimate = {"totalWeight": 15, "criticalPathWeight": 11, "duration": 11, "lowerBound": 11, "defaultWeight": 2}
    assert data["estimate"] == estimate
    alone = agent.data(TOOL, "schedule", agents=1)
    assert (alone["waves"], alone["estimate"]["duration"]) == ([["4"], ["2"], ["3"], ["5"]], 15)
    assert agent.error(TOOL, "schedule", agents=0)["code"] == "INVALID_ARGUMENT"


def test_a_schedule_names_what_it_cannot_place(agent):
    agent.write_plan(
        *(task("1", status="review"), task("2", "1")),
        *(task("3", status="deferred"), task("4", "3"), task("5", "4")),
        *(task("6", "6"), task("7", "99")),
    )
    data = agent.data(TOOL, "schedule")
    assert data["waves"] == [["2"]]
    left_out = [(row["id"], row["reason"], row["blockedBy"]) for row in data["unscheduled"]]
    assert left_out == [("4", "DEFERRED", "3"), ("5", "DEFERRED", "3"), ("6", "CYCLE", "6"), ("7", "MISSING", "99")]


def test_the_critical_path_starts_at_the_review_that_holds_it_up(agent):
    agent.write_plan(task("1", status="review"), task("2", "1"), task("3", "2"), task("4", status="review"))
    data = agent.data(TOOL, "schedule")
    assert (data["criticalPath"], data["waves"]) == (["1", "2", "3"], [["2"], ["3"]])
    assert (data["estimate"]["criticalPathWeight"], data["titles"]["1"]) == (2, "Task 1")


def test_an_empty_plan_has_empty_answers(agent):
    agent.write_plan()
    assert agent.data(TOOL, "schedule")["waves"] == []
    assert agent.data(TOOL, "graph")["mermaid"] == "flowchart LR"
    assert agent.data(TOOL, "validate")["validationResults"]["valid"]


def test_a_dense_graph_stays_within_mermaids_limit_on_arrows(agent):
    agent.write_plan(*(task(str(number), *map(str, range(1, number))) for number in range(1, 60)))
    assert 300 < agent.data(TOOL, "graph")["mermaid"].count("-->") <= 400


def test_the_graph_shows_tasks_edges_and_damage(agent):
    agent.write_plan(
        task("1", title='Say "hi" <b>', status="done"),
        task("2", "1", title="Set direction TB", subtasks=[task("2.1"), task("2.2", "2.1")]),
        task("3", "2.2", "9"),
        task("4", "4"),
    )

    def lines(**arguments):
        mermaid = agent.data(TOOL, "graph", **arguments)["mermaid"]
        return [line.strip() for line in mermaid.split("\n")[1:] if "classDef" not in line]

    assert lines() == [
        't1["1 · Say #34;hi#34; #60;b#62; (done)"]:::done',
        't2["2 · Set direction#32;TB"]',
        't3["3 · Task 3"]',
        't4["4 · Task 4"]',
        't5["9 (missing)"]:::missing',
        *("t1 --> t2", "t2 -.-> t3", "t5 --> t3", "t4 == cycle ==> t4"),
    ]
    assert lines(id="2")[2:] == [
        't3["2.1 · Task 2.1"]',
        't4["2.2 · Task 2.2"]',
        't5["3 · Task 3"]',
        *("t1 --> t2", "t3 --> t4", "t4 --> t5", "t3 -.-o t2", "t4 -.-o t2"),
        "style t2 stroke-width:4px",
    ]
