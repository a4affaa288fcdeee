"""A new name in Plane moves no item, and reaches the plan all the same."""

import pytest

from tests.support.mcp_client import task
from tests.support.plane.in_process import tools_with
from tests.support.plane.syncing import codes, done, is_quiet
from tests.support.plane.team import settings_for
from tests.support.plane.wire import answer


def rules_of(synced):
    return [(rule["id"], rule["text"]) for rule in synced.sync("rules")["rules"]]


@pytest.mark.parametrize("seen_by", ["a sync", "a claim"])
def test_a_renamed_label_is_renamed_on_its_tasks(synced, seen_by):
    bug = synced.board.add_label("bug")
    synced.sync("import", key=synced.board.add_item("Crash", labels=[bug])["key"])
    synced.edit(1, labels=["bug", "mine"])
    synced.board.rename("label", bug, "defect")
    if seen_by == "a sync":
        assert done(synced.sync()["fromPlane"]) == [("1", "update", "labels")]
    else:
        assert "Labels: `mine, defect`" in synced.data("apm_work", "claim", agent="bo")["context"]
    assert (synced.get(1)["labels"], is_quiet(synced.sync())) == (["mine", "defect"], True)


def test_a_renamed_state_changes_no_task_and_is_still_used(synced):
    synced.start(task(1), task(2, status="done"))
    synced.board.rename("state", synced.board.states["Done"], "Shipped")
    assert is_quiet(synced.sync())
    synced.edit(1, status="done")
    synced.sync()
    assert [synced.state(1), synced.state(2)] == ["Shipped", "Shipped"]


@pytest.mark.usefixtures("people_may_change")
def test_a_renamed_member_is_named_anew_as_the_one_whose_work_it_is(synced, team, mate):
    synced.start(task(1))
    synced.edit_item(1, assignees=[mate["id"]])
    synced.sync("follow", project=synced.board.identifier, label=synced.board.add_label("agent"), confirm=True)
    synced.sync()
    team.set_display_name(team.other_key, "renamed")
    assert [(it["from"], it["to"]) for it in synced.sync()["fromPlane"]] == [(mate["display_name"], "renamed")]
    assert (synced.offered(), is_quiet(synced.sync())) == ([], True)


@pytest.mark.usefixtures("people_may_change")
def test_a_mention_of_a_renamed_member_repeats_no_comment_and_survives_an_edit_nearby(synced, team, wire, mate):
    mention = f'<mention-component entity_identifier="{mate["id"]}" entity_name="user_mention"></mention-component>'
    item = synced.board.add_item("Crash", description_html=f"<p>Ask {mention}</p><p>Soon</p>")
    synced.sync("import", key=item["key"])
    synced.say(1, f"Thanks, {mention}")
    synced.sync()
    team.set_display_name(team.other_key, "renamed")
    synced.say(1, "One more thing")
    assert [it["value"].partition(": ")[2] for it in synced.sync()["fromPlane"]] == ["One more thing"]

    synced.edit(1, description=synced.get(1)["description"].replace("Soon", "Today"))
    with tools_with(settings_for(team, wire)) as tools:  # whose cache does not have the old name
        data = tools.call("plane_sync", action="apply", projectRoot=str(synced.root))["data"]
    html = synced.item(1)["description_html"]
    assert (codes(data), mate["id"] in html, "Today" in html) == ([], True, True)
    assert (synced.get(1)["description"], is_quiet(synced.sync())) == ("Ask @renamed\nToday", True)


def test_a_projects_new_identifier_reaches_the_keys_of_links_and_blockers(synced):
    board = synced.board
    synced.start(task(1))
    synced.relate(1, "blocked_by", board.add_item("Get the licence"))
    synced.sync()
    board.set_identifier(f"N{board.identifier}")
    synced.data("plane_sync", "apply")
    link = synced.stored_tasks()["1"]["apm"]["plane"]
    assert (link["key"], link["blockedBy"]) == (f"{board.identifier}-1", [f"{board.identifier}-2"])
    assert link["url"].endswith(f"/{board.identifier}-1/")
    assert is_quiet(synced.data("plane_sync", "apply"))


@pytest.mark.parametrize("kind", ["label", "cycle", "module"])
def test_a_rule_goes_on_following_what_was_renamed_and_is_listed_by_the_new_names(synced, kind):
    board = synced.board
    followed = board.add_label("Spring") if kind == "label" else board.add_group(kind, "Spring")
    rule = synced.sync("follow", project=board.identifier, confirm=True, **{kind: "Spring"})["rule"]
    board.rename(kind, followed, "Summer")
    board.set_identifier(f"N{board.identifier}")
    item = board.add_item("New", state=board.states["Todo"], labels=[followed] * (kind == "label"))
    if kind != "label":
        board.put_in(kind, followed, item)
    data = synced.data("plane_sync", "apply")
    assert ([it["key"] for it in data["fromPlane"]], codes(data)) == ([item["key"]], [])
    text = f"items of {board.identifier} {'with' if kind == 'label' else 'in'} the {kind} Summer"
    assert rules_of(synced) == [(rule["id"], text)]


def test_rules_are_listed_by_their_first_names_while_plane_is_away(synced, wire):
    label = synced.board.add_label("agent")
    rule = synced.sync("follow", project=synced.board.identifier, label="agent", confirm=True)["rule"]
    synced.board.rename("label", label, "robot")
    wire.inject(answer(500, {}), times=100)
    assert rules_of(synced) == [(rule["id"], rule["text"])]
