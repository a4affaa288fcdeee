"""What `complete` does in the caller's checkout: finding the work, and running the project's check on it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from google.protobuf.wrappers_pb2 import StringValue
from msgspec import Struct

from apm_contracts.operations.v1.operation_pb2 import Operation, OperationQuery
from apm_contracts.task.v1.task_pb2 import CHECK_OUTCOME_PASSED
from apm_contracts.task.v1.task_pb2 import Check as Verdict
from apm_errors import ApmError, Code
from apm_gateway.setup.variables import without_secrets
from apm_gateway.toolkit.call import Call, no_progress
from apm_gateway.toolkit.replies import Reply, to_json
from apm_gateway.toolkit.wording import warnings_json, worded
from apm_gateway.tools.common import operations
from apm_gateway.tools.common.checks import (
    OVERRIDE,
    check_of,
    offering_override,
    verdict_without_check,
    ways_to_override,
)
from apm_gateway.tools.work.finding import Work, changes_in, find_work
from apm_operations import Run
from apm_text import shorten, storable, strip_controls, without_colours
from apm_workspace.checks import Check, CheckResult, run_check

if TYPE_CHECKING:
    from apm_operations.runner import Operations

Report = Callable[[Call, dict[str, Any]], Awaitable[Reply | None]]
"""Sends the completion with these fields. Gives the reply, or None if the service says that the check is due."""

_ID_PREFIX = "check-"
_SHOWN_CHARACTERS = 4000


async def complete_checked(call: Call, commit: str, report: Report) -> Reply:
    """The service hears of the work first, so that no check is spent on a lost claim, a repeat or a refusal."""
    check = None if OVERRIDE in call else await check_of(call)
    work = await find_work(call, commit, is_checked=check is not None)
    due = {"check_seconds": int(check.seconds), "request_id": f"{call.request_id}-due"} if check else {}
    with offering_override(call):
        if reply := await report(call, work.fields | (due or {"check": verdict_without_check(call)})):
            return reply
    assert check
    # The operation outlives this call, so it must not write to it.
    checking = _Checking(replace(call, warnings=[], updates=[], progress=no_progress), check, work, report)
    reply = await operations.finish(call, checking.start())
    if reply.get("status") == "running":
        reply["message"] = "The check is still running, and the task is finished if it passes. Repeat the call to wait."
    return reply


class _Checking(Struct, frozen=True):
    call: Call
    check: Check
    work: Work
    report: Report

    async def start(self) -> SimpleNamespace:
        """A repeat of the call, from any process, joins the operation that is running."""
        same = json.dumps([self.work.checkout_id, self.check.command, self.call.values], sort_keys=True)
        started = await _operations().start(self.call.plan, "check", StringValue(value=same), self._finish)
        return SimpleNamespace(operation=started)

    async def _finish(self, run: Run) -> StringValue:
        # If saving a pass fails, the same commit need not be checked again.
        remembered = None if self.work.changes else run.recall(self.work.head)
        detail = remembered.decode() if remembered else await self._pass(run)
        fields = self.work.fields | {"check": Verdict(outcome=CHECK_OUTCOME_PASSED, detail=detail)}
        reply = await self.report(self.call, fields)
        assert reply
        reply["data"] |= {"updates": self.call.updates, "tasksPath": self.call.tasks_path}
        if self.call.warnings:
            reply["warnings"] = warnings_json(self.call.warnings)
        return StringValue(value=to_json(reply))

    async def _pass(self, run: Run) -> str:
        """Give the evidence, or raise why there is none."""
        tree, head = self.work.tree, self.work.head
        assert tree
        command = shorten(without_secrets(storable(self.check.command)), 200)
        await run.report(0, f"Running {command}")
        result = await run_check(self.check, tree.top)
        if not result.passed:
            raise self._failure(command, result)
        detail = f"{command}, in {result.seconds:.1f} s" + (f", at {head[:10]}" if head else "")
        # What a check leaves behind is untracked, and no change to the work.
        has_moved = (await asyncio.to_thread(tree.head))[0] != head
        edits = await changes_in(self.call, tree, untracked=False)
        if tree.is_linked and has_moved:
            message = "A commit was made while the check ran, so the task is not finished. Complete it again."
            raise ApmError(Code.CONFLICT, message)
        if tree.is_linked and edits:
            message = "Files changed while the check ran, so the task is not finished. Commit, then complete it again."
            raise ApmError(Code.UNCOMMITTED_WORK, message, files=edits[:50])
        # Others work in the main checkout too, and waiting for it to be still could take for ever.
        if has_moved:
            return f"{detail}, though HEAD moved while it ran"
        if edits or self.work.changes:
            return f"{detail}, with uncommitted changes"
        await run.remember(head, detail.encode())
        return detail

    def _failure(self, command: str, result: CheckResult) -> ApmError:
        how = f"failed with exit code {result.exit_code}"
        if result.exit_code is None:
            how = f"was stopped at its limit of {self.check.seconds:g} s (git config agentpm.checkTimeout)"
        message = f"The check `{command}` {how}. The task and its claim are as they were: mend it, and complete again."
        lines = without_secrets(without_colours(result.output)).splitlines()
        end = strip_controls("\n".join(lines)).strip()[-_SHOWN_CHARACTERS:]
        message = worded(message, ways_to_override(self.call)) + (f" Its output ends:\n{end}" if end else "")
        return ApmError(Code.CHECK_FAILED, message, exitCode=result.exit_code, timedOut=result.exit_code is None)


@cache
def _operations() -> "Operations":
    """Kept beside the checkout, wherever the plan is."""
    from apm_operations.file_store import FileOperationStore
    from apm_operations.runner import Operations

    return Operations(FileOperationStore(), _ID_PREFIX)


@operations.source(_ID_PREFIX)
async def _fetch(call: Call, query: OperationQuery) -> Operation:
    if call.project.is_remote:
        raise ApmError(Code.OPERATION_NOT_FOUND, "This server runs no checks. Ask the agentpm that started it.")
    return await _operations().get(query)


@operations.renders(StringValue)
def _reply(_call: Call, result: StringValue) -> Reply:
    reply: Reply = json.loads(result.value)
    return reply
