"""What every tool does with its arguments, on each revision of the protocol."""

import json
from urllib.parse import quote

import pytest

from benchmarks.stdio_client import StdioClient
from tests.support.mcp_client import mcp_server, task, warning_codes


def test_more_is_accepted_than_is_advertised(agent):
    agent.write_plan(task("1"), task("2"))
    created = agent.data("apm_task_modify", "CREATE", title=2024, dependencies=[1, "2"], priority="High")["task"]
    assert (created["title"], created["dependencies"], created["priority"]) == ("2024", ["1", "2"], "high")
    assert agent.set_status(1, "In_Progress")["data"]["updatedTasks"][0]["status"] == "in-progress"
    listed = agent.data("apm_task", "get_all", withSubtasks="true", limit="1", status=None)["tasks"]
    assert [each["subtasks"] for each in listed] == [[]]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ({}, "get_all"),
        ({"action": "get_everything"}, "get_all"),
        ({"action": "get_single"}, "needs id"),
        ({"action": "get_single", "id": " "}, "needs id"),
        ({"action": "get_single", "id": {"a": 1}}, "a string"),
        ({"action": "filter_by_status", "status": "finished"}, "in-progress"),
        ({"action": "get_all", "with_subtasks": True}, "Did you mean 'withSubtasks'"),
        ({"action": "get_all", "limit": 0}, "from 1"),
        ({"action": "get_all", "projectRoot": "relative/path"}, "absolute"),
        ({"action": "get_all", "projectRoot": "/no/such/folder"}, "not a folder"),
        ({"action": "get_all", "projectRoot": None}, "PROJECT_ROOT"),
        ({"action": "get_all", "file": "../outside.json"}, "outside the project"),
        ({"action": "get_all", "file": ".git/config"}, "git's own"),
        ({"action": "get_all", "file": "a\0b"}, "not a usable path"),
    ],
)
def test_a_bad_argument_says_what_to_do(agent, arguments, hint):
    error = agent.error("apm_task", **arguments)
    assert error["code"] == "INVALID_ARGUMENT"
    assert hint in error["message"]


def test_an_argument_of_another_action_is_ignored_with_a_warning_unless_empty(agent):
    agent.create()
    assert warning_codes(agent.call("apm_task", "get_next", id="7")) == ["ARGUMENT_IGNORED"]
    assert warning_codes(agent.call("apm_task", "get_next", id="", withSubtasks=False)) == []


def test_a_symlink_does_not_lead_out_of_the_project(agent, tmp_path):
    (agent.root / "link").symlink_to(tmp_path)
    agent.create()
    assert agent.error("apm_task_modify", "create", title="x", file="link/plan.json")["code"] == "INVALID_ARGUMENT"
    assert agent.error("apm_task_generate", output="link")["code"] == "INVALID_ARGUMENT"
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


def test_the_root_may_be_a_url_or_percent_encoded(server, project):
    root = project / "my app é"
    root.mkdir()
    for spelling in (root.as_uri(), quote(str(root)), f"{root}/"):
        reply = server.call("apm_task_modify", action="create", title="x", projectRoot=spelling)
        assert reply["data"]["tasksPath"] == str(root / "apm-artifacts/artifacts.json")


def test_file_names_a_plan_of_its_own(agent):
    agent.create("Default")
    assert agent.create("Other", file="plans/q3.json") == "1"
    assert json.loads((agent.root / "plans/q3.json").read_text())["tasks"][0]["title"] == "Other"
    assert agent.data("apm_task", "get_single", id="1", file=str(agent.plan_file))["task"]["title"] == "Default"


def test_the_oldest_and_the_last_handshake_revisions_work(project):
    with StdioClient(env={"PROJECT_ROOT": str(project)}) as oldest:
        assert oldest.call("apm_task_modify", action="create", title="Old").reply["data"]["task"]["id"] == "1"
    with mcp_server(mode="legacy") as legacy:
        assert (
            legacy.call("apm_task", action="get_next", projectRoot=str(project))["data"]["nextTask"]["title"] == "Old"
        )


def test_the_projects_folder_is_refused_as_a_file(agent):
    for file in (".", str(agent.root)):
        for action, arguments in (("expand", {"id": "1"}), ("create", {"title": "A"})):
            error = agent.error("apm_task_modify", action, file=file, **arguments)
            assert (error["code"], error["details"]) == ("INVALID_ARGUMENT", {"argument": "file"})
    assert list(agent.root.iterdir()) == []
