"""RunRecordService."""

from collections.abc import Callable
from itertools import islice

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_errors import ApmError
from apm_runner.adapters.grpc.messages import fields_of, run_message
from apm_runner.adapters.run_store import RUNS_KEPT, FileRunStore
from apm_runner.domain.runs import Attempt, Run
from apm_text import shorten

RUN_NOT_FOUND = "RUN_NOT_FOUND"


class RunRecordServicer:
    def __init__(self, open_runs: Callable[[PlanRef], FileRunStore]) -> None:
        self._open_runs = open_runs

    async def ListRuns(self, request: pb.ListRunsRequest, _context: object) -> pb.ListRunsResponse:
        runs = islice(self._open_runs(request.plan).runs(), max(request.page_size, 0) or None)
        return pb.ListRunsResponse(runs=map(run_message, runs))

    async def ReadLog(self, request: pb.ReadLogRequest, _context: object) -> pb.ReadLogResponse:
        store = self._open_runs(request.plan)
        if request.task_id:
            run, attempt = _attempt_at(store, request.task_id, request.number)
        else:
            run = _run(store, request.run_id)
            attempt = _attempt_of(run, request.index)
        text, offset, more = store.read_log(run.id, attempt.index, request.offset)
        message = pb.Attempt(**fields_of(attempt))
        return pb.ReadLogResponse(run_id=run.id, attempt=message, text=text, next_offset=offset, more=more)

    async def StopRun(self, request: pb.StopRunRequest, _context: object) -> pb.StopRunResponse:
        store = self._open_runs(request.plan)
        run = _run(store, request.run_id)
        is_running = (_attempt_of(run, request.index) if request.index else run).end_time is None
        if is_running:
            store.ask_to_stop(run.id, request.index)
        return pb.StopRunResponse(was_running=is_running)


def _run(store: FileRunStore, run_id: str) -> Run:
    if run := store.run(run_id):
        return run
    raise ApmError(RUN_NOT_FOUND, f"There is no run {shorten(run_id, 80)!r}. The last {RUNS_KEPT} are kept.")


def _attempt_of(run: Run, index: int) -> Attempt:
    if 0 < index <= len(run.attempts):
        return run.attempts[index - 1]
    raise ApmError(RUN_NOT_FOUND, f"Run {run.id} has no attempt {index}.")


def _attempt_at(store: FileRunStore, task_id: str, number: int) -> tuple[Run, Attempt]:
    """Of those with one number, the first had the agent. The rest only went on with its work."""
    found: tuple[Run, Attempt] | None = None
    latest = 0
    for run in store.runs():
        for attempt in reversed(run.attempts):
            if task_id in (attempt.task_id, attempt.task_uid):
                latest = latest or attempt.number
                if attempt.number == (number or latest):
                    found = run, attempt
                    if attempt.client:
                        return found
    if found:
        return found
    name = shorten(task_id, 80)
    lacking = f"Task {name} has no attempt {number}. Its latest is {latest}." if latest else ""
    raise ApmError(RUN_NOT_FOUND, lacking or f"No run here has worked on task {name}. The last {RUNS_KEPT} are kept.")
