import json

import pytest

from tests.support.importing import TASKS, edges, imported, named, tagged
from tests.support.mcp_client import task, warning_codes


@pytest.mark.parametrize(
    ("stored", "active", "tag", "expected", "codes"),
    [
        (tagged(master=named("M"), ui=named("U")), None, None, "M", ["OTHER_TAGS"]),
        (tagged(master=named("M"), ui=named("U")), "ui", None, "U", ["OTHER_TAGS"]),
        (tagged(master=named("M"), ui=named("U")), "ui", "MASTER", "M", ["OTHER_TAGS"]),
        (tagged(master=named("M"), ui=[]), "ui", None, "M", ["ACTIVE_TAG_EMPTY"]),
        (tagged(master=[], ui=named("U")), None, None, "U", []),
        ({"version": "1", "created": "now", "tags": tagged(master=[]), "tasks": named("F")}, None, None, "F", []),
        ({"version": "1", "tags": tagged(ui=named("U")), "tasks": []}, None, None, "U", []),
        (tagged(tasks=named("T")), None, None, "T", []),
        (tagged(tags=named("T")), None, None, "T", []),
        ({"tasks": named("F"), **tagged(master=named("M"))}, None, None, "M", ["OTHER_TAGS"]),
        ({"master": named("M")}, None, None, "M", []),
        ({"ui": named("U"), **tagged(master=named("M"))}, None, None, "M", ["OTHER_TAGS"]),
        ({"ui": named("U"), **tagged(master=named("M"))}, "ui", None, "U", ["OTHER_TAGS"]),
        ({"tags": {"ui": named("U")}, "tasks": []}, None, None, "U", []),
        ({"tasks": named("F"), "milestones": named("Beta")}, None, None, "F", []),
        (named("L"), None, None, "L", []),
    ],
)
def test_the_right_tag_is_taken(agent, save, nodes, stored, active, tag, expected, codes):
    save(TASKS, stored)
    if active:
        save(".taskmaster/state.json", {"currentTag": active})
    assert warning_codes(imported(agent, input=TASKS, tag=tag)) == codes
    assert [node["title"] for node in nodes().values()] == [expected]


def test_dependencies_in_every_form(agent, save, nodes):
    subtasks = [task(1), task(2, 1, 4), task(3, "2", "setup"), *(task(n) for n in range(5, 10)), task(10), "Last"]
    tasks = [task(1), task("2", subtasks=subtasks), task("setup", "2.1,2.2, 1"), task(4, "TENTH", 1, "1")]
    save(TASKS, json.dumps({"tasks": tasks}).replace('"TENTH"', "2.10"))
    codes = warning_codes(imported(agent))
    assert edges(nodes()) == {
        "2.2": ["2.1", "4"],
        "2.3": ["2.2", "setup"],
        "setup": ["2.1", "2.2", "1"],
        "4": ["2.10", "1"],
    }
    assert nodes()["2.11"]["title"] == "Last"
    assert codes == ["AMBIGUOUS_DEPENDENCIES"]


def test_damage_is_kept_and_named(agent, save, nodes):
    same_id = [task(1, title=f"Step {n}") for n in range(8)]
    deep = [task(1, subtasks=[task(1, title="Inner"), task(2, 1, title="Next")]), task(2, 1)]
    tasks = [
        task(1, status="done", subtasks=same_id),
        task(2, status="blocked", subtasks=deep),
        task(3, 4),
        task(4, 3, 5),
        task(4, title="Also four"),
    ]
    save(TASKS, tagged(master=tasks))
    data = imported(agent)
    stored = nodes()
    assert data["imported"] == {"tasks": 5, "subtasks": 12}
    assert [stored[f"1.{n + 1}"]["title"] for n in range(8)] == [f"Step {n}" for n in range(8)]
    assert edges(stored) == {"2.1": ["2.3", "2.4"], "2.4": ["2.3"], "2.2": ["2.1"], "3": ["4"], "4": ["3", "5"]}
    assert (stored["2"]["status"], stored["2"]["originalStatus"]) == ("deferred", "blocked")
    assert data["idMap"].items() >= {"1.1 (8)": "1.8", "2.1.2": "2.4", "4 (2)": "6"}.items()
    assert set(warning_codes(data)) == {
        *("STATUS_MAPPED", "SUBTASKS_FLATTENED", "IDS_RENUMBERED", "OPEN_SUBTASKS"),
        *("MISSING_DEPENDENCIES", "CIRCULAR_DEPENDENCIES"),
    }
    assert agent.data("apm_task", "get_next")["nextTask"]["id"] == "6"
    assert imported(agent)["imported"] == {"tasks": 0, "subtasks": 0}


def test_ids_that_were_ever_used_are_remapped(agent, save, nodes):
    for title in ("Ours", "Also ours", "Deleted"):
        agent.create(title)
    agent.call("apm_task_modify", "delete", id="3")
    save(TASKS, tagged(master=[task(1, 2, subtasks=[task(1), task(2, 1)]), task(3, "1.2"), task(4, 3)]))
    assert imported(agent)["idMap"] == {"1": "5", "1.1": "5.1", "1.2": "5.2", "3": "6", "4": "4"}
    assert edges(nodes()) == {"5": ["missing-2"], "5.2": ["5.1"], "6": ["5.2"], "4": ["6"]}


def test_a_grown_file_adds_only_what_is_new(agent, save, nodes):
    tasks = named("Schema", "API", "Docs")
    tasks[1] |= {"subtasks": [task(1, title="Routes")], "dependencies": [4]}
    save(TASKS, tagged(master=tasks))
    imported(agent)
    agent.call("apm_task_modify", "update", id="1", title="Renamed here", description="Rewritten here")
    agent.call("apm_task_modify", "add_subtask", id="2", title="Added here")
    unchanged = agent.document()
    assert imported(agent)["skipped"] == {"tasks": 3, "subtasks": 1}
    assert agent.document() == unchanged

    tasks[1]["title"] = "Renamed there"
    tasks[1]["subtasks"].append(task(2, 1, title="Errors"))
    tasks[2] = task(3, title="Took the id of Docs")
    save(TASKS, tagged(master=[*tasks, task(4, 1, title="Auth")]))
    data = imported(agent)

    assert data["imported"] == {"tasks": 2, "subtasks": 1}
    assert data["idMap"] == {"1": "1", "2": "2", "2.1": "2.1", "2.2": "2.3", "3": "5", "4": "4"}
    assert edges(nodes()) == {"2": ["4"], "2.3": ["2.1"], "4": ["1"]}
    assert [nodes()[name]["title"] for name in "123"] == ["Renamed here", "API", "Docs"]
    assert warning_codes(data) == ["SOURCE_DIFFERS"]


def test_a_second_import_closes_what_the_source_has_closed_since(agent, save, nodes):
    def source(status, second="pending"):
        parts = [task(1, status=status), task(2)]
        return tagged(master=[task(1, status=status), task(2, status=second), task(3, 1, subtasks=parts)])

    save(TASKS, source("pending"))
    imported(agent)
    save(TASKS, source("done", "cancelled"))
    reply = agent.call("apm_plan", "import")
    assert (reply["data"]["updated"], warning_codes(reply["data"])) == (3, [])
    assert reply["message"].endswith("updated 3 of those (1, 2, 3.1)")
    assert [node["status"] for node in nodes().values()] == ["done", "cancelled", "pending", "done", "pending"]
    assert agent.data("apm_work", "claim", agent="ana")["task"]["id"] == "3"
    save(TASKS, source("pending"))
    assert (imported(agent)["updated"], nodes()["1"]["status"]) == (0, "done")


@pytest.mark.parametrize(
    "calls",
    [
        [("apm_work", "claim", {"agent": "ana", "id": "1"})],
        [("apm_work", "claim", {"agent": "ana", "id": "1.1"})],
        [("apm_task_modify", "update_status", {"id": "1", "status": each}) for each in ("deferred", "pending")],
        [("apm_task_modify", "add_subtask", {"id": "1", "title": "Added here"})],
    ],
)
def test_a_task_that_was_touched_here_stays_open_and_is_named(agent, save, nodes, calls):
    save(TASKS, tagged(master=[task(1, subtasks=[task(1)])]))
    imported(agent)
    for tool, action, arguments in calls:
        agent.call(tool, action, **arguments)
    save(TASKS, tagged(master=[task(1, status="done", subtasks=[task(1)])]))
    assert "done or cancelled in the source" in imported(agent)["warnings"][0]["message"]
    assert nodes()["1"]["status"] in ("pending", "in-progress")


def test_what_was_reopened_here_is_not_closed_by_the_same_source(agent, save, nodes):
    save(TASKS, tagged(master=[task(1, status="done")]))
    imported(agent)
    agent.call("apm_task_modify", "update_status", id="1", status="pending")
    assert (warning_codes(imported(agent)), nodes()["1"]["status"]) == (["SOURCE_DIFFERS"], "pending")


def test_projects_and_tags_are_told_apart_and_copies_are_not(agent, save, nodes):
    shop, blog = named("Set up", "Cart", "Pay"), named("Set up", "Posts", "Feed")
    save(TASKS, tagged(master=shop, next=shop))
    counts = [
        imported(agent, **arguments)["imported"]["tasks"]
        for arguments in (
            {},
            {"tag": "next"},
            {"input": str(save(f"../blog/{TASKS}", tagged(master=blog)).parents[2])},
            {"input": str(save("../old/tasks/tasks.json", {"tasks": blog}).parents[1])},
            {"content": json.dumps(tagged(master=[*shop, task(4)]))},
            {"content": json.dumps(tagged(master=named("Set up", "Maps")))},
        )
    ]
    assert counts == [3, 3, 3, 0, 1, 2]
    assert len(nodes()) == 12


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(agent, save, nodes, encoding):
    text = json.dumps({"Master": {"Tasks": [{"ID": 1, "Title": "Ação", "Status": "In Progress"}]}}, ensure_ascii=False)
    save(TASKS, text.replace(", ", ",\r\n").encode(encoding))
    imported(agent)
    assert nodes()["1"].items() >= {"title": "Ação", "status": "in-progress"}.items()


def test_warnings_name_only_tasks_that_were_added_and_by_their_new_ids(agent, save):
    agent.create("Ours")
    subtasks = [task(1, subtasks=[task(1)]), task(2, "1")]
    save(TASKS, tagged(master=[task(1, status="blocked", subtasks=subtasks)]))
    named_ids = {each["code"]: each["message"].rpartition(": ")[2] for each in imported(agent)["warnings"]}
    assert named_ids == {
        "STATUS_MAPPED": '2 ("blocked").',
        "SUBTASKS_FLATTENED": "2.1.",
        "AMBIGUOUS_DEPENDENCIES": "2.2.",
    }
    assert imported(agent)["warnings"] == []


def test_an_untagged_list_beside_master_is_another_version_of_it(agent, save, nodes):
    save(TASKS, {"tasks": named("Schema", "API", "Docs"), **tagged(master=named("Schema", "API"))})
    assert "master-2 (3 tasks)" in imported(agent)["warnings"][0]["message"]
    imported(agent, tag="master-2")
    assert [node["title"] for node in nodes().values()] == ["Schema", "API", "Docs"]
