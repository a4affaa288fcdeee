"""Making a plan an exact copy of an export."""

from collections.abc import Sequence
from dataclasses import replace as replace_source

from msgspec.structs import replace

from apm_errors import Notice, again, invalid
from apm_task.domain.imports.source import AGENTPM, Imported, Source, notice_of
from apm_task.domain.plan.limits import check_requirement_texts, check_task_count, check_task_texts
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Header, nodes_of
from apm_task.domain.work.claims import attempt_of


def replace_plan(plan: Plan, sources: Sequence[Source]) -> tuple[Imported, list[Notice]]:
    """Make the plan what an export says, whatever it has itself."""
    source = sources[0]
    if source.format != AGENTPM:
        raise invalid("replace", "takes only an AgentPM plan.", again("add these tasks", replace=None))
    check_task_count(sum(1 for _ in source.nodes))
    held = {node.uid: node for node in nodes_of(plan.tasks)}
    gone = held.keys() - {node.uid for node in source.nodes}
    subtasks = [each for task in source.tasks for each in task.subtasks]
    tasks_added, subtasks_added = (sum(each.uid not in held for each in nodes) for nodes in (source.tasks, subtasks))
    result = Imported(
        (tasks_added, subtasks_added),
        (len(source.tasks) - tasks_added, len(subtasks) - subtasks_added),
        kept_ids=[node.id for node in source.nodes],
        updated_ids=[node.id for node in source.nodes if held.get(node.uid, node) != node],
    )
    # The counters only go up, so that no subtask's id is reused.
    tasks = [
        replace(each, last_subtask=max(each.last_subtask, held.get(each.uid, each).last_subtask))
        for each in source.tasks
    ]
    plan.header = Header()
    restore(plan, replace_source(source, tasks=tasks))
    for uid, claim in list(plan.claims.items()):
        task = plan.by_uid(uid)
        if not (task and task.open_attempt and task.open_attempt == attempt_of(task, claim.id)):
            plan.set_claim(uid, None)
    removed = (node.id for uid, node in held.items() if uid in gone)
    return result, notice_of("TASKS_REMOVED", "The source does not have these, so they were removed: {}.", removed)


def restore(plan: Plan, source: Source) -> list[Notice]:
    """Make an empty plan an exact copy, even of damage."""
    for node in source.nodes:
        check_task_texts(node)
    for requirement in source.header.requirements:
        check_requirement_texts(requirement)
    plan.header, differing = united_headers(source.header, plan.header)
    plan.counters = plan.counters.at_least(source.counters)
    plan.replace_tasks(source.tasks)
    return notice_of("METADATA_DIFFERS", "The empty plan's metadata gave way to the source's: {}.", differing)


def united_headers(first: Header, second: Header) -> tuple[Header, list[str]]:
    """Give the first with what only the second has, and the keys that they disagree on."""
    guidance = tuple(dict.fromkeys((*first.guidance, *second.guidance)))
    rules = tuple(dict.fromkeys((*first.sync_rules, *second.sync_rules)))
    united = replace(first, project_name=first.project_name or second.project_name, guidance=guidance, sync_rules=rules)
    differing = ["projectName"] if second.project_name not in ("", united.project_name) else []
    for name in ("extra", "metadata_extra", "apm_extra"):
        values = dict(getattr(first, name))
        differing += [key for key, text in getattr(second, name) if values.setdefault(key, text) != text]
        united = replace(united, **{name: tuple(values.items())})
    return united, differing
