"""A program that was written for the last release keeps working, apart from the breaks that the changelog lists."""

import json
import os
import subprocess
import sys

from tests.e2e.release.breaks import BREAKS, assert_nothing_is_missing
from tests.support.mcp_client import mcp_server
from tests.support.paths import ROOT

PLANE = {"PLANE_API_KEY": "dummy", "PLANE_BASE_URL": "http://127.0.0.1:9", "PLANE_WORKSPACE_SLUG": "acme"}

_OPTIONS = """
import json, typer.main
from apm_launcher import main

def walk(name, command):
    yield name
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    yield from (f"{name} argument {place}" for place in range(len(arguments)))
    needed = sum(param.required for param in command.params)
    yield from (f"{name} needs at most {count}" for count in range(needed, 9))
    for param in command.params:
        value = "" if getattr(param, "is_flag", False) else " VALUE"
        yield from (f"{name} {each}{value}" for each in param.opts + param.secondary_opts if each.startswith("-"))
    for verb in command.list_commands(None) if hasattr(command, "list_commands") else ():
        yield from walk(f"{name} {verb}", command.resolve_command(command.context_class(command), [verb])[1])

typer.Typer.__call__ = lambda app, **_: print(json.dumps(list(walk("agentpm", typer.main.get_command(app)))))
main.main()
"""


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
    assert_nothing_is_missing(offered(before), offered(now))


def test_the_verbs_take_what_they_took(released):
    def options(env):
        done = subprocess.run([sys.executable, "-c", _OPTIONS], env=os.environ | env, capture_output=True, check=True)
        return json.loads(done.stdout)

    before = options(released)
    assert {"agentpm claim --agent VALUE", "agentpm depend argument 1"} <= {*before}
    assert "agentpm inbox" not in before
    assert_nothing_is_missing(before, options({}))
