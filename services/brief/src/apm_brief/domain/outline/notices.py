"""What a person is told that a plan made with no model lacks."""

from collections.abc import Iterator

from apm_brief.domain.briefs.brief import Brief
from apm_brief.domain.documents.features import ALIAS, TICKED
from apm_brief.domain.documents.leftovers import COMMENTS
from apm_brief.domain.documents.vocabulary import POSTPONED
from apm_errors import ApmError, Notice, listing
from apm_text import shorten

NOTHING_TO_PLAN = "NOTHING_TO_PLAN"

_GET_A_MODEL = (
    "Choose a model with --planner or `git config agentpm.planner`, as docs/models.md says. "
    "Your coding client needs no key."
)


def nothing_to_plan(brief: Brief) -> ApmError:
    advice = "List the work under a heading such as “Features”, one bullet or subheading for each."
    if brief.description or brief.unplaced:
        advice = f"{advice} To plan it as it is, you need a model. {_GET_A_MODEL}"
    return ApmError(NOTHING_TO_PLAN, f"The brief's headings and lists name nothing to build. {advice}")


def shortcomings(brief: Brief) -> Iterator[Notice]:
    """Say what a plan made with no model lacks."""
    if brief.needs_model:
        rough = (
            "The draft follows only lists of work, and most of this document is something else, so it needs a model."
        )
        yield Notice("NEEDS_MODEL", f"{rough} An agent that answers its work order will do. {_GET_A_MODEL}")
    if brief.form == "sections":
        advice = "Delete any that is not work, or list the work under a heading such as “Features”."
        yield Notice("SECTIONS_AS_TASKS", f"No heading says where the work is, so each section is a task. {advice}")
    if brief.unplaced:
        parts = listing(dict.fromkeys(_quoted(note.heading) for note in brief.unplaced), 40)
        advice = "The brief has it under “Unplaced”. If any is work, add tasks for it."
        yield Notice("SECTIONS_NOT_PLANNED", f"These parts have text that is in no task: {parts}. {advice}")
    if shared := _cited_by_every_story(brief):
        found = f"No one story is tied to {listing(shared, 40)}, so every task cites that and none is sure to build it."
        yield Notice("REQUIREMENTS_SHARED", f"{found} Name each in its story, or have an agent refine the plan.")
    if joined := list(_taken_for_one(brief)):
        advice = "If they are different work, give them names that differ more."
        yield Notice("FEATURES_JOINED", f"These were taken for one feature: {listing(joined, 20)}. {advice}")
    if ticked := [_quoted(title) for title in _ticked(brief)]:
        found = f"A tick may mean wanted or done, so these were planned as open: {listing(ticked, 8)}."
        yield Notice("TICKS_NOT_READ", f"{found} Mark any that is done as “- [x] Title”.")
    if postponed := [_quoted(each) for each in brief.out_of_scope if POSTPONED.search(each)]:
        advice = "Agents are told that they are out of scope. To plan one now, move it under “Features”."
        yield Notice("LEFT_FOR_LATER", f"These are for later, and got no task: {listing(postponed, 8)}. {advice}")
    if any(note.heading == COMMENTS for note in brief.notes):
        kept = f"The brief has their text under “{COMMENTS}”."
        yield Notice("COMMENTS_NOT_PLANNED", f"No task was made from the document's <!-- comments -->. {kept}")


def background_of(brief: Brief) -> list[str]:
    """Name all that was taken to be no work, since a heading such as "Notes" may well hide some."""
    sorted_out = {
        "Overview": brief.description,
        "Goals": brief.goals,
        "Stakeholders": brief.stakeholders,
        "Constraints": brief.constraints,
        "Stack": brief.technologies,
        "Timeline": brief.timeline,
        "Out of scope": brief.out_of_scope,
    }
    notes = (shorten(note.heading, 60) for note in brief.notes if note.heading != COMMENTS)
    return list(dict.fromkeys([*(name for name, held in sorted_out.items() if held), *notes]))


def _cited_by_every_story(brief: Brief) -> list[str]:
    stories = [set(feature.cites) for feature in brief.features if not feature.cited_only and not feature.done]
    common = set.intersection(*stories) if stories[1:] else set()
    # Scenarios may ask for work of their own, where edge cases and entities only bear on it.
    names = (each.label or each.title for each in brief.features if each.label or "scenarios" in each.title.lower())
    return [name for name in names if name in common]


def _ticked(brief: Brief) -> Iterator[str]:
    for feature in (each for each in brief.features if not each.done):
        yield from [feature.title] * (TICKED in feature.details)
        yield from (item.title for item in feature.items if TICKED in item.text)


def _taken_for_one(brief: Brief) -> Iterator[str]:
    for feature in brief.features:
        aliases = (line.removeprefix(ALIAS) for line in feature.details.split("\n") if line.startswith(ALIAS))
        yield from (f"{_quoted(feature.title)} and {_quoted(alias)}" for alias in aliases)


def _quoted(name: str) -> str:
    return f"“{shorten(name, 60)}”"
