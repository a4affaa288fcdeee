"""What an answer makes of a document's unplaced passages: one that is cited becomes a requirement."""

from collections.abc import Iterable
from dataclasses import replace

from apm_brief.domain.briefs.records import SET_ASIDE, mark_of
from apm_brief.domain.plans.plan import Guidance, Plan, Requirement
from apm_brief.domain.proposals.proposal import Entry, Proposal


def with_passages(proposal: Proposal, passages: Iterable[Requirement], plan: Plan) -> Proposal:
    by_name = {each.id.casefold(): each for each in passages}
    ids = {known.origin: known.id for known in plan.requirements.values()}
    cited: dict[str, Requirement] = {}

    def origin_of(name: str) -> str:
        if passage := by_name.get(name.casefold()):
            cited[passage.origin] = replace(passage, id=ids.get(passage.origin, ""))
        return passage.origin if passage else name

    def placed(entry: Entry) -> Entry:
        requirements = entry.requirements and tuple(map(origin_of, entry.requirements))
        return replace(entry, requirements=requirements, subtasks=tuple(map(placed, entry.subtasks)))

    def dismisses(entry: Entry) -> bool:
        return entry.status == "cancelled" and entry.id.casefold() in by_name

    entries = tuple(placed(entry) for entry in proposal.entries if not dismisses(entry))
    dismissed = [by_name[entry.id.casefold()] for entry in proposal.entries if dismisses(entry)]
    proposal = replace(proposal, entries=entries, requirements=(*proposal.requirements, *cited.values()))
    return setting_aside(proposal, (*dismissed, *cited.values()))


def setting_aside(proposal: Proposal, dismissed: Iterable[Requirement]) -> Proposal:
    """Remember that these need no further task, so that planning their document again does not bring them back."""
    marks: dict[str, list[tuple[str, str]]] = {}
    for each in dismissed:
        key, slash, _ = each.origin.partition("/")
        if slash:
            marks.setdefault(key, []).append((SET_ASIDE, mark_of(each)))
    added = (Guidance(key, tuple(stated), only_adds=True) for key, stated in marks.items())
    return replace(proposal, guidance=(*proposal.guidance, *added))
