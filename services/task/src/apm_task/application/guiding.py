"""Adding and removing what every agent must know."""

from msgspec.structs import replace

from apm_errors import ApmError, Code, Notice
from apm_task.application.plans import UnitOfWork
from apm_task.domain.plan import guidance
from apm_task.domain.plan.guidance import Guidance, GuidanceKind
from apm_text import timestamp


def add_rule(unit: UnitOfWork, text: str) -> Guidance:
    return _add(unit, Guidance(GuidanceKind.RULE.value, text.strip()))


def answer_question(unit: UnitOfWork, name: str, text: str) -> Guidance:
    question = guidance.find(unit.plan.header.guidance, name)
    if question.kind != GuidanceKind.QUESTION:
        raise ApmError(Code.INVALID_ARGUMENT, f"{question.id} is no question. Give the id of one from the inbox.")
    return _add(unit, Guidance(GuidanceKind.ANSWER.value, text.strip(), question=question.text))


def remove(unit: UnitOfWork, name: str) -> Guidance:
    header = unit.plan.header
    gone = guidance.find(header.guidance, name)
    unit.plan.header = replace(header, guidance=guidance.without(header.guidance, gone))
    if gone.origin:
        message = "The brief states this. Take it out of the document too, or the next revision brings it back."
        unit.notices.append(Notice("STATED_IN_BRIEF", message))
    return gone


def _add(unit: UnitOfWork, new: Guidance) -> Guidance:
    header = unit.plan.header
    new = replace(new, author=unit.signed(unit.actor), at=timestamp(unit.now))
    unit.plan.header = replace(header, guidance=guidance.with_added(header.guidance, new))
    return guidance.find(unit.plan.header.guidance, new.id)
