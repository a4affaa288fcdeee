"""Order, grouping and origins, on examples and on random briefs."""

import random
from dataclasses import replace

import pytest

from apm_brief.domain.briefs.brief import Brief, Feature, Item, Phase, requirements_of
from apm_brief.domain.documents import read_brief
from apm_brief.domain.outline import draft_outline


def origins(brief):
    return {requirement.origin for requirement in requirements_of(brief)}


def random_brief(rng):
    titles = [f"Part {rng.randrange(30)}" for _ in range(rng.randint(1, 25))]
    phases = [f"Phase {number}" for number in range(1, rng.randint(1, 5))]
    features = (
        Feature(
            title,
            items=tuple(Item(f"Step {rng.randrange(4)}") for _ in range(rng.randrange(4))),
            depends_on=tuple(rng.choices([*titles, *phases, "Nothing known"], k=rng.randrange(3))),
            phase=rng.choice(["", *phases]),
            area=rng.choice(["", "Web", "API"]),
        )
        for title in titles
    )
    return Brief("Random", phases=tuple(map(Phase, phases)), features=tuple(features))


@pytest.mark.parametrize("seed", range(5))
def test_any_brief_gives_a_whole_plan_in_order(seed):
    rng = random.Random(seed)
    for _ in range(60):
        brief, most = random_brief(rng), rng.randint(1, 30)
        planned = {origin for origin in sorted(origins(brief)) if rng.random() < 0.2}
        draft = draft_outline(brief, most, planned)
        assert len(draft.tasks) == min(most, len(brief.features) - len(planned))
        assert sorted(origin for task in draft.tasks for origin in task.requirements) == sorted(
            origins(brief) - planned
        )
        everything = [part for task in draft.tasks for part in (task, *task.subtasks)]
        assert len({part.ref for part in everything}) == len({part.origin for part in everything}) == len(everything)
        for siblings in (draft.tasks, *(task.subtasks for task in draft.tasks)):
            for place, task in enumerate(siblings):
                assert set(task.dependencies) <= {earlier.ref for earlier in siblings[:place]}
                assert set(task.after_requirements) <= planned


@pytest.mark.parametrize("size", [3, 60])
def test_every_task_waits_for_the_whole_phase_before(size):
    features = tuple(Feature(f"{phase} {number}", phase=phase) for phase in "ABC" for number in range(size))
    awaited = {}
    for place, task in enumerate(draft_outline(Brief("T", features=features)).tasks):
        awaited[task.ref] = set(task.dependencies).union(*(awaited[ref] for ref in task.dependencies))
        assert {f"t{number + 1}" for number in range(place // size * size)} <= awaited[task.ref]


def test_grouping_follows_phases_and_keeps_every_step(documents):
    brief = read_brief(documents["prd"])
    tasks = draft_outline(brief, 3).tasks
    assert [task.title for task in tasks] == [phase.name for phase in brief.phases]
    assert [task.dependencies for task in tasks] == [(), ("t1",), ("t2",)]
    details = "\n".join(subtask.details for task in tasks for subtask in task.subtasks)
    assert all(item.title in details for feature in brief.features for item in feature.items)


def test_a_cycle_loses_the_edge_that_goes_against_the_document():
    draft = draft_outline(read_brief("## Features\n- Cart (depends on checkout)\n- Checkout (depends on cart)"))
    assert [(task.title, task.dependencies) for task in draft.tasks] == [("Cart", ()), ("Checkout", ("t1",))]
    assert [notice.code for notice in draft.notices] == ["DEPENDENCY_DROPPED"]


def test_a_prerequisite_from_a_later_phase_is_brought_forward():
    draft = draft_outline(read_brief("## Phase 1\n- Cart: depends on stock and Stripe\n## Phase 2\n- Stock\n- Reviews"))
    assert [task.title for task in draft.tasks] == ["Stock", "Cart", "Reviews"]
    assert "PHASE_CHANGED" in [notice.code for notice in draft.notices]


def test_an_unknown_dependency_is_reported_and_kept():
    draft = draft_outline(read_brief("## Features\n### Cart\nDepends on: the warehouse contract"))
    assert [notice.code for notice in draft.notices] == ["DEPENDENCY_NOT_FOUND"]
    assert "warehouse contract" in draft.tasks[0].details


def test_a_second_run_with_another_limit_adds_nothing(sample):
    brief = read_brief(sample)
    planned = {origin for task in draft_outline(brief, 2).tasks for origin in task.requirements}
    assert draft_outline(brief, 50, planned).tasks == ()


def test_new_work_waits_for_work_that_is_planned_already():
    brief = read_brief("# Shop\n## Features\n- Cart\n- Coupons: depends on cart")
    (task,) = draft_outline(brief, None, {"shop/cart"}).tasks
    assert (task.title, task.dependencies, task.after_requirements) == ("Coupons", (), ("shop/cart",))


def test_origins_survive_reordering_renumbering_and_edits():
    before = read_brief("# Shop PRD v1\n## Features\n### 1. Login\n- By email\n### 2. Export", "a.md")
    after = read_brief("# SHOP PRD v2\n## Features\n### 1. export (P0)\nAs CSV\n### 2. Login\n- By phone", "b.md")
    assert origins(before) == origins(after) == {"shop/login", "shop/export"}


def test_different_documents_do_not_share_origins():
    login = "## Features\n- Login"
    briefs = [
        read_brief(f"# Shop\n{login}", "prd.md"),
        read_brief(f"# Blog\n{login}", "prd.md"),
        read_brief(f"# Product Requirements Document\n{login}", "web/prd.md"),
        read_brief(f"# Product Requirements Document\n{login}", "app/prd.md"),
    ]
    assert len(set().union(*map(origins, briefs))) == 4


def test_namesakes_are_told_apart_by_area_in_any_order():
    brief = Brief("T", features=(Feature("Login", area="Web"), Feature("Login", area="App")))
    assert requirements_of(brief) == requirements_of(replace(brief, features=brief.features[::-1]))[::-1]
    assert [task.title for task in draft_outline(brief).tasks] == ["Login (Web)", "Login (App)"]


@pytest.mark.parametrize(
    ("feature", "priority"),
    [
        ("### Cart\nHolds items. Priority: high", "high"),
        ("### Cart\nHolds items. **Priority:** P2. Depends on Login.", "low"),
        ("### Cart\nHolds items.\nPriority: high", "high"),
        ("- Cart: Holds items. Priority: low.", "low"),
        ("### Cart (P0)\nHolds items. Priority: low", "high"),
        ("### Cart\nEach order has a priority: high", None),
        ("### Cart\nSorts orders. Priority: high ones come first", None),
    ],
)
def test_a_priority_may_be_a_sentence_among_others(feature, priority):
    assert read_brief(f"# Shop\n## Features\n{feature}", "prd.md").features[0].priority == priority
