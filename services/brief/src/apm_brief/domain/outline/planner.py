"""From a brief's features to a draft's tasks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from apm_brief.domain.briefs.brief import Brief, Feature, Item, key_of, requirements_of, slug
from apm_brief.domain.documents.stated_fields import stated_fields
from apm_brief.domain.documents.task_lists import split_facts
from apm_brief.domain.documents.vocabulary import phase_mark
from apm_brief.domain.documents.wording import LONGEST_TITLE
from apm_brief.domain.outline.grouping import Piece, group
from apm_brief.domain.outline.notices import nothing_to_plan
from apm_brief.domain.outline.ordering import notices_about, order_features, order_steps
from apm_brief.domain.plans.fields import FIELDS
from apm_brief.domain.proposals.proposal import Entry
from apm_checklists.model import WITHIN
from apm_errors import Notice, invalid, listing
from apm_text import counted, shorten

_LONGEST_DESCRIPTION = 400


class Draft(NamedTuple):
    tasks: tuple[Entry, ...] = ()  # which cite requirements by origin, and each have a ref of their own
    notices: tuple[Notice, ...] = ()


def draft_outline(brief: Brief, max_tasks: int | None = None, planned: Set[str] = frozenset()) -> Draft:
    """Draft at most `max_tasks` top-level tasks for the requirements whose origins are not in `planned`."""
    if max_tasks is not None and max_tasks < 1:
        raise invalid("maxTasks", "must be at least 1.")
    stated = list(zip(brief.features, (known.origin for known in requirements_of(brief)), strict=True))
    cited = {feature.label or feature.title: origin for feature, origin in stated if feature.cited_only}
    origins = [origin for feature, origin in stated if not feature.cited_only]
    brief = replace(brief, features=tuple(feature for feature in brief.features if not feature.cited_only))
    if not brief.features:
        raise nothing_to_plan(brief)
    order = order_features(brief)
    places = [place for place in order.sequence if origins[place] not in planned]
    pieces = [Piece(order.ranks[p], brief.features[p].area, 2 + len(brief.features[p].items)) for p in places]
    runs = [places[run.start : run.stop] for run in group(pieces, max_tasks or len(places))]
    task_of = {place: number for number, run in enumerate(runs, 1) for place in run}
    names, as_listed = _Names(brief.features[place] for place in places), brief.form == "task list"

    unknown = set(order.unknown)

    def entry(ref: str, place: int, *, with_steps: bool) -> Entry:
        # An edge is told once, as an edge: a copy in the details would go stale.
        feature = brief.features[place]
        feature = replace(feature, depends_on=tuple(name for name in feature.depends_on if (place, name) in unknown))
        whole = replace(feature, items=()) if with_steps else feature
        task = _task(ref, feature.title if as_listed else names.of(feature), whole, origins[place], as_listed=as_listed)
        steps = tuple(_steps(task, feature.items, known_steps, as_listed=as_listed)) if with_steps else ()
        cites = (cited[label] for label in feature.cites if label in cited)
        return replace(task, subtasks=steps, requirements=(origins[place], *cites))

    tasks = []
    known_steps: dict[str, str] = {}
    for number, run in enumerate(runs, 1):
        ref = f"t{number}"
        if len(run) == 1:
            task = entry(ref, run[0], with_steps=True)
        else:
            refs = {place: f"{ref}.{step}" for step, place in enumerate(run, 1)}
            edges = {place: tuple(refs[other] for other in order.waits_for[place] if other in refs) for place in run}
            subtasks = [replace(entry(refs[at], at, with_steps=False), dependencies=edges[at]) for at in run]
            task = _gathering(ref, names.of_group([brief.features[place] for place in run]), subtasks, key_of(brief))
        needs = sorted({needed for place in run for needed in order.waits_for[place]})
        earlier = sorted({task_of[needed] for needed in needs if needed in task_of} - {number})
        existing = tuple(origins[needed] for needed in needs if needed not in task_of)
        tasks.append(replace(task, dependencies=tuple(f"t{other}" for other in earlier), after_requirements=existing))
    return Draft(tuple(tasks), notices_about(set(places), order, brief))


class _Names:
    """Gives tasks titles that tell them apart."""

    def __init__(self, features: Iterable[Feature]) -> None:
        self._titles: Counter[str] = Counter()
        self._sizes: Counter[str] = Counter()
        for feature in features:
            self._titles[feature.title.casefold()] += 1
            self._sizes.update({feature.area, feature.phase})

    def of(self, feature: Feature) -> str:
        place = feature.area.rpartition(WITHIN)[2] or feature.phase.partition(":")[0] or feature.label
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


def _task(ref: str, title: str, feature: Feature, origin: str, *, as_listed: bool) -> Entry:
    """Make a task with no subtasks: any steps are a checklist in its details."""
    description, more = (feature.description, "") if as_listed else _opening(feature.description)
    unstated = "\n".join(line for line in feature.details.split("\n") if not stated_fields(line)).strip()
    details, facts = split_facts(feature.details) if as_listed else (unstated, {})
    stated = {"Id": feature.label, "Area": feature.area, "Phase": feature.phase}
    stated["Depends on"] = "" if as_listed else ", ".join(feature.depends_on)
    source = "\n".join(f"{name}: {value}" for name, value in stated.items() if value)
    fields = {
        "title": title,
        "description": description,
        "details": "\n\n".join(filter(None, [more, "\n".join(map(_checkbox, feature.items)), details, source])),
        "test_strategy": "\n".join(criterion if as_listed else f"- {criterion}" for criterion in feature.acceptance),
        "priority": feature.priority or "medium",
        **(_fields_in(facts) if as_listed else stated_fields(f"{feature.description}\n{feature.details}")),
    }
    return Entry(ref=ref, fields=fields, requirements=(origin,), origin=origin, status=_status(feature))


def _steps(task: Entry, items: Sequence[Item], known: dict[str, str], *, as_listed: bool) -> Iterator[Entry]:
    """`known` has the refs of earlier tasks' steps, by their ids in a task list. These steps are added to it."""
    seen: Counter[str] = Counter()
    earlier: dict[str, str] = {}
    for number, (item, needs) in enumerate(zip(items, order_steps(items, as_listed=as_listed), strict=True), 1):
        seen[name := slug(item.title)] += 1
        text, facts = split_facts(item.text) if as_listed else (item.text, {})
        description, details = ("", text) if as_listed else _opening(text)
        source = "\n".join(f"{name}: {'; '.join(facts[name])}" for name in ("Id", "Area") if name in facts)
        details = f"{details}\n\n{source}".strip()
        fields = {"title": item.title, "description": description, "details": details}
        elsewhere = (known[label] for label in facts.get("Depends on", ()) if label in known and label not in earlier)
        yield Entry(
            ref=f"{task.ref}.{number}",
            fields={**fields, "priority": "medium" if as_listed else task.priority, **_fields_in(facts)},
            dependencies=(*(f"{task.ref}.{needed + 1}" for needed in needs), *elsewhere),
            requirements=(task.origin,),
            origin=f"{task.origin}#{name}" + (f"~{seen[name]}" if seen[name] > 1 else ""),
            status=_status(item) or ("done" if task.status == "done" and not as_listed else None),
        )
        earlier |= dict.fromkeys(facts.get("Id", ()), f"{task.ref}.{number}")
    known.update({label: ref for label, ref in earlier.items() if label not in known})


def _fields_in(facts: dict[str, list[str]]) -> dict[str, str | tuple[str, ...]]:
    named = {name.lower(): values for name, values in facts.items() if name.lower() in FIELDS}
    return {name: tuple(values) if FIELDS[name].is_list else values[0] for name, values in named.items()}


def _status(work: Feature | Item) -> str | None:
    return "done" if work.done else "in-progress" if work.started else None


def _gathering(ref: str, title: str, subtasks: list[Entry], key: str) -> Entry:
    origins = tuple(subtask.origin for subtask in subtasks)
    description = f"{counted(len(subtasks), 'feature')}: {listing((subtask.title for subtask in subtasks), 6)}."
    priority = min((subtask.priority for subtask in subtasks), key=FIELDS["priority"].choices.index)
    return Entry(
        ref=ref,
        fields={"title": title, "description": description, "priority": priority},
        requirements=tuple(dict.fromkeys(name for subtask in subtasks for name in subtask.requirements or ())),
        subtasks=tuple(subtasks),
        origin=f"{key}/+{slug(' '.join(sorted(origin.removeprefix(key) for origin in origins)))}",
        status="done" if all(subtask.status == "done" for subtask in subtasks) else None,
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
    return f"- {item.checkbox} {item.title}" + f"\n{item.text}".rstrip().replace("\n", "\n  ")
