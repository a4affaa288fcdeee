"""A task list gives the same tasks whether it is planned or imported."""

import pytest

from tests.e2e.planning.steps import generate, is_valid, titles, warned
from tests.support.mcp_client import Agent
from tests.support.paths import ROOT

CASES = ROOT / "tests/unit/brief/cases"
KIRO = """# Implementation Plan: Ferry

## Tasks

- [x] 1. Store sailings
  - [x] 1.1 Add the table
    - _Requirements: 1.1_
  - [ ]* 1.2 Write a property test
- [ ] 2. Book a seat
- [-] 2.1 Count free seats
- [ ]* 2.2 Test the count
- [ ] 2.3 Send the ticket
- [ ] 3. Checkpoint

## Notes

- Tasks with a star are optional
"""
OPENSPEC = "## 1. Codes\n\n- [x] 1.1 Make one\n- [ ] 1.2 Check it\n\n## 2. Docs\n\n- [ ] 2.1 Describe them\n"
SPEC_KIT = """# Tasks: Seed swap

## Phase 1: Setup

- [X] T001 Create the project
- [ ] T002 [P] Add the linter in tools/lint.py

## Phase 2: User Story 1 - Offer (Priority: P1)

**Independent Test**: List a packet

- [ ] T003 [P] [US1] Packet model
- [ ] T004 [P] [US1] Owner model
- [ ] T005 [US1] The board

## Phase 3: User Story 2 - Ask (Priority: P3)

- [ ] T006 [US2] Requests (depends on T004)
"""
PLAIN = """# Move house

## Phase 1

- [x] Give notice
- [ ] Book a van (P0)
- [ ] Pack, depends on Book a van
  - [ ] Books
  - [ ] Write labels

## Phase 2

- [ ] Unpack
- [ ] Write labels

## Later

- [ ] Paint the hall
"""
GROUPS = "# Site\n\n## Pages\n\n- [x] Home\n- [ ] About\n\n## Hosting\n\nDepends on Pages.\n\n- [ ] Buy a name\n"
SAME = ("id", "title", "description", "status", "priority", "type", "labels", "files", "testStrategy")


def gist(agent):
    nodes = [node for task in agent.stored()["tasks"] for node in (task, *task["subtasks"])]
    return [{"needs": sorted(node["dependencies"]), **{name: node.get(name) or "" for name in SAME}} for node in nodes]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            KIRO,
            "1 done; 1.1 done; 1.2 pending 1.1; 2 pending 1; 2.1 in-progress; 2.2 pending 2.1; 2.3 pending 2.1; "
            "3 pending 2",
        ),
        (OPENSPEC, "1 pending; 1.1 done; 1.2 pending 1.1; 2 pending 1; 2.1 pending"),
        (
            SPEC_KIT,
            "1 in-progress; 1.1 done; 1.2 pending 1.1; 2 pending 1; 2.1 pending; 2.2 pending; 2.3 pending 2.1 2.2; "
            "3 pending 1; 3.1 pending 2.2",
        ),
        (PLAIN, "1 done; 2 pending; 3 pending 2; 3.1 pending; 3.2 pending; 4 pending 1 3; 5 pending 1 3"),
        (GROUPS, "1 pending; 1.1 done; 1.2 pending; 2 pending 1; 2.1 pending"),
        ((CASES / "ticked-plan.md").read_text(), "1 done; 2 done 1; 3 pending 2"),
        ((CASES / "checkbox-marks.md").read_text(), "1 done; 2 in-progress; 3 pending; 4 pending"),
    ],
    ids=["kiro", "openspec", "spec-kit", "plain", "groups", "ticked", "marks"],
)
def test_plan_and_import_agree(agent, tmp_path_factory, text, expected):
    other = Agent(agent.server, tmp_path_factory.mktemp("imported"))
    generate(agent, text)
    other.call("apm_plan", "import", content=text)
    assert gist(agent) == gist(other)
    assert "; ".join(" ".join([node["id"], node["status"], *node["needs"]]) for node in gist(agent)) == expected
    assert is_valid(agent)
    assert generate(agent, text)["addedCount"] == 0
    assert other.data("apm_plan", "import", content=text)["imported"] == {"tasks": 0, "subtasks": 0}


def test_what_is_left_out_of_a_list_is_named(agent):
    assert "Later" in warned(generate(agent, PLAIN), "SECTIONS_NOT_PLANNED")
    assert "Later" in warned(agent.call("apm_plan", "import", content=PLAIN), "RECORDS_SKIPPED")


def test_no_model_is_asked_about_a_task_list(claude, model):
    result = generate(claude, OPENSPEC)
    assert (titles(result["tasks"]), result["generatedBy"], model.asked) == (["Codes", "Docs"], "outline", [])


def test_a_list_is_revised_as_any_document_is(agent):
    generate(agent, OPENSPEC)
    data = agent.data("apm_plan", "revise", content=OPENSPEC + "- [ ] 2.2 Draw them\n\n## 3. Ship\n\n- [ ] 3.1 Tag\n")
    assert titles(data["added"]) == ["Draw them", "Ship"]
    assert agent.get("3")["dependencies"] == ["2"]


def test_an_imported_heading_is_not_done_while_its_list_has_a_bare_bullet(agent):
    listed = (
        "## Accounts\n- [x] Log in\n- Reset\n"
        "## Billing\nFiles:\n- a.py\n\nIn this order.\n- [x] View\n- [x] Pay\n"
        "## Help\n- [x] FAQ\n- [x] Tour\n"
    )
    agent.data("apm_plan", "import", content=listed)
    tasks = agent.stored()["tasks"]
    assert [task["status"] for task in tasks] == ["pending", "done", "done"]
    assert tasks[0]["details"] == "- Reset"
