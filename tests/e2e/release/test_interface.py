"""A program that was written for the last release keeps working, apart from the breaks that the changelog lists."""

import json
import os
import subprocess
import sys
from fnmatch import fnmatchcase

import pytest

from tests.e2e.contract.calls import CALLS, Call, start_plan
from tests.support.mcp_client import Agent, mcp_server
from tests.support.paths import ROOT

PLANE = {"PLANE_API_KEY": "dummy", "PLANE_BASE_URL": "http://127.0.0.1:9", "PLANE_WORKSPACE_SLUG": "acme"}
DOCUMENT = (ROOT / "examples/prd.md").read_text(encoding="utf-8")
EXPORT = json.dumps({"master": {"tasks": [{"id": 1, "title": "Imported", "status": "pending"}]}})
MORE_CALLS = [
    Call("apm_plan", "submit", {"tasks": [{"title": "Cart"}]}),
    Call("apm_plan", "import", {"content": EXPORT}),
    Call("apm_plan", "revise", {"content": DOCUMENT, "dryRun": True}),
    Call("apm_task_modify", "expand", {"id": "3"}),
    Call("apm_task_modify", "expand_all"),
    Call("apm_complexity_node", None),
    Call("apm_project_brief_create", None),
    Call("apm_project_brief_create", None, {"content": DOCUMENT}),
]

# What may be missing now, and the words of the changelog's row about it.
BREAKS = {
    "Replies to `note`, `release` and `complete` give only": [
        f"apm_work {action} {key}"
        for action in ("claim", "note", "release", "complete")
        for key in ("memory*", "data.task.*", "data.unblocked.*")
    ],
    "`apm_task`'s `status` takes several words": ["apm_task status enum*"],
}

_OPTIONS = """
import json, typer.main
from apm_launcher import main

def walk(name, command):
    yield name
    for param in command.params:
        yield from (f"{name} {each}" for each in param.opts + param.secondary_opts if each.startswith("-"))
    for verb in command.list_commands(None) if hasattr(command, "list_commands") else ():
        yield from walk(f"{name} {verb}", command.resolve_command(command.context_class(command), [verb])[1])

typer.Typer.__call__ = lambda app, **_: print(json.dumps(list(walk("agentpm", typer.main.get_command(app)))))
main.main()
"""


def unexplained(before, now):
    allowed = [pattern for patterns in BREAKS.values() for pattern in patterns]
    return sorted(each for each in set(before) - set(now) if not any(fnmatchcase(each, ok) for ok in allowed))


def test_the_changelog_has_each_break():
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert [words for words in BREAKS if f"| {words}" not in changelog] == []


def test_the_tools_take_what_they_took(released):
    def schemas(env):
        with mcp_server(PLANE | env) as server:
            return {tool.name: tool.input_schema for tool in server.request("list_tools").tools}

    def offered(tools):
        for tool, schema in tools.items():
            yield tool
            for name, argument in schema["properties"].items():
                yield f"{tool} {name} {argument.get('type')}"
                yield from (f"{tool} {name} enum {each}" for each in argument.get("enum", ()))
            yield from (f"{tool} {name} optional" for name in set(schema["properties"]) - {*schema.get("required", ())})

    before, now = schemas(released), schemas({})
    assert len(before) == 24
    assert unexplained(offered(before), offered(now)) == []


def test_the_verbs_take_what_they_took(released):
    def options(env):
        done = subprocess.run([sys.executable, "-c", _OPTIONS], env=os.environ | env, capture_output=True, check=True)
        return json.loads(done.stdout)

    before = options(released)
    assert "agentpm claim --agent" in before
    assert "agentpm inbox" not in before
    assert unexplained(before, options({})) == []


def fields(value, path):
    """Give each key's path, with the type of its value."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from fields(each, f"{path}{key}.")
    elif isinstance(value, list):
        for each in value:
            yield from fields(each, path)
    elif value is not None:
        yield f"{path} {type(value).__name__}"


@pytest.mark.parametrize("call", [*CALLS, *MORE_CALLS], ids=str)
def test_a_reply_has_the_fields_that_it_had(released_server, server, tmp_path, call):
    def reply_of(server, name):
        (root := tmp_path / name).mkdir()
        agent = Agent(server, root)
        arguments = call.arguments(start_plan(agent)) | ({"action": call.action} if call.action else {})
        return server.reply(call.tool, projectRoot=str(root), **arguments)

    (was_refused, before), (is_refused, now) = reply_of(released_server, "before"), reply_of(server, "now")
    if was_refused:  # the call is newer than the release
        assert before["error"]["code"] == "INVALID_ARGUMENT"
    else:
        assert not is_refused, now
        assert unexplained(fields(before, f"{call} "), fields(now, f"{call} ")) == []
