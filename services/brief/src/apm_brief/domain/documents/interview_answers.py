"""Folding an interview's answers into a brief, with no model."""

import re
from dataclasses import replace

from apm_brief.domain.briefs.brief import Brief, Feature, Note, Phase, Stage, fold, key_of
from apm_brief.domain.documents.layout import tidy
from apm_brief.domain.documents.reading import name_in, read_list
from apm_brief.domain.documents.schedule import scheduled
from apm_brief.domain.documents.tree import Kind, entries, parse
from apm_brief.domain.documents.vocabulary import phase_mark
from apm_brief.domain.documents.wording import enumeration, plain, sentences, split_name, title_of

_NO_ANSWER = re.compile(
    r"(?:none|no|nothing|n a|skip|not sure|no idea|(?:i )?don t know|tbd|nenhuma?|nada|pular|nao sei"
    r"|no (?:constraints|limits|restrictions|preferences?|goals|stakeholders|phases|deadlines?|features))?(?: yet)?"
)
_PEOPLE = re.compile(r"(?:the )?(?:stakeholders?|users|audience|usu[aá]rios)(?::| are| is| s[aã]o) ", re.I)
_NEXT_PHASE = re.compile(r"\n|[,;.] (?:then |and )?(?=(?:phase|fase|milestone|sprint) \d)", re.I)
_DATE = re.compile(r"[,:]? (?:\(|(?:by|in|until|before|within|due) ).*")
_ONLY_TIME = re.compile(r"deadline\b.*|(?:\w+ ){0,3}(?:days?|weeks?|months?|years?)")
_INCLUDES = "Includes: "


def apply_answer(brief: Brief, stage: Stage, answer: str) -> Brief:
    """Fold the answer to one stage into a brief. It replaces what the brief said about that stage.

    An answer such as "none" or "skip" changes nothing. One at the review takes a model to read, and is kept for one.
    """
    answer = tidy(answer).strip()
    if _NO_ANSWER.fullmatch(fold(answer)):
        return brief
    match stage:
        case Stage.PROJECT_OVERVIEW:
            first = plain(answer.partition("\n")[0].lstrip("# "))
            name, rest = split_name(first)
            name = rest if fold(name) in ("name", "title", "project", "project name", "nome") else name
            title = title_of(name) or name_in(answer) or brief.title or title_of(first)
            key = key_of(brief) if brief.title not in ("", title) else brief.key
            return replace(brief, title=title, description=answer, key=key)
        case Stage.GOALS_AND_STAKEHOLDERS:
            said = [
                (_PEOPLE.match(text), text) for entry in entries(parse(answer).children) for text in sentences(entry)
            ]
            goals = tuple(goal for lead, text in said if not lead for goal in _members(text))
            people = tuple(name for lead, text in said if lead for name in _members(text[lead.end() :]))
            return replace(brief, goals=goals or brief.goals, stakeholders=people or brief.stakeholders)
        case Stage.CONSTRAINTS:
            return replace(brief, constraints=_listed(answer))
        case Stage.TECHNOLOGIES:
            return replace(brief, technologies=_listed(answer))
        case Stage.TIMELINE_AND_PHASES:
            phases = _phases(answer)
            features = tuple(replace(each, phase="") for each in brief.features) if phases else brief.features
            return _scheduled(replace(brief, timeline=answer, phases=phases or brief.phases, features=features))
        case Stage.FEATURES:
            return _with_features(brief, answer)
    return replace(brief, unplaced=tuple(dict.fromkeys([*brief.unplaced, Note("Correction", answer)])))


def _listed(answer: str) -> tuple[str, ...]:
    if (root := parse(answer)).of_kind(Kind.ITEM, Kind.HEADING, Kind.TABLE):
        return tuple(entries(root.children))
    return tuple(member for line in answer.split("\n") for part in sentences(plain(line)) for member in _members(part))


def _members(sentence: str) -> list[str]:
    """Part a sentence that is only a list of short things. Any other stays whole."""
    members = [member for member in enumeration(sentence) if not _NO_ANSWER.fullmatch(fold(member))]
    is_list = all(len(member.split()) <= 6 for member in members) or "; " in sentence
    return members if is_list and "depend" not in sentence else [sentence.rstrip(".")]


def _phases(answer: str) -> tuple[Phase, ...]:
    """Read one phase to a line. What it lists is kept as its description, for the features that are named later."""
    listed: dict[str, list[str]] = {}
    is_open = False  # whether the lines that follow are the last phase's work
    for line in filter(fold, _NEXT_PHASE.split(answer)):
        text = plain(re.sub(r"^\s*(?:[-*+•#]+|\d+[.)]) +", "", line))
        name, rest = split_name(_DATE.sub("", text))
        work = enumeration(rest) if name else []
        if not name or (phase_mark(name)[-1:].isdigit() and len(work) == 1 and rest[0].isupper()):
            name, work = _DATE.sub("", text).rstrip("."), []  # "Phase 1: Foundation" is only a name
        is_time = _ONLY_TIME.fullmatch(fold(text))
        if listed and not phase_mark(name) and not text.endswith(":") and (is_open or line[0].isspace()):
            listed[next(reversed(listed))] += [] if is_time else [text]
        elif fold(name) and (phase_mark(name) or not (is_time or text.endswith(".") or len(name.split()) > 5)):
            listed[name[0].upper() + name[1:]] = work
            is_open = text.endswith(":") or (phase_mark(name)[-1:].isdigit() and not work)
    return tuple(
        Phase(name, _INCLUDES + "; ".join(map(title_of, work)) if work else "") for name, work in listed.items()
    )


def _with_features(brief: Brief, answer: str) -> Brief:
    if not parse(answer).of_kind(Kind.ITEM, Kind.HEADING, Kind.TABLE):
        answer = "\n".join(f"- {line}" for line in (answer.split("\n") if "\n" in answer else _listed(answer)))
    read = read_list(answer, brief.phases)
    kept = {
        name: tuple(dict.fromkeys(getattr(brief, name) + getattr(read, name))) for name in ("out_of_scope", "unplaced")
    }
    brief = replace(brief, out_of_scope=kept["out_of_scope"], unplaced=kept["unplaced"], form="outline")
    return _scheduled(replace(brief, features=read.features, phases=read.phases))


def _scheduled(brief: Brief) -> Brief:
    """Put each feature in the first phase that names it. What only a phase lists is a feature too."""
    listed = [
        Feature(title, phase=phase.name)
        for phase in brief.phases
        if phase.description.startswith(_INCLUDES)
        for title in filter(None, phase.description.removeprefix(_INCLUDES).split("; "))
    ]
    placed, others = scheduled(list(brief.features), listed, leads=True)
    return replace(brief, features=(*placed, *others)) if brief.features else brief
