"""The server, without a browser."""

import hashlib
import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

import apm_gateway.board
from apm_gateway.board.prose import prose
from tests.e2e.board.running import running_board
from tests.support.commands import agentpm
from tests.support.mcp_client import Agent, task
from tests.support.services import eventually

CALLS = ["key", "watch", "project", "critical-path", "task", "search", "history", "add", "edit", "release", "undo"]
CALLS += ["status", "accept"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer é".encode()}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_a_request_that_is_not_the_pages_own_is_refused(board, agent, headers, status):
    for name in CALLS:
        assert board.post(name, {"title": "Planted"}, headers).status_code == status, name
    assert not agent.plan_file.exists()


def test_a_forwarded_port_works(board, agent):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert board.post("add", {"title": "From afar"}, headers).json()["task"]["id"] == "1"


def test_only_the_pages_files_are_served_and_all_under_a_strict_policy(board):
    for path, status in (("/", 200), ("/js/main.js", 200), ("/%2e%2e/guard.py", 404), ("/api/watch", 401)):
        response = board.http.get(path)
        assert response.status_code == status
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
        assert board.key not in response.text


@pytest.mark.parametrize(
    ("name", "body", "says"),
    [
        ("status", {"id": "1", "status": "soon", "seen": {}}, "one of pending, in-progress"),
        ("status", {"id": "1", "status": "done"}, "needs seen"),
        ("edit", {"id": "1", "title": "Blind", "seen": {}}, "present value of title"),
        ("status", {"id": "1", "status": "done", "seen": {"status": "review"}}, "changed meanwhile"),
        ("edit", {"id": "9", "title": "New", "seen": {"title": "Old"}}, "removed meanwhile"),
        ("status", {"id": "1", "status": "", "seen": {"status": "pending"}}, "needs status"),
        ("add", {"title": "A", "colour": "red"}, "takes no colour"),
        ("add", {"title": {}}, "must be a string"),
        ("add", {"title": "x" * 1_100_000}, "limit"),
        ("add", {"title": "Elsewhere", "file": "other.json"}, "takes no file"),
        ("delete", {"id": "1"}, "no action"),
        ("generate", {"output": "elsewhere"}, "takes no output"),
        ("undo", {}, "changeId"),
        ("undo", {"changeId": 0}, "changeId"),
        ("undo", {"changeId": 10**30}, "changeId"),
        ("release", {"id": "9", "holder": "builder"}, "To list them, run `agentpm list"),
        ("release", {"id": "", "holder": "builder"}, "needs id"),
        ("release", {"id": "1"}, "holder"),
        ("release", {"id": "1", "holder": ""}, "holder"),
        ("release", {"id": "1", "holder": "builder", "status": "soon"}, "one of pending, in-progress"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_explained_and_changes_nothing(board, agent, name, body, says):
    agent.create()
    before = agent.plan_file.read_bytes()
    response = board.post(name, body)
    assert 400 <= response.status_code < 500
    assert says in response.json()["error"]["message"]
    assert agent.plan_file.read_bytes() == before


def test_unknown_fields_of_a_task_cannot_pose_as_ours(board, agent):
    agent.write_plan(task(1, plane={"key": "X", "url": "javascript:1"}, notes="text", complexity="high"))
    shown = board.post("task", {"id": "1"}).json()
    assert (shown["plane"], shown["notes"], shown["fields"]["complexity"]) == (None, [], 0)


def test_the_feed_gives_everything_and_then_only_what_changed(board, agent):
    agent.write_plan(task(1, apm={"uid": "a"}), task(2, 1, apm={"uid": "b"}))
    with board.http.stream("POST", "/api/watch", headers={"Authorization": f"Bearer {board.key}"}) as response:
        news = map(json.loads, response.iter_lines())
        first = next(news)
        assert (first["whole"], len(first["tasks"]), first["ready"]) == (True, 2, ["a"])
        agent.set_status("1", "done")
        second = next(each for each in news if each["tasks"])  # a look in the middle of a write finds none
        assert [row["uid"] for row in second["tasks"]] == ["a"]
        assert (second["whole"], second["ready"], second["unready"]) == (False, ["b"], ["a"])


@pytest.mark.skipif(os.name != "posix", reason="it needs a script for a browser, and signals")
def test_the_browser_gets_a_ticket_that_works_once_and_ctrl_c_stops_an_open_feed(server, project, tmp_path):
    Agent(server, project).create("In the other plan", file="other.json")
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f"#!/bin/sh\nprintf %s \"$1\" > '{opened}.new' && mv '{opened}.new' '{opened}'\n")
    browser.chmod(0o755)
    with running_board(project, "--port", 0, "--file", "other.json", env={"BROWSER": str(browser)}) as board:
        eventually(opened.exists)
        ticket = {"Authorization": f"Bearer {opened.read_text().removeprefix(f'{board.origin}/#key=')}"}
        assert board.post("history", headers=ticket).status_code == 401
        assert board.post("key", headers=ticket).json() == {"key": board.key}
        assert board.post("key", headers=ticket).status_code == 401
        assert "In the other plan" in board.post("history").text
        with board.http.stream("POST", "/api/watch", headers={"Authorization": f"Bearer {board.key}"}) as response:
            lines = response.iter_lines()
            assert "In the other plan" in next(lines)
            board.process.send_signal(signal.SIGINT)
            assert list(lines) == []
        assert board.process.wait(30) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the kernel's table of sockets")
def test_it_listens_on_loopback_alone(board):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{board.port:04X}")]
    assert listening == [f"0100007F:{board.port:04X}"]


def test_a_taken_port_is_explained(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = agentpm("board", "--no-open", "--port", taken.getsockname()[1], cwd=project, expect=5)
    assert "Give another --port" in done.stderr


@pytest.mark.parametrize(
    "text", ["[bug]: deep", "> " * 500 + "deep", "*a " * 2000 + "deep" + " b*" * 2000, "[" * 60_000 + "deep"], ids=len
)
def test_text_that_markdown_would_lose_or_choke_on_is_shown_plain(text):
    assert prose(text) == [{"tag": "p", "children": [text]}]


@pytest.mark.parametrize("script", ["dagre/dagre.esm.js", "preact/preact.js"])
def test_a_vendored_library_is_the_one_its_page_names(script):
    file = Path(apm_gateway.board.__file__).with_name("static") / "vendor" / script
    assert hashlib.sha256(file.read_bytes()).hexdigest() in file.with_name("README.md").read_text()
    assert "Permission is hereby" in file.with_name("LICENSE").read_text()
