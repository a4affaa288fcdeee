"""An interview with no model."""

import pytest

from apm_brief.domain.briefs.brief import Brief, Note, Stage, open_stages, requirements_of
from apm_brief.domain.documents import apply_answer
from apm_brief.domain.outline import draft_outline

ANSWERS = {
    Stage.PROJECT_OVERVIEW: "Pantry is a recipe app for families.",
    Stage.GOALS_AND_STAKEHOLDERS: "Waste less food. The users are parents, teenagers and carers.",
    Stage.CONSTRAINTS: "A budget of $5,000; it must work offline",
    Stage.TECHNOLOGIES: "React, Node.js and PostgreSQL.",
    Stage.TIMELINE_AND_PHASES: "Three months. Phase 1: recipes and search, phase 2: shopping list.",
    Stage.FEATURES: "Shopping list, recipes, search",
}


@pytest.fixture
def brief():
    brief = Brief()
    for stage, answer in ANSWERS.items():
        assert stage in open_stages(brief)
        brief = apply_answer(brief, stage, answer)
    return brief


def titles(brief):
    return [feature.title for feature in brief.features]


def test_answers_fill_the_brief(brief):
    assert open_stages(brief) == (Stage.REVIEW,)
    assert (brief.title, brief.goals) == ("Pantry", ("Waste less food",))
    assert brief.stakeholders == ("parents", "teenagers", "carers")
    assert brief.constraints == ("A budget of $5,000", "it must work offline")
    assert brief.technologies == ("React", "Node.js", "PostgreSQL")
    tasks = [(task.title, task.dependencies) for task in draft_outline(brief).tasks]
    assert tasks == [("Recipes", ()), ("Search", ()), ("Shopping list", ("t1", "t2"))]


@pytest.mark.parametrize("stage", ANSWERS)
def test_repeating_or_skipping_a_stage_changes_nothing(brief, stage):
    assert apply_answer(brief, stage, ANSWERS[stage]) == brief
    assert apply_answer(brief, stage, "Skip.") == brief


def test_work_that_only_the_phases_name_is_kept(brief):
    brief = apply_answer(brief, Stage.TIMELINE_AND_PHASES, "Phase 1: recipes, hosting\nPhase 2: search")
    assert "Hosting" in titles(apply_answer(brief, Stage.FEATURES, "Recipes, search"))


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("MVP\nLater", {"MVP": "", "Later": ""}),
        ("1. Design\n2. Build", {"Design": "", "Build": ""}),
        ("Three months\nPrototype by March\nPublic launch (Q3)", {"Prototype": "", "Public launch": ""}),
        ("MVP: cart, checkout\nGrowth: by June\nDeadline: July", {"MVP": "Includes: Cart; Checkout", "Growth": ""}),
        ("Phase 1: cart\nPhase 2: search", {"Phase 1": "Includes: Cart", "Phase 2": "Includes: Search"}),
        ("Phase 1: Basics\nPhase 2: Growth", {"Phase 1: Basics": "", "Phase 2: Growth": ""}),
        ("Phase 1\nCart\nPhase 2\nSearch", {"Phase 1": "Includes: Cart", "Phase 2": "Includes: Search"}),
        ("MVP:\nCart\nCheckout", {"MVP": "Includes: Cart; Checkout"}),
        ("Three months.\nWe have no fixed phases.", {}),
    ],
)
def test_phases_one_to_a_line_as_the_question_asks(answer, expected):
    brief = apply_answer(Brief(), Stage.TIMELINE_AND_PHASES, answer)
    assert [(phase.name, phase.description) for phase in brief.phases] == list(expected.items())
    assert brief.timeline == answer


@pytest.mark.parametrize(
    "answer", ["Search (Later)\nCart (MVP)", "- Search - later\n- Cart, phase MVP", "Search, in Later\nCart: MVP"]
)
def test_features_with_their_phase_as_the_question_asks(answer):
    brief = apply_answer(apply_answer(Brief(), Stage.TIMELINE_AND_PHASES, "MVP\nLater"), Stage.FEATURES, answer)
    assert [(feature.title, feature.phase) for feature in brief.features] == [("Search", "Later"), ("Cart", "MVP")]
    assert [(task.title, task.dependencies) for task in draft_outline(brief).tasks] == [
        ("Cart", ()),
        ("Search", ("t1",)),
    ]


def test_features_as_a_list(brief):
    answered = apply_answer(brief, Stage.FEATURES, "1. Recipes (P0)\n   - Add one\n2. Search\n3. Shopping list")
    first = answered.features[0]
    assert (first.title, first.priority, first.phase, first.items[0].title) == ("Recipes", "high", "Phase 1", "Add one")


def test_a_new_title_keeps_the_origins(brief):
    renamed = apply_answer(brief, Stage.PROJECT_OVERVIEW, "Larder: a recipe app")
    assert (renamed.title, requirements_of(renamed)) == ("Larder", requirements_of(brief))


def test_a_correction_is_kept_for_a_model_and_changes_nothing_else(brief):
    corrected = apply_answer(brief, Stage.REVIEW, "Remove search")
    assert (corrected.features, corrected.unplaced) == (brief.features, (Note("Correction", "Remove search"),))


def test_a_feature_with_its_phase_and_what_it_depends_on():
    phased = apply_answer(Brief(), Stage.TIMELINE_AND_PHASES, "MVP: cart, checkout\nGrowth by June")
    search = apply_answer(phased, Stage.FEATURES, "Cart\nSearch (Growth), depends on Cart").features[-1]
    assert (search.title, search.phase, search.depends_on) == ("Search", "Growth", ("Cart",))


@pytest.mark.parametrize(
    ("answer", "kept"),
    [("No cookies", ("No cookies",)), ("No constraints", ()), ("Not sure, maybe GDPR", ("maybe GDPR",))],
)
def test_only_an_answer_that_says_nothing_is_dropped(answer, kept):
    assert apply_answer(Brief(), Stage.CONSTRAINTS, answer).constraints == kept
