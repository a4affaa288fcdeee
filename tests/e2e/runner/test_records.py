"""Seeing and stopping a run from another process."""

import grpc
import pytest

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_contracts.runner.v1.runner_pb2_grpc import RunnerServiceStub, RunRecordServiceStub
from tests.support.mcp_client import task
from tests.support.runs import OWN_FILE, is_alive
from tests.support.services import eventually, plain_channel, running


@pytest.fixture(scope="module")
def channel():
    with running("runner") as service, plain_channel(service.address) as opened:
        yield opened


def test_a_run_is_followed_and_one_agent_stopped(site, channel):
    records, plan = RunRecordServiceStub(channel), PlanRef(root=str(site.root))
    site.plan(task("1"), task("2"))
    run = site.start(f"{OWN_FILE}; pause agent$APM_TASK_ID")

    def latest():
        return next(iter(records.ListRuns(pb.ListRunsRequest(plan=plan)).runs), pb.Run())

    eventually(lambda: [each.step for each in latest().attempts] == ["Wrote t1"])
    log = records.ReadLog(pb.ReadLogRequest(plan=plan, task_id="1"))
    assert log.text.endswith("\nWrote t1\n")
    assert (log.attempt.phase, log.attempt.HasField("end_time")) == ("agent", False)
    assert records.StopRun(pb.StopRunRequest(plan=plan, run_id=log.run_id, index=1)).was_running

    eventually(lambda: [each.outcome for each in latest().attempts] == ["parked", ""])
    assert not is_alive(site.agents("1")[0])
    rest = records.ReadLog(pb.ReadLogRequest(plan=plan, run_id=log.run_id, index=1, offset=log.next_offset))
    assert rest.text == "== A person stopped its agent.\n"
    run.kill()
    assert (latest().state, latest().attempts[1].outcome) == ("killed", "killed")
    assert not records.StopRun(pb.StopRunRequest(plan=plan, run_id=log.run_id)).was_running


def test_no_run_is_started_through_a_socket(site, channel):
    request = pb.RunRequest(plan=PlanRef(root=str(site.root)), options=pb.RunOptions(command="true"))
    with pytest.raises(grpc.RpcError) as refusal:
        next(RunnerServiceStub(channel).Run(request))
    assert refusal.value.code() == grpc.StatusCode.UNIMPLEMENTED


def test_a_flood_of_output_is_cut_in_the_log_and_its_end_is_the_report(site):
    site.plan(task("1"))
    site.run(f"yes $(printf %0200d 0) | head -n 110000; {OWN_FILE}")
    [log] = site.root.glob(".git/agentpm/*/runner/runs/*/1.log")
    assert 20 << 20 < log.stat().st_size < 21 << 20
    assert log.read_text().splitlines()[-1].startswith("== Landed on main")
    assert site.git("log", "-1", "--format=%b").endswith("\nWrote t1")
