"""Finding the one thing that a name means. Nothing here guesses."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from apm_errors import ApmError, listing
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.model import Group, GroupKind, Label, Project, State, User
from apm_text import shorten

T = TypeVar("T")

_MAX_IN_MESSAGE = 60
_MAX_IN_DETAILS = 500


@dataclass(frozen=True)
class Kind(Generic[T]):
    noun: str
    missing: PlaneCode
    handles: Callable[[T], Iterable[str]]  # unique, so they outrank names
    names: Callable[[T], Iterable[str]]
    shown: Callable[[T], str]  # accepted as a name too, so that a caller can answer with what it was shown

    def pick(self, name: str, among: Sequence[T], place: str) -> T:
        """Take an exact match, else the only match in another case. `place` is for messages."""
        for normalised in (_exact, _loose):
            wanted = normalised(name)
            for spellings in (self.handles, self._all_names) if normalised is _exact else (self._every_spelling,):
                matches = [thing for thing in among if wanted in map(normalised, filter(None, spellings(thing)))]
                if len(matches) == 1:
                    return matches[0]
                if matches:
                    raise self._ambiguous(name, matches, place)
        raise self._missing(name, among, place)

    def _all_names(self, thing: T) -> Iterable[str]:
        return (*self.names(thing), self.shown(thing))

    def _every_spelling(self, thing: T) -> Iterable[str]:
        return (*self.handles(thing), *self._all_names(thing))

    def _ambiguous(self, name: str, matches: Sequence[T], place: str) -> ApmError:
        candidates = sorted(map(self.shown, matches))
        message = f"{name!r} matches several {self.noun}s in {place}. Give exactly one of: {_listed(candidates)}."
        return ApmError(PlaneCode.AMBIGUOUS_NAME, message, candidates=candidates[:_MAX_IN_DETAILS])

    def _missing(self, name: str, among: Sequence[T], place: str) -> ApmError:
        valid = sorted(map(self.shown, among), key=str.casefold)
        advice = f"Use one of: {_listed(valid)}." if valid else "It has none; add one in Plane first."
        message = f"There is no {self.noun} {shorten(name, 100)!r} in {place}. {advice}"
        return ApmError(self.missing, message, valid=valid[:_MAX_IN_DETAILS])


def _listed(names: Iterable[str]) -> str:
    return listing((f'"{name}"' if "," in name else name for name in names), _MAX_IN_MESSAGE)


def _exact(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _loose(name: str) -> str:
    return " ".join(_exact(name).casefold().split())


PROJECT = Kind[Project](
    "project",
    PlaneCode.PROJECT_NOT_FOUND,
    handles=lambda project: (project.id, project.identifier),
    names=lambda project: (project.name,),
    shown=lambda project: f"{project.identifier} ({project.name})",
)
STATE = Kind[State]("state", PlaneCode.STATE_NOT_FOUND, lambda state: (state.id,), lambda _: (), lambda it: it.name)
LABEL = Kind[Label]("label", PlaneCode.LABEL_NOT_FOUND, lambda label: (label.id,), lambda _: (), lambda it: it.name)
MEMBER = Kind[User](
    "member",
    PlaneCode.MEMBER_NOT_FOUND,
    handles=lambda user: (user.id, user.email),
    names=lambda user: (user.display_name, user.full_name, f"@{user.display_name}"),
    shown=lambda user: user.qualified_name,
)


def group(kind: GroupKind) -> Kind[Group]:
    return Kind[Group](kind, PlaneCode.GROUP_NOT_FOUND, lambda it: (it.id,), lambda _: (), lambda it: it.name)


def names_by_id(people: Iterable[User]) -> dict[str, str]:
    """Give each person's display name, with the email when that is needed to tell two apart."""
    namesakes: dict[str, dict[str, User]] = {}
    for user in people:
        name = _loose(user.display_name).lstrip("@ ")  # @ana is also a way to name ana
        namesakes.setdefault(name, {})[user.id] = user
    return {
        user.id: user.qualified_name if len(group) > 1 else user.display_name
        for group in namesakes.values()
        for user in group.values()
    }
