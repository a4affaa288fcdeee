"""Rules that have every sync bring in the items that match."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from apm_errors import ApmError, Code, Notice, listing, remedy
from apm_plane.application.directory import Directory
from apm_plane.application.sync.context import Ports, Scope
from apm_plane.application.sync.family import Family
from apm_plane.application.sync.importing import bring_in
from apm_plane.application.sync.ports import Plan
from apm_plane.application.sync.syncing import Outcome, synchronise
from apm_plane.application.sync.unit_of_work import UnitOfWork
from apm_plane.domain import names
from apm_plane.domain.errors import NO_ACCESS
from apm_plane.domain.model import Group, GroupKind, Item, Label, Project
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.report import Report
from apm_plane.domain.sync.rules import FOLLOW, Rule, Rules
from apm_text import shorten


class Terms(NamedTuple):
    """What to follow, by name."""

    project: str
    assignee: str = ""
    label: str = ""
    cycle: str = ""
    module: str = ""


async def sync_and_follow(ports: Ports, scope: Scope) -> Outcome:
    outcome = await synchronise(ports, scope)
    if outcome.look is None:
        return outcome
    marks = outcome.look.marks
    if outcome.look.is_due:
        rules = await ports.rules()
        reachable = [rule for rule in rules.follows if rule.id in marks]
        outcome = _joined(outcome, await _take_in(ports, *await _find(ports, rules, reachable)))
    await UnitOfWork(ports.plan, [], ports.journal, Report()).record_looks(marks)
    return outcome


async def follow(ports: Ports, terms: Terms) -> Outcome:
    """Store the rule and bring in what it takes now. A preview only says what that is."""
    rule, stored = await _rule_for(ports, terms), await ports.plan.rules()
    is_new = all(each.id != rule.id for each in stored if each.kind == FOLLOW)
    rules = Rules([*stored, *[rule] * is_new], rule.workspace)
    found = await _find(ports, rules, [rule], is_new_rule=is_new)
    if is_new and ports.journal:  # not sooner, or after a failure the next sync would take these for later arrivals
        await ports.plan.change_rules(add=[rule])
    return (await _take_in(ports, *found))._replace(rule=rule)


async def unfollow(plan: Plan, rule_id: str) -> Rule:
    """The tasks that it brought in stay."""
    rules = [rule for rule in await plan.rules() if rule.kind == FOLLOW]
    if not (gone := [rule for rule in rules if rule.id.casefold() == rule_id.casefold()]):
        known = listing(rule.id for rule in rules) or "none"
        message = f"There is no rule {shorten(rule_id, 100)!r}. The plan has: {known}."
        raise ApmError(Code.INVALID_ARGUMENT, message, remedy("sync rules", "see what each follows"), argument="id")
    await plan.change_rules(remove=gone)
    return gone[0]


async def as_named_now(directory: Directory, rule: Rule) -> Rule:
    """The plan keeps the first names: a rule that was stored anew would survive a merge with its own removal."""
    project = await directory.project(rule.project_id, fresh=True)
    people = await directory.members(project, fresh=True) if rule.assignee_id else []
    things: list[Label | Group] = [*await directory.labels(project, fresh=True)] if rule.label_id else []
    for kind in rule.groups:
        things += await directory.plane.groups(project.id, kind)
    now = {it.id: it.display_name for it in people} | {it.id: it.name for it in things}
    terms = {term: now.get(getattr(rule, f"{term}_id"), getattr(rule, term)) for term in Terms._fields[1:]}
    return replace(rule, project=project.identifier, **terms)


async def _rule_for(ports: Ports, terms: Terms) -> Rule:
    directory = ports.directory
    project = await directory.project(terms.project)
    rule = Rule(FOLLOW, directory.plane.slug, project.id, project.identifier)
    if terms.assignee or not any(terms[1:]):
        user = await directory.assignee(project, terms.assignee or "me")
        rule = replace(rule, assignee_id=user.id, assignee=user.display_name)
    if terms.label:
        label = await directory.label(project, terms.label)
        rule = replace(rule, label_id=label.id, label=label.name)
    cycle, module = [await _group(ports, project, *each) for each in (("cycle", terms.cycle), ("module", terms.module))]
    return replace(rule, cycle_id=cycle[0], cycle=cycle[1], module_id=module[0], module=module[1])


async def _group(ports: Ports, project: Project, kind: GroupKind, name: str) -> tuple[str, str]:
    if not name:
        return "", ""
    found = names.group(kind).pick(name, await ports.directory.plane.groups(project.id, kind), project.identifier)
    return found.id, found.name


async def _find(
    ports: Ports, rules: Rules, following: Sequence[Rule], *, is_new_rule: bool = False
) -> tuple[Family, list[Notice]]:
    family = Family(ports, await ports.plan.read(missing_ok=True), rules, is_named=False, is_new_rule=is_new_rule)
    warnings = []
    for rule in following:
        try:
            items = await _matching(ports, family, rule)
        except ApmError as error:
            if error.code not in NO_ACCESS:
                raise
            warnings.append(notices.rule_out_of_reach(rule, error.message))
            continue
        for item in items:
            try:
                await family.gather(item, is_asked_for=rule.asks_for_each)
            except ApmError as error:
                if error.code != Code.LIMIT_EXCEEDED:
                    raise
                warnings.append(Notice("ITEMS_LEFT_OUT", error.message))
    return family, warnings


async def _take_in(ports: Ports, family: Family, warnings: Sequence[Notice]) -> Outcome:
    outcome = Outcome(Report(), {}, is_preview=ports.journal is None)
    if family.new_items():
        outcome = await bring_in(ports, family)
    for notice in (*family.warnings(), *warnings):
        outcome.report.warn(notice)
    return outcome


async def _matching(ports: Ports, family: Family, rule: Rule) -> list[Item]:
    items = filter(rule.admits, await family.items_of(await ports.directory.project(rule.project_id)))
    return [item for item in items if await ports.is_in_groups(rule, item) and not await family.is_finished(item)]


def _joined(synced: Outcome, taken: Outcome) -> Outcome:
    synced.report.from_plane += taken.report.from_plane
    synced.report.requests += taken.report.requests
    for notice in taken.report.warnings:
        synced.report.warn(notice)
    return synced._replace(tasks={**synced.tasks, **taken.tasks})
