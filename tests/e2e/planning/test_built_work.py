"""Work that a document says is finished is not handed out."""

import pytest

from tests.e2e.planning.steps import MODIFY, generate, titles, warned
from tests.support.model_server import new_task

SHOP = """# Shop

## Features

### Cart

- Add an item
- Remove an item

### Refunds

Give money back.
"""
TICKED = SHOP.replace("- Add", "- [x] Add").replace("Refunds", "Refunds (done)")


def done(agent):
    nodes = (each for task in agent.stored()["tasks"] for each in (task, *task.get("subtasks", ())))
    return [each["title"] for each in nodes if each["status"] == "done"]


@pytest.mark.parametrize("said", [" (already implemented)", " - already built", "\n\nStatus: already built"])
def test_a_feature_that_is_marked_as_built_is_done(agent, said):
    generate(agent, SHOP.replace("Refunds", f"Refunds{said}"))
    assert done(agent) == ["Refunds"]


@pytest.mark.parametrize("cap", [{}, {"maxTasks": 1}], ids=["tasks", "joined"])
def test_a_revision_takes_new_ticks_once(agent, cap):
    generate(agent, SHOP, **cap)
    assert warned(generate(agent, TICKED), "BRIEF_CHANGED")
    agent.call("apm_plan", "revise", content=TICKED, dryRun=True)
    assert done(agent) == []
    changed = agent.data("apm_plan", "revise", content=TICKED)["changed"]
    assert done(agent) == titles(changed) == ["Add an item", "Refunds"][len(cap) :]
    agent.call(MODIFY, "update_status", id=changed[-1]["id"], status="pending")
    agent.call("apm_plan", "revise", content=TICKED)
    assert "Refunds" not in done(agent)


def test_a_ticked_task_list_and_a_task_that_someone_holds(agent):
    tasks = "# Chores\n\n- [ ] Sweep\n  - [ ] Hall\n- [ ] Dust\n- [ ] Mop\n"
    generate(agent, tasks)
    agent.call("apm_work", "claim", agent="ana", id="2")
    agent.call("apm_plan", "revise", content=tasks.replace("[ ]", "[x]", 3))
    assert (done(agent), agent.get("2")["status"]) == (["Sweep", "Hall"], "in-progress")


def test_a_feature_that_is_reworded_and_ticked_at_once_needs_no_follow_up(agent):
    generate(agent, SHOP)
    data = agent.data("apm_plan", "revise", content=TICKED.replace("money", "credit"))
    assert (data["added"], agent.data("apm_plan", "coverage")["changed"]) == ([], [])
    assert (agent.get("2")["status"], agent.get("2")["description"]) == ("done", "Give credit back.")


def test_a_models_tasks_follow_ticks_with_no_model_asked(claude, model):
    generate(claude, SHOP)
    model.reset()
    claude.call("apm_plan", "revise", content=TICKED)
    assert (done(claude), model.asked) == (["Build t2"], [])


def test_a_model_may_leave_out_what_the_prose_says_is_built(claude, model):
    document = SHOP.replace("Give money back.", "We shipped these in March.")
    model.script = [{"tasks": [new_task("t1", requirements=["N1"])]}, {"add": [], "change": [], "obsolete": ["N2"]}]
    made = generate(claude, document)
    assert all("built" in asked.instructions for asked in model.asked)
    assert ([each["code"] for each in made["warnings"]], titles(made["tasks"])) == (["ALREADY_BUILT"], ["Build t1"])
    assert "Refunds" in warned(made, "ALREADY_BUILT")
    assert (generate(claude, document)["addedCount"], claude.data("apm_plan", "lint")["findings"]) == (0, [])


def test_the_calling_agent_is_told_to_cancel_it(agent):
    assert "built or shipped already" in generate(agent, SHOP)["workOrder"]["instructions"]
