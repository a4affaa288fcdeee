"""The order that needs no stating: a project is set up first, and each phase waits for the one before."""

import re
from collections.abc import Container, Mapping, Sequence
from typing import TypeVar

Name = TypeVar("Name")

_SETUP = re.compile(
    r"(?:(?:phase|task|step|story|milestone) )?[\d ]*(?:"
    r"(?:set ?up|scaffold|bootstrap|initiali[sz]e|create)(?: \w+){0,3} (?:skeleton|scaffold(?:ing)?)\b"
    r"|(?:set ?up|scaffold|bootstrap|initiali[sz]e|configurar)(?: \w+){0,3} "
    r"(?:project|repo|repository|codebase|projeto)\b"
    r"|(?:(?:\w+ )?(?:project|repo|repository)|initial) "
    r"(?:set ?up|skeleton|scaffold\w*|initiali[sz]ation|infrastructure|foundation)\b"
    r"|(?:set ?up(?: shared infrastructure)?|skeleton|scaffold(?:ing)?)$)"
)
# Beyond this many edges between two phases, the later one waits through its first task.
_MOST_EDGES = 2_500


def is_setup(title: str) -> bool:
    """Whether it creates the project, before which nothing else can be built."""
    return bool(_SETUP.match(" ".join(re.findall(r"\w+", title[:200].lower()))))


def wait_for_phase(
    needs: Mapping[Name, list[Name]], earlier: Sequence[Name], later: Sequence[Name], optional: Container[Name] = ()
) -> None:
    """Add the edges that make one phase wait for another, leaving out those that others imply."""
    awaited = {needed for name in earlier for needed in needs[name]}
    last = [name for name in earlier if name not in awaited and name not in optional]
    inside = set(later)
    first = [name for name in later if inside.isdisjoint(needs[name])]
    is_direct = len(first) * len(last) <= _MOST_EDGES
    for name in first:
        needs[name][:] = dict.fromkeys([*needs[name], *(last if is_direct or name == first[0] else first[:1])])
