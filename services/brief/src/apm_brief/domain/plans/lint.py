"""The critic: what can be seen to be wrong with a plan without a model. Work that is under way is past mending."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, combinations, islice

from apm_brief.domain.briefs.brief import fold
from apm_brief.domain.briefs.records import Record, is_passage, mark_of, records_of
from apm_brief.domain.plans.plan import Plan, Task
from apm_brief.domain.plans.precedence import Precedence
from apm_errors import listing
from apm_graph.phases import is_setup
from apm_text import globs_overlap, shorten, shorten_line

SETUP_LABEL = "setup"
_MOST_PAIRS = 200  # of each kind: there may be millions
_MOST_WITH_FILES = 5000
_MOST_GLOBS_COMPARED = 50_000
_HAS_CRITERIA = re.compile(r"acceptance criteria|definition of done|done when", re.IGNORECASE)
_HAS_A_SYSTEM = re.compile(r"\b(?:(?:the|our) existing|this feature)\b", re.IGNORECASE)
_FILLER = re.compile("an?|the|to|of|for|and|with|in|on|implement|add|build|support|feature|functionality")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|s)$")
_FOLDER_ANYWHERE = re.compile(r"([^*]*)\*\*/([^*?/]+/.*)")
_BEFORE_A_WILDCARD = re.compile(r"(?:\./)?([^*?\[{]*)")


class Kind(StrEnum):
    UNPLACED = "unplaced"
    UNCOVERED = "uncovered"
    DUPLICATE = "duplicate"
    NO_SETUP = "no-setup"
    SHARED_FILES = "shared-files"
    NO_CRITERIA = "no-criteria"

    @property
    def waiver(self) -> str:
        """The label which says that such a finding about its task is mistaken."""
        return f"allow:{self}"


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Kind
    ids: tuple[str, ...]  # of tasks, a requirement or a passage
    text: str

    @property
    def is_of_substance(self) -> bool:
        """Whether the plan may lack a feature, or build one twice."""
        return self.kind in (Kind.UNPLACED, Kind.UNCOVERED, Kind.DUPLICATE)


def lint(plan: Plan, *, has_code: bool, document: Record | None = None) -> list[Finding]:
    records = [document] if document else list(records_of(plan).values())
    tops = [task for task in (document.tasks_in(plan) if document else plan.tasks) if task.status != "cancelled"]
    # What one agent would be handed.
    pieces = [
        piece
        for task in tops
        if task.status == "pending" or (task.is_epic and task.status == "in-progress")
        for piece in (task.subtasks if task.is_epic and task.subtasks else (task,))
        if piece.status == "pending" and not plan.is_under_way(piece)
    ]
    setups = _setups(plan)
    with_files = [piece for piece in _checked(pieces, Kind.SHARED_FILES) if _globs(piece)][:_MOST_WITH_FILES]
    order = Precedence(plan, {task.id: task for task in (*setups, *with_files)}.values())
    return [
        *_unplaced(records),
        *_uncovered(plan, records, whole=document is None),
        *islice(_duplicates(plan, {node.id for piece in pieces for node in (piece, *piece.subtasks)}), _MOST_PAIRS),
        *_without_setup(plan, pieces, setups, order, has_code),
        *islice(_sharing_files(with_files, order), _MOST_PAIRS),
        *_without_criteria(plan, _checked(pieces, Kind.NO_CRITERIA)),
    ]


def _has_label(task: Task, label: str) -> bool:
    return label in map(str.casefold, task.fields.get("labels", ()))


def _checked(tasks: Iterable[Task], kind: Kind) -> list[Task]:
    return [task for task in tasks if not _has_label(task, kind.waiver)]


def _named(task: Task) -> str:
    return f"{task.id} ({shorten(task.title, 60)})"


def _unplaced(records: Iterable[Record]) -> Iterator[Finding]:
    for record in records:
        planned = {known.origin for known in record.requirements if not known.retired}
        for passage in record.open_passages:
            state = "has changed since its tasks were made" if passage.origin in planned else "went nowhere"
            opening = shorten_line(passage.text[:400], 120)
            text = f'"{shorten(passage.title, 80)}" in {record.name} {state}: {opening}'
            yield Finding(Kind.UNPLACED, (passage.id,), text)


def _uncovered(plan: Plan, records: Sequence[Record], *, whole: bool) -> Iterator[Finding]:
    served = {name for task in plan.everything() if not plan.is_cancelled(task) for name in task.requirements}
    set_aside = {mark for record in records for mark in record.set_aside}
    for known in plan.requirements.values() if whole else records[0].requirements:
        if not (known.retired or known.id in served or (mark_of(known) in set_aside and not is_passage(known))):
            yield Finding(Kind.UNCOVERED, (known.id,), f"No task serves {known.id} ({shorten(known.title, 80)}).")


def _terms(text: str) -> frozenset[str]:
    return frozenset(_ENDING.sub("", word) for word in fold(text).split() if not _FILLER.fullmatch(word))


def _duplicates(plan: Plan, open_ids: set[str]) -> Iterator[Finding]:
    """Titles match if they have the same words, or one has a word more than the other's three or more."""
    by_terms: dict[frozenset[str], list[Task]] = defaultdict(list)
    for task in _checked(plan.everything(), Kind.DUPLICATE):
        if not (plan.is_cancelled(task) or task.is_follow_up) and (terms := _terms(shorten(task.title, 200))):
            by_terms[terms].append(task)
    for terms, tasks in by_terms.items():
        shorter = (each for term in sorted(terms) if len(terms) > 3 for each in by_terms.get(terms - {term}, ()))
        near = [(other, task) for other in islice(shorter, 20) for task in tasks[:20] if _agree(task, other)]
        for one, other in (*combinations(tasks[:20], 2), *near):
            parents = plan.parent(one), plan.parent(other)
            # Many tasks have a step such as "Write the tests".
            is_a_usual_step = all(parents) and parents[0] is not parents[1] and len(terms) < 4
            is_its_own = one is parents[1] or other is parents[0]
            if open_ids.intersection((one.id, other.id)) and not (is_a_usual_step or is_its_own):
                text = f"{_named(one)} and {_named(other)} look like the same work."
                yield Finding(Kind.DUPLICATE, (one.id, other.id), text)


def _agree(one: Task, other: Task) -> bool:
    """Tell whether their descriptions, if both have one, bear out their titles."""
    ours, theirs = _terms(one.description), _terms(other.description)
    return len(ours & theirs) * 2 >= min(len(ours), len(theirs))


def _sets_up(task: Task) -> bool:
    return _has_label(task, SETUP_LABEL) or is_setup(task.title)


def _setups(plan: Plan) -> list[Task]:
    pieces = (piece for task in plan.tasks for piece in (task, *(task.subtasks if task.is_epic else ())))
    return [piece for piece in pieces if not plan.is_cancelled(piece) and _sets_up(piece)][:20]


def _without_setup(
    plan: Plan, pieces: Sequence[Task], setups: Sequence[Task], order: Precedence, has_code: bool
) -> Iterator[Finding]:
    if setups and not any(task.status == "done" for task in setups):
        own = {node.id for task in setups for node in (task, *task.subtasks)}
        early = [
            piece.id
            for piece in _checked(pieces, Kind.NO_SETUP)
            if piece.id not in own and not any(order.relates(piece, setup) for setup in setups)
        ]
        if early:
            text = f"Can start before the set-up task {_named(setups[0])} is done: {listing(early)}."
            yield Finding(Kind.NO_SETUP, tuple(early), text)
    elif not (setups or has_code or any(task.is_started for task in plan.everything()) or _changes_a_system(plan)):
        first = [piece.id for piece in pieces if not (piece.dependencies or (plan.parent(piece) or piece).dependencies)]
        if len(first) > 1:
            text = f"There is no code yet and no set-up task, so each of these would lay out its own: {listing(first)}."
            advice = f"Add one or, if the project's code is elsewhere, label a task {Kind.NO_SETUP.waiver}."
            yield Finding(Kind.NO_SETUP, tuple(first), f"{text} {advice}")


def _changes_a_system(plan: Plan) -> bool:
    """Its code may be elsewhere: a document can be planned outside its repository."""
    if any(_has_label(task, Kind.NO_SETUP.waiver) for task in plan.everything()):
        return True
    stated = (text for each in plan.guidance.values() for _, text in each)
    return any(map(_HAS_A_SYSTEM.search, chain(stated, (known.text for known in plan.requirements.values()))))


def _globs(piece: Task) -> list[str]:
    steps = (step for step in piece.subtasks if not step.is_closed)
    return list(dict.fromkeys(glob for node in (piece, *steps) for glob in node.fields.get("files", ())))


def _sharing_files(pieces: Sequence[Task], order: Precedence) -> Iterator[Finding]:
    touching: dict[str, list[Task]] = defaultdict(list)
    for piece in pieces:
        for glob in _globs(piece):
            touching[glob].append(piece)
    told: set[frozenset[str]] = set()
    for glob, other in islice(_pairs_that_may_meet(touching), _MOST_GLOBS_COMPARED):
        if _are_likely_to_meet(glob, other):
            tasks = [one for one in touching[glob][:_MOST_PAIRS] if _unordered(one, touching[other], order)]
            tasks += [one for one in touching[other][:_MOST_PAIRS] if _unordered(one, touching[glob], order)]
            ids = tuple(dict.fromkeys(task.id for task in tasks))
            if ids and frozenset(ids) not in told:
                told.add(frozenset(ids))
                where = " and ".join(shorten(each, 100) for each in dict.fromkeys((glob, other)))
                yield Finding(Kind.SHARED_FILES, ids, f"{listing(ids)} can run at once, and touch {where}.")


def _are_likely_to_meet(glob: str, other: str) -> bool:
    """`**/cart/**` and `**/search/**` meet only in a folder such as cart/search, which their author does not mean."""
    ours, theirs = _FOLDER_ANYWHERE.fullmatch(glob), _FOLDER_ANYWHERE.fullmatch(other)
    if ours and theirs and ours[1] == theirs[1]:
        return globs_overlap(ours[2], theirs[2])
    return globs_overlap(glob, other)


def _pairs_that_may_meet(globs: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Two globs can meet only if the fixed start of one begins the other's."""
    starts = sorted((_fixed_start(glob), glob) for glob in globs)
    for first, (start, glob) in enumerate(starts):
        for later in range(first, len(starts)):
            if not starts[later][0].startswith(start):
                break
            yield glob, starts[later][1]


def _fixed_start(glob: str) -> str:
    found = _BEFORE_A_WILDCARD.match(glob.replace("\\", "/"))
    return found[1].strip("/") if found and glob != "." else ""


def _unordered(task: Task, others: Sequence[Task], order: Precedence) -> bool:
    return any(other is not task and not order.relates(task, other) for other in others[:_MOST_PAIRS])


def _without_criteria(plan: Plan, pieces: Sequence[Task]) -> Iterator[Finding]:
    def has_some(task: Task) -> bool:
        return bool(task.text("test_strategy").strip() or _HAS_CRITERIA.search(f"{task.description} {task.details}"))

    def is_checked(piece: Task) -> bool:
        steps = [step for step in piece.subtasks if step.status != "cancelled"]
        return has_some(piece) or has_some(plan.parent(piece) or piece) or (bool(steps) and all(map(has_some, steps)))

    if bare := [piece.id for piece in pieces if not is_checked(piece)]:
        yield Finding(Kind.NO_CRITERIA, tuple(bare), f"No acceptance criteria (testStrategy): {listing(bare)}.")
