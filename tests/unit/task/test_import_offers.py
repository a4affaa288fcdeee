"""After an import, agents are offered what the other tool would have offered."""

import pytest

from tests.support.importing import ISSUES, backlog_task, edges, imported, issue, lines
from tests.support.mcp_client import warning_codes


def offered(agent, **arguments):
    """Give the titles of all that separate agents can claim at once."""
    titles = []
    while task := agent.data("apm_work", "claim", agent=f"agent {len(titles)}", **arguments)["task"]:
        titles.append(task["title"].removeprefix("Issue "))
    return sorted(titles)


def under(parent):
    return "parent-child", parent


def said(data, code):
    return " ".join(each["message"] for each in data["warnings"] if each["code"] == code)


def test_children_wait_for_what_their_nested_epics_wait_for(agent, nodes):
    records = [
        issue("k", issue_type="epic"),
        issue("k.1", under("k")),
        issue("k.2", under("k"), ("blocks", "k.1"), issue_type="epic"),
        issue("inner", under("k.2"), issue_type="epic"),
        issue("shelves", under("inner")),
    ]
    data = imported(agent, content=lines(*records))
    assert nodes()[data["idMap"]["shelves"]]["dependencies"] == ["k.1"]
    assert offered(agent) == ["k.1"]


def test_an_epic_that_waits_for_its_own_children_does_not_stall_them(agent):
    inner = issue("inner", under("top"), ("blocks", "a"), ("blocks", "b"), issue_type="epic")
    records = [issue("top", issue_type="epic"), inner, issue("a", under("inner")), issue("b", under("inner"))]
    imported(agent, content=lines(*records))
    assert offered(agent) == ["a", "b"]


def test_a_child_that_stays_top_level_still_waits_with_its_open_parent(agent):
    records = [
        issue("lease"),
        issue("shut", ("blocks", "lease"), status="closed"),
        issue("free", under("shut")),
        issue("inner", under("shut"), ("blocks", "lease"), issue_type="epic"),
        issue("shelves", under("inner")),
    ]
    imported(agent, content=lines(*records))
    assert offered(agent) == ["free", "lease"]


def waiting(name, gate):
    edge = {"depends_on_id": "spawner", "type": "waits-for", "metadata": f'{{"gate":"{gate}"}}'}
    return issue(name, dependencies=[edge])


@pytest.mark.parametrize(
    ("statuses", "expected", "is_warned"),
    [
        (("open", "open"), ["a", "b"], True),
        (("closed", "open"), ["any", "b"], False),
        (("closed", "closed"), ["all", "any"], False),
    ],
)
def test_waits_for_waits_for_the_children(agent, statuses, expected, is_warned):
    children = [issue(name, under("spawner"), status=status) for name, status in zip("ab", statuses, strict=True)]
    gates = waiting("all", "all-children"), waiting("any", "any-children")
    data = imported(agent, content=lines(issue("spawner", status="closed"), *children, *gates))
    assert offered(agent) == expected
    assert ("WAITS_FOR_ALL" in warning_codes(data)) is is_warned


def test_waits_for_an_issue_that_has_no_children_yet_waits_for_that(agent):
    imported(agent, content=lines(issue("spawner"), waiting("all", "all-children")))
    assert offered(agent) == ["spawner"]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        *(({"issue_type": kind}, kind) for kind in ("message", "agent", "role", "rig", "gate", "merge-request")),
        ({"is_template": True}, "template"),
        ({"is_template": 1}, "template"),
        ({"ephemeral": True}, "ephemeral"),
        ({"pinned": 1}, "pinned"),
        ({"defer_until": "2999-06-01T00:00:00.123456789-07:00"}, "until 2999-06-01"),
        ({"defer_until": "2999-06-01 00:00:00"}, "until 2999-06-01"),
    ],
)
def test_what_is_no_work_is_kept_and_named_but_not_offered(agent, nodes, fields, reason):
    work = issue("work", is_template=0, pinned=False, defer_until="2001-01-01T00:00:00Z")
    data = imported(agent, content=lines(issue("other", **fields), work, issue("old", status="closed", **fields)))
    assert offered(agent) == ["work"]
    assert said(data, "NOT_OFFERED").endswith(f": other ({reason}).")
    assert [nodes()[name]["status"] for name in ("other", "old")] == ["deferred", "done"]


def test_the_parts_of_a_template_or_of_deferred_work_are_not_offered(agent, nodes):
    records = [
        issue("top", issue_type="epic"),
        issue("later", under("top"), issue_type="epic", defer_until="2999-01-01T00:00:00Z"),
        issue("part", under("later")),
        issue("now", under("top")),
        issue("form", issue_type="epic", is_template=True),
        issue("form.1", under("form")),
        issue("robot", issue_type="agent"),
        issue("chore", under("robot")),
    ]
    imported(agent, content=lines(*records))
    assert offered(agent) == ["chore", "now"]
    assert nodes()["form.1"]["status"] == "pending"  # so one change of status lets the whole epic go


def test_a_gate_blocks_and_a_pinned_issue_does_not(agent):
    blockers = issue("gate", issue_type="gate"), issue("pin", status="pinned")
    imported(agent, content=lines(*blockers, issue("a", ("blocks", "gate")), issue("b", ("blocks", "pin"))))
    assert offered(agent) == ["b"]


@pytest.mark.parametrize("kind", ["epic", "molecule", "milestone"])
def test_the_children_of_an_epic_go_to_separate_agents(agent, kind):
    imported(agent, content=lines(issue("t", issue_type=kind), issue("t.1", under("t")), issue("t.2", under("t"))))
    assert offered(agent) == ["t.1", "t.2"]


ROW = {"status": "open", "priority": 2, "is_template": 0, "defer_until": None, "assignee": ""}
ROWS = lines({"id": "h-1", "title": "Slab"} | ROW, {"id": "h-2", "title": "Walls"} | ROW)


@pytest.mark.parametrize("place", [".", ".beads", ".beads/backup", ".beads/backup/issues.jsonl"])
def test_a_backup_comes_with_its_edges_labels_and_comments(agent, save, nodes, place):
    save(ISSUES, "")
    save(".beads/backup/issues.jsonl", ROWS)
    save(".beads/backup/dependencies.jsonl", lines({"issue_id": "h-2", "depends_on_id": "h-1", "type": "blocks"}))
    save(".beads/backup/labels.jsonl", lines({"issue_id": "h-1", "label": "outdoor"}))
    save(".beads/backup/comments.jsonl", lines({"issue_id": "h-1", "author": "ana", "text": "Level it"}))
    assert imported(agent, input=place)["warnings"] == []
    slab = nodes()["h-1"]
    assert (edges(nodes()), slab["labels"], slab["apm"]["notes"][0]["text"]) == (
        {"h-2": ["h-1"]},
        ["outdoor"],
        "Level it",
    )


def test_a_backup_without_its_edges_is_refused_and_one_without_its_labels_is_warned_of(agent, save):
    assert "without dependencies.jsonl" in agent.error("apm_plan", "import", content=ROWS)["message"]
    save(".beads/backup/issues.jsonl", ROWS)
    save(".beads/backup/dependencies.jsonl", "")
    data = imported(agent)
    assert (data["imported"]["tasks"], "without labels.jsonl" in said(data, "DEPENDENCIES_SKIPPED")) == (2, True)


@pytest.mark.parametrize(
    ("label", "expected"),
    [("ui", ["a"]), ("type:feature", ["a"]), ("type:bug", ["b"]), ("milestone:Beta at last", ["b"])],
)
def test_labels_types_and_milestones_of_beads_filter(agent, label, expected):
    goal = issue("m", ("blocks", "b"), issue_type="milestone", title="Beta, at last")
    imported(agent, content=lines(issue("a", issue_type="feature", labels=["ui"]), issue("b", issue_type="bug"), goal))
    assert offered(agent, labels=[label]) == expected


@pytest.mark.parametrize(
    ("label", "expected"),
    [("ui", ["A"]), ("type:chore", ["A"]), ("type:bug", ["B"]), ("milestone:Beta", ["A"]), ("milestone:v2", ["B"])],
)
def test_labels_types_and_milestones_of_backlog_filter(agent, save, label, expected):
    save("backlog/milestones/m-1 - beta.md", backlog_task("m-1", "Beta"))
    save("backlog/tasks/task-1.md", backlog_task("task-1", "A", "labels: [ui]", "type: chore", "milestone: m-1"))
    save("backlog/tasks/task-2.md", backlog_task("task-2", "B", "labels: []", "type: bug", "milestone: v2"))
    assert imported(agent)["imported"]["tasks"] == 2
    assert offered(agent, labels=[label]) == expected


@pytest.mark.parametrize(
    ("default", "columns"),
    [
        ("Offen", {"Offen": "pending", "In Arbeit": "in-progress", "Fertig": "done"}),
        ("", {"Offen": "pending", "Fertig": "done"}),
        (
            "Bereit",
            {"Idee": "deferred", "Bereit": "pending", "Läuft": "in-progress", "Hängt": "deferred", "Gut": "done"},
        ),
        ("To Do", {"To Do": "pending", "Blocked": "deferred", "In Progress": "in-progress", "Shipped": "done"}),
        ("To Do", {"To Do": "pending", "Done": "done", "Blocked": "deferred"}),
        ("To Do", {"To Do": "pending", "Shipped": "done", "Won't Do": "cancelled"}),
    ],
)
def test_backlog_statuses_are_those_of_its_config(agent, save, nodes, default, columns):
    save("backlog/config.yml", f'default_status: "{default}"\nstatuses:\n' + "".join(f"  - {c}\n" for c in columns))
    for number, column in enumerate(columns, 1):
        save(f"backlog/tasks/task-{number}.md", backlog_task(f"task-{number}", column, f"status: {column}"))
    data = imported(agent)
    assert {node["title"]: node["status"] for node in nodes().values()} == columns
    assert warning_codes(data) == ["STATUS_MAPPED"] * ("deferred" in columns.values())


@pytest.mark.parametrize("place", ["backlog", "backlog/tasks", "backlog/tasks/task-1.md"])
def test_the_config_is_found_from_any_part_of_a_backlog(agent, save, nodes, place):
    save("backlog/config.yml", "statuses: [Offen, Fertig]\r\n".encode("utf-8-sig"))
    save("backlog/tasks/task-1.md", backlog_task("task-1", "A", "status: Fertig"))
    imported(agent, input=place)
    assert nodes()["1"].items() >= {"status": "done", "originalStatus": "Fertig"}.items()


def test_a_backlog_in_the_folder_that_its_config_names(agent, save, nodes):
    save("backlog.config.yml", 'project_name: X\nbacklog_directory: "plans/work"\nstatuses: [Offen, Fertig]\n')
    save("plans/work/tasks/task-1.md", backlog_task("task-1", "A", "status: Fertig"))
    imported(agent)
    assert nodes()["1"]["status"] == "done"


def test_a_broken_file_is_named_and_what_waits_for_it_still_does(agent, save, nodes):
    save("backlog/config.yml", "statuses: [a\n")
    save("backlog/tasks/task-1.md", backlog_task("task-1", "Oil"))
    save("backlog/tasks/task-2.md", backlog_task("task-2", "'The porter's bell'"))
    save("backlog/tasks/task-3.md", backlog_task("task-3", "Ring", "dependencies: [task-2]"))
    message = said(imported(agent), "RECORDS_SKIPPED")
    assert "backlog/config.yml (it is not YAML" in message
    assert "backlog/tasks/task-2.md (its front matter is not YAML" in message
    assert offered(agent) == ["Oil"]
    save("backlog/tasks/task-2.md", backlog_task("task-2", "The porter's bell"))
    assert edges(nodes()) == {"3": ["2"]}
    mended = imported(agent)["idMap"]["task-2"]
    assert edges(nodes()) == {"3": [mended]}
