"""The real MCP client, talking to a real `agentpm serve`, behind blocking calls."""

import json
import os
import sys
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

AGENTPM = [sys.executable, "-m", "apm_launcher"]


class Server:
    def __init__(self, portal, client):
        self._portal = portal
        self.client = client

    def request(self, method, *arguments, **options):
        """Call any method of mcp.Client, such as "list_tools"."""
        return self._portal.call(partial(getattr(self.client, method), *arguments, **options))

    def reply(self, tool, /, on_progress=None, **arguments):
        """Give whether the call failed, and its JSON, holding it to what every reply promises."""
        result = self.request("call_tool", tool, arguments, progress_callback=on_progress)
        [content] = result.content
        assert len(content.text) <= 48_000
        return result.is_error, json.loads(content.text)

    def call(self, tool, /, **arguments):
        failed, reply = self.reply(tool, **arguments)
        assert not failed, reply
        return reply

    def error(self, tool, /, **arguments):
        failed, reply = self.reply(tool, **arguments)
        assert failed, reply
        assert reply["success"] is False
        assert set(reply["error"]) == {"code", "message", "details"}
        return reply["error"]


@contextmanager
def mcp_server(env=None, cwd=os.sep, options=(), **client_options):
    """It starts in no project, or a call without projectRoot would reach this repository's plan."""
    command, *arguments = [*AGENTPM, "serve", *options]
    parameters = StdioServerParameters(command=command, args=arguments, env=os.environ | (env or {}), cwd=cwd)
    client = Client(parameters, **client_options)
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(client)
        connection.__enter__()
        try:
            yield Server(portal, client)
        finally:
            connection.__exit__(None, None, None)  # given a test's failure, it would bury it in exception groups


class Agent:
    """Calls the tools in one project."""

    def __init__(self, server, root):
        self.server = server
        self.root = root
        self.plan_file = root / "apm-artifacts/artifacts.json"

    def call(self, tool, action=None, /, **arguments):
        return self.server.call(tool, **self._arguments(action, arguments))

    def error(self, tool, action=None, /, **arguments):
        return self.server.error(tool, **self._arguments(action, arguments))

    def reply(self, tool, action=None, /, **arguments):
        """Give whether the call failed, and its JSON."""
        return self.server.reply(tool, **self._arguments(action, arguments))

    def data(self, tool, action=None, /, **arguments):
        return self.call(tool, action, **arguments)["data"]

    def create(self, title="A task", **fields):
        return self.data("apm_task_modify", "create", title=title, **fields)["task"]["id"]

    def get(self, task_id):
        return self.data("apm_task", "get_single", id=task_id)["task"]

    def history(self, **arguments):
        """The changes, newest first."""
        return self.data("apm_plan", "history", **arguments)["changes"]

    def undo(self, **arguments):
        return self.data("apm_plan", "undo", **arguments)["undone"]

    def undo_latest(self):
        """Take back the latest change, whoever made it."""
        return self.call("apm_plan", "undo", changeId=self.history()[0]["changeId"])

    def set_status(self, task_id, status, **arguments):
        return self.call("apm_task_modify", "update_status", id=task_id, status=status, **arguments)

    def write_plan(self, *tasks, **beside):
        self.plan_file.parent.mkdir(exist_ok=True)
        self.plan_file.write_text(json.dumps({"tasks": tasks, **beside}, indent=2), encoding="utf-8")

    def document(self):
        return self.plan_file.read_bytes()

    def stored(self):
        return json.loads(self.document())

    def _arguments(self, action, arguments):
        return {"projectRoot": str(self.root), **({"action": action} if action else {}), **arguments}


def task(task_id, *dependencies, **fields):
    """A task as a plan file holds it."""
    return {"id": task_id, "title": f"Task {task_id}", "status": "pending", "dependencies": [*dependencies], **fields}


def all_edges(stored):
    """Give the prerequisites of each task and subtask of a plan file, by id."""
    return {each["id"]: each["dependencies"] for top in stored["tasks"] for each in (top, *top.get("subtasks", ()))}


def warning_codes(reply):
    return [warning["code"] for warning in reply.get("warnings", ())]
