"""The queue that rebases finished work on its target, checks that exact result, and fast-forwards."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from apm_errors import ApmError, listing
from apm_runner.application.context import Context, HaltedError
from apm_runner.application.ports import Applied, Checked
from apm_runner.domain.reports import end_of
from apm_runner.domain.runs import Attempt
from apm_runner.domain.tasks import Task
from apm_runner.domain.work import Stage, Work


@dataclass(eq=False)
class _Entry:
    task: Task
    work: Work
    attempt: Attempt


def failure_text(what: str, result: Checked) -> str:
    ending = "ran out of time" if result.exit_code is None else f"exited with {result.exit_code}"
    return f"{what} {ending}.\n{end_of(result.output, 4000)}".strip()


class LandingQueue:
    def __init__(self, context: Context) -> None:
        self._context, self._journal = context, context.journal
        self._project, self._trials = context.project, context.project.trials
        self._waiting: list[_Entry] = []
        self._turn = asyncio.Lock()
        self._passing: set[str] = set()  # commits
        self._has_checked = False

    async def land(self, task: Task, work: Work, attempt: Attempt) -> None:
        """Whoever's turn it is lands all that waits. It returns once this attempt has ended."""
        self._journal.enter(attempt, "landing", "Waiting to land")
        self._waiting.append(entry := _Entry(task, work, attempt))
        try:
            async with self._turn:
                while attempt.end_time is None:
                    async with self._among_runners():
                        await self._try([each for each in self._waiting if each.work.target == work.target])
        finally:
            self._waiting.remove(entry)

    async def check_first(self, target: str) -> None:
        """Check the target once, before any agent is paid for."""
        if not self._has_checked:
            await self.check_target(target, once=True)

    async def check_target(self, target: str, *, once: bool = False) -> None:
        """Stop the run if the target fails by itself, which is no task's fault."""
        if self._project.options.check and await self._trials.tip(target) not in self._passing:
            async with self._turn:
                if not (once and self._has_checked):
                    async with self._among_runners():
                        await self._require_passing(target, await self._trials.tip(target))
        self._has_checked = True

    async def close(self) -> None:
        if lock := self._project.store.lock_landing():  # otherwise its holder will
            try:
                await self._trials.close()
            finally:
                lock.release()

    @asynccontextmanager
    async def _among_runners(self) -> AsyncIterator[None]:
        self._context.halt.check()
        lock = await self._context.halt.wait_for(self._project.store.lock_landing)
        try:
            yield
        finally:
            lock.release()

    async def _require_passing(self, target: str, tip: str) -> None:
        if tip not in self._passing:
            await self._trials.start_from(tip)
            if failure := await self._check():
                self._context.fail(f"{target} fails with no task's work on it, so mend that first. {failure}")
                raise HaltedError
            self._passing.add(tip)

    async def _check(self) -> str:
        project, options = self._project, self._project.options
        steps = (
            ("The set-up", options.setup, options.timeout_seconds),
            ("The check", options.check, project.check_seconds),
        )
        for what, command, seconds in steps:
            if command and options.check:
                running = project.programs.run_shell(command, self._trials.folder, seconds)
                if (result := await self._context.halt.unless(running)).exit_code != 0:
                    return failure_text(what, result)
        return ""

    async def _try(self, batch: Sequence[_Entry]) -> None:
        """Entries that this does not end stay in the queue."""
        batch = [entry for entry in batch if await self._is_to_land(entry)]
        if not batch:
            return
        target = batch[0].work.target
        tip = await self._trials.tip(target)
        if not (stack := await self._stack(batch, tip)):
            return
        batch, top = list(stack), list(stack.values())[-1].commit
        failure = await self._check()
        if not failure and not await self._may_move(stack):
            return
        obstacle = "" if failure else await self._trials.fast_forward(target, tip, top)
        if not failure and not obstacle:
            self._passing.add(top)
            for entry in batch:
                await self._record(entry)
        elif await self._trials.tip(target) != tip:
            return
        elif len(batch) > 1:
            await self._try(batch[: len(batch) // 2])
            await self._try(batch[len(batch) // 2 :])
        elif obstacle:
            await self._block(batch[0], obstacle)
        else:
            await self._require_passing(target, tip)
            await self._send_back(batch[0], "failed", f"It fails once rebased on {target}. {failure}")

    async def _is_to_land(self, entry: _Entry) -> bool:
        if entry.attempt.end_time is None and await self._trials.has_landed(entry.work):
            await self._record(entry)
        return entry.attempt.end_time is None and await self._still_waits(entry)

    async def _still_waits(self, entry: _Entry) -> bool:
        task = await self._project.plan.task(entry.work.uid)
        if task and task.may_land(entry.work.branch) and task.commit == entry.task.commit:
            return True
        now = f"is {task.status}" if task else "was deleted"
        self._journal.end(entry.attempt, "stopped", f"It was not landed, because the task {now} now.")
        return False

    async def _stack(self, batch: Sequence[_Entry], tip: str) -> dict[_Entry, Applied]:
        await self._trials.start_from(tip)
        stack: dict[_Entry, Applied] = {}
        for entry in batch:
            try:
                applied = await self._trials.apply(entry.work, entry.task.report, entry.task.commit)
            except ApmError as error:  # such as for a commit that is gone, which must not hold up the others
                await self._block(entry, error.message)
                continue
            if applied.commit:
                stack[entry] = applied
            elif not stack:  # otherwise it may conflict only with work that will not land
                files = listing(applied.conflicts, 10)
                await self._send_back(entry, "returned", f"It conflicts with {entry.work.target} in {files}.")
        for entry in stack:
            others = f", with {len(stack) - 1} more" if len(stack) > 1 else ""
            self._journal.enter(entry.attempt, "landing", f"Trying it on {entry.work.target}{others}")
        return stack

    async def _may_move(self, stack: dict[_Entry, Applied]) -> bool:
        """The check took time, in which a task may have been cancelled."""
        for entry, applied in stack.items():
            entry.work.landing_from, entry.work.landing_as = applied.source, applied.commit
        await asyncio.gather(*(self._project.store.save(entry.work) for entry in stack))
        for entry in stack:
            await self._project.plan.catch_up(entry.work.uid)
        return all([await self._still_waits(entry) for entry in stack])

    async def _record(self, entry: _Entry) -> None:
        await self._project.plan.record_landing(entry.task, entry.work.target, entry.work.landing_as)
        self._context.blocked.pop(entry.work.uid, None)
        self._journal.landed(entry.attempt, entry.work, entry.work.landing_as)

    async def _block(self, entry: _Entry, obstacle: str) -> None:
        work = entry.work
        self._context.blocked[work.uid] = await self._trials.obstacles(work.target)
        text = f"It can't land on {work.target} yet. {obstacle}"
        if text != work.feedback:
            await self._project.plan.note(work.uid, f"{text}\nA run lands it once that is out of the way.")
            work.feedback = text
            await self._project.store.save(work)
        self._journal.end(entry.attempt, "blocked", text)

    async def _send_back(self, entry: _Entry, kind: str, text: str) -> None:
        work = entry.work
        if await self._still_waits(entry):
            try:
                await self._project.plan.reopen(work.uid, text[:1500])
            except ApmError:
                if await self._still_waits(entry):
                    raise
                return
            (work.fail if kind == "failed" else work.send_back)(text)
            work.stage = Stage.RESTING
            await self._project.store.save(work)
            self._context.again[work.uid] = None
            self._journal.end(entry.attempt, kind, text)
