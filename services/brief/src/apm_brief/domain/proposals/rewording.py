"""Entries that edit a requirement, as a revision by prompt has no document to read them from."""

from dataclasses import replace

from apm_brief.domain.briefs.likeness import PLACEMENT
from apm_brief.domain.plans.plan import Plan, Requirement
from apm_brief.domain.proposals.placing import setting_aside
from apm_brief.domain.proposals.proposal import Entry, Proposal


def with_rewordings(proposal: Proposal, plan: Plan) -> Proposal:
    entries, reworded = [], []
    for entry in proposal.entries:
        known = None if entry.id in plan.by_id else plan.requirements.get(entry.id)
        if known and (new := _reworded(known, entry)):
            reworded.append(new)
        else:
            entries.append(entry)
    if not reworded:
        return proposal
    requirements = (*proposal.requirements, *reworded)
    proposal = replace(proposal, entries=tuple(entries), requirements=requirements, follows_up=True)
    # The document's wording is set aside too, or the next revision from it would take this one back.
    overruled = (plan.requirements[each.id] for each in reworded if each.wording != plan.requirements[each.id].wording)
    return setting_aside(proposal, (*overruled, *(each for each in reworded if each.retired)))


def _reworded(known: Requirement, entry: Entry) -> Requirement | None:
    said = {name: entry.text(name).strip() for name, value in entry.fields.items() if value}
    has_links = entry.subtasks or entry.dependencies or entry.faults
    if said.keys() - {"title", "description"} or has_links or entry.status not in (None, "cancelled"):
        return None
    body, *placement = known.text.partition(PLACEMENT)
    text = (said.get("description") or body).partition(PLACEMENT)[0] + "".join(placement)
    return replace(
        known, title=said.get("title") or known.title, text=text, retired=known.retired or bool(entry.status)
    )
