"""A model's one round of repair: of its own draft before that is written, or of the outline's in the plan."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from apm_brief.application.answers import Repair
from apm_brief.application.planning import Planning, prompt
from apm_brief.application.proposals.writing import write_mended
from apm_brief.domain.briefs.drift import Drift
from apm_brief.domain.briefs.records import Record, mark_of, records_of
from apm_brief.domain.plans.lint import Finding, Kind, lint
from apm_brief.domain.plans.plan import Plan, Requirement, Task, digest
from apm_brief.domain.plans.refining import describe_draft
from apm_brief.domain.proposals.batch import Difference
from apm_brief.domain.proposals.placing import with_passages
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_brief.domain.proposals.rewording import with_rewordings
from apm_errors import ApmError, remedy

_ROOM = 250_000


class DraftRepair:
    """Entries cite requirements by the labels that the model was given."""

    def __init__(self, work: Planning, drift: Drift, plan: Plan, labelled: Sequence[Requirement]) -> None:
        self._work = work
        self._drift = drift
        self._plan = plan
        self._labelled = labelled

    async def repaired(self, entries: Sequence[Entry]) -> list[Entry]:
        named = _with_refs(entries)
        mended = await self._repaired(named)
        # The review tells of a repeated ref, so it gets back those that nothing has come to depend on.
        given = {new.ref: old.ref for old, new in zip(entries, named, strict=True)}
        needed = {name for entry in mended for name in entry.dependencies or ()}
        return [
            entry if entry.ref in needed else replace(entry, ref=given.get(entry.ref, entry.ref)) for entry in mended
        ]

    async def _repaired(self, entries: list[Entry]) -> list[Entry]:
        plan, record, found = await asyncio.to_thread(self._criticised, entries)
        if not found:
            return entries
        await self._work.run.report(93, "Asking the model to mend its draft")
        drafted = [task for task in plan.tasks if not task.uid]
        draft = await asyncio.to_thread(describe_draft, plan, [record], drafted, found, _ROOM)
        try:
            answer = await _ask(self._work, prompt("repair"), draft)
        except ApmError as error:
            message = f"The model's draft is kept as it wrote it, since the round of repair failed: {error.message}"
            self._work.usage.warn("REPAIR_FAILED", message, remedy("lint", "see what is left"))
            return entries
        mended = _mended(entries, answer, {each.id.casefold() for each in self._labelled})
        left = (await asyncio.to_thread(self._criticised, mended))[2]
        return mended if _weight(left) <= _weight(found) and any(not entry.id for entry in mended) else entries

    def _criticised(self, entries: Sequence[Entry]) -> tuple[Plan, Record, list[Finding]]:
        """Give the plan as it would be. New tasks go by their refs, and have no uid."""
        drift, key = self._drift, self._drift.brief.key
        names = {each.id.casefold(): each.id for each in (*self._labelled, *drift.open_passages)}
        new = [
            Task(
                entry.ref,
                "",
                fields=entry.fields,
                dependencies=entry.dependencies or (),
                requirements=tuple(names.get(name.casefold(), name) for name in entry.requirements or ()),
                origin=f"{key}/draft",
            )
            for entry in entries
            if not entry.id
        ]
        cited = {name for task in new for name in task.requirements}
        dismissed = {name.casefold() for name in (*cited, *(entry.id for entry in entries))}
        built = drift.already_built
        record = Record(
            key,
            requirements=[*self._labelled, *(each for each in drift.open_passages if each.id in cited)],
            passages=[each for each in drift.open_passages if each.id.casefold() not in dismissed],
            set_aside={
                mark_of(each) for each in self._labelled if each.origin in built or each.id.casefold() in dismissed
            },
        )
        refs = {task.id for task in new}
        plan = Plan([*(task for task in self._plan.tasks if task.id not in refs), *new], record.requirements)
        found = lint(plan, has_code=self._work.surroundings.has_code, document=record)
        ours = refs | {each.id for each in (*self._labelled, *drift.open_passages)}
        return plan, record, [each for each in found if ours.intersection(each.ids)]


def _with_refs(entries: Sequence[Entry]) -> list[Entry]:
    """An entry with no ref of its own could not be named in a finding."""
    first = {entry.ref: number for number, entry in reversed(list(enumerate(entries)))}
    return [
        entry if entry.ref and first[entry.ref] == number else replace(entry, ref=f"new{number + 1}")
        for number, entry in enumerate(entries)
    ]


def _weight(found: Sequence[Finding]) -> tuple[int, int]:
    return sum(each.kind is Kind.UNCOVERED for each in found), sum(len(each.ids) for each in found)


def _mended(entries: Sequence[Entry], answer: Repair, labels: set[str]) -> list[Entry]:
    edits = {edit.id: edit.entry() for edit in answer.change}
    dropped = {entry.ref: entry for entry in entries if entry.ref in answer.obsolete}
    mended = []
    for entry in _with_refs([*entries, *(task.entry() for task in answer.add)]):
        edit = edits.get(entry.ref, Entry())
        named = (entry.dependencies or ()) if edit.dependencies is None else edit.dependencies
        waits = (each for name in named for each in (dropped[name].dependencies or () if name in dropped else (name,)))
        if entry.ref not in dropped:
            dependencies = tuple(name for name in waits if name not in dropped)
            requirements = entry.requirements if edit.requirements is None else edit.requirements
            mended.append(replace(entry.setting(edit.fields), dependencies=dependencies, requirements=requirements))
    labels = labels - {name.casefold() for entry in mended for name in (entry.ref, *(entry.requirements or ()))}
    labels -= {ref.casefold() for ref in dropped}
    no_work = (name for name in answer.obsolete if name.upper().startswith("U-") or name.casefold() in labels)
    return [*mended, *(Entry(name, status="cancelled") for name in dict.fromkeys(no_work))]


async def refine_by_model(work: Planning, plan: Plan, key: str) -> Difference:
    """Do what an agent would do with the work order, for a draft that was made before there was a model."""
    record = records_of(plan)[key]
    found = await asyncio.to_thread(lint, plan, has_code=work.surroundings.has_code, document=record)
    draft = await asyncio.to_thread(describe_draft, plan, [record], record.tasks_in(plan), found, _ROOM)
    await work.run.report(10, "Asking the model to finish the draft")
    answer = await _ask(work, prompt("refine"), draft)
    origin = f"{work.usage.planner}:{key}/{digest(plan.fingerprint)}"
    entries = (
        *(Entry(name, status="cancelled") for name in dict.fromkeys(answer.obsolete) if name),
        *(edit.entry() for edit in answer.change if edit.id not in answer.obsolete),
        *(replace(task.entry(), origin=f"{origin}/{number}") for number, task in enumerate(answer.add, 1)),
    )
    proposal = with_passages(Proposal(entries, spares_started=True, discards_drafts=True), record.passages, plan)
    return await write_mended(work, with_rewordings(proposal, plan), plan)


async def _ask(work: Planning, instructions: str, draft: str) -> Repair:
    material = f"{work.material(brief='')}\n\n{draft}".strip()
    told = "\n\n".join((instructions, prompt("repair_answer"), prompt("details")))
    return await work.ask(f"repair-{digest(draft)}", told, material, Repair)
