"""An undo that names no change takes back only the caller's own, and does all that it says or nothing."""

import pytest

from tests.support.commands import agentpm, git
from tests.support.mcp_client import Agent, mcp_server
from tests.support.postgres import shared_postgres


@pytest.fixture(scope="module", params=["files", "postgres"])
def servers(request):
    settings = {"APM_DATABASE_URL": shared_postgres().new_database()} if request.param == "postgres" else {}
    with mcp_server(settings) as first, mcp_server(settings) as second:
        yield first, second, settings


@pytest.fixture
def team(servers, tmp_path):
    root = tmp_path.resolve()
    git(root, "init")
    git(root, "remote", "add", "origin", f"https://example.com/team/{root.name}.git")
    one, other = (Agent(server, root) for server in servers[:2])
    one.create("One")
    one.create("Two")
    return one, other, lambda *arguments, **options: agentpm(*arguments, cwd=root, env=servers[2], **options)


def test_a_connection_takes_back_its_typo_and_not_anothers_completion(team):
    one, other, _ = team
    one.call("apm_task_modify", "update", id="2", title="Typo")
    error = other.error("apm_plan", "undo")
    assert (error["code"], [each["changeId"] for each in error["details"]["changes"]]) == (
        "CHANGE_NOT_FOUND",
        [3, 2, 1],
    )
    assert "apm_plan undo with changeId" in error["message"]
    other.call("apm_work", "complete", id="1", force=True, text="Built")
    assert one.data("apm_plan", "undo")["undone"]["changeId"] == 3
    assert (one.get("1")["status"], one.get("2")["title"]) == ("done", "Two")
    assert one.data("apm_plan", "accept")["accepted"] == []


def test_a_person_takes_back_their_own_though_agents_share_their_login(team):
    one, _, run = team
    run("edit", "2", "--title", "Typo")
    run("claim", "1", "--agent", "bot")
    one.call("apm_work", "note", id="1", text="Seen")
    run("undo")
    assert (one.get("1")["claim"]["agent"], len(one.get("1")["notes"]), one.get("2")["title"]) == ("bot", 1, "Two")
    assert "no change of your own" in run("undo", expect=3).stderr


def test_a_release_is_not_undone_over_a_new_claim(team):
    one, other, _ = team
    held = one.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    one.call("apm_work", "release", id="1", claimId=held)
    other.call("apm_work", "claim", agent="bo", id="1")
    error = one.error("apm_plan", "undo")
    assert (error["code"], "claimed by bo" in error["message"]) == ("CONFLICT", True)
    other.call("apm_plan", "undo")
    one.call("apm_plan", "undo")
    one.call("apm_work", "complete", id="1", claimId=held, text="Built")


def test_what_is_already_back_is_not_undone(team):
    one, other, _ = team
    one.set_status("1", "done")
    other.set_status("1", "pending")
    error = one.error("apm_plan", "undo")
    assert (error["code"], "would change nothing" in error["message"]) == ("CONFLICT", True)


def test_a_note_that_renewed_a_claim_is_undone_after_the_claim_has_ended(team):
    one, other, _ = team
    held = other.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    one.call("apm_work", "note", id="1", claimId=held, text="Wrong")
    other.call("apm_work", "complete", id="1", claimId=held, text="Built")
    one.call("apm_plan", "undo")
    assert [each["text"] for each in one.get("1")["notes"]] == ["Built"]
