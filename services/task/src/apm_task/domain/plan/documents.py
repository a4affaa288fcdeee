"""The requirements documents that a plan was made from, and the tasks of each. A document's key starts its origins."""

import re
from collections.abc import Iterable

from apm_errors import ApmError, Code, listing
from apm_task.domain.plan.guidance import Guidance, GuidanceKind, in_force
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Task
from apm_text import document_named, shorten

_BY_A_PLANNER = re.compile(r"[\w-]+:([^/]+)/[0-9a-f]{16}/")
_OF_THE_PROJECT = (GuidanceKind.CONSTRAINT, GuidanceKind.STACK)


def keys_by_requirement(plan: Plan) -> dict[str, str]:
    return {each.id: each.origin.partition("/")[0] for each in plan.header.requirements if "/" in each.origin}


def key_named(plan: Plan, name: str) -> str:
    paths = dict.fromkeys(keys_by_requirement(plan).values(), "")
    paths |= {each.origin: "" for each in plan.header.guidance if each.origin}
    paths |= {each.origin: each.text for each in plan.header.guidance if each.kind == GuidanceKind.SOURCE}
    if key := document_named(name, paths):
        return key
    known = listing(path or key for key, path in paths.items()) or "none"
    raise ApmError(Code.INVALID_ARGUMENT, f"{shorten(name, 100)!r} is not one of the plan's documents: {known}.")


def documents_of(plan: Plan, task: Task, keys: dict[str, str]) -> set[str]:
    """A task belongs to the documents whose requirements it serves, or else to the one that it was planned for."""
    top = plan.top(task)
    for family in (task.with_subtasks(), top.with_subtasks()):
        if cited := {keys[name] for node in family for name in node.requirements if name in keys}:
            return cited
    found = _BY_A_PLANNER.match(top.origin)
    return {found[1]} if found else {top.origin.partition("/")[0]} if "/" in top.origin else set()


def guidance_for(plan: Plan, task: Task) -> list[Guidance]:
    """Leave out what other documents state, except the constraints or stack where its own has none."""
    held = plan.header.guidance
    stating = {each.origin for each in held if each.origin}
    if len(stating) < 2 or not (own := documents_of(plan, task, keys_by_requirement(plan)) & stating):
        return in_force(held)
    borrowed = set(_OF_THE_PROJECT) - _kinds(each for each in held if each.origin in own)
    return in_force([each for each in held if each.origin in ("", *own) or each.kind in borrowed])


def _kinds(guidance: Iterable[Guidance]) -> set[str]:
    return {each.kind for each in guidance}
