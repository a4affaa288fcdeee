"""Having the model draft tasks: a small plan in one answer, a large one as an outline and then batches of details."""

from collections.abc import Sequence
from dataclasses import replace

from apm_brief.application.answers import NewTasks, TaskDetails, TaskOutline
from apm_brief.application.planning import Planning, in_batches, prompt
from apm_brief.application.plans.repairing import DraftRepair
from apm_brief.application.ports import OnText
from apm_brief.application.proposals.writing import PLAN_REPAIRED
from apm_brief.domain.briefs.drift import Drift
from apm_brief.domain.outline.drafting import Drafting
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.fields import Fields
from apm_brief.domain.plans.plan import Plan, Requirement, digest
from apm_brief.domain.proposals.proposal import Entry
from apm_errors import listing, remedy
from apm_text import counted, shorten

MOST_IN_ONE_ANSWER = 10
DETAILS_PER_BATCH = 5
ROOM_FOR_REQUIREMENTS = 300_000
_CHARACTERS_A_TASK = 600  # of prose, as a guess


class Labels:
    """Short names for requirements that have no id yet, for the model to cite."""

    def __init__(self, drift: Drift) -> None:
        self.fresh = [replace(new, id=new.id or f"N{number}") for number, new in enumerate(drift.fresh, 1)]
        self._origins = {known.id.casefold(): known.origin for known in self.fresh}

    def resolved(self, entry: Entry) -> Entry:
        cited = (self._origins.get(name.casefold(), name) for name in entry.requirements or ())
        return replace(entry, requirements=tuple(cited))


def background(drift: Drift) -> str:
    """Give all that the brief says besides its requirements."""
    return briefing.describe_brief(replace(drift.brief, features=(), unplaced=()), 60_000)


class ModelDrafting:
    def __init__(self, work: Planning, drift: Drift, plan: Plan) -> None:
        self._drift = drift
        self._plan = plan
        self._work = work
        self._labels = Labels(drift)
        self._topic = digest(*(new.origin for new in drift.fresh or drift.open_passages))

    async def entries(self, max_tasks: int) -> list[Entry]:
        """With a `max_tasks` of 0 there is no cap."""
        unplaced = briefing.state(self._drift.open_passages, ROOM_FOR_REQUIREMENTS // 2)
        expected = max_tasks or len(self._labels.fresh) + len(unplaced) // _CHARACTERS_A_TASK or 1
        at_once = expected <= MOST_IN_ONE_ANSWER
        how_many = f"at most {max_tasks} tasks, or fewer if the work is small" if max_tasks else "the tasks they need"
        instructions = prompt("generate", how_many=how_many) + "\n\n" + prompt("details") * at_once
        more = {"already_built": self._already_built(), "unplaced": unplaced}
        material = self._material(self._labels.fresh, ROOM_FOR_REQUIREMENTS, **more)
        await self._work.run.report(2, "Asking the model for tasks")
        ask, topic = self._work.ask, f"tasks-{self._topic}"
        if at_once:
            tasks = await ask(topic, instructions, material, NewTasks, self._counting(expected, 90))
            entries = [task.entry() for task in tasks.tasks]
        else:
            outline = await ask(topic, instructions, material, TaskOutline, self._counting(expected, 30))
            entries = await self._detailed([task.entry() for task in outline.tasks], max_tasks or len(outline.tasks))
        entries = await DraftRepair(self._work, self._drift, self._plan, self._labels.fresh).repaired(entries)
        dismissals, entries = [entry for entry in entries if entry.id], [entry for entry in entries if not entry.id]
        drafting = Drafting(self._drift, self._plan)
        origin = f"{self._work.usage.planner}:{self._drift.brief.key}/{self._topic}"
        entries = [
            replace(self._labels.resolved(entry), origin=drafting.unused(f"{origin}/{number}"))
            for number, entry in enumerate(entries, 1)
        ]
        return [*self._capped(entries, max_tasks or len(entries)), *self._told(dismissals)]

    def _told(self, dismissals: Sequence[Entry]) -> list[Entry]:
        """Name a dismissed requirement by its origin, and say that it got no task."""
        fresh = {known.id.casefold(): known for known in self._labels.fresh}
        if built := [fresh[entry.id.casefold()].title for entry in dismissals if entry.id.casefold() in fresh]:
            message = f"The model read these as built already, so they have no task: {listing(built)}."
            self._work.usage.warn("ALREADY_BUILT", message, remedy("submit", "add a task for any that is not"))
        return [
            replace(entry, id=known.origin) if (known := fresh.get(entry.id.casefold())) else entry
            for entry in dismissals
        ]

    def _already_built(self) -> str:
        done = self._drift.already_built
        return ", ".join(known.id for known in self._labels.fresh if known.origin in done)

    def _material(self, requirements: Sequence[Requirement], room: int, **more: str) -> str:
        return self._work.material(
            None,
            brief=background(self._drift),
            existing_plan=briefing.overview(self._plan),
            requirements=briefing.state(requirements, room),
            **more,
        )

    def _counting(self, most: int, share: int) -> OnText:
        async def on_text(text: str) -> None:
            if begun := min(text.count('"title"'), most):
                await self._work.run.report(2 + share * (begun - 1) / most, f"Writing task {begun} of about {most}")

        return on_text

    async def _detailed(self, entries: list[Entry], max_tasks: int) -> list[Entry]:
        """Batches go by position, since the model's own refs may be missing or repeated."""
        numbered = [(f"d{number}", entry) for number, entry in enumerate(entries[:max_tasks], 1)]
        whole = briefing.within(30_000, (f"{name}: {entry.title}" for name, entry in numbered), len(numbered))
        found: dict[str, Fields] = {}

        async def detail(batch: Sequence[tuple[str, Entry]]) -> None:
            cited = {name.casefold() for _, entry in batch for name in entry.requirements or ()}
            wanted = "\n\n".join(f"{name}: {entry.title}\n{entry.description}" for name, entry in batch)
            requirements = [
                each for each in (*self._labels.fresh, *self._drift.passages) if each.id.casefold() in cited
            ]
            material = self._material(requirements, 100_000, new_plan=whole, tasks_to_detail=wanted)
            instructions = f"{prompt('detail_batch')}\n\n{prompt('details')}"
            answer = await self._work.ask(f"details-{digest(wanted)}", instructions, material, TaskDetails)
            found.update({detail.ref: detail.entry().fields for detail in answer.tasks if detail.ref in dict(batch)})
            message = f"Detailed {len(found)} of {counted(len(numbered), 'task')}"
            await self._work.run.report(32 + 60 * len(found) / len(numbered), message)

        await self._work.run.report(32, f"Outlined {counted(len(numbered), 'task')}")
        await self._work.each(in_batches(numbered, DETAILS_PER_BATCH), detail)
        if bare := [repr(entry.title) for name, entry in numbered if not found.get(name)]:
            self._work.usage.warn(PLAN_REPAIRED, f"The model gave no details for {listing(bare)}.")
        return [entry.setting(found.get(name, {})) for name, entry in numbered] + entries[max_tasks:]

    def _capped(self, entries: list[Entry], max_tasks: int) -> list[Entry]:
        """Keep to the cap without dropping work: the last task and all after it become the subtasks of one."""
        if len(entries) <= max_tasks:
            return entries
        kept, rest = entries[: max_tasks - 1], entries[max_tasks - 1 :]
        inside = {entry.ref for entry in rest}
        group = Entry(
            fields={
                "title": shorten(f"{rest[0].title}, and {counted(len(rest) - 1, 'more task')}", 200),
                "description": f"Covers: {listing(entry.title for entry in rest)}.",
                "priority": rest[0].priority or "medium",
            },
            dependencies=tuple(name for entry in rest for name in entry.dependencies or () if name not in inside),
            requirements=tuple(name for entry in rest for name in entry.requirements or ()),
            subtasks=tuple(rest),
            origin=f"{rest[0].origin}+",
        )
        message = f"The model made {len(entries)} tasks and the cap is {max_tasks}"
        self._work.usage.warn(PLAN_REPAIRED, f"{message}, so the last {len(rest)} became subtasks of one.")
        return [*kept, group]
