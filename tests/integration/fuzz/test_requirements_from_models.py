"""Whatever a model writes, the call ends in a valid plan, or in a clear error with nothing written."""

import json
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_brief.adapters.models.provider import read_answer
from apm_brief.adapters.models.retrying import BadAnswerError
from apm_brief.application.answers import NewTasks
from apm_brief.application.ports import Usage
from tests.e2e.planning.steps import CREATE, MODIFY, PRD, ended, is_valid, start
from tests.support.fuzzing import fuzz_settings
from tests.support.mcp_client import Agent, mcp_server, task
from tests.support.model_server import model_server, new_task

GOOD = json.dumps({"tasks": [new_task("t1", title='Say "{hi}"'), new_task("t2", "t1")]})
NAMES = ["a", "b", "c", "1", "1.1", "2", "2.1", "3", "4", "9", "N1", "n2", "R1", "@1", "", " a", "d1"]

chatter = st.lists(st.sampled_from([*"{}[]`:, \n", "```json\n", "Here", '{"a": 1}', "é"]), max_size=8).map("".join)
names = st.sampled_from(NAMES) | st.integers(0, 4)
words = st.sampled_from(["Cart", "cart", "Search", "high", "URGENT", "", " ", "A\nB", "\0", "\x1b[2J"]) | st.text(
    max_size=8
)
titles = st.sampled_from(["Cart", "Search"]) | words
name_lists = st.lists(names, max_size=3)
texts = dict.fromkeys(("description", "details", "testStrategy"), words)
optional = {"ref": names, "priority": words, "dependencies": name_lists, "requirements": name_lists, **texts}
tasks = st.lists(st.fixed_dictionaries({"title": titles}, optional=optional), min_size=1, max_size=5)
edits = st.lists(st.fixed_dictionaries({"id": names}, optional={"title": words, **optional}), max_size=3)
scores = st.fixed_dictionaries(
    {"taskId": names, "complexity": st.integers()}, optional={"reasoning": words, "expansionPrompt": words}
)
word_lists = st.lists(words, max_size=3)
features = st.fixed_dictionaries(
    {"title": st.sampled_from(["Accounts", "recipes"]) | words},
    optional={"newTitle": words, "phase": words, "priority": words, "items": word_lists, "dependsOn": word_lists},
)
amendments = {"title": words, "phases": word_lists, "goals": word_lists, "removeFeatures": word_lists}
ANSWERS = {
    "generate": st.fixed_dictionaries({"tasks": tasks}),
    "expand": st.fixed_dictionaries({"subtasks": tasks}),
    "update": st.fixed_dictionaries({}, optional={"title": words | st.none(), **texts}),
    "revise": st.fixed_dictionaries({"add": tasks | st.just([]), "change": edits, "obsolete": name_lists}),
    "complexity": st.fixed_dictionaries({"scores": st.lists(scores, max_size=4)}),
    "amend": st.fixed_dictionaries({"putFeatures": st.lists(features, max_size=3)}, optional=amendments),
}
CALLS = {
    "expand": (MODIFY, {"action": "expand", "id": "2", "force": True, "num": 2}),
    "update": (MODIFY, {"action": "update", "id": "2.1", "prompt": "More"}),
    "revise": ("apm_plan", {"action": "revise", "prompt": "More"}),
    "complexity": ("apm_complexity_node", {}),
}


@fuzz_settings(60)
@given(chatter, chatter)
def test_words_around_the_json_change_nothing(before, after):
    assert read_answer(before + GOOD + after, NewTasks, Usage("claude")) == NewTasks.model_validate_json(GOOD)


@fuzz_settings(100)
@given(st.integers(0, len(GOOD)), st.integers(0, 30), chatter | st.text(st.characters(), max_size=5))
def test_damaged_json_is_read_or_refused(at, dropped, put):
    try:
        answer = read_answer(GOOD[:at] + put + GOOD[at + dropped :], NewTasks, Usage("claude"))
    except BadAnswerError:
        return
    assert all(made.title for made in answer.tasks)
    assert NewTasks.model_validate_json(answer.model_dump_json(by_alias=True)) == answer  # as a checkpoint keeps it


@pytest.fixture(scope="module")
def new_project(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("answers").resolve(), count()
    with model_server() as model, mcp_server(model.env) as server:

        def make(answer):
            model.reset()
            model.script = [answer, answer]
            (root := folder / str(next(numbers))).mkdir()
            agent = Agent(server, root)
            parts = [task("2.1"), task("2.2", "2.1", status="done")]
            agent.write_plan(task("1", status="in-progress"), task("2", "1", subtasks=parts), task("3", "2.1"))
            return agent, model

        yield make


@fuzz_settings(12)
@given(st.one_of(st.tuples(st.just(job), answers) for job, answers in ANSWERS.items()))
def test_answers_of_the_right_shape(new_project, asked):
    job, answer = asked
    agent, model = new_project(answer)
    before = agent.stored()["tasks"]
    if job == "generate":
        error = ended(agent, start(agent, maxTasks=2)).get("error")
    elif job == "amend":
        session = agent.call(CREATE, content=PRD, stage="review")["sessionId"]
        error = agent.server.reply(CREATE, projectRoot=str(agent.root), sessionId=session, response="Change it")[1].get(
            "error"
        )
        if not error:
            model.reset()
            error = ended(agent, agent.call(CREATE, sessionId=session, response="yes")["operationId"]).get("error")
    else:
        tool, arguments = CALLS[job]
        error = agent.server.reply(tool, projectRoot=str(agent.root), **arguments)[1].get("error")
    after = agent.stored()["tasks"]
    if error:
        assert (error["code"], error["details"].get("reason"), after) == ("MODEL_FAILED", "BAD_ANSWER", before), error
    assert is_valid(agent)
    assert (after[0]["title"], after[0]["status"]) == ("Task 1", "in-progress")
    assert "done" in [part["status"] for part in after[1]["subtasks"]]
