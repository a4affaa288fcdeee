"""RunnerService."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_rpc.caller import current_caller
from apm_runner.adapters.grpc.messages import fields_of, options_of, run_message
from apm_runner.application import preview
from apm_runner.application.context import Project
from apm_runner.application.journal import Journal
from apm_runner.application.ports import RunStore
from apm_runner.application.running import Runner
from apm_runner.domain.options import Options
from apm_runner.domain.runs import Event, Run

_STEP_SECONDS = 0.1  # an agent that prints without pause must not flood the caller


class RunnerServicer:
    def __init__(
        self, open_project: Callable[[PlanRef, Options], Project], open_runs: Callable[[PlanRef], RunStore]
    ) -> None:
        self._open_project, self._open_runs = open_project, open_runs
        self._running: dict[asyncio.Task[None], Runner] = {}

    async def close(self) -> None:
        for runner in self._running.values():
            runner.stop()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def PreviewRun(self, request: pb.PreviewRunRequest, _context: object) -> pb.PreviewRunResponse:
        project = self._open_project(request.plan, options_of(request.options))
        order = await preview.order(project)
        return pb.PreviewRunResponse(
            options=pb.RunOptions(**fields_of(project.options)),
            tasks=[pb.PlannedTask(id=task.id, title=task.title, branch=branch, round=n) for n, task, branch in order],
            commands=[
                pb.PlannedCommand(**asdict(each)) for each in preview.commands(project, *(b for *_, b in order[:1]))
            ],
            worktrees=str(project.trials.folder.parent),
        )

    async def Run(self, request: pb.RunRequest, _context: object) -> AsyncIterator[pb.RunResponse]:
        project = self._open_project(request.plan, options_of(request.options))
        preview.commands(project)
        await project.plan.revision()
        news = _News()
        run_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3] + secrets.token_hex(2)
        # Or the history would credit the person with what the run decides, and their `undo` would take that back.
        current_caller.set(replace(current_caller.get(), actor="agentpm run", connection=run_id, person=""))
        journal = Journal(Run(run_id, time.time(), project.options), self._open_runs(request.plan), news.add)
        running = asyncio.create_task((runner := Runner(project, journal)).run())
        self._running[running] = runner
        running.add_done_callback(self._running.pop)
        running.add_done_callback(lambda _: news.responses.put_nowait(None))
        try:
            while response := await news.responses.get():
                yield response
            await running
        finally:
            runner.stop()


class _News:
    def __init__(self) -> None:
        self.responses: asyncio.Queue[pb.RunResponse | None] = asyncio.Queue()
        self._step: tuple[Event, Run] | None = None
        self._timer: asyncio.TimerHandle | None = None

    def add(self, event: Event, run: Run) -> None:
        """Of the steps that come close together only the last is sent. The run that goes with it has them all."""
        self._step = (event, run) if event.kind == "step" else None
        if not self._step:
            self._send(event, run)
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_STEP_SECONDS, self._send_step)

    def _send_step(self) -> None:
        self._timer = None
        if self._step:
            self._send(*self._step)

    def _send(self, event: Event, run: Run) -> None:
        message = run_message(run, whole=event.kind == "finished")
        self.responses.put_nowait(pb.RunResponse(event=pb.Event(**fields_of(event)), run=message))
