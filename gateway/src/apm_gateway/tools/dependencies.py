"""`apm_dependencies`: edge edits, and questions about the graph."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from apm_contracts.dependency.v1 import dependency_service_pb2 as pb
from apm_errors import ApmError, Code, remedy
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.paging import Page, page_of
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import Tool
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.toolkit.wording import worded
from apm_gateway.tools.common.arguments import CURSOR, DRY_RUN, ID, IN_A_PLAN
from apm_gateway.tools.common.task_json import STATUS_NAMES, task_summary
from apm_rpc.remedies import from_remedies
from apm_text import counted

APM_DEPENDENCIES = Tool("apm_dependencies", "Edit and query what waits for what.", IN_A_PLAN, destructive=True)

DEPENDS_ON = params.identifier("dependsOn").cli("ON", "Its prerequisite.")
AGENTS = params.integer("agents", "How many work at once", most=100_000).cli(
    help="How many work at once. By default, as many as can."
)

_MOST_IDS_IN_A_ROW = 100


@APM_DEPENDENCIES.action(
    "add",
    "id waits for dependsOn",
    required=[ID, DEPENDS_ON],
    verb=Verb("depend id dependsOn", Section.CHANGE),
    asks_first=True,
)
async def add(call: Call) -> Reply:
    """Make a task wait for another.

    Example: agentpm depend 5 3
    """
    response = await call.ask(pb.AddDependencyResponse)
    if response.changed:
        return _edited(call, response, "Added dependency: Task {} now depends on task {}")
    return _edited(call, response, "Task {} already depends on task {}")


@APM_DEPENDENCIES.action("remove", required=[ID, DEPENDS_ON], verb=Verb("undepend id dependsOn", Section.CHANGE))
async def remove(call: Call) -> Reply:
    """Stop a task waiting for another.

    Example: agentpm undepend 5 3
    """
    response = await call.ask(pb.RemoveDependencyResponse)
    if response.changed:
        return _edited(call, response, "Removed dependency: Task {} no longer depends on task {}")
    return _edited(call, response, "Task {} does not depend on task {}, so nothing changed")


def _edited(call: Call, response: pb.AddDependencyResponse | pb.RemoveDependencyResponse, message: str) -> Reply:
    task_id, depends_on = response.task.id, response.prerequisite.id or call[DEPENDS_ON]
    prerequisite = task_summary(response.prerequisite) if response.HasField("prerequisite") else None
    data = {"task": task_summary(response.task), "dependencyTask": prerequisite, "changed": response.changed}
    message = message.format(task_id, depends_on)
    return call.answer(data, message, taskId=task_id, dependsOn=depends_on)


@APM_DEPENDENCIES.action(
    "validate",
    "find cycles, missing or repeated ids",
    optional=[CURSOR],
    verb=Verb(
        "validate",
        Section.MEND,
        "dependencies.show_damage",
        lambda reply: int(not reply["data"]["validationResults"]["valid"]),
    ),
)
async def validate(call: Call) -> Reply:
    """Look for cycles, edges to missing tasks and repeated ids.

    It exits with 1 if there are any.

    Example: agentpm validate
    """
    response = await call.ask(pb.ValidateGraphResponse)
    found = {
        "circularDependencies": [_tangle_json(tangle) for tangle in response.tangles],
        "missingDependencies": _edge_rows(response.missing, "missingDependencies"),
        "repeatedIds": [{"taskId": repeat.id, "count": repeat.count} for repeat in response.repeated_ids],
    }
    totals = dict(
        zip(found, (len(response.tangles), _count(response.missing), len(response.repeated_ids)), strict=True)
    )
    page = page_of(list(found.values()), call.get(CURSOR), _room_if_sent_twice(call))
    results = {**dict(zip(found, page.lists, strict=True)), "valid": not any(found.values())}
    data = {"validationResults": results, "totals": totals}
    message = "All dependencies are valid" if results["valid"] else "Dependency issues detected"
    return _paged(call, page, data, message, validationResults=results)


@APM_DEPENDENCIES.action(
    "fix", "repair them", optional=[DRY_RUN, CURSOR], verb=Verb("fix", Section.MEND, "dependencies.show_fixes")
)
async def fix(call: Call) -> Reply:
    """Repair what validate finds, removing as few edges as it can.

    Example: agentpm fix --dry-run
    """
    dry_run = call.get(DRY_RUN, False)
    if CURSOR in call and not dry_run:
        raise ApmError(Code.INVALID_ARGUMENT, "fix takes a cursor only with dryRun. Leave it out to make the fixes.")
    response = await call.ask(pb.FixGraphResponse)
    fixes = {
        "circularDependenciesFixed": _edge_rows(response.circular, "removedDependencies"),
        "missingDependenciesFixed": _edge_rows(response.missing, "removedDependencies"),
        "repeatedIdsFixed": [
            {"taskId": move.id, "previousId": move.previous_id, "title": move.title} for move in response.renumbered
        ],
    }
    counts = _count(response.circular), _count(response.missing), len(response.renumbered)
    page = page_of(list(fixes.values()), call.get(CURSOR), _room_if_sent_twice(call))
    results = {**dict(zip(fixes, page.lists, strict=True)), "fixesApplied": any(counts) and not dry_run}
    data: Reply = {"fixResults": results, "totals": dict(zip(fixes, counts, strict=True))}
    if not any(counts):
        return _paged(call, page, data, "No dependency issues to fix", fixResults=results)
    if dry_run:
        return _paged(call, page, data, "Dry run: these fixes would be made", fixResults=results)
    if page.next_cursor:
        call.warn("REPLY_TRUNCATED", "Every fix was made, but only the first are listed. totals counts them all.")
    data["changeId"] = response.change_id
    return call.answer(data, "Dependency issues fixed", fixResults=results)


@APM_DEPENDENCIES.action(
    "why",
    "what blocks it",
    required=[ID],
    optional=[CURSOR],
    verb=Verb("why id", Section.SEE, "dependencies.show_blockers"),
)
async def why(call: Call) -> Reply:
    """Explain what blocks a task, and what to do about it.

    Example: agentpm why 7
    """
    response = await call.ask(pb.ExplainTaskResponse)
    lists = [[_blocker_json(blocker) for blocker in each] for each in (response.blockers, response.root_blockers)]
    summary = worded(response.summary, from_remedies(response.remedies))
    page = page_of(lists, call.get(CURSOR), call.room - len(summary) - 500)
    data = {"task": _label_json(response.task), "blocked": bool(response.blockers)}
    data |= dict(zip(("blockers", "rootBlockers"), page.lists, strict=True))
    return _paged(call, page, data, summary, taskId=response.task.id)


@APM_DEPENDENCIES.action(
    "schedule",
    "critical path, parallel waves",
    optional=[AGENTS, CURSOR],
    verb=Verb("schedule", Section.SEE, "dependencies.show_schedule"),
)
async def schedule(call: Call) -> Reply:
    """Show the critical path, and the remaining work in waves.

    Example: agentpm schedule --agents 4
    """
    response = await call.ask(pb.GetScheduleResponse)
    # A row is at least as long as what it becomes: its id in a list, and an entry in `titles`.
    on_path = [(piece.task.id, piece.task.id, piece.task.title) for piece in response.critical_path]
    in_waves = [
        (piece.task.id, piece.task.id, piece.task.title, number)
        for number, wave in enumerate(response.waves, 1)
        for piece in wave.tasks
    ]
    left_out = [
        _label_json(entry.task) | {"reason": _reason(entry.reason), "blockedBy": entry.blocked_by}
        for entry in response.unscheduled
    ]
    page = page_of([on_path, in_waves, left_out], call.get(CURSOR), call.room - 500)
    path_rows, wave_rows, unscheduled = page.lists
    path_weight = sum(piece.weight for piece in response.critical_path)
    data = {
        "criticalPath": [row[0] for row in path_rows],
        "waves": [[row[0] for row in rows] for _, rows in groupby(wave_rows, itemgetter(3))],
        "firstWave": wave_rows[0][3] if wave_rows else None,
        "unscheduled": unscheduled,
        "titles": {row[0]: row[2] for row in (*path_rows, *wave_rows)},
        "agents": response.agents,
        "totals": {
            "tasks": len(in_waves),
            "waves": len(response.waves),
            "criticalPath": len(on_path),
            "unscheduled": len(left_out),
        },
        "estimate": {
            "totalWeight": response.total_weight,
            "criticalPathWeight": path_weight,
            "duration": response.duration,
            "lowerBound": response.lower_bound,
            "defaultWeight": response.default_weight,
        },
    }
    message = "No work can be scheduled."
    if in_waves:
        message = (
            f"{counted(len(in_waves), 'task')} in {counted(len(response.waves), 'wave')} for "
            f"{counted(response.agents, 'agent')}. The critical path has {counted(len(on_path), 'task')}."
        )
    if left_out:
        message += f" {counted(len(left_out), 'task')} can't be finished as things stand."
        message = worded(message, [remedy("why", "see why")])
    return _paged(call, page, data, message)


@APM_DEPENDENCIES.action(
    "graph",
    "Mermaid",
    optional=[ID.cli(help="Draw only what is around this task.")],
    verb=Verb("graph id", Section.SEE, "dependencies.show_graph"),
)
async def graph(call: Call) -> Reply:
    """Print the graph as a Mermaid flowchart.

    Example: agentpm graph 7 > task-7.mmd
    """
    response = await call.ask(pb.DrawGraphResponse)
    data = {"mermaid": response.mermaid, "shownTasks": response.shown_tasks, "omittedTasks": response.omitted_tasks}
    message = f"Drew {counted(response.shown_tasks, 'task')}."
    if response.omitted_tasks:
        message += f" {response.omitted_tasks:,} more did not fit: give the id of one to see what is around it."
    return call.answer(data, message)


def _paged(call: Call, page: Page, data: Reply, message: str, **context: object) -> Reply:
    if page.next_cursor:
        data["nextCursor"] = page.next_cursor
        message = f"{message.rstrip('.')}. There is more: call again with nextCursor as cursor."
    return call.answer(data, message, **context)


def _room_if_sent_twice(call: Call) -> int:
    return call.room // 2 - 500  # results are repeated in memory.context


def _tangle_json(tangle: pb.Tangle) -> Reply:
    shown = {"taskId": tangle.path[0], "path": tangle.path[:_MOST_IDS_IN_A_ROW], "length": len(tangle.path) - 1}
    cut = {"pathTruncated": True} if len(tangle.path) > _MOST_IDS_IN_A_ROW else {}
    return shown | cut | {"tangleSize": tangle.size}


def _edge_rows(edges: Iterable[pb.Edges], key: str) -> list[Reply]:
    """A task with very many takes several rows, so that each fits on a page."""
    return [
        {"taskId": each.task_id, key: each.dependencies[start : start + _MOST_IDS_IN_A_ROW]}
        for each in edges
        for start in range(0, len(each.dependencies), _MOST_IDS_IN_A_ROW)
    ]


def _count(edges: Iterable[pb.Edges]) -> int:
    return sum(len(each.dependencies) for each in edges)


def _label_json(task: pb.TaskLabel) -> Reply:
    return {"id": task.id, "title": task.title, "status": STATUS_NAMES.get(task.status, "missing")}


def _blocker_json(blocker: pb.Blocker) -> Reply:
    advice = worded(blocker.remedy, from_remedies(blocker.remedies))
    about = {"reason": _reason(blocker.reason), "neededBy": blocker.needed_by, "remedy": advice}
    return _label_json(blocker.task) | about


def _reason(reason: pb.BlockerReason.ValueType) -> str:
    return pb.BlockerReason.Name(reason).removeprefix("BLOCKER_REASON_")
