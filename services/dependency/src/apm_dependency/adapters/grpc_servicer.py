"""The DependencyService. Passes over a graph run in threads, because all services may share one event loop."""

from asyncio import to_thread
from collections.abc import Callable, Iterable
from typing import TypeVar

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.dependency.v1 import dependency_service_pb2 as pb
from apm_contracts.task.v1.change_pb2 import AddDependency, Change, RemoveDependency
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest
from apm_dependency.adapters.task_client import STATUS_NUMBERS, RemotePlan
from apm_dependency.application.fixing import fix
from apm_dependency.domain.blockers import Blocker, explain
from apm_dependency.domain.damage import Edges, find_damage
from apm_dependency.domain.drawing import draw
from apm_dependency.domain.graph import PlanGraph
from apm_dependency.domain.remaining import Reason
from apm_dependency.domain.schedule import schedule
from apm_errors import ApmError, Code
from apm_rpc.remedies import to_remedies

R = TypeVar("R", pb.AddDependencyResponse, pb.RemoveDependencyResponse)

_REASONS = {reason: pb.BlockerReason.Value(f"BLOCKER_REASON_{reason}") for reason in Reason}


class DependencyServicer:
    def __init__(self, open_plan: Callable[[PlanRef], RemotePlan]) -> None:
        self._open_plan = open_plan

    async def AddDependency(self, request: pb.AddDependencyRequest, _context: object) -> pb.AddDependencyResponse:
        change = Change(add_dependency=AddDependency(id=request.id, depends_on=request.depends_on))
        return await self._change_edge(request, change, "add_dependency", pb.AddDependencyResponse)

    async def RemoveDependency(
        self, request: pb.RemoveDependencyRequest, _context: object
    ) -> pb.RemoveDependencyResponse:
        change = Change(remove_dependency=RemoveDependency(id=request.id, depends_on=request.depends_on))
        return await self._change_edge(request, change, "remove_dependency", pb.RemoveDependencyResponse)

    async def _change_edge(
        self, request: pb.AddDependencyRequest | pb.RemoveDependencyRequest, change: Change, action: str, kind: type[R]
    ) -> R:
        batch = ApplyChangesRequest(request_id=request.request_id, changes=[change], action=action)
        response = await self._open_plan(request.plan).change(batch)
        [result] = response.results
        prerequisite = result.related if result.HasField("related") else None
        return kind(info=response.info, changed=result.changed, task=result.tasks[0], prerequisite=prerequisite)

    async def ValidateGraph(self, request: pb.ValidateGraphRequest, _context: object) -> pb.ValidateGraphResponse:
        plan = self._open_plan(request.plan)
        damage = await to_thread(find_damage, await plan.graph())
        return pb.ValidateGraphResponse(
            info=plan.info,
            tangles=[pb.Tangle(path=tangle.path, size=tangle.size) for tangle in damage.tangles],
            missing=_edges(damage.missing),
            repeated_ids=[pb.RepeatedId(id=task_id, count=count) for task_id, count in damage.repeated_ids.items()],
        )

    async def FixGraph(self, request: pb.FixGraphRequest, _context: object) -> pb.FixGraphResponse:
        plan = self._open_plan(request.plan)
        repair, receipt = await fix(plan, request_id=request.request_id, dry_run=request.dry_run)
        return pb.FixGraphResponse(
            info=plan.info,
            circular=_edges(repair.circular),
            missing=_edges(repair.missing),
            renumbered=[pb.Renumbering(**move._asdict()) for move in receipt.renumbered],
            change_id=receipt.change_id,
        )

    async def ExplainTask(self, request: pb.ExplainTaskRequest, _context: object) -> pb.ExplainTaskResponse:
        plan = self._open_plan(request.plan)
        graph = await plan.graph()
        key = graph.find(request.id)
        explanation = await to_thread(explain, graph, key, await plan.waits(), set(request.at_hand))
        return pb.ExplainTaskResponse(
            info=plan.info,
            task=_label(graph, key),
            summary=explanation.summary.text,
            remedies=to_remedies(explanation.summary.remedies),
            blockers=_blockers(graph, explanation.blockers),
            root_blockers=_blockers(graph, explanation.roots),
        )

    async def GetSchedule(self, request: pb.GetScheduleRequest, _context: object) -> pb.GetScheduleResponse:
        if request.agents < 0:
            raise ApmError(Code.INVALID_ARGUMENT, "agents can't be negative. Give 0 for as many as can work at once.")
        plan = self._open_plan(request.plan)
        response = await to_thread(_scheduled, await plan.graph(), request.agents)
        response.info.CopyFrom(plan.info)
        return response

    async def DrawGraph(self, request: pb.DrawGraphRequest, _context: object) -> pb.DrawGraphResponse:
        plan = self._open_plan(request.plan)
        graph = await plan.graph()
        drawing = await to_thread(draw, graph, graph.find(request.id) if request.id else None)
        return pb.DrawGraphResponse(
            info=plan.info, mermaid=drawing.mermaid, shown_tasks=drawing.shown, omitted_tasks=drawing.omitted
        )


def _edges(edges: Iterable[Edges]) -> list[pb.Edges]:
    return [pb.Edges(task_id=task.id, dependencies=names) for task, names in edges]


def _label(graph: PlanGraph, key: str) -> pb.TaskLabel:
    node = graph.nodes.get(key)
    return (
        pb.TaskLabel(id=node.id, title=node.title, status=STATUS_NUMBERS[node.status]) if node else pb.TaskLabel(id=key)
    )


def _blockers(graph: PlanGraph, blockers: Iterable[Blocker]) -> list[pb.Blocker]:
    return [
        pb.Blocker(
            task=_label(graph, key),
            reason=_REASONS[reason],
            needed_by=needed_by,
            remedy=text,
            remedies=to_remedies(remedies),
        )
        for key, reason, needed_by, (text, remedies) in blockers
    ]


def _scheduled(graph: PlanGraph, agents: int) -> pb.GetScheduleResponse:
    found = schedule(graph, agents)
    pieces = {key: pb.ScheduledTask(task=_label(graph, key), weight=weight) for key, weight in found.weights.items()}
    return pb.GetScheduleResponse(
        critical_path=[pieces.get(key) or pb.ScheduledTask(task=_label(graph, key)) for key in found.critical_path],
        waves=[pb.Wave(tasks=[pieces[key] for key in wave]) for wave in found.waves],
        unscheduled=[
            pb.UnscheduledTask(task=_label(graph, key), reason=_REASONS[reason], blocked_by=graph.id_of(cause))
            for key, (reason, cause) in found.unscheduled.items()
        ],
        agents=found.agents,
        total_weight=sum(found.weights.values()),
        duration=found.duration,
        lower_bound=found.lower_bound,
        default_weight=found.default_weight,
    )
