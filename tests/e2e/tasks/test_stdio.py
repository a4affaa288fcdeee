"""`agentpm serve` on whatever a client gives it as standard input and output."""

import json
import socket
import subprocess
import sys

import pytest

from tests.support.mcp_client import AGENTPM, task

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def line(method, number=None, **params):
    message = {"jsonrpc": "2.0", "method": method, "params": params, **({"id": number} if number else {})}
    return json.dumps(message).encode() + b"\n"


def converse(agent, requests, replies):
    """Send more than a pipe holds, and ask for more than it holds, before reading any of it."""
    agent.write_plan(task("1", details="x" * 40_000))
    requests.write(line("initialize", 1, **HELLO))
    requests.flush()
    assert json.loads(replies.readline())["result"]["serverInfo"]["name"] == "agentpm"
    get = {"projectRoot": str(agent.root), "action": "get_single", "id": "1"}
    create = {"projectRoot": str(agent.root), "action": "create", "title": "é", "details": "é" * 400_000}
    requests.write(line("notifications/initialized") + b"\xff not JSON\r\n")
    requests.writelines(line("tools/call", number, name="apm_task", arguments=get) for number in range(2, 12))
    requests.write(line("tools/call", 12, name="apm_task_modify", arguments=create))
    requests.flush()
    results = {}
    while len(results) < 11:
        if (message := json.loads(replies.readline())).get("id"):
            results[message["id"]] = json.loads(message["result"]["content"][0]["text"])
    assert {results[number]["data"]["task"]["details"] for number in range(2, 12)} == {"x" * 40_000}
    assert agent.stored()["tasks"][1]["details"] == "é" * 400_000


def test_pipes(agent):
    with subprocess.Popen([*AGENTPM, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        converse(agent, server.stdin, server.stdout)
        server.stdin.close()
        assert server.wait(60) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="gives a child sockets")
@pytest.mark.parametrize("is_shared", [False, True], ids=["a socket each, closed the other way", "one socket for both"])
def test_sockets(agent, is_shared):
    to_server, stdin = socket.socketpair()
    from_server, stdout = (to_server, stdin) if is_shared else socket.socketpair()
    if not is_shared:
        from_server.shutdown(socket.SHUT_WR)
    with to_server, from_server, stdin, stdout:
        server = subprocess.Popen([*AGENTPM, "serve"], stdin=stdin, stdout=stdout)
        with to_server.makefile("wb") as requests, from_server.makefile("rb") as replies:
            converse(agent, requests, replies)
        to_server.shutdown(socket.SHUT_WR)
        assert server.wait(60) == 0


def test_a_client_that_stops_listening_ends_the_server_quietly():
    pipe = subprocess.PIPE
    with subprocess.Popen([*AGENTPM, "serve"], bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe) as server:
        server.stdout.close()
        server.stdin.write(line("initialize", 1, **HELLO))
        server.stdin.close()
        assert (server.stderr.read(), server.wait(60)) == (b"", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")
def test_standard_error_may_be_closed():
    command = ["sh", "-c", 'exec "$@" 2>&-', "sh", *AGENTPM, "serve"]
    done = subprocess.run(command, input=line("initialize", 1, **HELLO), stdout=subprocess.PIPE, timeout=60, check=True)
    assert json.loads(done.stdout)["result"]["serverInfo"]["name"] == "agentpm"
