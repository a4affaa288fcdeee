"""PLAN_REWOUND says what is missing now, and says the same in every process."""

import json

import pytest

from tests.support.commands import commit_with_the_plan, git
from tests.support.mcp_client import Agent, mcp_server, warning_codes


@pytest.fixture(scope="module")
def other_server():
    with mcp_server() as running:
        yield running


def warnings(agent):
    return warning_codes(agent.call("apm_task", "get_all"))


def edit_by_hand(agent, edit):
    stored = agent.stored()
    edit(*stored["tasks"])
    agent.plan_file.write_text(json.dumps(stored))


@pytest.fixture
def rewound(agent, repository):
    """Git has dropped that 1 is done, and 1 has been renamed since."""
    agent.create("One")
    agent.create("Two")
    commit_with_the_plan(repository)
    agent.set_status("1", "done")
    git(repository, "checkout", "--", ".")
    agent.call("apm_task_modify", "update", id="1", title="Renamed")
    assert warnings(agent) == ["PLAN_REWOUND"]
    return 4


def bring_back_by_hand(agent):
    edit_by_hand(agent, lambda one, _: one.update(status="done"))


@pytest.mark.parametrize("by_hand", [False, True])
def test_work_that_came_back_may_be_changed_again(agent, other_server, rewound, by_hand):
    bring_back_by_hand(agent) if by_hand else agent.call("apm_plan", "undo", changeId=rewound)
    agent.set_status("1", "pending")
    assert warnings(agent) == warnings(Agent(other_server, agent.root)) == []


def test_undoing_the_undo_warns_again(agent, rewound):
    agent.call("apm_plan", "undo", changeId=rewound)
    agent.call("apm_plan", "undo", changeId=rewound + 2)
    assert warnings(agent) == ["PLAN_REWOUND"]


@pytest.mark.usefixtures("rewound")
def test_what_came_back_and_is_dropped_again_is_a_new_rewind(agent):
    bring_back_by_hand(agent)
    agent.set_status("2", "done")
    edit_by_hand(agent, lambda one, _: one.update(details="By hand"))
    assert warnings(agent) == []
    edit_by_hand(agent, lambda one, _: one.update(status="pending"))
    assert warnings(agent) == ["PLAN_REWOUND"]
    agent.undo_latest()
    assert [(each["title"], each["status"]) for each in agent.stored()["tasks"]] == [
        ("Renamed", "done"),
        ("Two", "done"),
    ]


def test_a_note_is_missed_though_a_teammates_has_taken_its_place(agent):
    agent.create()
    agent.call("apm_work", "note", id="1", text="Mien")
    edit_by_hand(agent, lambda one: one["apm"]["notes"][0].update(text="Mine"))
    assert warnings(agent) == []
    agent.set_status("1", "done")
    edit_by_hand(agent, lambda one: one["apm"]["notes"][0].update(author="bo", text="Theirs"))
    assert warnings(agent) == ["PLAN_REWOUND"]
    agent.undo_latest()
    assert sorted(note["text"] for note in agent.get("1")["notes"]) == ["Mine", "Theirs"]


def test_a_subtask_may_be_moved_by_hand_and_back(agent):
    def move(source, target):
        target["subtasks"] = [source["subtasks"].pop() | {"id": f"{target['id']}.1"}]

    agent.create("One")
    agent.create("Two")
    agent.call("apm_task_modify", "add_subtask", id="1", title="Wanderer")
    edit_by_hand(agent, move)
    agent.call("apm_work", "note", id="1", text="Lighter now")
    edit_by_hand(agent, lambda one, two: move(two, one))
    assert warnings(agent) == []


def test_a_deleted_task_that_git_restored_may_be_edited_by_hand(agent, repository):
    agent.create("One")
    agent.create("Two")
    commit_with_the_plan(repository)
    agent.call("apm_task_modify", "delete", id="2")
    git(repository, "checkout", "--", ".")
    agent.set_status("1", "done")
    edit_by_hand(agent, lambda _, two: two.update(details="By hand"))
    assert [each["action"] for each in agent.data("apm_plan", "history")["changes"]].count("rewind") == 1
    agent.call("apm_plan", "accept")
    edit_by_hand(agent, lambda _, two: two.update(details="Again"))
    assert warnings(agent) == []


def test_a_subtask_that_moved_does_not_hide_what_its_parent_lost(agent):
    def as_a_teammate_has_it(one, two):
        two["subtasks"] = [one["subtasks"].pop() | {"id": "2.1"}]
        one["status"] = "pending"

    agent.create("One")
    agent.create("Two")
    agent.call("apm_task_modify", "add_subtask", id="1", title="Wanderer")
    agent.set_status("1", "done")
    edit_by_hand(agent, as_a_teammate_has_it)
    assert warnings(agent) == ["PLAN_REWOUND"]
    agent.undo_latest()
    assert [(each["status"], len(each["subtasks"])) for each in agent.stored()["tasks"]] == [
        ("done", 0),
        ("pending", 1),
    ]
