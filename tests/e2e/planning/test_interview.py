import json
from pathlib import Path

import pytest
from mcp.shared.exceptions import MCPError

from tests.e2e.planning.steps import CREATE, LONG_PRD, PRD, RESULT, STATUS, result_of, titles, warned
from tests.support.commands import git
from tests.support.mcp_client import Agent, mcp_server
from tests.support.model_server import Status

ANSWERS = {
    "project_overview": "Larder: keeps track of what is in a kitchen.",
    "goals_and_stakeholders": "Waste less food",
    "constraints": "Works offline",
    "technologies": "Python, SQLite",
    "timeline_and_phases": "Phase 1: Basics\nPhase 2: Cooking",
    "features": "- Accounts\n- Shelves\n- Recipes",
}


def say(agent, turn, response=None, **arguments):
    return agent.call(CREATE, sessionId=turn["sessionId"], response=response, **arguments)


def at_review(agent, **arguments):
    turn = agent.call(CREATE, **arguments)
    while turn["stage"] != "review":
        turn = say(agent, turn, ANSWERS[turn["stage"]])
    return turn


def resource(agent, uri):
    return json.loads(agent.server.request("read_resource", uri).contents[0].text)


def test_seven_stages_lead_to_a_plan_within_the_remembered_cap(agent):
    turn = agent.call(CREATE, maxTasks=2)
    assert agent.call(STATUS, operationId=turn["operationId"])["status"] == "completed"
    first = agent.call(RESULT, operationId=turn["operationId"])
    assert all(first[key] == turn[key] for key in ("sessionId", "stage", "question"))
    questions = {}
    for stage, answer in ANSWERS.items():
        assert turn["stage"] == stage
        turn = say(agent, turn, answer)
        questions[turn["stage"]] = turn["question"]
    assert "Waste less food" in questions["constraints"]
    assert all(said in questions["review"] for said in ("kitchen", "Works offline", "SQLite", "Recipes", "2 tasks"))
    assert not agent.plan_file.exists()
    result = result_of(agent, say(agent, turn, "Yes, looks good!")["operationId"])
    assert (len(result["tasks"]), result["sessionId"]) == (2, turn["sessionId"])


def test_input_leaves_only_the_open_stages(agent):
    turn = agent.call(CREATE, content=PRD)
    assert turn["openStages"] == ["goals_and_stakeholders", "constraints", "technologies", "review"]
    for _ in range(3):
        turn = say(agent, turn, "skip")
    assert turn["stage"] == "review"
    assert "skip" not in turn["question"]


def test_stage_goes_back_and_then_returns_to_the_review(agent):
    review = at_review(agent)
    back = say(agent, review, stage="technologies")
    assert back["stage"] == "technologies"
    assert "SQLite" in back["question"]
    assert say(agent, back)["question"] == back["question"]
    again = say(agent, back, "Go, PostgreSQL")
    assert again["stage"] == "review"
    assert "PostgreSQL" in again["question"]
    assert "SQLite" not in again["question"]


def test_with_no_model_a_correction_is_made_by_editing_the_brief(agent):
    review = at_review(agent)
    assert warned(say(agent, review, "no"), "BRIEF_UNCHANGED")
    kept = say(agent, review, "Add barcode scanning", exportFormat="markdown")
    assert (kept["stage"], agent.plan_file.exists()) == ("review", False)
    saved = Path(kept["exportPath"])
    saved.write_text(saved.read_text().partition("## Unplaced")[0] + "### Barcode scanning\n")
    assert "Add barcode" not in say(agent, review, input=str(saved))["question"]
    made = result_of(agent, say(agent, review, "ok")["operationId"])
    assert titles(made["tasks"]) == ["Accounts", "Shelves", "Recipes", "Barcode scanning"]


def test_generate_takes_in_an_answer_and_starts_from_any_stage(agent):
    started = say(agent, agent.call(CREATE), "- Accounts\n- Shelves", stage="features", generate=True)
    assert titles(result_of(agent, started["operationId"])["tasks"]) == ["Accounts", "Shelves"]


@pytest.mark.parametrize(("form", "suffix"), [("json", "json"), ("markdown", "md"), ("text", "txt")])
def test_an_export_is_saved_beside_the_plan_and_can_start_an_interview(agent, form, suffix):
    review = at_review(agent, exportFormat=form)
    assert review["exportPath"] == str(agent.root / f"apm-artifacts/project-brief.{suffix}")
    assert "Recipes" in Path(review["exportPath"]).read_text()
    assert agent.call(CREATE, input=review["exportPath"])["stage"] == "review"


def test_another_server_goes_on_with_the_interview_and_serves_its_resources(agent):
    git(agent.root, "init")
    turn = say(agent, agent.call(CREATE), ANSWERS["project_overview"])
    assert git(agent.root, "status", "--porcelain").stdout == ""
    with mcp_server(mode="legacy") as restarted:
        later = Agent(restarted, agent.root)
        state = resource(later, turn["interviewStateUri"])
        assert (state["stage"], state["question"]) == (turn["stage"], turn["question"])
        assert state["answers"] == [{"stage": "project_overview", "response": ANSWERS["project_overview"]}]
        assert say(later, turn, "Waste less food")["stage"] == "constraints"
    assert resource(agent, turn["projectBriefUri"])["goals"] == ["Waste less food"]


def test_unknown_resources_and_prompts_are_errors(agent):
    gone = agent.call(CREATE)["projectBriefUri"].replace("brief-", "brief-0")
    for method, name in (("read_resource", gone), ("read_resource", "resource://other"), ("get_prompt", "other")):
        with pytest.raises(MCPError, match=r"has no|is no"):
            agent.server.request(method, name)


def test_prompts_and_templates_are_listed(server):
    assert [prompt.name for prompt in server.request("list_prompts").prompts] == ["start_project", "work_next_task"]
    assert len(server.request("list_resource_templates").resource_templates) == 2
    [message] = server.request("get_prompt", "start_project", {"input": "docs/prd.md"}).messages
    assert '"input": "docs/prd.md"' in message.content.text


def test_a_newer_or_damaged_interview_is_refused_and_kept(agent):
    turn = agent.call(CREATE)
    [path] = agent.root.rglob(f"{turn['sessionId']}.json")
    for text, code in (('{"version": 2, "interview": 5}', "FORMAT_TOO_NEW"), ("{", "INTERVIEW_UNREADABLE")):
        path.write_text(text)
        assert agent.error(CREATE, sessionId=turn["sessionId"], response="More")["code"] == code
        assert path.read_text() == text


def test_with_a_model_questions_build_on_answers(claude, model):
    turn = claude.call(CREATE)
    assert model.asked == []
    turn = say(claude, turn, ANSWERS["project_overview"])
    assert turn["question"].startswith("Given that you said 'project_overview: Larder")
    assert (turn["generatedBy"], turn["usage"]["outputTokens"]) == ("claude", 45)
    assert say(claude, turn)["question"] == turn["question"]
    assert len(model.asked) == 1


def test_a_failed_turn_can_be_answered_again(claude, model):
    turn = claude.call(CREATE)
    model.script = [Status(400, "invalid_request_error")]
    assert claude.error(CREATE, sessionId=turn["sessionId"], response="Larder")["code"] == "MODEL_FAILED"
    assert say(claude, turn, "Larder")["stage"] == "goals_and_stakeholders"


def test_with_a_model_a_correction_changes_only_what_it_names(claude, model):
    review = at_review(claude, content=PRD)
    edits = [{"title": "accounts", "items": ["Send the link", "Add passkeys"]}, {"title": "Sharing", "phase": "Later"}]
    model.script = [{"technologies": ["Go"], "goals": None, "removeFeatures": ["Recipes"], "putFeatures": edits}]
    brief = resource(claude, say(claude, review, "Use Go, drop recipes, add sharing and passkeys")["projectBriefUri"])
    assert (brief["technologies"], brief["goals"]) == (["Go"], ["Waste less food"])
    assert titles(brief["features"]) == ["Accounts", "Shelves", "Shopping list", "Sharing"]
    assert titles(brief["features"][0]["items"]) == ["Send the link", "Add passkeys"]
    assert "emailed link" in brief["features"][0]["description"]
    assert brief["phases"][-1]["name"] == "Later"


def test_the_user_hears_of_a_correction_that_changed_no_task(agent):
    review = agent.call(CREATE, content=PRD, stage="review")
    reply = say(agent, review, "It should feel friendlier.")
    told = warned(reply, "CORRECTION_NOT_UNDERSTOOD")
    assert ("exportFormat" in told, "friendlier" in reply["question"]) == (True, True)
    assert reply["metadata"]["userCommunication"]["suggestedResponse"].startswith(told)
    assert "Correction" in warned(result_of(agent, say(agent, review, "yes")["operationId"]), "SECTIONS_NOT_PLANNED")


def test_a_long_document_starts_an_interview_too(agent):
    first = agent.call(CREATE, content=LONG_PRD)
    assert first["stage"] == "goals_and_stakeholders"
    assert agent.call(CREATE, sessionId=first["sessionId"], response="Waste less")["stage"] == "constraints"
    assert agent.error(CREATE, content=LONG_PRD, sessionId="session-0")["code"] == "INTERVIEW_NOT_FOUND"


def test_the_model_can_rename_reorder_and_prioritise_features(claude, model):
    features = [
        {"title": "Cart", "acceptance": ["It survives a restart"]},
        "Ads",
        {"title": "Coupons", "dependsOn": ["Cart", "Ads"]},
        "Receipts",
    ]
    first = claude.call(CREATE, content=json.dumps({"title": "Shop", "features": features}), stage="review")
    edits = [
        {"title": "cart", "newTitle": "Basket", "priority": "high"},
        {"title": "Receipts", "dependsOn": ["Coupons"]},
    ]
    model.script = [{"title": "Store", "putFeatures": edits, "removeFeatures": ["Ads"]}]
    reply = claude.call(CREATE, sessionId=first["sessionId"], response="Several things", exportFormat="json")
    brief = json.loads(Path(reply["exportPath"]).read_bytes())
    assert (brief["title"], brief["key"]) == ("Store", "shop")
    assert [(made["title"], made["priority"], made["dependsOn"], made["acceptance"]) for made in brief["features"]] == [
        ("Basket", "high", [], ["It survives a restart"]),
        ("Coupons", None, ["Basket"], []),
        ("Receipts", None, ["Coupons"], []),
    ]


def test_a_document_that_is_sent_again_undoes_no_correction(agent):
    review = agent.call(CREATE, content=PRD, stage="review")
    say(agent, review, "Accounts\nShelves\nShopping list", stage="features", content=PRD)
    made = result_of(agent, say(agent, review, "yes", stage="review", content=PRD)["operationId"])
    assert titles(made["tasks"]) == ["Accounts", "Shelves", "Shopping list"]


def test_assent_to_another_question_starts_nothing_though_a_document_comes_with_it(agent):
    turn = say(agent, agent.call(CREATE), "ok", content=PRD)
    assert (turn["isComplete"], agent.plan_file.exists()) == (False, False)
