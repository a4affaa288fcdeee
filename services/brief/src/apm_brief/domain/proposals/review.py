"""The one validation that every proposal passes.

It finds every fault, and also gives the proposal as it would be with each of them mended. An agent's answer is refused
if there are any; a model's is taken as mended, and the repairs are reported.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from apm_brief.domain.plans.fields import FIELDS, Field, Fields, stored_name
from apm_brief.domain.plans.plan import RENUMBER, Plan, Task
from apm_brief.domain.proposals.proposal import Entry, Proposal
from apm_errors import Remedy, listing, remedy
from apm_graph.waits import cycle_through
from apm_text import shorten

MOST_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Fault:
    place: str
    problem: str
    advice: str  # what the author should do
    repair: str  # what was done instead
    remedies: tuple[Remedy, ...] = ()


@dataclass(slots=True)
class Step:
    """An entry that stands, with every name resolved."""

    key: str  # the task's id, or a ref starting with "@" for a new one
    entry: Entry
    parent: str | None
    task: Task | None
    dependencies: list[str] = field(default_factory=list)  # the whole list, as keys

    @property
    def cancels(self) -> bool:
        return self.entry.status == "cancelled"

    @property
    def name(self) -> str:
        return self.entry.id or self.entry.ref or _place(self.entry)


class Review:
    def __init__(self, proposal: Proposal, plan: Plan) -> None:
        self.proposal = proposal
        self.plan = plan
        self.faults: list[Fault] = []
        self.is_over_limit = False
        self.steps: dict[str, Step] = {}
        self.left_alone: list[Task] = []
        self._replaced = {task.id for task in proposal.replaced}
        self._refs: dict[tuple[str | None, str], str] = {}  # by parent and ref
        self._subtask_refs: dict[str, list[str]] = {}
        self._new_subtasks: dict[str, list[str]] = {}
        self._requirements = {known.origin: known.id for known in plan.requirements.values()}
        self._requirements |= {known.casefold(): known for known in plan.requirements}
        self._requirements |= {put.origin: put.id or f"@{put.origin}" for put in proposal.requirements}
        for entry in proposal.entries:
            self._admit(entry, None)
        for step in self.steps.values():
            self._resolve_dependencies(step)
            self._resolve_requirements(step)
        self._break_cycles()

    def _fault(self, entry: Entry, problem: str, advice: str, repair: str, *remedies: Remedy) -> None:
        self.faults.append(Fault(_place(entry), problem, advice, repair, remedies))

    def _admit(self, entry: Entry, parent: Step | None) -> None:
        for problem in entry.faults:
            self._fault(entry, problem, "", "")
        step = self._edit(entry, parent) if entry.id else self._addition(entry, parent)
        if step is None:
            return
        self.steps[step.key] = step
        step.entry = self._with_sound_values(step)
        if entry.ref:
            self._name(step)
        if entry.subtasks and step.parent is not None:
            self._fault(entry, "is a subtask, and so can't have subtasks", "Make them its siblings.", "left them out")
            return
        for subtask in entry.subtasks:
            self._admit(subtask, step)

    def _addition(self, entry: Entry, parent: Step | None) -> Step:
        step = Step(f"@{len(self.steps) + 1}", entry, parent.key if parent else None, None)
        if parent:
            self._new_subtasks.setdefault(parent.key, []).append(step.key)
        return step

    def _edit(self, entry: Entry, parent: Step | None) -> Step | None:
        task = None if entry.id in self._replaced else self.plan.by_id.get(entry.id)
        owner = self.plan.parent(task) if task else None
        as_new = "To add a task, leave out id and give a ref."
        if task is None and entry.id in self.plan.requirements:
            advice = "A requirement has only a title and a description, and the status cancelled retires it."
            self._fault(entry, f"edits {entry.id} as if it were a task", advice, "left it out")
        elif task is None:
            self._fault(entry, f"edits {shorten(entry.id, 50)}, which is not in the plan", as_new, "left it out")
        elif parent and (owner is None or owner.id != parent.key):
            self._fault(entry, f"edits {task.id}, which is not a subtask of {parent.name}", as_new, "left it out")
        elif task.id in self.plan.repeated_ids:
            self._fault(entry, f"edits {task.id}, a repeated id", "", "left it out", RENUMBER)
        elif task.id in self.steps:
            self._fault(entry, f"edits {task.id} a second time", "Make one entry of the two.", "kept the first")
        elif (self.proposal.spares_started or entry.status == "cancelled") and self.plan.is_taken(task):
            self.left_alone.append(task)
            self._fault(entry, f"changes {task.id}, which is under way or done", "Add a follow-up task instead.", "")
        elif self._must_be_untouched(entry) and self.plan.is_under_way(task):
            self.left_alone.append(task)
            self._fault(entry, f"changes {task.id}, which is partly done", "Change its open subtasks instead.", "")
        else:
            return Step(task.id, entry, owner.id if owner else None, task, list(task.dependencies))
        return None

    def _must_be_untouched(self, entry: Entry) -> bool:
        """A draft's ticks came with its document, so they are no reason not to refine their task."""
        return entry.status == "cancelled" or (self.proposal.spares_started and not self.proposal.discards_drafts)

    def _with_sound_values(self, step: Step) -> Entry:
        entry = step.entry
        fields = {name: value for name, value in entry.fields.items() if name not in FIELDS}
        for name, known in FIELDS.items():
            if name in entry.fields or (known.required and not step.task):
                fields |= self._sound(entry, name, known)
        entry = replace(entry, fields=fields)
        allowed = (step.task.status, "cancelled") if step.task else ("pending", "in-progress", "done")
        if entry.status is not None and entry.status not in allowed:
            problem = f"has the status {shorten(entry.status, 50)!r}"
            advice = f"Here it can be {' or '.join(dict.fromkeys(allowed))}."
            self._fault(entry, problem, advice, "ignored it", remedy("status", "set another status"))
            entry = replace(entry, status=None)
        return entry

    def _sound(self, entry: Entry, name: str, known: Field) -> Fields:
        text, shown = entry.text(name), stored_name(name)
        if known.required and not text.strip():
            self._fault(entry, f"has no {shown}", "Give it one.", "kept the old one")
        elif known.choices and text not in known.choices:
            advice = f"Use {', '.join(known.choices[:-1])} or {known.choices[-1]}."
            self._fault(entry, f"has the {shown} {shorten(text, 50)!r}", advice, "ignored it")
        elif known.is_id and text and (text not in self.plan.by_id or text == entry.id):
            advice = "Give the id of another task that is in the plan already."
            self._fault(entry, f"has the {shown} {shorten(text, 50)!r}", advice, "ignored it")
        elif len(text.encode()) > MOST_BYTES:
            self.is_over_limit = True
            repair = "ignored it" if known.is_list else "cut it short"
            self._fault(entry, f"has over 1 MB of {shown}", "Shorten it.", repair)
            return {} if known.is_list else {name: shorten(text, MOST_BYTES // 4)}
        else:
            return {name: entry.fields[name]}
        return {}

    def _name(self, step: Step) -> None:
        ref = step.entry.ref
        if self._refs.setdefault((step.parent, ref), step.key) != step.key:
            problem = f"repeats the ref {shorten(ref, 50)!r}"
            self._fault(step.entry, problem, "Give each entry its own.", "took the ref to mean the first")
        elif step.parent is not None:
            self._subtask_refs.setdefault(ref, []).append(step.key)

    def _key_of(self, name: str, step: Step) -> str | None:
        if found := self._refs.get((step.parent, name)) or self._refs.get((None, name)):
            return found
        if name in self.plan.by_id and name not in self._replaced:
            return name
        elsewhere = self._subtask_refs.get(name, ())
        return elsewhere[0] if len(elsewhere) == 1 else None

    def _resolve_dependencies(self, step: Step) -> None:
        if step.entry.dependencies is None:
            return
        before = set(step.dependencies)
        keys = []
        for name in dict.fromkeys(step.entry.dependencies):
            key = self._key_of(name, step) or (name if name in before else None)
            if key is None:
                problem = f"depends on {shorten(name, 50)!r}, which is neither one entry's ref nor a task's id"
                self._fault(step.entry, problem, "Correct or remove it.", "dropped that edge")
            elif key not in before and key in self.plan.by_id and self.plan.by_id[key].status == "cancelled":
                self._fault(step.entry, f"depends on {key}, which is cancelled", "Remove it.", "dropped that edge")
            else:
                keys.append(key)
        step.dependencies = list(dict.fromkeys(keys))

    def _resolve_requirements(self, step: Step) -> None:
        if step.entry.requirements is None:
            return
        keys = []
        for name in step.entry.requirements:
            if key := self._requirements.get(name) or self._requirements.get(name.casefold()):
                keys.append(key)
            else:
                advice = f"The plan's requirements are: {listing(self.plan.requirements) or 'none'}."
                self._fault(step.entry, f"cites the unknown requirement {shorten(name, 50)!r}", advice, "ignored it")
        step.entry = replace(step.entry, requirements=tuple(dict.fromkeys(keys)))

    def _break_cycles(self) -> None:
        position = {key: number for number, key in enumerate(self.steps)}
        edges = [
            (step.key, prerequisite)
            for step in self.steps.values()
            for prerequisite in step.dependencies
            if not step.task or prerequisite not in step.task.dependencies
        ]
        # Planners list work in order, so an edge to a later entry is the likeliest mistake.
        edges.sort(key=lambda edge: position.get(edge[1], -1) < position[edge[0]])
        while cycle := cycle_through(self, edges):
            step = self.steps[cycle[0]]
            if (step.key, step.key) in edges:  # its path would run through the task's subtasks
                cycle = [step.key, step.key]
            edges.remove((step.key, cycle[1]))
            step.dependencies.remove(cycle[1])
            names = [self.steps[key].name if key in self.steps else key for key in cycle]
            problem = f"closes the cycle {shorten(' -> '.join(names), 300)}"
            self._fault(step.entry, problem, "Remove one of these edges.", f"dropped its edge to {names[1]}")

    # The plan as it would be, as a TaskGraph.

    def dependencies_of(self, key: str, /) -> Sequence[str]:
        if key in self.steps:
            return self.steps[key].dependencies
        return self.plan.by_id[key].dependencies if key in self.plan.by_id and key not in self._replaced else ()

    def subtasks_of(self, key: str, /) -> Sequence[str]:
        old = self.plan.by_id[key].subtasks if key in self.plan.by_id else ()
        return [*(task.id for task in old if task.id not in self._replaced), *self._new_subtasks.get(key, ())]

    def parent_of(self, key: str, /) -> str | None:
        if key in self.steps:
            return self.steps[key].parent
        task = None if key in self._replaced else self.plan.by_id.get(key)
        parent = task and self.plan.parent(task)
        return parent.id if parent else None


def _place(entry: Entry) -> str:
    return entry.place or (f"task {shorten(entry.id, 50)}" if entry.id else repr(shorten(entry.title or entry.ref, 60)))
