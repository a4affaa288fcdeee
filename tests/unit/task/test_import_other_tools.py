import json

import pytest

from tests.support.importing import (
    BODY,
    FEATURE,
    ISSUES,
    PARAGRAPHS,
    TABLE,
    backlog_task,
    edges,
    imported,
    issue,
    lines,
)
from tests.support.mcp_client import task, warning_codes

NOTHING = {"tasks": 0, "subtasks": 0}


def test_beads(agent, save, nodes):
    comment = {"author": "ana", "text": "Seen\u2028twice", "created_at": "2026-01-02T00:00:00Z"}
    records = [
        issue("bd-a1", ("blocks", "bd-a1.1"), issue_type="epic", priority=0, design="How", acceptance_criteria="Works"),
        issue("bd-a1.1", ("parent-child", "bd-a1"), status="closed", close_reason="Merged", comments=[comment]),
        issue("bd-c3", ("parent-child", "bd-a1"), ("blocks", "bd-a1.1"), status="in_progress", priority=4),
        issue("bd-d4", ("discovered-from", "bd-c3"), ("blocks", "bd-c3"), ("blocks", "bd-x"), labels=["ui"]),
        issue("bd-x", status="tombstone"),
        issue("bd-e5", status="blocked"),
    ]
    save(ISSUES, lines(*records))
    data = imported(agent)
    stored = nodes()
    assert (data["format"], data["idMap"]["bd-c3"], data["idMap"]["bd-d4"]) == ("beads", "bd-a1.2", "bd-d4")
    assert edges(stored) == {"bd-a1.2": ["bd-a1.1"], "bd-d4": ["bd-a1.2"]}
    assert [(node["status"], node["priority"]) for node in stored.values()] == [
        *[("pending", "high"), ("done", "medium"), ("in-progress", "low")],
        *[("pending", "medium"), ("deferred", "medium")],
    ]
    assert stored["bd-a1"].items() >= {"details": "How", "testStrategy": "Works", "originalPriority": "P0"}.items()
    assert stored["bd-a1.1"]["apm"]["notes"][0].items() >= {"author": "ana", "text": "Seen\u2028twice"}.items()
    assert (stored["bd-d4"]["labels"], stored["bd-d4"]["relations"][0]["type"]) == (["ui"], "discovered-from")
    assert warning_codes(data) == ["RECORDS_SKIPPED", "STATUS_MAPPED"]

    records[3]["title"] = "Renamed"
    assert imported(agent, content=lines(*records))["imported"] == NOTHING
    save(ISSUES, lines(*records, issue("bd-f6", ("parent-child", "bd-c3"))).replace("\n", "\r\n").encode("utf-16"))
    assert imported(agent)["imported"] == {"tasks": 0, "subtasks": 1}
    assert nodes()["bd-a1.2"]["dependencies"] == ["bd-a1.1", "bd-a1.3"]


def test_nesting_hides_no_open_work_and_makes_no_cycle(agent, save, nodes):
    records = [
        issue("closed", status="closed"),
        issue("leftover", ("parent-child", "closed")),
        issue("epic"),
        issue("afterwards", ("parent-child", "epic"), ("blocks", "epic")),
        issue("hen", ("parent-child", "egg")),
        issue("egg", ("parent-child", "hen")),
    ]
    save(ISSUES, lines(*records))
    data = imported(agent)
    assert (data["imported"], warning_codes(data)) == ({"tasks": 6, "subtasks": 0}, ["NOT_NESTED"])
    assert edges(nodes()) == {"afterwards": ["epic"]}


def test_backlog(agent, save, nodes, project):
    files = {
        "tasks/task-014 - Board.md": backlog_task(
            "task-014",
            "UI: the board",
            "status: In Progress",
            "assignee: [@ana]",
            "created_date: 2026-01-02",
            body=BODY,
        ),
        "tasks/task-14.10.md": backlog_task("BACK-14.10", "Drag", "status: To Do", "dependencies: [task-14.1]"),
        "completed/task-14.1.md": backlog_task("task-14.1", "Columns", "status: Shipped", "parent_task_id: task-14"),
        "tasks/task-2.md": backlog_task("task-2", "No", "status: To Do", "dependencies:", "  - TASK-014"),
        "archive/tasks/task-2.md": backlog_task("task-2", "Old idea", "status: To Do").replace("\n", "\r\n"),
        "drafts/draft-2.md": backlog_task("DRAFT-2", "Some day", "status: Draft"),
        "tasks/readme.md": "# Tasks\n",
    }
    for name, text in files.items():
        save(f"backlog/{name}", text)
    data = imported(agent)
    stored = nodes()
    assert {name: (node["title"], node["status"]) for name, node in stored.items()} == {
        "2": ("No", "pending"),
        "14": ("UI: the board", "in-progress"),
        "14.1": ("Columns", "done"),
        "14.10": ("Drag", "pending"),
        "draft-2": ("Some day", "deferred"),
        "15": ("Old idea", "cancelled"),
    }
    assert edges(stored) == {"2": ["14"], "14.10": ["14.1"]}
    expected = {
        "description": "Show the board.\n## Why\nPeople ask.",
        "testStrategy": "- [x] #1 It scrolls",
        "details": "## Implementation Plan\n\n```md\n## Description\n```",
        "assignee": ["@ana"],
        "created_date": "2026-01-02",
    }
    assert stored["14"].items() >= expected.items()
    assert warning_codes(data) == ["STATUS_MAPPED", "ARCHIVED_TASKS", "IDS_RENUMBERED"]
    assert data["warnings"][1]["message"].endswith("cancelled: 15.")
    assert data["idMap"] == {
        "task-2": "2",
        "task-014": "14",
        "task-14.1": "14.1",
        "BACK-14.10": "14.10",
        "DRAFT-2": "draft-2",
        "task-2 (2)": "15",
    }

    (project / "backlog/tasks/task-2.md").rename(project / "backlog/completed/task-2.md")
    for place in (".", "backlog", "backlog/tasks", "backlog/drafts/draft-2.md"):
        assert imported(agent, input=place)["imported"] == NOTHING


def test_a_part_of_a_list_keeps_its_edges_to_what_was_imported_before(agent, save, nodes):
    agent.create("Ours")
    save("backlog/tasks/task-1.md", backlog_task("task-1", "First"))
    imported(agent)
    save("backlog/tasks/task-5.md", backlog_task("task-5", "Next", "dependencies: [task-1]"))
    imported(agent, input="backlog/tasks/task-5.md")
    imported(agent, content=lines(issue("bd-1"), issue("bd-2"), issue("bd-3")))
    imported(agent, content=lines(issue("bd-2"), issue("bd-3"), issue("bd-4", ("blocks", "bd-1"))))
    assert edges(nodes()) == {"5": ["2"], "bd-4": ["bd-1"]}


def test_spec_kit(agent, save, nodes):
    save("specs/001-albums/tasks.md", FEATURE)
    data = imported(agent)
    stored = nodes()
    assert (data["imported"], data["warnings"]) == ({"tasks": 5, "subtasks": 9}, [])
    assert data["idMap"]["T005"] == "2.3"
    assert edges(stored) == {
        "2": ["1"],
        "3": ["1"],
        "4": ["2"],
        "5": ["2", "3", "4"],
        "1.2": ["1.1"],
        "2.3": ["2.1", "2.2"],
        "3.1": ["2.3"],
        "4.1": ["3.2"],
        "3.2": ["2.1", "2.2"],
    }
    assert [(stored[name]["status"], stored[name]["priority"]) for name in "123"] == [
        *[("done", "medium"), ("in-progress", "high"), ("pending", "low")]
    ]
    assert stored["2"]["testStrategy"] == "Open the page and check that:\n- albums show"
    assert stored["2.2"].items() >= {"title": "Photo model", "details": "- with EXIF", "labels": ["P", "US1"]}.items()
    assert stored["1.2"]["title"] == "Configure linting"

    renumbered = FEATURE.replace("- [ ] T009 Docs", "- [ ] T009 Profile\n- [ ] T010 Docs")
    save("specs/001-albums/tasks.md", renumbered)
    save("specs/002-tags/tasks.md", FEATURE)
    assert imported(agent, tag="001")["imported"] == {"tasks": 0, "subtasks": 1}
    assert imported(agent)["imported"] == {"tasks": 5, "subtasks": 9}
    assert nodes()["10"]["dependencies"] == ["7", "8", "9"]
    assert ["001-albums" in nodes()["1"]["details"], "002-tags" in nodes()["6"]["details"]] == [True, True]


def test_a_phase_is_an_epic_whose_parallel_steps_go_to_separate_agents(agent):
    imported(agent, content=FEATURE.replace("[x] T003", "[ ] T003"))
    claimed = [agent.data("apm_work", "claim", agent=name)["task"] for name in "abc"]
    assert [each["title"] for each in claimed[:2]] == ["Album model", "Photo model"]
    assert claimed[2] is None


@pytest.mark.parametrize("content", [TABLE, PARAGRAPHS], ids=["table", "paragraphs"])
def test_steps_without_checkboxes(agent, nodes, content):
    imported(agent, content=content)
    assert [(node["title"], node["status"], node["dependencies"]) for node in nodes()["1"]["subtasks"]] == [
        ("Add the parser", "done", []),
        ("Add the printer", "pending", []),
        ("Test the parser", "in-progress", ["1.1"]),
    ]


def test_a_step_that_is_commented_out_is_reported(agent):
    data = imported(agent, content=FEATURE + "<!--\n- [ ] T900 A sample\n-->")
    assert data["imported"] == {"tasks": 5, "subtasks": 9}
    assert [each["message"] for each in data["warnings"]] == ["These comments were left out: - [ ] T900 A sample."]


def test_open_checkboxes_that_are_no_steps_are_reported(agent):
    loose = "## Phase 6: Later\n- [ ] Translate it\n## Validation Checklist\n- [ ] Every story has tasks\n"
    [warning] = imported(agent, content=FEATURE + loose)["warnings"]
    assert (warning["code"], warning["message"].endswith("tasks: Phase 6: Later.")) == ("RECORDS_SKIPPED", True)


def test_files_that_were_pasted_or_reformatted(agent, save, nodes):
    assert imported(agent, content=FEATURE.replace(" ", "\xa0"))["imported"] == {"tasks": 5, "subtasks": 9}
    imported(agent, content=backlog_task("task-7", "Pasted", "status: Done").replace(" ", "\xa0"))
    save(ISSUES, [issue("bd-1", ("blocks", "bd-2")), issue("bd-2")])
    imported(agent)
    assert (nodes()["7"]["status"], nodes()["bd-1"]["dependencies"]) == ("done", ["bd-2"])


def test_json_that_was_copied_with_its_fence(agent, nodes):
    imported(agent, content=f"```jsonl\n{lines(issue('bd-1'), issue('bd-2'))}```")
    imported(agent, content=f"```json\n{json.dumps({'tasks': [task(1)]})}\n```\n")
    assert list(nodes()) == ["bd-1", "bd-2", "1"]


def test_a_mermaid_graph_orders_the_phases(agent, nodes):
    graph = "## Graph\n```mermaid\ngraph TD\n  A[Phase 2: Browse] --> B[Phase 3: Share]\n```\n"
    imported(agent, content=FEATURE + graph)
    assert nodes()["3"]["dependencies"] == ["2"]


@pytest.mark.parametrize(
    ("name", "content", "code", "said"),
    [
        (ISSUES, lines(issue("a")) + '{"id": "b", "ti', "PLAN_UNREADABLE", "line 2"),
        (ISSUES, lines(issue("a")) + "<<<<<<< HEAD\n", "PLAN_UNREADABLE", "conflict markers"),
        (ISSUES, lines(issue("a", status="tombstone")), "PLAN_EMPTY", "no tasks"),
        ("task-1.md", backlog_task("task-1", "A", "labels: [a"), "PLAN_UNREADABLE", "not YAML"),
        ("task-1.md", backlog_task("task-1", "A", "a: [&x [1], *x]"), "PLAN_UNREADABLE", "alias"),
        ("prd.md", "# A shop\n\nIt sells things.\n", "PLAN_EMPTY", "requirements document"),
    ],
)
def test_bad_input_is_named(agent, save, name, content, code, said):
    save(name, content)
    error = agent.error("apm_plan", "import", input=name)
    assert error["code"] == code
    assert said in error["message"]
    assert agent.error("apm_task", "get_all")["code"] == "PLAN_NOT_FOUND"


def test_a_project_with_two_tools_names_the_other(agent, save):
    save(ISSUES, lines(issue("a")))
    save("tasks/tasks.json", {"tasks": [task(1)]})
    data = imported(agent)
    assert (data["format"], warning_codes(data)) == ("taskmaster", ["OTHER_SOURCES"])
    assert "issues.jsonl" in data["warnings"][0]["message"]


@pytest.mark.parametrize("order", [1, -1], ids=["path first", "content first"])
def test_a_feature_is_one_list_whether_it_comes_by_path_or_as_content(agent, save, order):
    save("specs/001-albums/tasks.md", FEATURE)
    first, second = [{}, {"content": FEATURE}][::order]
    imported(agent, **first)
    again = imported(agent, **second)
    assert (again["imported"], again["warnings"]) == (NOTHING, [])
    longer = FEATURE.replace("T009 Docs", "T009 Docs\n- [ ] T010 Profile")
    assert imported(agent, content=longer)["imported"] == {"tasks": 0, "subtasks": 1}
    save("specs/001-albums/tasks.md", longer)
    assert imported(agent)["imported"] == NOTHING
    assert imported(agent, content=TABLE)["imported"] == {"tasks": 1, "subtasks": 3}


def test_deleted_tasks_stay_deleted(agent):
    imported(agent, content=FEATURE)
    agent.call("apm_plan", "undo")
    data = imported(agent, content=FEATURE)
    assert data["warnings"] == []
    agent.call("apm_task_modify", "delete", id=data["idMap"]["phase 5"], confirm=True)
    agent.call("apm_task_modify", "remove_subtask", id=data["idMap"]["T007"])
    before = agent.data("apm_task", "get_all", withSubtasks=True)
    again = imported(agent, content=FEATURE)
    assert (again["imported"], warning_codes(again)) == (NOTHING, ["RECORDS_SKIPPED"])
    assert agent.data("apm_task", "get_all", withSubtasks=True) == before


def test_a_new_task_does_not_wait_for_a_deleted_one_and_a_list_deleted_whole_comes_back(agent, save, nodes):
    save(ISSUES, lines(issue("a"), issue("b")))
    imported(agent)
    agent.call("apm_task_modify", "delete", id="a")
    save(ISSUES, lines(issue("a"), issue("b"), issue("c", ("blocks", "a"), ("blocks", "b"))))
    imported(agent)
    assert {name: node["dependencies"] for name, node in nodes().items()} == {"b": [], "c": ["b"]}
    for name in "cb":
        agent.call("apm_task_modify", "delete", id=name)
    data = imported(agent)
    assert (data["imported"]["tasks"], warning_codes(data)) == (3, ["DELETED_TASKS_RETURNED"])


def test_a_field_that_the_source_calls_original_status_is_kept(agent, save, nodes):
    save("backlog/drafts/draft-1.md", backlog_task("draft-1", "A", "status: Draft", "originalStatus: Idea"))
    imported(agent)
    imported(agent, content=lines(issue("bd-1", status="blocked", originalStatus="open")))
    kept = [(node["status"], node["originalStatus"], node["originalStatus2"]) for node in nodes().values()]
    assert kept == [("deferred", "Idea", "Draft"), ("deferred", "open", "blocked")]


def test_a_beads_epic_is_shared_out_and_its_fields_are_ours(agent, save):
    children = [issue(f"t-1.{n}", ("parent-child", "t-1")) for n in (1, 2)]
    found = issue("t-2", ("discovered-from", "t-1.2"), issue_type="bug", labels=["ui"], priority=4)
    save(ISSUES, lines(issue("t-1", issue_type="epic"), *children, found))
    imported(agent)
    assert agent.get("t-2").items() >= {"type": "bug", "labels": ["ui"], "discoveredFrom": "t-1.2"}.items()
    assert [agent.data("apm_work", "claim", agent=name)["task"]["id"] for name in "ab"] == ["t-1.1", "t-1.2"]


def test_backlog_and_spec_kit_name_labels_and_files(agent, save):
    save("task-1.md", "---\nid: task-1\ntitle: A\ntype: bug\nlabels: [ui]\nmodified_files:\n  - src/a.py\n---\n")
    save(
        "tasks.md",
        "## Phase 1\n- [ ] T001 [US1] Add read/write to `src/db.py` and tests/db/, as at https://a.io/b.md\n",
    )
    imported(agent, input="task-1.md")
    imported(agent, input="tasks.md")
    assert agent.get("1").items() >= {"type": "bug", "labels": ["ui"], "files": ["src/a.py"]}.items()
    assert agent.get("2.1").items() >= {"labels": ["US1"], "files": ["src/db.py", "tests/db/"]}.items()
