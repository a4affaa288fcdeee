"""Whatever file is given to `agentpm submit`, its tasks arrive, or nothing changes and the error is clear."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.integration.fuzz import plan_inputs as inputs
from tests.support.commands import agentpm
from tests.support.damage import REMOVED, damaged, values
from tests.support.fuzzing import fuzz_settings
from tests.support.mcp_client import Agent, task

TASKS = [{"ref": "a", "title": "Café", "labels": ["ui"]}, {"title": "Pay", "dependencies": ["a", "1"], "type": "bug"}]
ANSWER = {"tasks": TASKS, "token": "", "parentId": None, "dryRun": False}

sound = inputs.saved(inputs.as_json(st.sampled_from([ANSWER, TASKS])))
misshapen = st.builds(damaged, st.just(ANSWER), st.integers(0, 99), values | st.sampled_from([REMOVED, "\ud83d"]))
faulty = inputs.saved(misshapen.map(json.dumps) | inputs.damaged(json.dumps(ANSWER, indent=2)))


def submitted(server, root, content):
    """Give the reply, and the titles that the plan then has."""
    agent = Agent(server, root.resolve())
    agent.write_plan(task("1"))
    (root / "answer.json").write_bytes(content)
    reply = json.loads(agentpm("submit", "answer.json", "--json", cwd=root, expect=None).stdout)
    return reply, [each["title"] for each in agent.stored()["tasks"]]


@fuzz_settings(2)
@given(sound)
def test_a_file_means_the_same_however_it_was_saved(server, tmp_path_factory, content):
    assert submitted(server, tmp_path_factory.mktemp("submit"), content)[1] == ["Task 1", "Café", "Pay"]


@pytest.mark.parametrize("form", ["```json\n[{}]\n```\n", "// From the chat\n[{},]"])
def test_what_a_chat_adds_to_json_changes_nothing(server, tmp_path, form):
    assert submitted(server, tmp_path, form.format('{"title": "Cart"}').encode())[1] == ["Task 1", "Cart"]


@fuzz_settings(5)
@given(faulty)
def test_a_damaged_file(server, tmp_path_factory, content):
    reply, titles = submitted(server, tmp_path_factory.mktemp("submit"), content)
    assert titles[0] == "Task 1"
    if "error" in reply:
        assert (reply["error"]["code"] in ("INTERNAL", "UNAVAILABLE"), titles) == (False, ["Task 1"]), reply
