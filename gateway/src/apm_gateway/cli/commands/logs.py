"""`agentpm logs`."""

import asyncio

import typer

from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_gateway.cli.runtime.verbs import AS_JSON, command
from apm_gateway.cli.views import runs
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import ID

NUMBER = params.integer("number", "Which attempt, from 1. By default, the latest").cli("--attempt N")
FOLLOW = params.flag("follow", "Keep printing until the attempt ends").cli("--follow -f")
_POLL_SECONDS = 0.3


@command(Verb("logs id", Section.WORK), required=[ID], optional=[NUMBER, FOLLOW])
async def logs(call: Call) -> Reply:
    """Show what the agent and the check printed, in an attempt that `agentpm run` made.

    Example: agentpm logs 4 --follow
    """
    got = await call.ask(pb.ReadLogResponse, task_id=call[ID])
    texts: list[str] = []
    take = texts.append if call[AS_JSON] else runs.print_log
    if not call[AS_JSON]:
        runs.show_attempt(got.attempt)
    take(got.text)
    while got.more or (FOLLOW in call and not got.attempt.outcome):
        await asyncio.sleep(0 if got.more else _POLL_SECONDS)
        got = await call.ask(pb.ReadLogResponse, run_id=got.run_id, index=got.attempt.index, offset=got.next_offset)
        take(got.text)
    if not call[AS_JSON]:
        raise typer.Exit
    data = {"runId": got.run_id, "attempt": runs.as_json(got.attempt), "text": "".join(texts)}
    return call.answer(data, f"Attempt {got.attempt.number} of task {got.attempt.task_id}")
