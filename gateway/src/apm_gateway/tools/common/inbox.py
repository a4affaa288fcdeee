"""The inbox, less the work that a run is landing. Only this side can know of runs."""

from apm_contracts.task.v1.inbox_service_pb2 import GetInboxResponse
from apm_gateway.toolkit.call import Call

_MOST_RUNS = 10


async def waiting_for_a_person(call: Call) -> tuple[GetInboxResponse, set[str]]:
    """Give the inbox, and the ids of the tasks that were left out of it."""
    got = await call.ask(GetInboxResponse)
    unlanded = {item.id for item in got.items if item.kind == "landing"}
    if queued := unlanded and unlanded & await _in_hand(call):
        items = [item for item in got.items if item.kind != "landing" or item.id not in queued]
        got = GetInboxResponse(items=items, total_size=got.total_size - len(queued))
    return got, queued


async def _in_hand(call: Call) -> set[str]:
    """Give the ids of the tasks that a live run will land with no more help, once they are approved."""
    from apm_contracts.runner.v1.runner_pb2 import ListRunsResponse

    if call.project.is_remote or not call.project.work_tree():
        return set()
    got = await call.ask(ListRunsResponse, page_size=_MOST_RUNS)
    live = (run for run in reversed(got.runs) if run.state == "running")
    latest = {attempt.task_id: attempt.outcome for run in live for attempt in run.attempts}
    return {task_id for task_id, outcome in latest.items() if outcome in ("", "held")}
