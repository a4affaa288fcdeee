"""Changing a brief as its reviewer asks."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING

from apm_brief.application.planning import Planning, prompt
from apm_brief.domain.briefs.brief import Brief, Feature, Item, Phase, Stage, fold, key_of
from apm_brief.domain.briefs.interview import Interview
from apm_brief.domain.documents import apply_answer
from apm_brief.domain.documents.vocabulary import priority_of
from apm_brief.domain.plans.briefing import describe_brief, sections
from apm_brief.domain.plans.plan import digest
from apm_errors import YOURS, again, remedy

if TYPE_CHECKING:
    from apm_brief.application.answers import Amendment

CORRECTION_NOT_UNDERSTOOD = "CORRECTION_NOT_UNDERSTOOD"
ANSWER_AGAIN = again("answer a stage anew", stage=YOURS, response=YOURS)


def for_later(interview: Interview, correction: str, work: Planning) -> Brief:
    """With no model, keep the correction for whoever refines the plan, and say how to make it now."""
    message = (
        "It takes a model to read a correction, so this one changes no feature. It is kept for the agent that refines "
        "the plan. To make it now, answer its stage anew, or save the brief, edit it and give it as input."
    )
    save = remedy("interview", "save the brief", sessionId=interview.id, exportFormat="markdown")
    work.usage.warn(CORRECTION_NOT_UNDERSTOOD, message, ANSWER_AGAIN, save)
    return apply_answer(interview.brief, Stage.REVIEW, correction)


async def by_model(brief: Brief, correction: str, work: Planning) -> Brief:
    from apm_brief.application.answers import Amendment

    material = sections(brief=await asyncio.to_thread(describe_brief, brief), correction=correction)
    answer = await work.ask(f"amend-{digest(material)}", prompt("amend"), material, Amendment)
    return await asyncio.to_thread(_amended, brief, answer)


def _amended(brief: Brief, answer: "Amendment") -> Brief:
    apart = ("phases", "put_features", "remove_features")
    if answer.title and brief.title not in ("", answer.title):
        brief = replace(brief, key=key_of(brief))
    brief = replace(brief, **{name: new for name, new in answer.frozen().items() if name not in apart})
    # What each feature that was dropped or renamed is now called, for those that depend on it.
    successors = dict.fromkeys(map(fold, answer.remove_features), "")
    features = [feature for feature in brief.features if fold(feature.title) not in successors]
    for edit in answer.put_features:
        place = next((at for at, old in enumerate(features) if fold(old.title) == fold(edit.title)), len(features))
        old = features[place] if place < len(features) else Feature(edit.title)
        known = {fold(item.title): item for item in old.items}
        items = tuple(known.get(fold(title), Item(title)) for title in edit.items) or old.items
        new = replace(old, description=edit.description or old.description, phase=edit.phase or old.phase, items=items)
        new = replace(new, title=edit.new_title or old.title, priority=priority_of(edit.priority) or old.priority)
        features[place : place + 1] = [new if edit.depends_on is None else replace(new, depends_on=(*edit.depends_on,))]
        successors[fold(old.title)] = new.title
    for place, feature in enumerate(features):
        needed = (successors.get(fold(name), name) for name in feature.depends_on)
        features[place] = replace(feature, depends_on=tuple(filter(None, needed)))
    phases = {phase.name: phase for phase in brief.phases}
    names = [*(phases if answer.phases is None else answer.phases), *(edit.phase for edit in answer.put_features)]
    kept = tuple(phases.get(name, Phase(name)) for name in dict.fromkeys(names) if name)
    return replace(brief, features=tuple(features), phases=kept)
