"""Whatever a model answers, and however a document is edited, the plan stays whole."""

import random

import pytest

from tests.e2e.planning.steps import generate, is_valid
from tests.support.mcp_client import task
from tests.support.model_server import new_task


def live(agent):
    return [part for whole in agent.stored()["tasks"] for part in (whole, *whole.get("subtasks", ()))]


@pytest.mark.parametrize("seed", range(4))
def test_any_revision_by_a_model_leaves_a_valid_plan_and_started_work_as_it_was(claude, model, seed):
    chance = random.Random(seed)
    chain = [task(str(n), str(n - 1), subtasks=[task(f"{n}.1"), task(f"{n}.2", f"{n}.1")]) for n in range(2, 9)]
    claude.write_plan(task("1", status="in-progress"), *chain)
    for turn in range(8):
        names = [*(part["id"] for part in live(claude)), "a", "b", "c", "99"]
        added = [new_task(chance.choice("abc"), *chance.sample(names, 3)) for _ in range(3)]
        edits = [
            {"id": chance.choice(names), "title": "Edited", "dependencies": chance.sample(names, 2)} for _ in range(4)
        ]
        model.script = [{"add": added, "change": edits, "obsolete": chance.sample(names, 2)}]
        claude.call("apm_plan", "revise", prompt=f"Turn {turn}")
        parts = live(claude)
        cancelled = {part["id"] for part in parts if part["status"] == "cancelled"}
        assert is_valid(claude)
        assert not any(cancelled & set(part["dependencies"]) for part in parts if part["id"] not in cancelled)
        assert (parts[0]["title"], parts[0]["status"], parts[0]["dependencies"]) == ("Task 1", "in-progress", [])


def document(chance):
    names = chance.sample(["Search", "Billing", "Accounts", "Exports", "Alerts", "Sharing", "Themes", "Backups"], 6)
    text = "# Larder\n"
    for position, name in enumerate(names):
        text += f"\n## Phase {position // 2 + 1}\n" * (position % 2 == 0)
        steps = "".join(
            f"- {verb} the {name.lower()}\n" for verb in chance.sample(["Store", "Show", "Sort", "Test"], 2)
        )
        text += f"\n### {name}\n\n{name} is {chance.choice(['quick', 'simple'])}.\n\n{steps}"
    return text


@pytest.mark.parametrize(("seed", "cap"), [(0, 10), (1, 10), (2, 3), (3, 2)])
def test_after_any_edit_of_the_document_all_of_it_is_covered_and_a_repeat_changes_nothing(agent, seed, cap):
    chance = random.Random(seed)
    generate(agent, document(chance), maxTasks=cap)
    for _ in range(6):
        text = document(chance)
        agent.call("apm_plan", "revise", content=text)
        coverage = agent.data("apm_plan", "coverage")
        assert (len(coverage["covered"]), coverage["uncovered"], coverage["tasksWithoutRequirement"]) == (6, [], [])
        assert is_valid(agent)
        assert agent.data("apm_task", "get_next")["nextTask"]
        before = agent.plan_file.read_bytes()
        agent.call("apm_plan", "revise", content=text)
        assert agent.plan_file.read_bytes() == before
