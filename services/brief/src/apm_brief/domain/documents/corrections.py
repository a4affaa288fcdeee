"""Amending a brief as a reviewer asks in plain words, with no model."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from apm_brief.domain.briefs.brief import Brief, Feature, Note, Phase, fold, key_of
from apm_brief.domain.documents.features import read_feature
from apm_brief.domain.documents.layout import tidy
from apm_brief.domain.documents.matching import Index, terms
from apm_brief.domain.documents.tree import Kind, Node
from apm_brief.domain.documents.vocabulary import Role, phase_mark, priority_of, role_of
from apm_brief.domain.documents.wording import enumeration, sentences

# The heading of a note that holds a correction which was not understood.
UNREAD_CORRECTION = "Correction"

_LONGEST_REQUEST = 500
_MOST_REQUESTS = 100  # each takes a pass over the whole brief
_COURTESY = re.compile(
    r"^(?:(?:[-*]|\d+[.)]|please|also|and|but|oh|no|actually|can you|could you|just|let.s|sim|mas"
    r"|yes|ok|okay|almost|(?:(?:it |that )?looks |all )?(?:good|great|fine))[,.!]? )+",
    re.IGNORECASE,
)
_NEXT_REQUEST = re.compile(r"(?:[,;]|,? and) (?=(?:add|remove|drop|delete|rename|move|make) )", re.IGNORECASE)
_FIELDS = {
    Role.GOALS: "goals",
    Role.PEOPLE: "stakeholders",
    Role.CONSTRAINTS: "constraints",
    Role.TECHNOLOGIES: "technologies",
    Role.OUT_OF_SCOPE: "out_of_scope",
}


def apply_correction(brief: Brief, correction: str) -> Brief:
    """Amend a brief as a reviewer asks. What is not understood is kept as a note headed UNREAD_CORRECTION."""
    said = (sentence for line in tidy(correction).split("\n") for sentence in sentences(" ".join(line.split())))
    requests = [part for sentence in said for part in _NEXT_REQUEST.split(sentence) if _COURTESY.sub("", f"{part} ")]
    for request in requests[:_MOST_REQUESTS]:
        brief = _amended(brief, request) or _noted(brief, request)
    return _noted(brief, "\n".join(requests[_MOST_REQUESTS:])) if len(requests) > _MOST_REQUESTS else brief


def _noted(brief: Brief, request: str) -> Brief:
    return replace(brief, notes=(*brief.notes, Note(UNREAD_CORRECTION, request)))


def _amended(brief: Brief, request: str) -> Brief | None:
    request = _COURTESY.sub("", request).rstrip(".!?")
    request = re.sub(r"(?i),? (?:please|too|as well)$", "", request)
    for pattern, amend in _RULES if len(request) <= _LONGEST_REQUEST else ():
        found = re.fullmatch(pattern, request, re.IGNORECASE)
        if found and (amended := amend(brief, *(part.strip(" \"'“”") for part in found.groups()))):
            return amended
    return None


def _find(brief: Brief, phrase: str) -> Feature | None:
    by_label = next(
        (feature for feature in brief.features if feature.label and fold(feature.label) == fold(phrase)), None
    )
    place = Index(feature.title for feature in brief.features).same(phrase)
    # "Remove the search filter" must not remove "Search".
    names_it = place is not None and terms(phrase) <= terms(brief.features[place].title)
    return by_label or (brief.features[place] if place is not None and names_it else None)


def _change(brief: Brief, phrase: str, **changes: Any) -> Brief | None:
    target = _find(brief, phrase)
    features = tuple(replace(feature, **changes) if feature is target else feature for feature in brief.features)
    return replace(brief, features=features) if target else None


def _with_field(brief: Brief, name: str, value: object) -> Brief:
    changes: dict[str, Any] = {name: value}
    return replace(brief, **changes)


def _retitle(brief: Brief, title: str) -> Brief:
    return replace(brief, title=title, key=key_of(brief))


def _rename(brief: Brief, phrase: str, title: str) -> Brief | None:
    target, renamed = _find(brief, phrase), _change(brief, phrase, title=title)
    return _redirect(renamed, target.title, (title,)) if target and renamed and title else None


def _redirect(brief: Brief, old: str, new: tuple[str, ...]) -> Brief:
    features = (
        replace(feature, depends_on=tuple(n for name in feature.depends_on for n in (new if name == old else (name,))))
        for feature in brief.features
    )
    return replace(brief, features=tuple(features))


def _remove(brief: Brief, phrase: str) -> Brief | None:
    if target := _find(brief, phrase):
        kept = tuple(feature for feature in brief.features if feature is not target)
        return _redirect(
            replace(brief, features=kept, out_of_scope=(*brief.out_of_scope, target.title)), target.title, ()
        )
    wanted = terms(phrase)
    for name in ("technologies", "constraints", "goals", "stakeholders"):
        matches = [entry for entry in getattr(brief, name) if wanted and wanted <= terms(entry)]
        if len(matches) == 1:
            return _with_field(brief, name, tuple(entry for entry in getattr(brief, name) if entry != matches[0]))
    steps = [
        (owner, item) for owner in brief.features for item in owner.items if wanted and wanted <= terms(item.title)
    ]
    if len(steps) == 1:
        owner, step = steps[0]
        return _change(brief, owner.title, items=tuple(item for item in owner.items if item is not step))
    remaining: Brief | None = brief
    members = re.split(r",? and |, ", phrase)
    for member in members:
        remaining = _remove(remaining, member) if remaining and len(members) > 1 else None
    return remaining


def _swap(brief: Brief, old: str, new: str) -> Brief | None:
    word = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)", re.IGNORECASE)
    amended = brief
    for name in ("technologies", "constraints", "goals", "stakeholders"):
        amended = _with_field(amended, name, tuple(word.sub(lambda _: new, entry) for entry in getattr(brief, name)))
    amended = replace(amended, timeline=word.sub(lambda _: new, brief.timeline))
    return amended if old and new and amended != brief else _rename(brief, old, new)


def _prioritise(brief: Brief, phrase: str, level: str) -> Brief | None:
    return _change(brief, phrase, priority=priority_of(level)) if priority_of(level) else None


def _depend(brief: Brief, phrase: str, needs: str) -> Brief | None:
    target = _find(brief, phrase)
    names = [needs] if _find(brief, needs) else re.split(r",? and |, ", needs)
    titles = [needed.title for name in names if (needed := _find(brief, name))]
    if not target or len(titles) < len(names):
        return None
    return _change(brief, phrase, depends_on=tuple(dict.fromkeys([*target.depends_on, *titles])))


def _move(brief: Brief, phrase: str, name: str) -> Brief | None:
    mark = phase_mark(name)
    known = [
        phase.name
        for phase in brief.phases
        if (phase_mark(phase.name) == mark if mark else fold(name) in fold(phase.name))
    ]
    if not known and mark:
        known = [name[0].upper() + name[1:]]
        brief = replace(brief, phases=(*brief.phases, Phase(known[0])))
    return _change(brief, phrase, phase=known[0]) if known else None


def _extend(brief: Brief, section: str, value: str) -> Brief | None:
    role = role_of(section)
    if role is Role.FEATURES:
        return _add(brief, value)
    if role is Role.ROADMAP or fold(section) == "deadline":
        return replace(brief, timeline=value)
    if role is Role.OVERVIEW:
        return replace(brief, description=value)
    if role is None or role not in _FIELDS:
        return None
    members = enumeration(value) if role in (Role.TECHNOLOGIES, Role.PEOPLE) else [value]
    return _with_field(brief, _FIELDS[role], tuple(dict.fromkeys([*getattr(brief, _FIELDS[role]), *members])))


def _add_to(brief: Brief, value: str, place: str) -> Brief | None:
    if phase_mark(place) and (added := _add(brief, value)):
        return _move(added, _feature(value).title, place)
    if owner := _find(brief, place):
        step = read_feature(Node(Kind.ITEM, "", [Node(Kind.ITEM, value)])).items
        return _change(brief, place, items=(*owner.items, *step))
    return _extend(brief, place, value)


def _feature(text: str) -> Feature:
    return read_feature(Node(Kind.ITEM, re.sub(r"(?i)^(?:an?|the) | feature$", "", text))).finish()


def _add(brief: Brief, value: str) -> Brief | None:
    members = enumeration(value)
    features = [_feature(member) for member in (members if all(len(m.split()) <= 4 for m in members) else [value])]
    known = {fold(feature.title) for feature in brief.features}
    new = [feature for feature in features if feature.title and fold(feature.title) not in known]
    titles = {fold(feature.title) for feature in new}
    excluded = tuple(entry for entry in brief.out_of_scope if fold(entry) not in titles)
    return replace(brief, features=(*brief.features, *new), out_of_scope=excluded) if features else None


_RULES: tuple[tuple[str, Callable[..., Brief | None]], ...] = (
    (
        r"(?:(?:the )?(?:project )?(?:title|name)(?::| is| should be)|call it"
        r"|(?:rename|change) (?:it|the project|the (?:title|name)) to) (.+)",
        _retitle,
    ),
    (r"(?:rename|renomear|renomeie) (.+?) (?:to|as|para) (.+)", _rename),
    (r"(?:replace|change|swap|switch from|trocar|troque) (.+?) (?:with|to|for|por) (.+)", _swap),
    (
        r"(?:use|usar) (.+?),? (?:instead of|rather than|not|em vez de) (.+)",
        lambda brief, new, old: _swap(brief, old, new),
    ),
    (r"(?:remove|drop|delete|cut|skip|we do(?: not|n't) need|remover|remova) (.+?)(?: from the \w+)?", _remove),
    (r"(.+?) (?:is|are) (?:out of scope|not needed)", _remove),
    (r"(?:make |mark )?(.+?) (?:is |are |should be |as )?(?:an? )?(\w+)[- ]priority", _prioritise),
    (r"(?:the )?(.+?) (?:is|are) (?:an? )?(optional|nice.to.have|essential|must.have|critical|P\d)", _prioritise),
    (r"(.+?) (?:depends? on|requires|needs|comes after|depende de) (.+)", _depend),
    (r"(?:move|put|mover|mova) (.+?) (?:to|in|into|para) (?:the |a )?(.+)", _move),
    (r"(?:add|adicionar|adicione) (.+) (?:to|in|as an?|às?|aos?) (?:the )?(.+)", _add_to),
    (r"(?:(?:add|new) (?:an? )?)?([\w ]{1,30}): (.+)", _extend),
    (r"(?:the )?(deadline|timeline) is (.+)", _extend),
    (
        r"(?:add|include|we (?:also )?need|(?:we |you |I )?forgot|adicionar|adicione|incluir) "
        r"(?:an? feature for |(?:an? |the )?(?:new )?feature (?:called |(?=(?-i:[A-Z]))))?(.+)",
        _add,
    ),
)
