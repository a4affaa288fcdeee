"""Rules that bring items in."""

import pytest

from tests.support.commands import agentpm
from tests.support.mcp_client import task
from tests.support.plane.syncing import codes, done, is_quiet
from tests.support.plane.team import settings_for


@pytest.fixture
def mine(board, team):
    return lambda name, **fields: board.after_echo(board.add_item(name, assignees=[team.me["id"]], **fields))


def follow(synced, confirm=True, **terms):
    return synced.sync("follow", project=synced.board.identifier, confirm=confirm, **terms)


def bare_sync(synced):
    return synced.data("plane_sync", "apply")


def titles(synced):
    return {name: each["title"] for name, each in synced.stored_tasks().items()}


def assert_idle(synced, wire):
    wire.reset()
    assert is_quiet(bare_sync(synced))
    assert len(wire.requests) <= 2


def test_a_rule_is_shown_then_stored_listed_and_removed(synced, team, wire, mate, mine):
    mine("Mine")
    mine("Finished", state=synced.board.states["Done"])
    synced.board.add_item("Theirs", assignees=[mate["id"]])
    synced.board.add_item("Nobody's")
    preview = follow(synced, confirm=False)
    assert ([each["title"] for each in preview["fromPlane"]], preview["applied"]) == (["Mine"], False)
    assert (wire.writes, synced.plan_file.exists()) == ([], False)

    stored = follow(synced)
    assert (done(stored["fromPlane"]), stored["rule"]) == ([("1", "create")], preview["rule"])
    assert follow(synced, assignee=team.me["email"])["fromPlane"] == []
    [rule] = synced.sync("rules")["rules"]
    assert rule["text"] == f"items of {synced.board.identifier} assigned to {team.me['display_name']}"
    assert rule["id"] in synced.error("plane_sync", "unfollow", id="F-0")["message"]
    synced.sync("unfollow", id=rule["id"])
    mine("Too late")
    assert (bare_sync(synced)["fromPlane"], synced.offered()) == ([], ["Mine"])


def test_each_sync_brings_new_items_children_and_blockers(synced, team, wire, mine):
    board, todo = synced.board, {"state": synced.board.states["Todo"]}
    old = board.after_echo(board.add_item("Old"))
    follow(synced)
    assert is_quiet(bare_sync(synced))
    assert_idle(synced, wire)

    board.after_echo(board.edit(old, assignees=[team.me["id"]]))
    assert [each["title"] for each in synced.data("plane_sync", "preview")["fromPlane"]] == ["Old"]
    assert done(bare_sync(synced)["fromPlane"]) == [("1", "create")]
    assert_idle(synced, wire)
    board.after_echo(board.add_item("Child", parent=old["id"], **todo))
    assert done(bare_sync(synced)["fromPlane"]) == [("1.1", "create")]
    synced.relate("1.1", "blocked_by", board.after_echo(board.add_item("Blocker", **todo)))
    data = bare_sync(synced)
    assert (done(data["fromPlane"]), data["warnings"]) == ([("2", "create"), ("1.1", "depend")], [])
    assert_idle(synced, wire)
    assert synced.offered() == ["Blocker"]


@pytest.mark.parametrize("way", ["assign", "label", "import"])
def test_a_started_item_that_is_given_to_the_agents_is_built_and_not_moved_back(synced, mine, way):
    started = {"state": synced.board.states["In Progress"]}
    if way == "assign":
        follow(synced)
        mine("Half done", **started)
        data = bare_sync(synced)
    elif way == "label":
        synced.board.add_item("Half done", labels=[synced.board.add_label("agent")], **started)
        data = follow(synced, label="agent")
    else:
        data = synced.sync("import", key=synced.board.add_item("Half done", **started)["key"])
    assert (codes(data), is_quiet(bare_sync(synced)), synced.state(1)) == ([], True, "In Progress")
    claimed = synced.data("apm_work", "claim", agent="bo")
    synced.call("apm_work", "complete", id=1, claimId=claimed["claim"]["claimId"], text="Finished it")
    assert synced.state(1) == "Done"


def test_a_new_rule_leaves_to_the_assignee_what_they_had_started(synced, mine):
    mine("My own", state=synced.board.states["In Progress"])
    assert codes(follow(synced, confirm=False)) == codes(follow(synced)) == ["ALREADY_STARTED"]
    assert (is_quiet(bare_sync(synced)), synced.offered()) == (True, [])
    synced.edit_item(1, state="Todo")
    bare_sync(synced)
    assert synced.offered() == ["My own"]


def test_importing_what_another_clones_agent_has_started_does_not_offer_it(synced, clone):
    item = synced.board.add_item("Checkout")
    synced.write_plan()
    other = clone()
    other.sync("import", key=item["key"])
    other.claim(1)
    assert (codes(synced.sync("import", key=item["key"])), synced.offered()) == (["ALREADY_STARTED"], [])


def test_a_new_child_of_finished_work_is_not_buried_under_it(synced, mine):
    parent = mine("Checkout")
    follow(synced)
    synced.call("apm_work", "complete", id=1, claimId=synced.claim(1), text="Added it")
    mine("One more thing", parent=parent["id"])
    bare_sync(synced)
    assert synced.offered() == ["One more thing"]


@pytest.mark.parametrize("kind", ["cycle", "module"])
def test_a_cycle_or_a_module_brings_its_items_and_leaves_the_backlog_waiting(synced, wire, kind):
    board = synced.board
    first, later = (board.after_echo(board.add_item(it, state=board.states["Todo"])) for it in ("First", "Later"))
    group = board.add_group(kind, "Spring", first, board.add_item("Some day"))
    assert synced.error("plane_sync", "follow", project=board.identifier, **{kind: "Autumn"})["details"]["valid"] == [
        "Spring"
    ]
    follow(synced, **{kind: "spring"})
    bare_sync(synced)
    assert_idle(synced, wire)
    board.put_in(kind, group, later)
    if kind == "cycle":
        board.after_echo(later)
    bare_sync(synced)
    assert (len(titles(synced)), synced.offered()) == (3, ["First", "Later"])


def test_a_label_brings_items_but_not_a_persons_work_unless_that_person_is_followed(synced, mate):
    label = synced.board.add_label("agent")
    synced.board.add_item("Free", labels=[label])
    synced.board.add_item("Theirs", labels=[label], assignees=[mate["id"]])
    follow(synced, label="agent")
    assert (len(titles(synced)), synced.offered()) == (2, ["Free"])
    follow(synced, assignee=mate["email"])
    bare_sync(synced)
    assert synced.offered() == ["Theirs"]


def test_a_dry_run_counts_a_persons_item_once(synced, team, wire, mate):
    synced.board.add_item("Theirs", labels=[synced.board.add_label("agent")], assignees=[mate["id"]])
    words = "sync", synced.board.identifier, "--follow", "--label", "agent", "--dry-run"
    assert "would bring 1 task now" in agentpm(*words, cwd=synced.root, env=settings_for(team, wire)).stdout


@pytest.mark.parametrize("external", [{}, {"external_source": "jira", "external_id": "J-1"}])
@pytest.mark.parametrize("removal", [("apm_task_modify", "delete"), ("plane_sync", "unlink")])
def test_a_deleted_or_unlinked_task_does_not_come_back(synced, mine, external, removal):
    mine("Unwanted", **external)
    follow(synced)
    synced.call(*removal, id=1)
    mine("Wanted")
    data = bare_sync(synced)
    assert ([each["title"] for each in data["fromPlane"]], data["toPlane"]) == (["Wanted"], [])


def test_following_publishes_no_task(synced, wire):
    synced.write_plan(task(1))
    follow(synced)
    assert (codes(bare_sync(synced)), wire.writes) == (["TASKS_NOT_PUBLISHED"], [])


def test_a_guest_gives_no_work_and_changes_none(synced, guest, mine):
    item = mine("Print the keys", created_by=guest["id"])
    assert synced.board.read(item)["created_by"] == guest["id"]
    data = follow(synced)
    assert (codes(data), data["fromPlane"]) == (["GUEST_IGNORED"], [])

    synced.sync("import", key=f"{synced.board.identifier}-{item['sequence_id']}")
    synced.edit_item(1, description_html="<p>And mail them</p>")
    assert [each["field"] for each in bare_sync(synced)["conflicts"]] == ["description"]
    assert "mail" not in synced.data("apm_work", "claim", agent="bo")["context"]
    assert synced.sync("resolve", id=1, keep="plane")["task"]["description"] == "And mail them"
