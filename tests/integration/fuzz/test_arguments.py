"""Any JSON, for any argument of the apm_* tools, gives a result or a clear failure that changes nothing."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_gateway.toolkit.catalog import all_tools
from tests.e2e.contract.calls import BY_ACTION, HELD, PLAN, documents, start_plan
from tests.support.fuzzing import fuzz_settings
from tests.support.mcp_client import Agent

ACTIONS = [
    (tool, action) for name, tool in all_tools().items() if name.startswith("apm_") for action in tool.actions.values()
]
ENOUGH = {
    "expand": {"id": "3"},
    "submit": {"tasks": [{"title": "New"}]},
    "import": {"content": '{"tasks": [{"id": 1, "title": "Old"}]}'},
    "revise": {"content": "# Shop\n## Features\n- Cart"},
}
WORDS = ["1", "1.1", "1.2", "3", "5", "R1", "1,1", "1,,3", "1.", ".1", "1.1.1", "-1", "0", "²", "٣", "9" * 5000, HELD]
WORDS += ["", " ", "\0", "a\0b", "\n", "é" * 300, "x" * 70_000, "true", "null", "NaN", "1e999", "[", "[" * 3000, "{}"]
WORDS += ['["\\ud800"]', '[{"title": "\\udc00"}]', "[[1]]", "{0}", "%s", "--help", "HEAD", "00000000-0-0-0", "0-0"]
NUMBERS = [0, -1, 1, 3, 1.5, 2**31 - 1, 2**31, 2**63, 10**30, 1e308, -1e-308]
# Whatever names a place stays within the test's own folder.
PLACES = [".", "..", "../beside", "a/b.json", "a/", "apm-artifacts", "apm-artifacts/artifacts.json", ".git/config", "~"]
PLACES += ["apm-artifacts/artifacts.json/x", "apm-artifacts/task_001.md", "server:", "postgresql:#x", "file:", "%00"]
PATHS = ("projectRoot", "file", "input", "output", "markdownOutput")
KEYS = ["id", "ref", "title", "description", "status", "priority", "dependencies", "requirements", "subtasks", ""]

texts = st.sampled_from(WORDS) | st.text(st.characters(codec="utf-8", exclude_characters="/\\%"), max_size=8)
scalars = st.none() | st.booleans() | st.sampled_from(NUMBERS) | texts
json_values = scalars | st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4)
)
entries = st.lists(st.dictionaries(st.sampled_from(KEYS), json_values, max_size=2).map({"title": "New"}.__or__))


def values_for(param):
    if param.name in PATHS:
        return st.sampled_from(PLACES) | json_values
    well_typed = {"boolean": st.booleans(), "string": texts, "array": entries}.get(param.schema["type"], scalars)
    return (st.sampled_from(param.schema["enum"]) if "enum" in param.schema else well_typed) | json_values


@st.composite
def calls(draw):
    """A call that would succeed, with up to three of its arguments set to anything."""
    tool, action = draw(st.sampled_from(ACTIONS))
    known = BY_ACTION.get(action.name) if action.name else None
    arguments = known.required | known.more if known else ENOUGH.get(action.name, {})
    params = st.sampled_from([*action.required, *action.optional, *tool.common])
    changes = {param.name: draw(values_for(param)) for param in draw(st.lists(params, min_size=1, max_size=3))}
    return tool.name, ({"action": action.name} if action.name else {}) | arguments | changes


@pytest.fixture(scope="module")
def check(server, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("arguments").resolve()
    untouched = []  # a project is used again for as long as calls leave it as it was

    def state(agent):
        return documents(agent.root.parent), agent.data(PLAN, "history")["changes"]

    def new_project():
        agent = Agent(server, Path(tempfile.mkdtemp(dir=scratch), "project"))
        agent.root.mkdir()
        return agent, start_plan(agent), state(agent)

    def check(tool, arguments):
        agent, claim_id, before = project = untouched.pop() if untouched else new_project()
        arguments = {name: claim_id if value == HELD else value for name, value in arguments.items()}
        failed, reply = server.reply(tool, **{"projectRoot": str(agent.root)} | arguments)
        if failed:
            assert (reply["success"], set(reply["error"])) == (False, {"code", "message", "details"})
            assert reply["error"]["code"] not in ("INTERNAL", "UNAVAILABLE"), reply
            assert reply["error"]["message"].strip()
            assert state(agent) == before, reply
            untouched.append(project)
        else:
            assert reply["message"]
            assert agent.data("apm_task", "get_all")["tasks"]  # the plan can still be read

    return check


@fuzz_settings(40)
@given(calls())
def test_any_arguments(check, call):
    check(*call)
