import pytest

from tests.support.mcp_client import task

TOOL = "apm_dependencies"


def test_an_edge_to_a_missing_task_can_be_removed(agent):
    agent.write_plan(task("1", "99"))
    data = agent.data(TOOL, "remove", id="1", dependsOn="99")
    assert (data["task"]["dependencies"], data["dependencyTask"]) == ([], None)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"id": "1", "dependsOn": "1"}, "CIRCULAR_DEPENDENCY"),
        ({"id": "1", "dependsOn": "2"}, "CIRCULAR_DEPENDENCY"),
        ({"id": "1", "dependsOn": "2.1"}, "CIRCULAR_DEPENDENCY"),
        ({"id": "2", "dependsOn": "2.1"}, "CIRCULAR_DEPENDENCY"),
        ({"id": "2.1", "dependsOn": "2"}, "CIRCULAR_DEPENDENCY"),
        ({"id": "1", "dependsOn": "99"}, "TASK_NOT_FOUND"),
        ({"id": "99", "dependsOn": "1"}, "TASK_NOT_FOUND"),
        ({"id": "3", "dependsOn": "1"}, "AMBIGUOUS_ID"),
        ({"id": "1", "dependsOn": " "}, "INVALID_ARGUMENT"),
    ],
)
def test_a_bad_edge_is_refused_and_changes_nothing(agent, arguments, code):
    agent.write_plan(task("1"), task("2", "1", subtasks=[task("2.1")]), task("3"), task("3"))
    before = agent.document()
    assert agent.error(TOOL, "add", **arguments)["code"] == code
    assert agent.document() == before


def test_a_cycle_elsewhere_does_not_stop_a_harmless_edge(agent):
    agent.write_plan(task("1", "2"), task("2", "1"), task("3"))
    assert agent.data(TOOL, "add", id="3", dependsOn="1")["changed"]
