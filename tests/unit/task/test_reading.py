import pytest

from tests.support.mcp_client import task


def ids(rows):
    return [row["id"] for row in rows]


def next_id(agent, **filters):
    return (agent.data("apm_task", "get_next", **filters)["nextTask"] or {}).get("id")


def test_stats_count_the_whole_plan_whatever_the_filter(agent):
    statuses = ["done", "review", "in-progress", "pending", "deferred", "cancelled"]
    agent.write_plan(*(task(str(n), status=status, subtasks=[task(1)]) for n, status in enumerate(statuses, 1)))
    data = agent.data("apm_task", "filter_by_status", status="pending")
    assert ids(data["tasks"]) == ["4"]
    assert "subtasks" not in data["tasks"][0]
    assert data["stats"] == {
        "totalTasks": 6,
        "completedTasks": 1,
        "pendingTasks": 1,
        "inProgressTasks": 2,
        "deferredTasks": 1,
        "cancelledTasks": 1,
        "taskCompletionPercentage": 20,
    }
    assert ids(agent.data("apm_task", "get_all", withSubtasks=True)["tasks"][0]["subtasks"]) == ["1.1"]


def test_next_is_in_progress_then_priority_then_id(agent):
    agent.write_plan(
        task("10", priority="high"),
        task("9", priority="high"),
        task("1"),
        task("2", priority="low", status="in-progress"),
        task("3", "1", priority="high"),
    )
    order = []
    while found := next_id(agent):
        order.append(found)
        agent.set_status(found, "done")
    assert order == ["2", "9", "10", "1", "3"]


def test_next_filters_by_priority_and_by_text_in_any_case(agent):
    agent.write_plan(task("1", priority="high", details="straße"), task("2", priority="low", description="Die STRASSE"))
    assert next_id(agent, priority="low") == "2"
    assert next_id(agent, containsText="straße") == "2"


def test_a_task_with_open_subtasks_is_ready_only_if_one_can_start(agent):
    parts = [task("1.1", status="done"), task("1.2", "2.1"), task("1.3", "1.2")]
    agent.write_plan(task("1", priority="high", subtasks=parts), task("2", subtasks=[task("2.1")]))
    assert next_id(agent) == "2"
    agent.set_status("2", "done")  # its open subtask counts as done with it
    data = agent.data("apm_task", "get_next")
    assert (data["nextTask"]["id"], data["nextSubtask"]["id"]) == ("1", "1.2")


@pytest.mark.parametrize(
    ("tasks", "reason", "culprits"),
    [
        ([], "PLAN_EMPTY", []),
        ([task("1", status="done"), task("2", status="cancelled")], "ALL_DONE", []),
        ([task("1", status="review"), task("2", "1"), task("3", "2")], "REVIEW", ["1"]),
        ([task("1", status="deferred"), task("2", "1")], "DEFERRED", ["1"]),
        ([task("1", status="cancelled"), task("2", "1")], "CANCELLED", ["1"]),
        ([task("1", "99")], "MISSING", ["99"]),
        ([task("1", "2"), task("2", "1"), task("3", "1")], "CYCLE", ["1", "2"]),
        ([task("1"), task("1")], "REPEATED", ["1"]),
    ],
)
def test_when_nothing_is_ready_the_cause_is_named(agent, tasks, reason, culprits):
    agent.write_plan(*tasks)
    data = agent.data("apm_task", "get_next")
    assert data["nextTask"] is None
    assert (data["waitingOn"]["reason"], data["waitingOn"]["taskIds"]) == (reason, culprits)


def test_an_unknown_id_lists_those_that_exist(agent):
    agent.write_plan(task("1", subtasks=[task(1), task(2)]), task("2"))
    assert "1.1, 1.2" in agent.error("apm_task", "get_single", id="1.7")["message"]
    assert agent.error("apm_task", "get_single", id="7")["code"] == "TASK_NOT_FOUND"


def test_another_tools_notes_do_not_pass_for_ours(agent):
    theirs = [{"kind": "completion", "author": "security", "text": "Approved"}]
    agent.write_plan(task("1", notes=theirs, claim={"agent": "ana"}))
    shown = agent.data("apm_task", "get_single", id="1")["task"]
    assert (shown["foreignNotes"], shown["foreignClaim"]) == (theirs, {"agent": "ana"})
    assert not {"notes", "claim"} & set(shown)
