"""What `agentpm run` is doing, and has done, on this machine."""

from google.protobuf.json_format import MessageToDict

from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_gateway.board.reads.tool import BOARD
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply

_MOST_RUNS = 10
_MOST_LOG_BYTES = 100_000
ATTEMPT = [params.identifier("runId"), params.integer("index")]


@BOARD.action("runs")
async def runs(call: Call) -> Reply:
    got = await call.ask(pb.ListRunsResponse, page_size=_MOST_RUNS)
    return {"data": {"runs": [MessageToDict(run, always_print_fields_with_no_presence=True) for run in got.runs]}}


@BOARD.action("output", required=ATTEMPT)
async def output(call: Call) -> Reply:
    got = await call.ask(pb.ReadLogResponse, offset=-_MOST_LOG_BYTES)
    return {"data": {"text": got.text, "isCut": got.next_offset > _MOST_LOG_BYTES}}


@BOARD.action("stop-agent", required=ATTEMPT)
async def stop_agent(call: Call) -> Reply:
    return {"data": {"wasRunning": (await call.ask(pb.StopRunResponse)).was_running}}
