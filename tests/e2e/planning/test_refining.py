"""The critic's findings reach whoever can mend them: the calling agent, or a model."""

import json

from tests.e2e.planning.steps import generate, titles, warned
from tests.support.commands import agentpm
from tests.support.model_server import Status, new_task, sensible

BRIEF = {
    "title": "Larder",
    "constraints": ["Runs offline"],
    "outOfScope": ["A mobile app"],
    "features": [{"title": "Shelves", "description": "List the jars."}, {"title": "Our team"}],
    "unplaced": [{"heading": "Cooking", "text": "It should suggest dishes."}, {"heading": "Why", "text": "Waste."}],
}
DOCUMENT = json.dumps(BRIEF)


def findings(agent):
    return agent.data("apm_plan", "lint")["findings"]


def good_answer(agent):
    cooking, why = (each["ids"][0] for each in findings(agent) if each["kind"] == "unplaced")
    checked = {"testStrategy": "It runs", "dependencies": ["setup"]}
    return [
        {"ref": "setup", "title": "Lay it out", "labels": ["setup"], "testStrategy": "The tests run"},
        {"id": "1", "files": ["shelves.py"], **checked},
        {"title": "Suggest dishes", "requirements": [cooking], "files": ["dishes.py"], **checked},
        *({"id": name, "status": "cancelled"} for name in ("2", "R2", why)),
    ]


def test_an_agent_makes_a_clean_plan_of_a_draft_and_it_lasts(agent):
    made = generate(agent, DOCUMENT)
    order = made["workOrder"]
    assert order["needed"]
    assert "submit" in warned(made, "DRAFT_UNFINISHED")
    told = ("Runs offline", "A mobile app", "It should suggest dishes.", "List the jars.", "no-setup", "no-criteria")
    assert [words for words in told if words not in order["context"]] == []
    answer = good_answer(agent)
    data = agent.data("apm_plan", "submit", token=order["token"], tasks=answer)
    assert (data["findings"], titles(data["replaced"]), data["obsolete"]) == ([], ["Our team"], [])
    assert titles(agent.stored()["tasks"]) == ["Shelves", "Lay it out", "Suggest dishes"]
    assert "lint" in agent.error("apm_plan", "submit", token=order["token"], tasks=answer)["message"]
    assert len(agent.data("apm_task", "get_all", document="larder")["tasks"]) == 3
    before = agent.stored()["tasks"]
    assert not {"workOrder", "warnings"} & generate(agent, DOCUMENT).keys()
    agent.call("apm_plan", "revise", content=DOCUMENT)
    assert (agent.stored()["tasks"], findings(agent)) == (before, [])


def test_a_cited_passage_is_a_requirement_and_a_rewritten_one_comes_back(agent):
    token = generate(agent, DOCUMENT)["workOrder"]["token"]
    agent.call("apm_plan", "submit", token=token, tasks=good_answer(agent))
    agent.call("apm_work", "complete", id="4", force=True, text="Done")
    reply = agent.call("apm_plan", "revise", content=DOCUMENT.replace("dishes", "menus").replace("Waste", "Send mail"))
    assert "suggest menus" in reply["data"]["added"][0]["details"]
    assert "'Why'" in warned(reply, "NEEDS_MODEL")
    changed, new = (each for each in findings(agent) if each["kind"] == "unplaced")
    assert ("has changed" in changed["text"], "went nowhere: Send mail" in new["text"]) == (True, True)
    agent.call("apm_plan", "submit", tasks=[{"id": each["ids"][0], "status": "cancelled"} for each in (changed, new)])
    assert (findings(agent), agent.data("apm_plan", "coverage")["changed"][0]["title"]) == ([], "Cooking")


def test_what_is_left_comes_with_the_next_token_and_undo_restores_the_draft(agent):
    token = generate(agent, DOCUMENT)["workOrder"]["token"]
    before = agent.stored()["tasks"]
    data = agent.data("apm_plan", "submit", token=token, tasks=[{"id": "2", "status": "cancelled"}])
    assert ["R2"] in [each["ids"] for each in data["findings"]]
    agent.call("apm_plan", "submit", token=data["token"], tasks=[{"id": "1", "title": "Jars"}], dryRun=True)
    agent.call("apm_plan", "undo")
    assert agent.stored()["tasks"] == before


def test_prose_alone_gives_a_work_order_that_fits_a_reply(agent):
    passages = [{"heading": f"Part {n}", "text": f'It does "{n}".\n' * 200} for n in range(60)]
    made = generate(agent, json.dumps({"title": "Essay", "unplaced": passages}))
    assert (made["tasks"], made["workOrder"]["needed"], warned(made, "REPLY_TRUNCATED")) == ([], True, "")
    assert 'Part 59\nIt does "59"' in made["workOrder"]["context"]


def test_the_whole_round_in_a_terminal(agent):
    (agent.root / "larder.json").write_text(DOCUMENT)
    assert "agentpm lint --work-order" in agentpm("plan", "larder.json", cwd=agent.root).stderr
    assert "went nowhere" in agentpm("lint", "--exit-code", cwd=agent.root, expect=1).stdout
    order = agentpm("lint", "--work-order", cwd=agent.root).stdout
    token = order.partition("The token is ")[2].split()[0]
    assert "not JSON" in agentpm("submit", "-", cwd=agent.root, stdin="{", expect=2).stderr
    answer = json.dumps({"token": token, "tasks": good_answer(agent)})
    assert "No findings" in agentpm("submit", "-", cwd=agent.root, stdin=answer).stdout
    agentpm("lint", "--exit-code", cwd=agent.root)
    assert agent.data("apm_plan", "lint", document="larder", workOrder=True)["workOrder"]["token"] != token


def flawed(repair):
    def answer(asked):
        if asked.shape == "Repair":
            return repair(asked)
        return {"tasks": [new_task("t1", requirements=["N1"]), new_task("t2", "t1", title="Build t1")]}

    return answer


def test_a_model_gets_one_round_of_repair(claude, model):
    def repair(asked):
        cooking = asked.section("unplaced").split()[0]
        added = new_task("n1", "t2", requirements=[cooking])
        return {"add": [added], "change": [{"id": "t1", "requirements": ["N1", "N2"]}], "obsolete": ["t2"]}

    model.usual = flawed(repair)
    made = generate(claude, DOCUMENT)
    assert model.shapes() == ["NewTasks", "Repair"]
    assert all(kind in model.asked[1].section("findings") for kind in ("uncovered", "duplicate"))
    shown = [(task["title"], task["dependencies"], task["requirements"]) for task in made["tasks"]]
    assert shown == [("Build t1", [], ["R1", "R2"]), ("Build n1", ["1"], ["R3"])]
    assert "Why" in warned(made, "PLAN_FINDINGS")
    generate(claude, DOCUMENT)
    assert len(model.asked) == 2


def test_a_repair_that_fails_costs_no_draft(claude, model):
    model.usual = flawed(lambda _: Status(400))
    made = generate(claude, DOCUMENT)
    assert (len(made["tasks"]), bool(warned(made, "REPAIR_FAILED"))) == (2, True)


def test_a_model_that_comes_later_finishes_the_outlines_draft(agent, claude, model):
    generate(agent, DOCUMENT)
    model.usual = lambda asked: sensible(asked) | {"add": [new_task("n1", "1")]}
    assert titles(generate(claude, DOCUMENT)["tasks"]) == ["Shelves", "Our team", "Build n1"]
    assert "unplaced" not in [each["kind"] for each in findings(agent)]


def test_it_also_takes_up_a_draft_that_only_lacks_criteria(agent, claude, model):
    generate(agent)
    model.script = [{"add": [], "change": [{"id": "1", "testStrategy": "A link signs in"}], "obsolete": []}]
    made = generate(claude)
    assert made["tasks"][0]["testStrategy"] == "A link signs in"
    assert made["userCommunication"]["message"].startswith("Refined the draft")


def test_many_findings_come_in_pages(agent):
    requirements = [{"id": f"R{n}", "title": "A long title " * 6} for n in range(1, 401)]
    agent.write_plan(metadata={"apm": {"requirements": requirements}})
    first = agent.data("apm_plan", "lint")
    rest = agent.data("apm_plan", "lint", cursor=first["nextCursor"])
    assert len({each["ids"][0] for each in (*first["findings"], *rest["findings"])}) == first["total"] == 400


def test_an_order_with_nothing_to_change(agent):
    generate(agent, "- [x] Cart\n- [x] Search")
    order = agent.data("apm_plan", "lint", workOrder=True)["workOrder"]
    assert "needs no answer" in order["instructions"]
    assert agent.data("apm_plan", "submit", token=order["token"], tasks=[])["findings"] == []
    assert "is empty" in agent.error("apm_plan", "submit", tasks=[])["message"]


def test_a_task_with_ticked_steps_is_refined_and_its_open_steps_are_folded_in(agent):
    generate(agent, "- [ ] Cart\n  - [x] List\n  - [ ] Add\n  - [ ] Remove")
    token = agent.data("apm_plan", "lint", workOrder=True)["workOrder"]["token"]
    cancel = [{"id": "1", "status": "cancelled"}]
    assert "partly done" in agent.error("apm_plan", "submit", token=token, tasks=cancel)["message"]
    answer = [{"id": "1", "details": "Add and remove.", "files": ["cart.py"]}, {"id": "1.*", "status": "cancelled"}]
    agent.call("apm_plan", "submit", token=token, tasks=answer)
    [task] = agent.stored()["tasks"]
    assert (task["status"], task["details"], titles(task["subtasks"])) == ("pending", "Add and remove.", ["List"])
    assert "needs no answer" in agent.data("apm_plan", "lint", workOrder=True)["workOrder"]["instructions"]


def test_a_draft_with_a_task_for_each_section_needs_its_order_answered(agent):
    made = generate(agent, "# Quest\n\n## Slogan\n- Play on\n\n## Saving\n- Save a game\n- Load a game\n")
    assert made["workOrder"]["needed"]
    assert [each["code"] for each in made["warnings"]] == ["DRAFT_UNFINISHED", "SECTIONS_AS_TASKS"]


def test_a_finished_list_offers_no_task_to_start(agent):
    made = generate(agent, "- [x] Shelves\n- [x] Jars\n")
    assert made["userCommunication"]["suggestedResponse"] == "Added 2 tasks to the plan. Shall I show the tasks?"


def test_a_draft_names_what_it_took_for_background(agent):
    document = "# Shop\n## Goals\n- Sell\n## Features\n- Cart\n## Notes\n- Add refunds too\n## Non-goals\n- Ads\n"
    assert generate(agent, document)["background"] == "Goals, Out of scope, Notes"
    assert "background" not in generate(agent, "# Blog\n## Features\n- Posts\n")
