"""Documents as people really save them."""

import pytest

from apm_brief.domain.briefs.drift import compare
from apm_brief.domain.briefs.guidance import news_for
from apm_brief.domain.documents import read_brief
from apm_brief.domain.outline import draft_outline
from apm_brief.domain.plans.lint import lint
from apm_brief.domain.plans.plan import Plan, Task
from apm_checklists import read_task_list


def titles(brief):
    return [feature.title for feature in brief.features]


def unplaced(brief):
    return {note.heading: note.text for note in brief.unplaced}


@pytest.mark.parametrize(
    ("fence", "later"),
    [("```json", ""), ("```json", "```js\ngo()\n```"), ("```", "```\ngo()\n```"), ("~~~", "~~~\ngo()\n~~~\nThe end.")],
)
def test_an_unclosed_fence_is_named_and_hides_no_feature(fence, later):
    brief = read_brief(f"# Shop\n## Features\n### Cart\nLike so:\n{fence}\n[1]\nFeature 2: Pay\n### Search\n{later}")
    assert titles(brief) == ["Cart", "Search"]
    assert unplaced(brief) == {"Unclosed code fence after: Like so": "[1]\nFeature 2: Pay"}


def test_an_unclosed_fence_hides_no_checkbox():
    brief = read_brief("- [ ] Cart\n```sh\nmake\n- [ ] Search")
    assert (titles(brief), list(unplaced(brief).values())) == (["Cart", "Search"], ["make"])


def test_closed_fences_keep_their_headings():
    brief = read_brief("## Features\n### Cart\n````\n### Example\n```js\n```\n````\n### Search")
    assert (titles(brief), brief.unplaced) == (["Cart", "Search"], ())


def test_wrapping_a_checkbox_changes_nothing():
    first = "Move the nightly export of all the orders to the new queue, which"
    rest = "has room for it. Speed also depends on the disks, so measure it before and after."
    wrapped = read_brief(f"- [ ] {first}\n      {rest}\n      Owner: ops\n- [ ] Search")
    assert wrapped == read_brief(f"- [ ] {first} {rest}\n  Owner: ops\n- [ ] Search")
    assert (titles(wrapped), wrapped.unplaced) == ([f"{first} has room for it.", "Search"], ())
    assert "Speed also depends" in wrapped.features[0].details


def test_open_work_under_a_tick_is_told():
    brief = read_brief("- [x] Add the keys\n  - CI: still TODO\n- [ ] Search")
    assert unplaced(brief) == {"Left open under the finished entry: Add the keys": "- CI: still TODO"}


def test_a_sentence_is_not_parted_at_its_commas():
    summary = "A small, quick app for listing, sorting and sharing"
    brief = read_brief(f"## Overview\n- Core functionality: {summary}\n## Features\n- Cart")
    assert (titles(brief), summary in brief.description) == (["Cart"], True)


def test_assumptions_and_clarifications_bind_every_task():
    text = "## User Story 1 - Cart\nBuy.\n## Assumptions\n- It runs in Docker\n## Clarifications\n- Titles are short"
    assert read_brief(text).constraints == ("It runs in Docker", "Titles are short")


def test_an_edge_is_not_repeated_in_the_details():
    cart, pay = draft_outline(read_brief("## Features\n### Cart\n### Pay\nDepends on: Cart, the bank")).tasks
    assert (pay.dependencies, pay.details) == ((cart.ref,), "Depends on: the bank")


@pytest.mark.parametrize(("name", "title"), [("specs/cart/spec.md", "cart"), ("document.md", ""), ("shop.md", "shop")])
def test_a_document_with_no_title(name, title):
    assert read_brief("## Features\n- Pay", name).title == title


@pytest.mark.parametrize(("phase", "needs"), [("Core", ["T001"]), ("Setup", ["T002"])])
def test_a_lone_parallel_step(phase, needs):
    listed = read_task_list(f"## Phase 1: {phase}\n- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 [P] C\n- [ ] T004 D")
    assert listed.tasks[0].subtasks[2].needs == needs


@pytest.mark.parametrize(("opening", "is_new"), [("A shop.", True), ("It extends the existing [shop](a.md).", False)])
def test_only_a_new_system_needs_setting_up(opening, is_new):
    [told] = news_for(Plan(), compare(read_brief(f"# Shop\n{opening}\n## Features\n- Pay"), Plan(), revising=False))
    assert opening in dict(told.stated)["background"]
    plan = Plan([Task("1", "a"), Task("2", "b")], guidance={told.origin: told.stated})
    assert ("no-setup" in [each.kind for each in lint(plan, has_code=False)]) == is_new
