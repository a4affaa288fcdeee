import pytest

from tests.e2e.planning.steps import MODIFY, PRD, generate, is_valid, many_features, titles, warned
from tests.support.mcp_client import warning_codes
from tests.support.model_server import new_task
from tests.support.paths import ROOT

RECIPES = PRD[PRD.index("## Phase 2") : PRD.index("## Phase 3")]
SPEC = (ROOT / "tests/unit/brief/documents/spec_kit.md").read_text("utf-8")
NOTHING = {"added": [], "changed": [], "obsolete": []}


def revise(agent, document, **arguments):
    return agent.data("apm_plan", "revise", content=document, **arguments)


def ids(data):
    return {kind: [task["id"] for task in data[kind]] for kind in NOTHING}


@pytest.mark.parametrize("planner", ["agent", "claude"])
def test_an_unchanged_document_changes_nothing(planner, request):
    agent = request.getfixturevalue(planner)
    generate(agent, maxTasks=3)
    agent.call(MODIFY, "update", id="1", details="My own words")
    before = agent.plan_file.read_bytes()
    for same in (
        PRD,
        PRD.replace("\n", "  \r\n"),
        PRD.replace("# Larder", "# Pantry", 1),
        PRD.replace("Shelves", "SHELVES"),
    ):
        data = revise(agent, same)
        assert (ids(data), data["usage"]["inputTokens"]) == (NOTHING, 0)
    assert agent.plan_file.read_bytes() == before


def test_a_preview_shows_what_is_then_done_once(agent):
    generate(agent)
    changed = PRD.replace(RECIPES, "").replace("emailed link", "passkey") + "\n### Price alerts\n\nTell of offers.\n"
    before = {path: path.read_bytes() for path in agent.plan_file.parent.glob("*.*") if path.is_file()}
    preview = revise(agent, changed, dryRun=True)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert ids(preview) == {"added": ["5"], "changed": ["1", "4"], "obsolete": ["3"]}
    assert ids(revise(agent, changed)) == ids(preview)
    assert ids(revise(agent, changed)) == NOTHING
    assert "passkey" in agent.get("1")["description"]
    assert "Price alerts" in (agent.root / "apm-artifacts/project-brief.md").read_text()
    assert agent.data("apm_plan", "coverage")["uncovered"] == []


def test_an_obsolete_task_is_cancelled_and_the_order_of_the_rest_holds(agent):
    generate(agent)
    revise(agent, PRD.replace(RECIPES, ""))
    dropped = agent.get("3")
    assert [part["status"] for part in (dropped, *dropped["subtasks"])] == ["cancelled"] * 2
    assert agent.get("4")["dependencies"] == ["1", "2"]
    agent.set_status("1,2", "done")
    assert agent.data("apm_task", "get_next")["nextTask"]["id"] == "4"


def test_no_edge_is_added_where_another_task_keeps_the_order(agent):
    with_two = PRD.replace(RECIPES, RECIPES + "### Timers\n\nCount down.\n\n")
    generate(agent, with_two)
    revise(agent, PRD)
    assert agent.get("5")["dependencies"] == ["3"]


def test_a_feature_that_comes_back_gets_a_task_again(agent):
    generate(agent)
    revise(agent, PRD.replace(RECIPES, ""))
    [back] = revise(agent, PRD)["added"]
    assert (back["title"], back["requirements"], titles(back["subtasks"])) == ("Recipes", ["R3"], ["Match ingredients"])
    assert back["id"] in agent.get("4")["dependencies"]


@pytest.mark.parametrize("begin", ["in-progress", "review", "done", "claim", "subtask"])
def test_work_under_way_is_left_alone(agent, begin):
    generate(agent)
    for task_id in "12":
        if begin == "claim":
            agent.call("apm_work", "claim", agent="someone", id=task_id)
        else:
            agent.set_status(*((f"{task_id}.1", "done") if begin == "subtask" else (task_id, begin)))
    before = agent.stored()["tasks"][:2]
    shelves = PRD[PRD.index("### Shelves") : PRD.index("## Phase 2")]
    data = revise(agent, PRD.replace(shelves, "").replace("emailed link", "passkey"))
    if begin == "subtask":  # its finished step is old work, which whoever takes the task must hear of
        assert "R1 now says:\nPeople sign in with an passkey." in agent.get("1")["details"]
        before = before[1:]
    assert sorted(task["id"] for task in data["leftAlone"]) == [task["id"] for task in before]
    assert agent.stored()["tasks"][2 - len(before) : 2] == before


def test_steps_follow_the_document_and_peoples_additions_stay(agent):
    generate(agent)
    agent.call(MODIFY, "update", id="2", details=agent.get("2")["details"] + "\nKeep the jars in one table.")
    agent.call(MODIFY, "add_subtask", id="2", title="Write the migration")
    revise(agent, PRD.replace("- Remove a jar", "- Scan a jar").replace("their dates", "their weights"))
    shelves = agent.get("2")
    steps = {part["title"]: part["status"] for part in shelves["subtasks"]}
    assert steps == {
        "Add a jar": "pending",
        "Remove a jar": "cancelled",
        "Write the migration": "pending",
        "Scan a jar": "pending",
    }
    assert shelves["description"] == "Every shelf lists its jars and their weights."
    assert shelves["details"].endswith("Keep the jars in one table.")


def test_a_renamed_feature_keeps_its_task_and_its_requirement(agent):
    generate(agent)
    renamed = PRD.replace("### Shelves", "### Cupboards")
    assert ids(revise(agent, renamed)) == NOTHING | {"changed": ["2"]}
    assert (agent.get("2")["title"], agent.get("2")["requirements"]) == ("Cupboards", ["R2"])
    assert ids(revise(agent, renamed)) == NOTHING


def test_a_new_priority_dependency_or_phase_is_followed(agent):
    generate(agent)
    moved = PRD.replace("## Phase 3: Shopping\n", "").replace(
        "- Add a jar", "Priority: high\n\nDepends on: Accounts\n\n- Add a jar"
    )
    revise(agent, moved)
    assert (agent.get("2")["priority"], agent.get("2")["dependencies"]) == ("high", ["1"])
    assert (agent.get("4")["dependencies"], agent.get("4")["details"]) == (["2"], "Phase: Phase 2: Cooking")
    assert is_valid(agent)


def test_features_that_were_grouped_are_revised_inside_their_group(agent):
    document = many_features(6)
    generate(agent, document, maxTasks=2)
    data = revise(agent, document.replace("### Feature 0\n\nIt does thing 0.\n\n", "").replace("thing 4", "much more"))
    assert (titles(data["obsolete"]), data["added"]) == (["Feature 0"], [])
    assert [(task["title"], task["description"]) for task in data["changed"]][-1] == ("Feature 4", "It does much more.")
    assert agent.get("1")["status"] == "pending"


def test_another_document_takes_nothing_from_this_one(agent):
    generate(agent)
    reply = agent.call("apm_plan", "revise", content=many_features(2))
    assert ids(reply["data"]) == NOTHING | {"added": ["5", "6"]}
    assert warned(reply, "NEW_DOCUMENT")


def test_without_a_key_claudes_tasks_get_a_note_and_keep_their_text(claude, agent):
    generate(claude)
    revise(agent, PRD.replace("emailed link", "passkey"))
    details = agent.get("1")["details"]
    assert details.startswith("How to t1\n\nR1 was revised")
    assert "passkey" in details


def test_claude_follows_a_document(claude, model):
    generate(claude)
    added = new_task("t1", "3", requirements=["N1"], title="Alerts")
    model.script = [{"add": [added], "change": [{"id": "1", "details": "Use passkeys", "title": None}], "obsolete": []}]
    data = revise(
        claude, PRD.replace(RECIPES, "").replace("emailed link", "passkey") + "\n### Price alerts\n\nOffers.\n"
    )
    assert ids(data) == {"added": ["5"], "changed": ["1", "4"], "obsolete": ["3"]}
    assert (claude.get("5")["requirements"], claude.get("5")["dependencies"]) == (["R5"], ["2"])
    assert "passkey" in model.asked[1].section("changed_requirements_now")


def test_what_claude_previewed_is_what_is_applied(claude, model):
    generate(claude)
    claude.set_status("1", "in-progress")
    edits = [{"id": "1", "title": "Not allowed"}, {"id": "2", "priority": "low"}, {"id": "99", "title": "Unknown"}]
    model.script = [{"add": [new_task("t1", "2")], "change": edits, "obsolete": ["4"]}]
    preview, applied = (claude.call("apm_plan", "revise", prompt="Shrink it", dryRun=dry) for dry in (True, False))
    assert ids(preview["data"]) == ids(applied["data"]) == {"added": ["5"], "changed": ["2"], "obsolete": ["4"]}
    assert model.shapes() == ["NewTasks", "Revision"]
    assert titles(applied["data"]["leftAlone"]) == ["Build t1"]
    assert "99" in warned(applied, "PLAN_REPAIRED")


def test_a_task_started_while_claude_thinks_is_not_cancelled(claude, model):
    generate(claude)
    model.script = [lambda _: claude.set_status("1", "in-progress") and {"add": [], "change": [], "obsolete": ["1"]}]
    assert claude.error("apm_plan", "revise", prompt="Drop accounts")["code"] == "CONFLICT"
    assert claude.get("1")["status"] == "in-progress"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({}, "INVALID_ARGUMENT"),
        ({"content": PRD, "prompt": "x"}, "INVALID_ARGUMENT"),
        ({"content": "# Larder"}, "NOTHING_TO_PLAN"),
    ],
)
def test_bad_input_cancels_nothing(agent, arguments, code):
    generate(agent)
    before = agent.plan_file.read_bytes()
    assert agent.error("apm_plan", "revise", **arguments)["code"] == code
    assert agent.plan_file.read_bytes() == before


def test_a_large_revision_shows_a_part_of_each_list(agent):
    generate(agent, many_features(700), maxTasks=700)
    reply = agent.call("apm_plan", "revise", content=many_features(700).replace("It does", "It now does"), dryRun=True)
    assert set(warning_codes(reply)) == {"REPLY_SHORTENED"}
    assert "700 tasks changed" in reply["message"]
    assert (reply["data"]["changed"][0]["id"], reply["data"]["requirements"]["changed"][0]["id"]) == ("1", "R1")


def test_a_dependency_that_names_nothing_is_told_of_once(agent):
    def warnings(document):
        return warning_codes(agent.call("apm_plan", "revise", content=document))

    document = "# Shop\n## Features\n- Login\n- Cart. Depends on Magic.\n"
    generate(agent, document)
    agent.call("apm_dependencies", "add", id="2", dependsOn="1")
    assert "DEPENDENCY_NOT_FOUND" not in warnings(document + "- Search\n")
    assert "DEPENDENCY_NOT_FOUND" in warnings(document + "- Search. Depends on Luck.\n")


def test_stories_follow_their_own_text_and_the_requirements_that_they_cite(agent):
    generate(agent, SPEC)
    assert agent.data("apm_plan", "coverage")["uncovered"] == []
    changed = SPEC.replace("can spare", "has left over").replace("without scripts", "without scripts or cookies")
    changed = changed.replace("### Key Entities", "- **FR-004**: System MUST hide addresses\n\n### Key Entities")
    assert agent.data("apm_plan", "revise", content=changed)["added"] == []
    assert agent.get("1")["description"] == "A grower lists a packet that she has left over."
    assert all("or cookies" in agent.get(name)["details"] and "R9" in agent.get(name)["requirements"] for name in "12")
    second = changed[changed.index("### User Story 2") : changed.index("### Edge Cases")]
    assert titles(agent.data("apm_plan", "revise", content=changed.replace(second, ""))["obsolete"]) == [
        "Ask for a packet"
    ]


def test_work_that_moves_to_where_it_gets_no_task_is_not_cancelled(agent):
    generate(agent, "# Shop\n## Features\n- Cart\n- Search")
    reply = agent.call("apm_plan", "revise", content="# Shop\n## Features\n- Cart\n## Deliverables\n- Search")
    assert (reply["data"]["obsolete"], "Deliverables" in warned(reply, "SECTIONS_NOT_PLANNED")) == ([], True)


@pytest.mark.parametrize("before", ["", "✅ "])
@pytest.mark.parametrize("bullet", ["-", "1."])
def test_ticking_some_bullets_leaves_the_others_open(agent, before, bullet):
    document = "# P\n## Accounts\n- {0}Log in\n- {0}Log out\n- Reset\n## Billing\n- {0}View\n- Download\n"
    document = document.replace("\n-", f"\n{bullet}")
    generate(agent, document.format(before))
    assert ids(revise(agent, document.format("[x] ")))["obsolete"] == []
    stored = [part for task in agent.stored()["tasks"] for part in (task, *task["subtasks"])]
    assert [each["title"] for each in stored if each["status"] == "done"] == ["Log in", "Log out", "View"]
    assert len([each for each in stored if each["status"] == "pending"]) == 4


@pytest.mark.parametrize(("old", "new"), [("Pay.", "Pay. Covers FR-001."), ("a log", "a log (User Story 2)")])
def test_a_shared_requirement_goes_to_the_story_that_it_is_tied_to(agent, old, new):
    document = (
        "# Shop\n### User Story 1 - Cart (Priority: P1)\nFill it.\n### User Story 2 - Checkout (Priority: P2)\nPay.\n"
        "## Requirements\n- **FR-001**: System MUST keep a log\n- **FR-002**: System MUST be fast\n"
    )

    def cited():
        return [task["apm"]["requirements"] for task in agent.stored()["tasks"]]

    generate(agent, document)
    assert cited() == [["R1", "R3", "R4"], ["R2", "R3", "R4"]]
    assert ids(revise(agent, document.replace(old, new)))["changed"]
    assert cited() == [["R1", "R4"], ["R2", "R3", "R4"]]
    assert "revised" not in agent.stored()["tasks"][0]["details"]
