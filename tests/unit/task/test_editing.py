import pytest

from tests.support.mcp_client import all_edges, task, warning_codes

MODIFY = "apm_task_modify"


def test_ids_are_never_reused_nor_given_to_mend_a_dangling_edge(agent):
    agent.write_plan(task("1", "4", subtasks=[task(1), task(2)]), task("2"))
    agent.call(MODIFY, "delete", id="2")
    agent.call(MODIFY, "clear_subtasks", id="1")
    assert [agent.create(), agent.create()] == ["3", "5"]
    assert agent.data(MODIFY, "add_subtask", id="1", title="Next")["subtask"]["id"] == "1.3"


def test_update_changes_only_the_fields_given(agent):
    agent.create("Old", description="kept", details="cleared")
    changed = agent.data(MODIFY, "update", id="1", title="New", details="")["task"]
    assert (changed["title"], changed["description"], changed["details"]) == ("New", "kept", "")


def test_a_status_change_to_done_finishes_subtasks_and_warns_of_prerequisites(agent):
    agent.write_plan(task("1"), task("2", "1", subtasks=[task(1), task(2)]))
    assert warning_codes(agent.set_status("2, 2.1", "done")) == ["OPEN_PREREQUISITES"]
    assert [agent.get(each)["status"] for each in ("1", "2", "2.1", "2.2")] == ["pending", "done", "done", "done"]


def test_delete_wants_confirmation_and_then_removes_the_edges(agent):
    agent.write_plan(task("1", subtasks=[task(1)]), task("2", "1.1", subtasks=[task("2.1", "1")]))
    error = agent.error(MODIFY, "delete", id="1")
    assert (error["code"], error["details"]["dependentTasks"]) == ("CONFIRMATION_REQUIRED", ["2", "2.1"])
    assert warning_codes(agent.call(MODIFY, "delete", id="1", confirm=True)) == ["DEPENDENCIES_REMOVED"]
    assert all_edges(agent.stored()) == {"2": [], "2.1": []}


def test_moving_a_task_down_and_up_rewrites_edges_and_keeps_its_uid(agent):
    agent.write_plan(task("1", "2"), task("2", "4", details="kept", owner="ana"), task("3", "2"), task("4"))
    agent.call(MODIFY, "add_subtask", id="1", taskId="2", details="")
    assert all_edges(agent.stored()) == {"1": [], "1.1": ["4"], "3": ["1.1"], "4": []}
    uid = agent.stored()["tasks"][0]["subtasks"][0]["apm"]["uid"]
    assert agent.data(MODIFY, "remove_subtask", id="1.1", convert=True)["convertedTask"]["id"] == "5"
    assert all_edges(agent.stored()) == {"1": [], "3": ["5"], "4": [], "5": ["4"]}
    moved = agent.stored()["tasks"][-1]
    assert (moved["apm"]["uid"], moved["details"], moved["owner"]) == (uid, "kept", "ana")


def test_removing_subtasks_renumbers_nothing(agent):
    agent.write_plan(*(task(str(n), subtasks=[task(1), task(2, 1), task(3, 2)]) for n in (1, 2, 3, 4)))
    agent.call(MODIFY, "remove_subtask", id="1.1")
    agent.call(MODIFY, "clear_subtasks", id="2,3")
    assert all_edges(agent.stored()) == {
        "1": [],
        "1.2": [],
        "1.3": ["1.2"],
        "2": [],
        "3": [],
        "4": [],
        "4.1": [],
        "4.2": ["4.1"],
        "4.3": ["4.2"],
    }
    assert [each["id"] for each in agent.data(MODIFY, "clear_subtasks", all=True)["updatedTasks"]] == ["1", "4"]
    assert list(all_edges(agent.stored())) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("action", "arguments", "code"),
    [
        ("create", {"title": "  "}, "INVALID_ARGUMENT"),
        ("create", {"title": "x", "dependencies": "1,9"}, "TASK_NOT_FOUND"),
        ("create", {"title": "x", "dependencies": "4"}, "TASK_NOT_FOUND"),
        ("create", {"title": "x", "details": "é" * (2**19 + 1)}, "LIMIT_EXCEEDED"),
        ("update", {"id": "1"}, "INVALID_ARGUMENT"),
        ("update_status", {"id": "1,9", "status": "done"}, "TASK_NOT_FOUND"),
        ("add_subtask", {"id": "1"}, "INVALID_ARGUMENT"),
        ("add_subtask", {"id": "1.1", "title": "x"}, "INVALID_ARGUMENT"),
        ("add_subtask", {"id": "1", "title": "x", "dependencies": "1"}, "CIRCULAR_DEPENDENCY"),
        ("add_subtask", {"id": "1", "title": "x", "dependencies": "3"}, "CIRCULAR_DEPENDENCY"),
        ("add_subtask", {"id": "1", "taskId": "3"}, "CIRCULAR_DEPENDENCY"),
        ("add_subtask", {"id": "2", "taskId": "2"}, "INVALID_ARGUMENT"),
        ("add_subtask", {"id": "3", "taskId": "1"}, "INVALID_ARGUMENT"),
        ("remove_subtask", {"id": "1"}, "INVALID_ARGUMENT"),
        ("clear_subtasks", {}, "INVALID_ARGUMENT"),
        ("clear_subtasks", {"id": "1", "all": True}, "INVALID_ARGUMENT"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_refused_edit_changes_nothing(agent, action, arguments, code):
    agent.write_plan(task("1", subtasks=[task(1)]), task("2", "1"), task("3", "2"))
    stored, listed = agent.document(), agent.data("apm_task", "get_all", withSubtasks=True)
    assert agent.error(MODIFY, action, **arguments)["code"] == code
    assert agent.document() == stored
    assert agent.data("apm_task", "get_all", withSubtasks=True) == listed
    assert agent.create() == "4"


def test_damage_is_reported_and_blocks_no_unrelated_work(agent):
    agent.write_plan(task("1", "2"), task("2", "1"), task("3", "99"), task("4"), task("4", title="Twin"), task("5"))
    reply = agent.call("apm_dependencies", "add", id="5", dependsOn="1")
    assert warning_codes(reply) == ["REPEATED_IDS", "MISSING_DEPENDENCIES", "CIRCULAR_DEPENDENCIES"]
    agent.call(MODIFY, "add_subtask", id="1", title="Inside the cycle")
    assert agent.error(MODIFY, "update_status", id="4", status="done")["code"] == "AMBIGUOUS_ID"
    assert [each["id"] for each in agent.stored()["tasks"]] == ["1", "2", "3", "4", "4", "5"]
    assert warning_codes(agent.call("apm_dependencies", "fix")) == []


def test_an_edge_to_a_repeated_subtask_follows_the_first_that_had_the_id(agent):
    twins = [
        task("1", subtasks=[task("1.1")]),
        task("1", subtasks=[task("1.2")]),
        task("1", "3", subtasks=[task("1.2")]),
    ]
    agent.write_plan(*twins, task("3", "1.2"))
    assert warning_codes(agent.call("apm_dependencies", "fix")) == []
    assert (all_edges(agent.stored())["3"], all_edges(agent.stored())["5"]) == (["4.2"], ["3"])


@pytest.mark.parametrize("status", ["done", "review"])
@pytest.mark.parametrize(
    ("action", "arguments"),
    [
        ("add_subtask", {"id": "1", "taskId": "2"}),
        ("add_subtask", {"id": "1", "title": "One more thing"}),
        ("update_status", {"id": "1.1", "status": "pending"}),
    ],
)
def test_an_open_subtask_reopens_its_finished_task(agent, status, action, arguments):
    agent.write_plan(task("1", status=status, subtasks=[task(1, status="done")]), task("2", status="in-progress"))
    assert warning_codes(agent.call(MODIFY, action, **arguments)) == ["PARENT_REOPENED"]
    assert agent.data("apm_work", "claim", agent="ana")["task"]["id"] == "1"


def test_a_finished_subtask_leaves_its_finished_task_alone(agent):
    agent.write_plan(task("1", status="done"), task("2", status="done"))
    assert agent.data(MODIFY, "add_subtask", id="1", taskId="2")["task"]["status"] == "done"


def test_a_subtask_that_becomes_a_task_still_waits_for_what_its_parent_did(agent):
    agent.write_plan(task("1", status="done"), task("2"), task("3", "1", "4", subtasks=[task(1), task(2)]), task("4"))
    assert warning_codes(agent.call(MODIFY, "remove_subtask", id="3.1", convert=True)) == []
    assert all_edges(agent.stored())["5"] == ["4"]
    assert warning_codes(agent.call(MODIFY, "add_subtask", id="2", taskId="3.2")) == ["DEPENDENCIES_REMOVED"]


def test_a_claim_follows_a_subtask_that_becomes_a_task(agent):
    agent.write_plan(task("1", subtasks=[task(1), task(2)]))
    held = agent.data("apm_work", "claim", agent="ana", id="1.1")["claim"]["claimId"]
    agent.call(MODIFY, "remove_subtask", id="1.1", convert=True)
    assert agent.error("apm_work", "claim", agent="bo", id="2")["code"] == "TASK_CLAIMED"
    assert agent.data("apm_work", "complete", id="1.1", claimId=held, text="Done")["task"]["id"] == "2"


@pytest.mark.parametrize(("how", "fate"), [("convert", "is now"), ("confirm", "was removed")])
def test_a_holder_hears_that_a_subtask_has_left_its_task(agent, how, fate):
    agent.write_plan(task("1", subtasks=[task(1), task(2)]))
    done = {"id": "1", "claimId": agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"], "text": "Done"}
    agent.call(MODIFY, "remove_subtask", id="1.1", **{how: True})
    [update] = agent.error("apm_work", "complete", **done)["details"]["updates"]
    assert (update["id"], fate in update["text"]) == ("1.1", True)
    agent.call("apm_work", "complete", **done)
