"""What `agentpm run` is doing, and has done, on this machine."""

from google.protobuf.json_format import MessageToDict

from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_gateway.board.reads.tool import BOARD
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_text import without_colours

_MOST_RUNS = 10
_MOST_LOG_BYTES = 100_000
ATTEMPT = [params.identifier("runId"), params.integer("index")]


@BOARD.action("runs")
async def runs(call: Call) -> Reply:
    got = await call.ask(pb.ListRunsResponse, page_size=_MOST_RUNS)
    return {"data": {"runs": list(map(_run_json, got.runs))}}


def _run_json(run: pb.Run) -> Reply:
    for attempt in run.attempts:
        attempt.step, attempt.detail = without_colours(attempt.step), without_colours(attempt.detail)
    if run.HasField("summary"):
        run.summary.text = without_colours(run.summary.text)
    return MessageToDict(run, always_print_fields_with_no_presence=True)


@BOARD.action("output", required=ATTEMPT)
async def output(call: Call) -> Reply:
    got = await call.ask(pb.ReadLogResponse, offset=-_MOST_LOG_BYTES)
    return {"data": {"text": without_colours(got.text), "isCut": got.next_offset > _MOST_LOG_BYTES}}


@BOARD.action("stop-agent", required=ATTEMPT)
async def stop_agent(call: Call) -> Reply:
    return {"data": {"wasRunning": (await call.ask(pb.StopRunResponse)).was_running}}
