"""The command, the watch, long syncs and settings, on a fake."""

import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.commands import agentpm
from tests.support.mcp_client import AGENTPM, Agent, mcp_server, task, warning_codes
from tests.support.plane.fake_plane import MEMBER
from tests.support.plane.in_process import tools_with
from tests.support.plane.syncing import Synced
from tests.support.plane.team import fake_team, settings_for
from tests.support.plane.wire import Wire, answer, lose_response
from tests.support.services import eventually


def test_the_tool_is_small_and_listed_only_with_plane(plane, server, agent):
    [tool] = [tool for tool in plane.request("list_tools").tools if tool.name == "plane_sync"]
    assert len(tool.model_dump_json(by_alias=True, exclude_none=True)) < 1200
    assert "plane_sync" not in [tool.name for tool in server.request("list_tools").tools]
    assert "PLANE_API_KEY" in agent.error("plane_sync", "apply", project="ACME")["message"]


def test_the_command_previews_applies_and_resolves(synced, team, wire):
    def run(*arguments, expect=0):
        ended = agentpm("sync", *arguments, cwd=synced.root, env=settings_for(team, wire), expect=expect)
        return ended.stdout + ended.stderr

    synced.write_plan(task(1, title="[red]One\x1b[2J"), task(2, 1))
    assert "1  new: [red]One\ufffd[2J" in run(synced.board.identifier, "--dry-run")
    assert "can't go with --unlink" in run("--unlink", "--dry-run", "--id", 1, expect=2)
    refusal = run(expect=2)
    assert synced.board.identifier in refusal
    assert "`agentpm sync PLANE_PROJECT`" in refusal
    assert "`agentpm sync --id 1 --link KEY`" in run("--id", 1, "--keep", "local", expect=1)
    assert wire.writes == []
    assert "3 changes made in Plane" in run(synced.board.identifier)
    synced.edit(2, title="Ours")
    synced.edit_item(2, name="Theirs")
    conflict = run(expect=4)
    assert "    local: Ours\n    plane: Theirs" in conflict
    assert "`agentpm sync --id ID --keep KEEP`" in conflict
    assert "title: Ours → Theirs" in run("--id", 2, "--keep", "plane")
    key = synced.board.add_item("From the team")["key"]
    assert json.loads(run("--import", key, "--json"))["data"]["task"]["plane"]["key"] == key
    assert "`agentpm sync --id 3 --unlink`" in run("--id", 3, "--link", synced.item(1)["key"], expect=4)
    synced.relate(1, "blocked_by", synced.board.add_item("Not linked"))
    assert f"`agentpm sync --import {synced.item(1)['key']}`" in run("--full")


@contextmanager
def watching(root, settings, *arguments):
    command = [*AGENTPM, "sync", "--watch", "--every", "1", "--json", *arguments]
    with subprocess.Popen(command, cwd=root, env=os.environ | settings, stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(90, process.kill)
        watchdog.start()
        try:
            yield lambda: json.loads(process.stdout.readline())
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            watchdog.cancel()
            process.kill()


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_a_watch_outlasts_an_outage_and_prints_only_news(synced, team, wire):
    synced.write_plan(task(1))
    with watching(synced.root, settings_for(team, wire), synced.board.identifier) as news:
        assert news()["data"]["toPlane"][0]["action"] == "create"
        wire.inject(answer(503, {"detail": "Down"}), times=2)
        assert news()["error"]["code"] == "UNAVAILABLE"
        assert news()["message"] == "Nothing to sync."
        synced.edit_item(1, name="From Plane")
        assert news()["data"]["fromPlane"][0]["to"] == "From Plane"
        synced.edit(1, status="done")
        assert news()["data"]["toPlane"][0]["to"] == "Done"


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
@pytest.mark.usefixtures("people_may_change")
def test_a_watch_sees_a_promotion_between_its_audits(synced, team, wire, guest):
    synced.start(task(1))
    synced.board.after_echo(synced.board.add_item("Print", created_by=guest["id"], assignees=[team.me["id"]]))
    synced.sync("follow", project=synced.board.identifier, confirm=True)
    with watching(synced.root, settings_for(team, wire)) as news:
        assert [each["code"] for each in news()["data"]["warnings"]] == ["GUEST_IGNORED"]
        team.set_role(guest, MEMBER)
        changes = iter(lambda: news()["data"]["fromPlane"], None)
        assert [each["title"] for each in next(filter(None, changes))] == ["Print"]


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_a_watch_leaves_part_of_the_allowance_to_others(project):
    with fake_team(rate_limit=30, rate_window=1) as team, Wire(team.backend) as wire:
        board, left = team.new_project(), []

        def noting(request, serve):
            response = serve(request)
            left.append(response.headers.get("x-ratelimit-remaining", 0))
            return response

        wire.inject(noting, times=999)
        Agent(None, project).write_plan(*map(task, range(1, 21)))
        with watching(project, settings_for(team, wire), board.identifier) as news:
            assert news()["data"]["totals"]["toPlane"] == 20
    assert min(left) == 20


def test_a_watch_with_a_wrong_key_ends(project, team, wire):
    Agent(None, project).write_plan(task(1))
    settings = settings_for(team, wire, PLANE_API_KEY="wrong")
    assert "UNAUTHENTICATED" in agentpm("sync", "ACME", "--watch", cwd=project, env=settings, expect=1).stderr


def test_a_long_apply_is_an_operation_with_progress(synced, team, wire):
    synced.write_plan(task(1), task(2))
    go_on = threading.Event()
    wire.inject(lambda request, serve: go_on.wait(60) and serve(request), lambda request: request.is_write, at=2)
    with tools_with(settings_for(team, wire, APM_WAIT_SECONDS="0")) as tools:
        where = {"projectRoot": str(synced.root)}
        started = tools.call("plane_sync", action="apply", project=synced.board.identifier, **where)
        assert started["status"] == "running"

        def status():
            return synced.call("apm_project_brief_status", operationId=started["operationId"])

        eventually(lambda: status()["message"] == "Syncing task 2: 2 of 2")
        assert 50 < status()["progress"] < 100
        go_on.set()
        eventually(lambda: status()["status"] == "completed")
    assert len(synced.data("apm_project_brief_result", operationId=started["operationId"])["toPlane"]) == 2


def test_a_large_preview_fits_and_says_what_it_left_out(synced):
    synced.write_plan(*map(task, range(1, 3001)))
    reply = synced.call("plane_sync", "preview", project=synced.board.name)
    assert (reply["data"]["totals"]["toPlane"], warning_codes(reply)) == (3000, ["REPLY_TRUNCATED"])


def test_states_are_chosen_by_the_setting(synced, team, wire):
    synced.board.add_state("QA", "started")
    synced.write_plan(task(1, status="review"), task(2))
    arguments = {"action": "apply", "project": synced.board.identifier, "projectRoot": str(synced.root)}
    with tools_with(settings_for(team, wire, PLANE_SYNC_STATES="review=Checking")) as tools:
        message = tools.error("plane_sync", **arguments)["message"]
    assert ("PLANE_SYNC_STATES" in message, "QA" in message, wire.writes) == (True, True, [])
    with tools_with(settings_for(team, wire, PLANE_SYNC_STATES="review=qa,pending=Backlog")) as tools:
        tools.call("plane_sync", **arguments)
    assert (synced.state(1), synced.state(2)) == ("QA", "Backlog")


def test_the_lease_and_the_journal_work_on_postgresql(project, board, team, wire, database_url):
    settings = settings_for(team, wire, APM_DATABASE_URL=database_url, APM_PROJECT="shop")
    with mcp_server(settings) as one, mcp_server(settings) as two, ThreadPoolExecutor() as pool:
        first, second = Synced(one, project, board), Synced(two, project, board)
        ids = [first.create(f"Task {number}") for number in range(6)]
        wire.inject(lose_response, lambda request: request.is_write)
        assert first.error("plane_sync", "apply", project=board.identifier)["code"] == "OUTCOME_UNKNOWN"
        first.edit(1, title="Edited since")
        calls = [pool.submit(first.sync), pool.submit(second.sync, id=ids)]
        assert [call.result()["conflicts"] for call in calls] == [[], []]
    assert [item["name"] for item in board.items()] == ["Edited since", *(f"Task {number}" for number in range(1, 6))]
    assert len(wire.writes) == 7


def test_the_command_follows_lists_and_unfollows(synced, team, wire):
    def run(*arguments):
        return agentpm("sync", *arguments, cwd=synced.root, env=settings_for(team, wire)).stdout

    name, key = synced.board.identifier, synced.board.add_item("Mine", assignees=[team.me["id"]])["key"]
    preview = run(name, "--follow")
    assert (f"{key}  new: Mine" in preview, f"`agentpm sync {name} --follow --yes`" in preview) == (True, True)
    assert "would bring 1 task now" in run(name, "--follow", "--yes", "--dry-run")
    assert "follows nothing" in run("--rules")
    assert "This one brought 1 task" in run(name, "--follow", "--yes")
    assert "No longer following" in run("--unfollow", run("--rules").split()[0])


def test_rules_and_comments_work_on_postgresql(project, board, team, wire, database_url):
    with mcp_server(settings_for(team, wire, APM_DATABASE_URL=database_url, APM_PROJECT="steered")) as server:
        synced = Synced(server, project, board)
        synced.sync("follow", project=board.identifier, confirm=True)
        item = board.add_item("Prices", assignees=[team.me["id"]], target_date="2027-03-31")
        synced.data("plane_sync", "apply")
        synced.call("apm_work", "ask", id=1, claimId=synced.claim(1), text="Which currency?")
        before = board.read(item)
        board.comment(item, "<p>Euros</p>")
        board.after_echo(before)
        synced.data("plane_sync", "apply")
        context = synced.data("apm_work", "claim", agent="bo")["context"]
    assert ("Euros" in context, "Due: `2027-03-31`" in context) == (True, True)
