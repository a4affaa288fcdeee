"""`agentpm run` with a team that sees and steers it only from Plane."""

import json
import os
import signal
import subprocess
import threading
from contextlib import contextmanager

import pytest

from apm_plane.domain.html_reading import read_html
from tests.support.commands import agentpm, git
from tests.support.mcp_client import AGENTPM, task
from tests.support.plane.team import settings_for
from tests.support.plane.wire import answer
from tests.support.services import eventually

# It asks until its prompt has the answer, and tells whether it was given anything of Plane's.
ASKS_ONCE = """
if grep -q 'In euros'; then echo euros > price.txt; env | grep ^PLANE_ >> price.txt; echo Priced it
else echo 'QUESTION: Which currency?'; fi
"""
WRITES = "cat > prompt.txt; echo Wrote it"


@pytest.fixture
def shop(project, team, wire, board, tmp_path, monkeypatch):
    """A repository whose plan follows what is assigned to the key's user."""
    for name, value in settings_for(team, wire, XDG_STATE_HOME=str(tmp_path / "state")).items():
        monkeypatch.setenv(name, value)
    git(project, "init")
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    git(project, "commit", "--allow-empty", "-m", "Start")
    board.add_member(team.owner_of(team.other_key))
    agentpm("sync", board.identifier, "--follow", "--yes", cwd=project, fresh=True)
    return project


@contextmanager
def run(shop, command, *options):
    """Give its events, as they come."""
    arguments = [*AGENTPM, "run", "--json", "--check", "true", "--command", command, *options]
    events = []
    with subprocess.Popen(arguments, cwd=shop, env=os.environ, stdout=subprocess.PIPE, text=True) as process:
        reader = threading.Thread(target=lambda: events.extend(map(json.loads, process.stdout)))
        reader.start()
        try:
            yield events
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait(60)
            reader.join()
            print(*(f"{it['event']} {it.get('text', it.get('error', ''))}" for it in events), sep="\n")
    assert events[-1]["event"] == "finished"


def seen(events, kind):
    return eventually(lambda: [event for event in list(events) if event["event"] == kind])


def assign(board, title):
    team = board.team
    fields = {"name": title, "assignees": [team.me["id"]], "state": board.states["Todo"]}
    return board.ok("POST", "work-items/", fields, key=team.other_key)


def comment_with(board, item, words):
    return eventually(lambda: [html for html in board.comments(item) if words in read_html(html).text])[0]


def reaches(board, item, state):
    return eventually(lambda: board.read(item)["state"] == board.states[state])


def test_an_assigned_item_is_asked_about_answered_landed_and_done(shop, team, board):
    with run(shop, ASKS_ONCE, "--watch", "--every", "1") as events:
        seen(events, "waiting")
        item = assign(board, "Show the price")
        question = comment_with(board, item, "Which currency?")
        assert f'entity_identifier="{team.owner_of(team.other_key)["id"]}"' in question

        board.comment(item, "<p>In euros</p>", key=team.other_key)
        reaches(board, item, "Done")
        [landed] = seen(events, "landed")
        comment_with(board, item, landed["commit"][:7])
    assert git(shop, "rev-parse", "main").stdout.strip() == landed["commit"]
    assert (shop / "price.txt").read_text() == "euros\n"
    assert [event for event in events if event["event"] == "warning"] == []
    assert "Show the price" in seen(events, "synced")[0]["text"]


def test_without_a_watch_each_task_is_still_read_before_and_shown_after(shop, team, board):
    cancelled, wanted = assign(board, "Not after all"), assign(board, "Wanted")
    agentpm("sync", cwd=shop, fresh=True)
    board.edit(cancelled, state=board.states["Cancelled"])
    before = board.read(wanted)
    board.comment(wanted, "<p>Mind the VAT</p>", key=team.other_key)
    board.after_echo(before)
    with run(shop, WRITES) as events:
        seen(events, "finished")
    assert [event["title"] for event in seen(events, "attempt")] == ["Wanted"]
    assert "Mind the VAT" in (shop / "prompt.txt").read_text()
    assert board.read(wanted)["state"] == board.states["Done"]


@pytest.mark.parametrize(("during", "words"), [(1, "The task is cancelled"), (2, "It was not landed")])
def test_work_that_is_cancelled_in_plane_during_a_check_does_not_land(shop, board, tmp_path, during, words):
    item, checking, go_on = assign(board, "Too late"), tmp_path / "checking", tmp_path / "go-on"
    agentpm("sync", cwd=shop, fresh=True)
    # The work is checked in its worktree, and again as it would land.
    waits = f"touch {checking}; until [ -e {go_on} ]; do sleep 0.1; done"
    count = f"echo >> {tmp_path}/checks; [ $(wc -l < {tmp_path}/checks) = {during} ]"
    check = f"if [ -e prompt.txt ] && {{ {count}; }}; then {waits}; fi"
    with run(shop, WRITES, "--check", check) as events:
        eventually(checking.exists)
        board.edit(item, state=board.states["Cancelled"])
        go_on.touch()
        seen(events, "finished")
    assert git(shop, "log", "--format=%s", "main").stdout == "Start\n"
    assert seen(events, "stopped")[0]["text"].startswith(words)
    assert board.read(item)["state"] == board.states["Cancelled"]


def test_a_cancel_is_seen_before_the_landing_though_plane_was_away_a_moment_ago(shop, board, wire, tmp_path):
    item, go_on = assign(board, "Too late"), tmp_path / "go-on"
    agentpm("sync", cwd=shop, fresh=True)
    wire.inject(answer(503, b"Down"), times=1000)
    with run(shop, f"until [ -e {go_on} ]; do sleep 0.1; done; {WRITES}") as events:
        seen(events, "attempt")
        wire.reset()
        board.edit(item, state=board.states["Cancelled"])
        go_on.touch()
        seen(events, "finished")
    assert "was not read in Plane" in seen(events, "warning")[0]["text"]
    assert git(shop, "log", "--format=%s", "main").stdout == "Start\n"


def test_the_agents_go_on_while_plane_is_away_and_it_catches_up(shop, board, wire):
    item = assign(board, "Meanwhile")
    agentpm("sync", cwd=shop, fresh=True)
    wire.inject(answer(503, b"Down"), times=1000)
    with run(shop, WRITES, "--watch", "--every", "1") as events:
        seen(events, "landed")
        assert "Plane" in seen(events, "warning")[0]["text"]
        wire.reset()
        reaches(board, item, "Done")


def test_a_plan_that_does_not_use_plane_is_left_out_of_it(shop, wire):
    (shop / "apm-artifacts/artifacts.json").write_text(json.dumps({"tasks": [task(1)]}))
    wire.reset()
    with run(shop, WRITES, "--watch", "--every", "1") as events:
        seen(events, "landed")
    assert (wire.requests, [event for event in events if event["event"] in ("warning", "synced")]) == ([], [])
