"""Merges through real git."""

import json
import shutil

import pytest

from tests.support.commands import agentpm, commit_with_the_plan, git
from tests.support.mcp_client import Agent, task, warning_codes


@pytest.fixture(scope="module")
def origin(server, tmp_path_factory):
    agent = Agent(server, tmp_path_factory.mktemp("origin").resolve())
    git(agent.root, "init")
    (agent.root / ".gitattributes").write_bytes(b"*.png binary")
    for _ in range(2):
        agentpm("merge-driver", "--install", cwd=agent.root)
    tasks = [task(str(number)) for number in range(1, 11)]
    tasks[3]["subtasks"] = [task("4.1"), task("4.2")]
    agent.write_plan(*tasks, metadata={"apm": {"lastRequirementId": 6}})
    agent.set_status("1", "done")
    commit_with_the_plan(agent.root)
    return agent.root


@pytest.fixture
def clones(server, origin, tmp_path):
    return [Agent(server, shutil.copytree(origin, tmp_path.resolve() / name)) for name in ("ours", "theirs")]


def pull(clones, how="--no-rebase"):
    for each in clones:
        commit_with_the_plan(each.root)
    return git(clones[0].root, "pull", how, clones[1].root, "main", check=False)


def test_installing_twice_adds_one_line(origin):
    assert (origin / ".gitattributes").read_bytes() == b"*.png binary\napm-artifacts/artifacts.json merge=agentpm\n"


def test_installing_needs_a_repository(project):
    assert "git init" in agentpm("merge-driver", "--install", cwd=project, expect=2).stderr


@pytest.mark.parametrize(
    ("how", "first", "second"), [("--no-rebase", "ours", "theirs"), ("--rebase", "theirs", "ours")]
)
def test_both_add_task_11_subtask_4_3_and_requirement_r7(clones, how, first, second):
    for agent in clones:
        name = agent.root.name
        agent.call("apm_task_modify", "add_subtask", id="4", title=name)
        agent.create(name, dependencies=["4.3"])
        stored = agent.stored()
        stored["metadata"]["apm"]["requirements"] = [{"id": "R7", "title": name}]
        stored["tasks"][10]["apm"]["requirements"] = ["R7"]
        stored["tasks"][1]["dependencies"] = ["11"]
        agent.plan_file.write_text(json.dumps(stored, indent=2))

    done = pull(clones, how)

    assert done.returncode == 0, done.stderr
    assert "renumbered theirs: R7 → R8, 4.3 → 4.4, 11 → 12" in done.stderr
    stored = clones[0].stored()
    added = [
        (each["id"], each["title"], each["dependencies"], each["apm"]["requirements"]) for each in stored["tasks"][10:]
    ]
    assert added == [("11", first, ["4.3"], ["R7"]), ("12", second, ["4.4"], ["R8"])]
    assert [each["title"] for each in stored["tasks"][3]["subtasks"][2:]] == [first, second]
    assert [each["title"] for each in stored["metadata"]["apm"]["requirements"]] == [first, second]
    assert sorted(stored["tasks"][1]["dependencies"]) == ["11", "12"]
    created = clones[0].call("apm_task_modify", "create", title="Next")
    assert (created["data"]["task"]["id"], warning_codes(created)) == ("13", [])


def test_branches_of_one_clone_keep_their_ids(clones):
    agent = clones[0]
    for branch in ("feature", "other"):
        git(agent.root, "switch", "--create", branch, "main")
        agent.create(branch)
        commit_with_the_plan(agent.root)
    assert "renumbered" not in git(agent.root, "merge", "feature", "-m", "Merge").stderr
    assert [(each["id"], each["title"]) for each in agent.stored()["tasks"][10:]] == [
        ("11", "feature"),
        ("12", "other"),
    ]


def test_branches_keep_their_ids_in_a_project_below_the_top_of_the_repository(server, project):
    git(project, "init")
    agent = Agent(server, project / "web app")
    agent.root.mkdir()
    agent.create()
    agentpm("merge-driver", "--install", cwd=agent.root)
    commit_with_the_plan(agent.root)
    ids = {"feature": "2", "other": "3"}
    for branch in ids:
        git(project, "switch", "--create", branch, "main")
        agent.create(branch)
        commit_with_the_plan(agent.root)
    git(project, "merge", "feature", "-m", "Merge")
    assert {each["title"]: each["id"] for each in agent.stored()["tasks"][1:]} == ids


def test_clones_that_each_imported_one_file_have_one_copy(clones):
    for agent in clones:
        (agent.root / "tasks.json").write_text(json.dumps({"tasks": [task(1, title="A"), task(2, 1, title="B")]}))
    clones[1].create("Theirs")
    for agent in clones:
        agent.call("apm_plan", "import")
    assert pull(clones).returncode == 0
    added = {each["title"]: (each["id"], each["dependencies"]) for each in clones[0].stored()["tasks"][10:]}
    assert (len(clones[0].stored()["tasks"]), added) == (
        13,
        {"A": ("11", []), "B": ("12", ["11"]), "Theirs": ("14", [])},
    )


def test_a_true_conflict_stops_the_merge_with_both_values(clones):
    for agent in clones:
        agent.call("apm_task_modify", "update", id="2", title=f"By {agent.root.name}")
    clones[1].set_status("3", "done")
    done = pull(clones)
    assert done.returncode == 1
    assert 'both changed title; ours has "By ours", theirs has "By theirs"' in done.stderr
    assert git(clones[0].root, "status", "--short").stdout == "UU apm-artifacts/artifacts.json\n"
    text = clones[0].plan_file.read_text()
    marked = '<<<<<<< ours\n      "title": "By ours",\n=======\n      "title": "By theirs",\n>>>>>>> theirs\n'
    assert marked in text
    assert clones[0].error("apm_task", "get_all")["code"] == "PLAN_UNREADABLE"
    clones[0].plan_file.write_text(text.replace(marked, '"title": "By both",'))
    assert (clones[0].get("2")["title"], clones[0].get("3")["status"]) == ("By both", "done")


def test_a_side_that_cannot_be_read_is_merged_by_lines_and_stops_the_merge(clones):
    clones[0].set_status("2", "done")
    broken = clones[1].plan_file.read_text().replace('"Task 9"', "Task nine")
    clones[1].plan_file.write_text(broken)
    done = pull(clones)
    assert done.returncode == 1
    assert "their version, line" in done.stderr
    text = clones[0].plan_file.read_text()
    assert (text.count("Task nine"), text.count('"done"')) == (1, 2)
