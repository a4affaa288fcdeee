from tests.support.mcp_client import task, warning_codes

MODIFY = "apm_task_modify"


def test_create_starts_a_plan_and_stores_every_field(agent):
    fields = {"title": "Log in", "description": "d", "details": "x", "testStrategy": "t", "priority": "low"}
    agent.create()
    agent.create(dependencies="1", **fields)
    first, second = agent.stored()["tasks"]
    assert (first["priority"], first["status"]) == ("medium", "pending")
    assert second.items() >= (fields | {"id": "2", "dependencies": ["1"]}).items()


def test_a_client_that_fills_in_every_argument_clears_nothing(agent):
    agent.create(description="kept")
    blanks = dict.fromkeys(["description", "details", "taskId", "status", "dependencies"], "")
    reply = agent.call(MODIFY, "update", id="1", title="New", confirm=False, **blanks)
    assert (reply["data"]["task"]["description"], warning_codes(reply)) == ("kept", [])


def test_a_text_of_exactly_the_limit_is_taken(agent):
    agent.call(MODIFY, "create", title="x", details="é" * 2**19)
    assert len(agent.stored()["tasks"][0]["details"]) == 2**19


def test_a_fraction_is_never_taken_for_a_subtasks_id(agent):
    agent.write_plan(task("1", subtasks=[task(1), task(10)]))
    assert "in quotes" in agent.error(MODIFY, "remove_subtask", id=1.10)["message"]
    assert "in quotes" in agent.error(MODIFY, "update_status", id="[1.10]", status="done")["message"]
    assert agent.get(1.0)["id"] == "1"
