"""The common templates are read exactly, and so are the small documents in cases/ that once went wrong."""

import re
from pathlib import Path

import pytest

from apm_brief.domain.documents import read_brief
from apm_brief.domain.outline import draft_outline, shortcomings

CASES = Path(__file__).parent / "cases"


def plan(text):
    return {task.title: task for task in draft_outline(read_brief(text, "prd.md")).tasks}


def cites(task):
    return [origin.partition("/")[2] for origin in task.requirements[1:]]


def criteria(task):
    return [line.removeprefix("- ") for line in task.text("test_strategy").splitlines()]


def test_spec_kit(documents):
    brief, tasks = read_brief(documents["spec_kit"]), plan(documents["spec_kit"])
    [shared] = shortcomings(brief)
    assert (brief.title, shared.code) == ("Seed swap", "REQUIREMENTS_SHARED")
    assert shared.message.startswith("No one story is tied to FR-002,")
    assert [(title, task.priority, task.dependencies, task.subtasks) for title, task in tasks.items()] == [
        ("Offer seeds", "high", (), ()),
        ("Ask for a packet", "medium", (), ()),
    ]
    offer, ask = tasks.values()
    shared = ["edge-cases", "key-entities", "success-criteria"]
    assert cites(offer) == ["keep-each-packet-s-harvest-year", "work-without-scripts", *shared]
    assert cites(ask) == ["work-without-scripts", "send-the-owner-one-message-for-each-request", *shared]
    assert criteria(offer) == [
        "List a packet and find it on the board.",
        "Given an empty board, When she lists a packet, Then it is shown",
        "Given a packet with no name, When she saves it, Then she is asked for one",
    ]


def test_spec_kits_earlier_template_has_a_task_for_each_requirement():
    text = (
        "# Feature Specification: Seeds\n## User Scenarios & Testing\n### Primary User Story\nShe swaps seeds.\n"
        "### Acceptance Scenarios\n1. **Given** a packet, **Then** it is listed\n## Requirements\n"
        "### Functional Requirements\n- **FR-001**: System MUST list packets\n## Execution Status\n- [x] Parsed"
    )
    assert {title: cites(task) for title, task in plan(text).items()} == {
        "List packets": ["primary-user-story", "acceptance-scenarios"]
    }
    assert read_brief(text).unplaced == ()


def test_kiro(documents):
    tasks = plan(documents["kiro"])
    assert {title: len(criteria(task)) for title, task in tasks.items()} == {"Book a sailing": 2, "Weather risks": 1}
    assert tasks["Weather risks"].description.startswith("As a skipper, I want to cancel")
    assert list(shortcomings(read_brief(documents["kiro"]))) == []


def test_kiro_in_another_language():
    story = "\n**ユーザーストーリー:** 予約したい。\n#### 受け入れ基準\n1. WHEN 満席 THEN 次の便を示す\n"
    tasks = plan(f"# 要件定義書\n## 要件\n### 要件1{story}### 要件 2：取消{story}")
    assert {title: len(criteria(task)) for title, task in tasks.items()} == {"予約したい": 1, "取消": 1}


def test_a_label_among_checkboxes_is_no_task_and_namesakes_are_told_apart():
    steps = "**Files:**\n- a.py\n\n- [ ] Test it\n- [ ] Write it\n"
    text = f"## Phase 1\n### API\n{steps}## Phase 2\n### API\n{steps}"
    assert [(title, task.dependencies, len(task.subtasks)) for title, task in plan(text).items()] == [
        ("API (Phase 1)", (), 2),
        ("API (Phase 2)", ("t1",), 2),
    ]


def test_openspec(documents):
    tasks = plan(documents["openspec"])
    assert list(tasks) == ["Locker codes", "Change: Collection window", "Remove: Paper slips"]
    assert criteria(tasks["Locker codes"]) == [
        "Code is used: WHEN the code is typed; THEN the door opens; AND the code stops working"
    ]
    assert [note.heading for note in read_brief(documents["openspec"]).unplaced] == ["RENAMED Requirements"]


def test_an_openspec_proposal_lists_its_work_once():
    text = "## Why\nCodes get lost.\n## What Changes\n- Resend a code\n## Capabilities\n- `resend`: sends it again"
    assert (list(plan(text)), read_brief(text).unplaced[0].heading) == (["Resend a code"], "Capabilities")


def test_bmad(documents):
    brief, tasks = read_brief(documents["bmad"]), plan(documents["bmad"])
    assert [(title, task.status, task.dependencies, cites(task)) for title, task in tasks.items()] == [
        ("Add a hive", "done", (), ["a-keeper-can-add-a-hive"]),
        ("Record an inspection", None, ("t1",), ["a-keeper-can-add-a-hive", "a-keeper-can-record-an-inspection"]),
        ("Weigh a harvest", None, ("t1", "t2"), ["a-keeper-can-weigh-a-harvest"]),
    ]
    assert tasks["Add a hive"].description == "As a keeper, I want to add a hive, So that I can log it."
    assert criteria(tasks["Add a hive"]) == [
        "Given no hives; When I add one; Then it is listed; And it has a number",
        "Given a hive; When I add another of that name; Then I am refused",
    ]
    assert "Keep it on the device" in tasks["Record an inspection"].details
    assert (brief.title, brief.constraints, brief.unplaced) == ("Apiary", ("NFR1: It works with no signal.",), ())
    assert [feature.label for feature in brief.features if feature.cited_only] == ["FR1", "FR2", "FR3", "FR4"]


def test_an_epic_with_no_stories_yet_is_a_task(documents):
    assert list(plan(documents["bmad"] + "\n## Epic 3: Swarms\n\nTo be split later."))[-1] == "Swarms"


@pytest.mark.parametrize(
    ("name", "titles", "done"),
    [
        ("ticked-plan.md", ["Lay out the kiln tables", "Book a firing", "Remind the potter"], 2),
        (
            "finished-phase.md",
            ["Import singers from a sheet", "Assign voice parts", "Publish rehearsal dates", "Record attendance"],
            2,
        ),
        ("heading-word-drops-feature.md", ["Recipe Import", "Ingredient Dependency Graph"], 0),
        (
            "features-and-roadmap.md",
            ["Database design", "Member sign-in", "Plot map", "Rent collection", "Waiting list"],
            0,
        ),
        ("labels-as-tasks.md", ["Write the address parser", "Add an installer (Windows)"], 0),
        ("stories-and-frs.md", ["Log a book", "Class league"], 0),
        ("scenarios-as-tasks.md", ["Late fees"], 0),
        ("checkbox-marks.md", ["Order the paint", "Sand the door", "Fill the cracks", "Polish the handle"], 1),
    ],
)
def test_cases(name, titles, done):
    tasks = plan((CASES / name).read_text("utf-8"))
    assert list(tasks) == titles
    assert [task.status == "done" for task in tasks.values()] == [at < done for at in range(len(titles))]


def test_features_come_after_the_groundwork():
    tasks = plan((CASES / "features-and-roadmap.md").read_text("utf-8"))
    assert [task.dependencies for task in tasks.values()] == [(), (), *[("t1", "t2")] * 3]


def test_unrelated_features_are_not_joined():
    assert len(plan((CASES / "unrelated-joined.md").read_text("utf-8"))) == 12


def test_features_in_prose_are_kept_as_written_and_a_templates_hint_is_no_task():
    text = (CASES / "prose-features.txt").read_text("utf-8")
    titles = " ".join(plan(text))
    assert all(word in titles for word in ("sign-in", "reserving", "returning", "rating", "suggest"))
    assert not re.search("Future|cargo|Leave dates", titles)
    assert read_brief(text).needs_model


def test_every_word_of_a_document_is_somewhere_in_its_brief(sample):
    kept = set(re.findall(r"\w+", repr(read_brief(sample)).replace("\\n", " ").lower()))
    body = re.sub(r"(?ms)\A---.*?---|^#[^\n]*|^\d\. [A-Z][\w -]+$|^\|[^\n]*\n\|-|</?\w+>", " ", sample)
    # Labels that became fields, and the words that a title leaves out.
    labels = "acceptance criteria priority prioridade alta critérios aceitação could should must usuário deve poder"
    labels += " what does works shall system independent test scenarios prerequisites story user"
    assert set(re.findall(r"[^\W\d]{4,}", body.lower())) - kept - set(labels.split()) == set()


def test_an_epic_that_was_put_between_two_others():
    text = "## Epic 1: A\n### Story 1.1: One\n## Epic 2: C\n### Story 2.1: Three\n## Epic 1.5: B\n### Story 1.5.1: Two"
    assert [(title, task.dependencies) for title, task in plan(text).items()] == [
        ("One", ()),
        ("Two", ("t1",)),
        ("Three", ("t2",)),
    ]


@pytest.mark.parametrize("none", ["None (first story)", "None - it can run beside Story 1.2"])
def test_no_prerequisites_with_a_remark(none):
    draft = draft_outline(
        read_brief(f"## Epic 1: A\n### Story 1.1: One\n**Prerequisites:** {none}\n### Story 1.2: Two")
    )
    assert (draft.tasks[0].title, draft.tasks[0].dependencies, draft.notices) == ("One", (), ())


def test_a_breaking_change_is_named_by_what_it_changes():
    assert list(plan("## What Changes\n- **BREAKING**: Drop paper slips")) == ["BREAKING: Drop paper slips"]


def test_stories_in_another_language_wait_only_for_the_groundwork():
    phases = ["基盤", "ユーザーストーリー 1", "ユーザーストーリー 2"]
    text = "".join(f"## Phase {n}: {name}\n- [ ] T00{n} 作る\n" for n, name in enumerate(phases, 1))
    assert [task.dependencies for task in plan(text).values()] == [(), ("t1",), ("t1",)]


@pytest.mark.parametrize("priority", [" (優先度: P1)", "（優先度：P1）"])
def test_a_storys_priority_in_another_language(priority):
    [(title, task)] = plan(f"### ユーザーストーリー 1 - 予約{priority}\n**独立テスト**: 予約できる").items()
    assert (title, task.priority, criteria(task)) == ("予約", "high", ["予約できる"])


def test_an_epic_with_a_section_of_tasks_is_one_task():
    text = (
        "## Features\n### Epic 1: Chat\nWhy we chat.\n#### Tasks\n- Send\n#### Leftovers\n- Tidy\n#### Background\nNone"
    )
    assert list(plan(text)) == ["Chat"]


def test_a_fifth_story_has_low_priority():
    tasks = plan("### User Story 5 - Print (Priority: P5)\nOn paper.")
    assert {title: task.priority for title, task in tasks.items()} == {"Print": "low"}
