"""From a brief's features to a draft's tasks."""

from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import replace
from typing import NamedTuple

from apm_brief.domain.briefs.brief import Brief, Feature, Item, key_of, requirements_of, slug
from apm_brief.domain.documents.stated_fields import stated_fields
from apm_brief.domain.documents.vocabulary import likely_role_of, phase_mark
from apm_brief.domain.documents.wording import LONGEST_TITLE
from apm_brief.domain.outline.grouping import Piece, group
from apm_brief.domain.outline.ordering import order_features, order_steps
from apm_brief.domain.plans.fields import FIELDS
from apm_brief.domain.proposals.proposal import Entry
from apm_errors import ApmError, Notice, invalid, listing
from apm_text import counted, shorten

NOTHING_TO_PLAN = "NOTHING_TO_PLAN"

_LONGEST_DESCRIPTION = 400


class Draft(NamedTuple):
    tasks: tuple[Entry, ...] = ()  # which cite requirements by origin, and each have a ref of their own
    notices: tuple[Notice, ...] = ()


def draft_outline(brief: Brief, max_tasks: int | None = None, planned: Set[str] = frozenset()) -> Draft:
    """Draft at most `max_tasks` top-level tasks for the requirements whose origins are not in `planned`."""
    if max_tasks is not None and max_tasks < 1:
        raise invalid("maxTasks", "must be at least 1.")
    if not brief.features:
        raise ApmError(
            NOTHING_TO_PLAN,
            "The requirements name nothing to build. List the work under a heading such as “Features”, "
            "one bullet or subheading for each, and try again.",
        )
    origins = [requirement.origin for requirement in requirements_of(brief)]
    order = order_features(brief)
    places = [place for place in order.sequence if origins[place] not in planned]
    pieces = [Piece(order.ranks[p], brief.features[p].area, 2 + len(brief.features[p].items)) for p in places]
    runs = [places[run.start : run.stop] for run in group(pieces, max_tasks or len(places))]
    task_of = {place: number for number, run in enumerate(runs, 1) for place in run}
    names = _Names(brief.features[place] for place in places)
    tasks = []
    for number, run in enumerate(runs, 1):
        ref = f"t{number}"
        if len(run) == 1:
            feature = brief.features[run[0]]
            task = _task(ref, names.of(feature), feature, origins[run[0]])
        else:
            refs = {place: f"{ref}.{step}" for step, place in enumerate(run, 1)}
            subtasks = [
                replace(
                    _subtask(refs[place], names.of(brief.features[place]), brief.features[place], origins[place]),
                    dependencies=tuple(refs[needed] for needed in order.waits_for[place] if needed in refs),
                )
                for place in run
            ]
            task = _gathering(ref, names.of_group([brief.features[place] for place in run]), subtasks, key_of(brief))
        needs = sorted({needed for place in run for needed in order.waits_for[place]})
        earlier = sorted({task_of[needed] for needed in needs if needed in task_of} - {number})
        existing = tuple(origins[needed] for needed in needs if needed not in task_of)
        tasks.append(replace(task, dependencies=tuple(f"t{other}" for other in earlier), after_requirements=existing))
    return Draft(tuple(tasks), (*order.notices, *_passed_over(brief)) if tasks else ())


class _Names:
    """Gives tasks titles that tell them apart."""

    def __init__(self, features: Iterable[Feature]) -> None:
        self._titles: Counter[str] = Counter()
        self._sizes: Counter[str] = Counter()
        for feature in features:
            self._titles[feature.title.casefold()] += 1
            self._sizes.update({feature.area, feature.phase})

    def of(self, feature: Feature) -> str:
        place = feature.area or feature.phase.partition(":")[0] or feature.label
        repeated = place and self._titles[feature.title.casefold()] > 1
        return f"{feature.title} ({shorten(place, 30)})" if repeated else feature.title

    def of_group(self, features: list[Feature]) -> str:
        titles = [feature.title for feature in features]
        every = (
            f"{', '.join(titles[:-1])} and {titles[-1]}" if " and " not in "".join(titles[-2:]) else "; ".join(titles)
        )
        for shared in ({feature.area for feature in features}, {feature.phase for feature in features}):
            name = shared.pop()
            if name and not shared and self._sizes[name] == len(features):
                if phase_mark(name) != name.lower():
                    return shorten(name, LONGEST_TITLE)
                return shorten(f"{name}: {every}", LONGEST_TITLE) if len(every) < 60 else name
        if len(every) <= LONGEST_TITLE:
            return every
        two = ", ".join(titles[:2])
        shown = 2 if len(two) <= LONGEST_TITLE - 14 else 1
        return f"{shorten(', '.join(titles[:shown]), LONGEST_TITLE - 14)} and {len(titles) - shown:,} more"


def _task(ref: str, title: str, feature: Feature, origin: str) -> Entry:
    task = _subtask(ref, title, replace(feature, items=()), origin)
    seen: Counter[str] = Counter()
    subtasks = []
    waits_for = order_steps(feature.items)
    for number, item in enumerate(feature.items, 1):
        name = slug(item.title)
        seen[name] += 1
        description, details = _opening(item.text)
        step = Entry(
            ref=f"{ref}.{number}",
            fields={"title": item.title, "description": description, "details": details, "priority": task.priority},
            dependencies=tuple(f"{ref}.{needed + 1}" for needed in waits_for[number - 1]),
            requirements=(origin,),
            origin=f"{origin}#{name}" + (f"~{seen[name]}" if seen[name] > 1 else ""),
            status="done" if item.done else task.status,
        )
        subtasks.append(step)
    return replace(task, subtasks=tuple(subtasks))


def _subtask(ref: str, title: str, feature: Feature, origin: str) -> Entry:
    """Make a task with no subtasks: the feature's steps are a checklist in its details."""
    description, more = _opening(feature.description)
    stated = {
        "Id": feature.label,
        "Area": feature.area,
        "Phase": feature.phase,
        "Depends on": ", ".join(feature.depends_on),
    }
    source = "\n".join(f"{name}: {value}" for name, value in stated.items() if value)
    fields = {
        "title": title,
        "description": description,
        "details": "\n\n".join(filter(None, [more, "\n".join(map(_checkbox, feature.items)), feature.details, source])),
        "test_strategy": "\n".join(f"- {criterion}" for criterion in feature.acceptance),
        "priority": feature.priority or "medium",
        **stated_fields(f"{feature.description}\n{feature.details}"),
    }
    return Entry(ref=ref, fields=fields, requirements=(origin,), origin=origin, status="done" if feature.done else None)


def _gathering(ref: str, title: str, subtasks: list[Entry], key: str) -> Entry:
    origins = tuple(subtask.origin for subtask in subtasks)
    description = f"{counted(len(subtasks), 'feature')}: {listing((subtask.title for subtask in subtasks), 6)}."
    priority = min((subtask.priority for subtask in subtasks), key=FIELDS["priority"].choices.index)
    return Entry(
        ref=ref,
        fields={"title": title, "description": description, "priority": priority},
        requirements=origins,
        subtasks=tuple(subtasks),
        origin=f"{key}/+{slug(' '.join(sorted(origin.removeprefix(key) for origin in origins)))}",
        status="done" if all(subtask.status for subtask in subtasks) else None,
    )


def _opening(text: str) -> tuple[str, str]:
    """Part text into a description and the rest, which belongs in the details."""
    first, _, rest = text.partition("\n")
    if first.startswith(("- ", "```", "~~~", "|")):
        return "", text
    if len(first) > _LONGEST_DESCRIPTION:
        return shorten(first, _LONGEST_DESCRIPTION), text
    return first, rest.strip()


def _checkbox(item: Item) -> str:
    return f"- [{'x' if item.done else ' '}] {item.title}" + f"\n{item.text}".rstrip().replace("\n", "\n  ")


def _passed_over(brief: Brief) -> list[Notice]:
    """Name the sections that may hold work, but whose headings and wording did not say so."""
    doubtful = [note.heading for note in brief.notes if not likely_role_of(note.heading) and "\n- " in note.text]
    advice = "If one holds work, move it under a heading such as “Features”."
    message = f"These sections were kept as background and have no tasks: {listing(doubtful, 8)}. {advice}"
    return [Notice("SECTIONS_NOT_PLANNED", message)] if doubtful else []
