"""What changed requirements mean for the tasks that serve them, as far as rules can tell."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property
from typing import Any

from apm_brief.domain.briefs.brief import fold
from apm_brief.domain.briefs.drift import Drift
from apm_brief.domain.briefs.likeness import PLACEMENT
from apm_brief.domain.documents.stated_fields import stated_fields
from apm_brief.domain.outline import Draft, draft_outline
from apm_brief.domain.outline.drafting import Drafting, ref_of
from apm_brief.domain.plans.fields import BODY, Fields
from apm_brief.domain.plans.plan import Plan, Requirement, Task
from apm_brief.domain.proposals.proposal import Entry
from apm_errors import Notice


def retirements(drift: Drift, plan: Plan) -> dict[str, Entry]:
    """Cancel the tasks that serve only dropped requirements, and tell those that serve others too."""
    gone = {known.id: known for known in drift.gone}
    obsolete = {task.uid for task in plan.everything() if _is_obsolete(task, gone.keys(), plan)}
    entries: dict[str, Entry] = {}
    for task in plan.everything():
        dropped = [gone[name] for name in task.requirements if name in gone]
        parent = plan.parent(task)
        if not dropped or task.status == "cancelled" or (parent and parent.uid in obsolete):
            continue
        if task.uid in obsolete:
            entries[task.id] = Entry(task.id, status="cancelled")
            continue
        delegated = {name for subtask in task.subtasks for name in subtask.requirements}
        notes = [f"No longer wanted: {known.title} ({known.id})." for known in dropped if known.id not in delegated]
        kept = tuple(name for name in task.requirements if name not in gone and name in plan.requirements)
        entries[task.id] = Entry(task.id, requirements=kept, fields={"details": _joined(task.details, *notes)})
    return entries


def ticked_off(drift: Drift, plan: Plan) -> tuple[Task, ...]:
    """Give the tasks that nobody has begun, and whose work the document has marked as finished since."""
    ids, serving = {known.origin: known.id for known in drift.current}, plan.serving() if drift.new_ticks else {}
    built = {ids[origin] for origin in drift.already_built}
    found = {
        task.uid: task
        for tick in drift.new_ticks
        for task in serving.get(drift.earlier_origin(tick.origin), ())
        if (plan.parent(task) and fold(task.title) == tick.step if tick.step else built.issuperset(_own(task, plan)))
        and task.status == "pending"
        and not (plan.is_taken(task) or (plan.parent(task) or task).is_follow_up)
    }
    return tuple(sorted(found.values(), key=lambda task: not plan.parent(task)))  # subtasks end first


def _is_obsolete(task: Task, gone: Set[str], plan: Plan) -> bool:
    if gone.isdisjoint(task.requirements):
        return False
    parts = (part for part in (task, *task.subtasks) if part.status != "cancelled")
    cited = {name for part in parts for name in _own(part, plan) if name in plan.requirements}
    return all(name in gone or plan.requirements[name].retired for name in cited)


def _own(task: Task, plan: Plan) -> Sequence[str]:
    """Give the requirements that a task is about. A story only cites the functional ones beside its own."""
    known = plan.requirements
    own = [name for name in task.requirements if name not in known or not _stated(known[name], "Kind")]
    return own or task.requirements


class OutlineRevision:
    """Rewrites what the outline planner wrote, and leaves a note on what anyone else did."""

    def __init__(self, drift: Drift, plan: Plan) -> None:
        self._drift = drift
        self._plan = plan
        self._drafting = Drafting(drift, plan)
        self._serving = plan.serving()
        self._edits = retirements(drift, plan)
        self._whole = draft_outline(drift.brief)
        self._additions = draft_outline(drift.brief, None, drift.planned) if drift.fresh else Draft()
        self._moved = {
            new.origin
            for old, new in drift.changed
            if any(_stated(old, fact) != _stated(new, fact) for fact in ("Phase", "Depends on"))
        }

    def notices(self) -> tuple[Notice, ...]:
        """Tell only of the order of what is new, or has moved."""
        settled = self._drift.planned - self._moved
        return (draft_outline(self._drift.brief, None, settled) if self._moved else self._additions).notices

    def entries(self) -> tuple[Entry, ...]:
        self._follow_citations()
        for old, new in self._drift.changed:
            for task in (each for each in self._owners(old.origin) if old.id in self._cited_by(each)):
                self._follow(task, old, new)
        self._reorder()
        edits = [entry for entry in self._edits.values() if not self._changes_nothing(entry)]
        return (*edits, *self._drafting.entries(self._additions.tasks))

    def _cited_by(self, task: Task) -> Sequence[str]:
        return self._edits.get(task.id, Entry()).requirements or task.requirements

    def _follow_citations(self) -> None:
        """Where an edit ties a functional requirement to some of the stories, only their tasks cite it."""
        ids = {known.origin: known.id for known in self._drift.current if known.id and _stated(known, "Kind")}
        changed = {new.origin for _, new in self._drift.changed}
        stories = [
            (task, {ids[origin] for origin in model.requirements or () if origin in ids}, model.origin in changed)
            for model, task in (self._counterparts() if ids and changed else ())
            if task.is_outline_of(self._drift.brief.key)
        ]
        touched = {ids[origin] for origin in changed & ids.keys()}
        touched.update(*(wanted.union(task.requirements) for task, wanted, is_changed in stories if is_changed))
        shared = set(ids.values()).intersection(*(wanted for _, wanted, _ in stories))
        tied = touched.intersection(ids.values()) - shared
        for task, wanted, _ in stories:
            if not self._plan.is_under_way(task):
                kept = (name for name in self._cited_by(task) if name in wanted or name not in tied)
                self._edit(task, requirements=tuple(dict.fromkeys([*kept, *sorted(wanted & tied)])))

    def _owners(self, origin: str) -> list[Task]:
        """Give the tasks that are about this requirement, without the groups above them or the steps below."""
        tasks = [task for task in self._serving.get(origin, []) if not (self._plan.parent(task) or task).is_follow_up]
        sole = [task for task in tasks if len(_own(task, self._plan)) == 1]
        return [task for task in sole or tasks if self._plan.parent(task) not in (sole or tasks)]

    def _edit(self, task: Task, fields: Fields | None = None, **links: Any) -> None:
        self._edits[task.id] = replace(self._edits.get(task.id, Entry(task.id)).setting(fields or {}), **links)

    def _changes_nothing(self, entry: Entry) -> bool:
        task = self._plan.by_id[entry.id]
        same_edges = entry.dependencies is None or set(entry.dependencies) == set(task.dependencies)
        return same_edges and not entry.edits(task) and not entry.subtasks

    @cached_property
    def _as_tasks(self) -> dict[str, Entry]:
        return {task.origin: task for task in self._whole.tasks}

    @cached_property
    def _as_subtasks(self) -> dict[str, Entry]:
        [group] = draft_outline(self._drift.brief, 1).tasks
        return {part.origin: part for part in group.subtasks}

    def _follow(self, task: Task, old: Requirement, new: Requirement) -> None:
        is_subtask = self._plan.parent(task) is not None
        model = (self._as_subtasks if is_subtask else self._as_tasks).get(new.origin)
        if model and _stated(old, "Priority") != _stated(new, "Priority"):
            self._edit(task, {"priority": model.priority})
        if model is None or len(_own(task, self._plan)) > 1 or not task.is_outline_of(self._drift.brief.key):
            if (old.title, old.text.partition(PLACEMENT)[0]) != (new.title, new.text.partition(PLACEMENT)[0]):
                self._tell(task, old, new)
            return
        self._rewrite(task, model, old, new)
        was, now = stated_fields(old.text), stated_fields(new.text)
        if restated := [name for name in was | now if was.get(name) != now.get(name)]:
            self._edit(task, {name: now.get(name, "task" if name == "type" else ()) for name in restated})
        if not is_subtask:
            self._follow_steps(task, model, old, new)

    def _tell(self, task: Task, old: Requirement, new: Requirement) -> None:
        note = f"{old.id} was revised, and now reads: {new.title}\n{new.text.partition(PLACEMENT)[0]}"
        self._edit(task, {"details": _joined(self._edits.get(task.id, Entry()).details or task.details, note)})

    def _rewrite(self, task: Task, model: Entry, old: Requirement, new: Requirement) -> None:
        self._edit(task, {name: _merged(task.text(name), model.text(name), old, new) for name in BODY})
        if old.title != new.title and _says(old.title, task.title):
            self._edit(task, {"title": model.title})

    def _follow_steps(self, task: Task, model: Entry, old: Requirement, new: Requirement) -> None:
        wanted = {fold(step.title): step for step in model.subtasks}
        present = {fold(subtask.title): subtask for subtask in task.subtasks if subtask.status != "cancelled"}
        for title, subtask in present.items():
            if title in wanted and subtask.is_outline_of(self._drift.brief.key):
                self._rewrite(subtask, wanted[title], old, new)
            elif subtask.is_outline_of(self._drift.brief.key) and _lists(old.text, title):
                self._edit(subtask, status="cancelled")
        # A step that the old text had, but the task lacks, was removed or reworded on purpose.
        steps = [step for title, step in wanted.items() if title not in present and not _lists(old.text, title)]
        self._edit(task, subtasks=tuple(replace(self._drafting.entry(s), ref="", dependencies=()) for s in steps))
        removed = [step for title, step in wanted.items() if title not in present and step not in steps]
        said = (line for step in removed for line in f"{step.description}\n{step.details}".splitlines() if fold(line))
        if not all(_says(old.text, line) for line in said):  # such a step says more now, and has no subtask to say it
            self._tell(task, old, new)

    def _reorder(self) -> None:
        """Make tasks wait for new work that comes before them, and move those whose place in the plan changed."""
        drafted = {task.ref: task.origin for task in self._whole.tasks}
        added = {task.origin: ref_of(task.ref) for task in self._additions.tasks}
        fresh = {new.origin for new in self._drift.fresh}
        of_this_brief = set(self._drafting.tasks_serving(known.origin for known in self._drift.current))
        for model, task in self._counterparts():
            before = [drafted[ref] for ref in model.dependencies or ()]
            edited = self._edits.get(task.id, Entry()).dependencies
            edges = list(task.dependencies if edited is None else edited)
            if model.origin in self._moved and not self._plan.parent(task):
                stated = [name for name in self._drafting.tasks_serving(before) if name != task.id]
                edges = [name for name in edges if name not in of_this_brief] + stated
            if not self._plan.is_under_way(task):
                edges += [added[name] for name in before if name in added]
                if cites := [origin for origin in model.requirements or () if origin in fresh]:
                    self._edit(task, requirements=(*self._cited_by(task), *cites))
            self._edit(task, dependencies=tuple(dict.fromkeys(edges)))

    def _counterparts(self) -> Iterator[tuple[Entry, Task]]:
        planned = self._drift.planned
        for model in (model for model in self._whole.tasks if model.origin in planned):
            yield from ((model, task) for task in self._owners(self._drift.earlier_origin(model.origin)))


def _stated(requirement: Requirement, fact: str) -> Sequence[str]:
    return [told for told in requirement.text.partition(PLACEMENT)[2].splitlines() if told.startswith(f"{fact}:")]


def _says(text: str, phrase: str) -> bool:
    return f" {fold(phrase)} " in f" {fold(text)} "


def _lists(text: str, folded_title: str) -> bool:
    return any(fold(line) == folded_title for line in text.splitlines())


def _merged(present: str, drafted: str, old: Requirement, new: Requirement) -> str:
    """Take the new draft's text, and keep the lines that someone added to the old one."""
    was = f"{old.title}\n{old.text}"
    dropped = [line for line in was.splitlines() if fold(line) and not _lists(f"{new.title}\n{new.text}", fold(line))]

    def is_someones(line: str) -> bool:
        quotes_the_old = any(len(fold(gone)) * 2 > len(fold(line)) and _says(line, gone) for gone in dropped)
        return bool(fold(line)) and not (quotes_the_old or _says(was, line) or _says(drafted, line))

    return _joined(drafted, "\n".join(filter(is_someones, present.splitlines())))


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
