"""Folding an interview's answers into a brief, with no model."""

import re
from collections.abc import Iterable
from dataclasses import replace

from apm_brief.domain.briefs.brief import Brief, Feature, Phase, Stage, fold, key_of
from apm_brief.domain.documents.corrections import apply_correction
from apm_brief.domain.documents.features import entries
from apm_brief.domain.documents.layout import tidy
from apm_brief.domain.documents.matching import Index
from apm_brief.domain.documents.phase_answers import phases_by_line, without_phases
from apm_brief.domain.documents.reading import name_in
from apm_brief.domain.documents.sections import Sorter
from apm_brief.domain.documents.tree import Kind, Node, parse
from apm_brief.domain.documents.vocabulary import Role, phase_mark
from apm_brief.domain.documents.wording import enumeration, plain, sentences, split_name, states_work, title_of

_NO_ANSWER = re.compile(
    r"(?:none|no|nothing|n a|skip|not sure|no idea|(?:i )?don t know|tbd|nenhuma?|nada|pular|nao sei"
    r"|no (?:constraints|limits|restrictions|preferences?|goals|stakeholders|phases|deadlines?|features))?(?: yet)?"
)
_ABOUT_PEOPLE = re.compile(
    r"(?:(?:the|our|main|key|primary|target|os?|as) )*(?:stakeholders?|users|audience|customers|partes interessadas"
    r"|usu[aá]rios|p[uú]blico)(?::| are| is| include| s[aã]o) |it(?: i|')s for ",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:(?:the|our|main|key) )*(?:goals?|features|stack|technologies|constraints)(?::| are| is| include)(?: to)? "
    r"|(?:we|i)(?: will|'ll)? (?:use|need|want)(?! to) ",
    re.IGNORECASE,
)
_ALSO = re.compile(r"^(?:and )?(?:also|plus),? (?:an? )?", re.IGNORECASE)
_INCLUDES = "Includes: "
_PHASE_START = re.compile(r"[,;.] (?:then |and )?(?=(?:phase|fase|milestone|sprint) \d)", re.IGNORECASE)


def apply_answer(brief: Brief, stage: Stage, answer: str) -> Brief:
    """Fold the answer to one stage into a brief. It replaces what the brief said about that stage.

    An answer such as "none" or "skip" changes nothing.
    """
    answer = tidy(answer).strip()
    if _NO_ANSWER.fullmatch(fold(answer)):
        return brief
    match stage:
        case Stage.PROJECT_OVERVIEW:
            return _with_overview(brief, answer)
        case Stage.GOALS_AND_STAKEHOLDERS:
            return _with_goals(brief, answer)
        case Stage.CONSTRAINTS:
            return replace(brief, constraints=tuple(_listed(answer)))
        case Stage.TECHNOLOGIES:
            return replace(brief, technologies=tuple(_listed(answer)))
        case Stage.TIMELINE_AND_PHASES:
            return _with_phases(brief, answer)
        case Stage.FEATURES:
            return _with_features(brief, answer)
    return apply_correction(brief, answer)


def _with_overview(brief: Brief, answer: str) -> Brief:
    first = plain(answer.partition("\n")[0].lstrip("# "))
    name, rest = split_name(first)
    name = rest if fold(name) in ("name", "title", "project", "project name", "nome") else name
    title = title_of(name) or name_in(answer) or brief.title or title_of(first)
    retitled = brief.title not in ("", title)
    return replace(brief, title=title, description=answer, key=key_of(brief) if retitled else brief.key)


def _with_goals(brief: Brief, answer: str) -> Brief:
    goals: list[str] = []
    people: list[str] = []
    root = parse(answer)
    for node in root.children:
        about_people = node.children and _ABOUT_PEOPLE.match(f"{plain(node.text).rstrip(':')}: ")
        if about_people:
            people += entries(node.children)
            continue
        for sentence in (sentence for entry in entries([node]) for sentence in sentences(entry)):
            if lead := _ABOUT_PEOPLE.match(sentence):
                people += _members(sentence[lead.end() :])
            else:
                goals += _members(sentence)
    return replace(brief, goals=tuple(goals) or brief.goals, stakeholders=tuple(people) or brief.stakeholders)


def _listed(answer: str) -> list[str]:
    root = parse(answer)
    if root.of_kind(Kind.ITEM, Kind.HEADING, Kind.TABLE):
        return entries(root.children)
    return [member for line in answer.split("\n") for part in sentences(plain(line)) for member in _members(part)]


def _members(sentence: str) -> list[str]:
    """Part a sentence that is only a list of short things. Any other stays whole."""
    lead = _LEAD_IN.match(sentence)
    sentence = sentence[lead.end() :] if lead else sentence
    members = [member for member in enumeration(sentence) if not _NO_ANSWER.fullmatch(fold(member))]
    is_list = all(len(member.split()) <= 6 for member in members) or "; " in sentence
    return members if is_list else [sentence.rstrip(".")]


def _read(root: Node, role: Role) -> Brief:
    sorter = Sorter()
    sorter.add_section(root, role)
    return sorter.brief("")


def _as_list(lines: Iterable[str]) -> Node:
    return Node(Kind.HEADING, children=[Node(Kind.ITEM, _ALSO.sub("", " ".join(line.split()))) for line in lines])


def _titles(lines: Iterable[str]) -> list[str]:
    return [feature.title for feature in _read(_as_list(lines), Role.FEATURES).features]


def _with_phases(brief: Brief, answer: str) -> Brief:
    lines = _PHASE_START.sub("\n\n", answer).split("\n")
    listed = {name: _titles(work) for name, work in phases_by_line(lines).items()}
    phases = tuple(map(Phase, listed))
    if not phases:
        read = _read(parse("\n".join(f"\n{line}" if phase_mark(line) else line for line in lines)), Role.ROADMAP)
        phases = read.phases
        for feature in read.features:
            listed.setdefault(feature.phase, []).append(feature.title)
    # What a phase lists is kept as its description, where the features that are named later find their phase.
    phases = tuple(
        Phase(phase.name, _INCLUDES + "; ".join(listed[phase.name])) if listed.get(phase.name) else phase
        for phase in phases
    )
    features = tuple(replace(feature, phase="") for feature in brief.features) if phases else brief.features
    return _scheduled(replace(brief, timeline=answer, phases=phases or brief.phases, features=features))


def _with_features(brief: Brief, answer: str) -> Brief:
    answer, by_phase = without_phases(answer, brief.phases)
    tagged = {title: phase for phase, lines in by_phase.items() for title in _titles(lines)}
    root = parse(answer)
    if not root.of_kind(Kind.ITEM, Kind.HEADING, Kind.TABLE):
        lines = [line for line in answer.split("\n") if line.strip()]
        parts = lines if len(lines) > 1 else [member for part in sentences(answer) for member in _asked_for(part)]
        root = _as_list(parts)
    read = _read(root, Role.FEATURES)
    known = {phase_mark(phase.name) or fold(phase.name): phase.name for phase in brief.phases}
    names = {phase.name: known.get(phase_mark(phase.name) or fold(phase.name), phase.name) for phase in read.phases}
    return _scheduled(
        replace(
            brief,
            features=tuple(
                replace(feature, phase=tagged.get(feature.title) or names.get(feature.phase, ""))
                for feature in read.features
            ),
            phases=(*brief.phases, *(phase for phase in read.phases if names[phase.name] not in known.values())),
            out_of_scope=tuple(dict.fromkeys([*brief.out_of_scope, *read.out_of_scope])),
            notes=tuple(dict.fromkeys([*brief.notes, *read.notes])),
        )
    )


def _asked_for(sentence: str) -> list[str]:
    whole = states_work(sentence) and not _LEAD_IN.match(sentence) and "; " not in sentence and sentence.count(", ") < 2
    return [sentence] if whole or "depend" in sentence else _members(sentence)


def _scheduled(brief: Brief) -> Brief:
    """Put each feature in the first phase that mentions it. What only a phase lists is a feature too."""
    if not brief.features:
        return brief
    listed = [
        (phase.name, title)
        for phase in brief.phases
        if phase.description.startswith(_INCLUDES)
        for title in phase.description.removeprefix(_INCLUDES).split("; ")
    ]
    mentions = [*listed, *((phase.name, f"{phase.name} {phase.description}") for phase in brief.phases)]
    index = Index(text for _, text in mentions)
    features, named = [], set()
    for feature in brief.features:
        place = index.same(feature.title)
        place = index.covering(feature.title, 0.5) if place is None else place
        named.add(place)
        features.append(feature if feature.phase or place is None else replace(feature, phase=mentions[place][0]))
    features += (Feature(title, phase=phase) for place, (phase, title) in enumerate(listed) if place not in named)
    return replace(brief, features=tuple(features))
