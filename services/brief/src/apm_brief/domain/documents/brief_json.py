"""A brief as JSON: our own, the original AgentPM's, or one that a person or an agent wrote in their likeness."""

import re
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from apm_brief.domain.briefs.brief import Brief, Feature, Item, Note, Phase, fold
from apm_brief.domain.documents.features import read_feature
from apm_brief.domain.documents.layout import tidy
from apm_brief.domain.documents.names import Names
from apm_brief.domain.documents.tree import Kind, Node
from apm_brief.domain.documents.vocabulary import priority_of
from apm_errors import ApmError, Code

FORMAT_VERSION = 1
_DEEPEST = 64
_BOOKKEEPING = {"id", "type", "createdat", "updatedat", "version", "formatversion", "interviewprogress", "schema"}


class _Fields:
    """An object's members, by names in any letter case. It knows which were never asked for."""

    def __init__(self, members: Mapping[str, object]) -> None:
        self._members = {_key(name): (name, value) for name, value in members.items()}

    def take(self, *names: str) -> object:
        return next((self._members.pop(name)[1] for name in names if name in self._members), None)

    def text(self, *names: str) -> str:
        return _text(self.take(*names))

    def line(self, *names: str) -> str:
        return " ".join(self.text(*names).split())

    def texts(self, *names: str) -> tuple[str, ...]:
        return tuple(filter(None, map(_text, _list(self.take(*names)))))

    def others(self) -> list[Note]:
        unread = (member for key, member in self._members.items() if key not in _BOOKKEEPING)
        return [Note(" ".join(tidy(name).split()), text) for name, value in unread if (text := _text(value))]


def is_json(text: str) -> bool:
    return bool(re.match(r'(?:\s*+//.*+)*+\s*(?:\{\s*["}/]|\[\s*(?:["{]|\]\s*$))', text))


def refuse_newer(version: object) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ApmError(Code.FORMAT_TOO_NEW, f"This brief is in format {version}. Upgrade AgentPM to read it.")


def write_json(brief: Brief) -> str:
    members = {"formatVersion": FORMAT_VERSION, **_camel_case(msgspec.to_builtins(brief))}
    del members["form"]
    return msgspec.json.format(msgspec.json.encode(members)).decode() + "\n"


def _camel_case(members: dict[str, object]) -> dict[str, object]:
    return {
        re.sub(r"_(.)", lambda found: found[1].upper(), name): (
            [_camel_case(part) if isinstance(part, dict) else part for part in value]
            if isinstance(value, list | tuple)
            else value
        )
        for name, value in members.items()
    }


def read_json(text: str, name: str) -> Brief:
    document = _decode(text, name or "The input")
    fields = _Fields(document if isinstance(document, dict) else {"features": document})
    refuse_newer(fields.take("formatversion"))
    features = [_feature(value, "") for value in _list(fields.take("features", "requirements", "tasks"))]
    phases, scheduled = _phases(_list(fields.take("phases", "milestones")))
    return Brief(
        title=fields.line("title", "name", "projectname"),
        description=fields.text("description", "overview"),
        goals=fields.texts("goals"),
        stakeholders=fields.texts("stakeholders"),
        constraints=fields.texts("constraints"),
        technologies=fields.texts("technologies"),
        timeline=fields.text("timeline"),
        phases=tuple(phases),
        features=_scheduled_once([*features, *(one for one in scheduled if not one.phase)], scheduled),
        out_of_scope=fields.texts("outofscope"),
        key=fields.line("key"),
        form="outline",
        unplaced=tuple(map(_note, _list(fields.take("unplaced")))),
        notes=(*map(_note, _list(fields.take("notes"))), *fields.others()),
    )


def _note(value: object) -> Note:
    if isinstance(value, dict) and "heading" in value:
        return Note(" ".join(_text(value["heading"]).split()), _text(value.get("text")))
    return Note("Notes", _text(value))


def _decode(text: str, name: str) -> object:
    too_deep = ApmError(Code.LIMIT_EXCEEDED, f"{name} nests JSON more than {_DEEPEST} deep. Flatten it.")
    try:
        document: object = msgspec.json.decode(text)
    except RecursionError:
        raise too_deep from None
    except msgspec.DecodeError as error:
        remedy = "Remove its // comments" if re.search(r"(?m)^ *//", text) else "Correct it"
        message = f"{name} is not valid JSON ({_in_words(error, text)}). {remedy} and try again."
        raise ApmError(Code.INVALID_ARGUMENT, message) from None
    level = [document]
    for _ in range(_DEEPEST + 1):
        holders = (
            value.values() if isinstance(value, dict) else value for value in level if isinstance(value, dict | list)
        )
        level = [member for holder in holders for member in holder]
    if level:
        raise too_deep
    return document


def _in_words(error: msgspec.DecodeError, text: str) -> str:
    """Quote the text at fault, since a count of bytes is no help in an editor."""
    problem, _, place = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
    if not place:
        return problem
    encoded, at = text.encode(), int(place.rstrip(")"))
    near = encoded[max(at - 40, 0) : at + 20].decode(errors="ignore")
    return f"{problem} near {' '.join(near.split())!r}"


def _phases(values: list[object]) -> tuple[list[Phase], list[Feature]]:
    phases, features = [], []
    for number, value in enumerate(values, 1):
        fields = _Fields(value if isinstance(value, dict) else {"name": value})
        phase = Phase(fields.line("name", "title") or f"Phase {number}", fields.text("description"))
        # The original AgentPM keeps the features as a phase of this name.
        listed = _list(fields.take("tasks", "features"))
        is_phase = fold(phase.name) != "features" or not listed
        phases += [phase] if is_phase else []
        features += [_feature(task, phase.name if is_phase else "") for task in listed]
    return phases, features


def _scheduled_once(features: list[Feature], scheduled: list[Feature]) -> tuple[Feature, ...]:
    titles = Names((feature.title,) for feature in features)
    for entry in (entry for entry in scheduled if entry.phase):
        place = titles.one(entry.title) if entry == Feature(entry.title, phase=entry.phase) else None
        if place is None or features[place].phase not in ("", entry.phase):
            features.append(entry)
        else:
            features[place] = replace(features[place], phase=entry.phase)
    return tuple(feature for feature in features if feature.title)


def _feature(value: object, phase: str) -> Feature:
    if not isinstance(value, dict):
        return replace(read_feature(Node(Kind.ITEM, " ".join(_text(value).split()))), phase=phase)
    fields = _Fields(value)
    title, description = fields.line("title", "name"), fields.text("description", "text")
    return Feature(
        title=title or _feature(description or _text(value), phase).title,
        description=description,
        items=tuple(item for item in map(_item, _list(fields.take("items", "subtasks", "tasks"))) if item.title),
        acceptance=fields.texts("acceptance", "acceptancecriteria", "teststrategy"),
        priority=priority_of(fields.line("priority")),
        depends_on=tuple(" ".join(name.split()) for name in fields.texts("dependson", "dependencies")),
        phase=fields.line("phase") or phase,
        area=fields.line("area"),
        label=fields.line("label", "id"),
        done=(done := fields.take("done") is True),
        started=fields.take("started") is True and not done,
        cited_only=fields.take("citedonly") is True,
        cites=tuple(" ".join(label.split()) for label in fields.texts("cites")),
        details="\n\n".join(
            filter(None, [fields.text("details"), *(f"{n.heading}: {n.text}" for n in fields.others())])
        ),
    )


def _item(value: object) -> Item:
    fields = _Fields(value if isinstance(value, dict) else {"title": value})
    title, text = fields.line("title", "name"), fields.text("text", "description")
    done = fields.take("done") is True
    return Item(title or _feature(text, "").title, text, done, fields.take("started") is True and not done)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _list(value: object) -> list[object]:
    if isinstance(value, dict):
        return [f"{name}: {_text(member)}" for name, member in value.items()]
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: object) -> str:
    if isinstance(value, dict | list):
        return tidy("; ".join(filter(None, map(_text, _list(value))))).strip()
    return "" if value is None else tidy(str(value)).strip()
