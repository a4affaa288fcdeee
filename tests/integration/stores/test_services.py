"""The services on PostgreSQL, as users and operators meet them."""

import json
import os
import subprocess

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1 import task_service_pb2 as pb
from tests.support.commands import agentpm
from tests.support.mcp_client import AGENTPM, Agent, mcp_server
from tests.support.services import eventually, plain_channel, running
from tests.support.task_replica import TaskReplica

FULL_PLAN = r"""{"tasks": [
  {"zeta": 1.10, "id": 7, "title": "NUL \u0000 é 😀", "status": "parked", "big": 123456789012345678901234567890},
  {"id": 2, "title": "Second", "dependencies": [7], "subtasks": [{"id": 1, "title": "Sub", "theirs": {"b": 1, "a": 2}}],
   "apm": {"requirements": ["R1"], "lastSubtaskId": 4, "notes": [{"kind": "note", "author": "a", "text": "Seen"}]}}
], "other": [1e400], "metadata": {"projectName": "Shop", "apm": {"lastId": 50, "lastRequirementId": 3,
  "requirements": [{"id": "R1", "title": "Cart", "text": "A cart"}]}}}"""


def test_health_and_calls_follow_the_database_down_and_up(own_postgres, tmp_path):
    url, plan = own_postgres.new_database(), PlanRef(project="p")
    create = pb.ApplyChangesRequest(plan=plan, create_plan=True, changes=[{"create_task": {"fields": {"title": "A"}}}])
    own_postgres.stop()
    with TaskReplica(url) as replica:
        for expected_id in ("1", "2"):
            eventually(lambda: not replica.is_serving())
            with pytest.raises(grpc.RpcError) as raised:
                replica.tasks.ApplyChanges(create, timeout=10)
            assert raised.value.code() == grpc.StatusCode.UNAVAILABLE
            assert "PostgreSQL" in raised.value.details()
            assert "can't reach its database" in agentpm("health", replica.address, cwd=tmp_path, expect=5).stderr
            own_postgres.start()
            eventually(replica.is_serving)
            assert replica.tasks.ApplyChanges(create).results[0].tasks[0].id == expected_id
            own_postgres.stop()
        assert replica.stop() == 0
        assert own_postgres.password not in "".join(replica.lines)


@pytest.mark.parametrize("name", ["brief", "plane-bridge"])
def test_the_health_of_every_other_service_that_stores_follows_the_database(own_postgres, name):
    settings = {"APM_DATABASE_URL": own_postgres.new_database()}
    with running(name, settings) as service, plain_channel(service.address) as channel:

        def status():
            return HealthStub(channel).Check(HealthCheckRequest(), timeout=30).status

        eventually(lambda: status() == HealthCheckResponse.SERVING)
        own_postgres.stop()
        eventually(lambda: status() == HealthCheckResponse.NOT_SERVING)
        own_postgres.start()
        eventually(lambda: status() == HealthCheckResponse.SERVING)


def test_a_plan_goes_from_files_to_the_database_and_back_unchanged(database_url, tmp_path):
    first, shared, last = folders = [tmp_path / name for name in ("first", "shared", "last")]
    for folder in folders:
        folder.mkdir()
    (first / "apm-artifacts").mkdir()
    (first / "apm-artifacts/artifacts.json").write_text(FULL_PLAN, "utf-8")
    on_database = {"APM_DATABASE_URL": database_url, "APM_PROJECT": "round-trip"}
    agentpm("export", tmp_path / "from-files.json", cwd=first)
    agentpm("import", tmp_path / "from-files.json", cwd=shared, env=on_database)
    agentpm("export", tmp_path / "from-database.json", cwd=shared, env=on_database)
    agentpm("import", tmp_path / "from-database.json", cwd=last)
    exported = (tmp_path / "from-files.json").read_bytes()
    assert [task["id"] for task in json.loads(exported)["tasks"]] == ["7", "2"]
    assert (tmp_path / "from-database.json").read_bytes() == exported
    assert (last / "apm-artifacts/artifacts.json").read_bytes() == exported
    assert list(shared.iterdir()) == []


def test_files_need_no_driver_and_a_database_says_how_to_get_it(database_url, project, tmp_path):
    (tmp_path / "psycopg.py").write_text("open(__file__ + '.imported', 'w').close()\nraise ImportError")
    without_driver = {"PYTHONPATH": str(tmp_path)}
    with mcp_server(without_driver) as server:
        agent = Agent(server, project)
        assert agent.create() == "1"
        assert agent.call("apm_project_brief_create")["sessionId"]
    assert not (tmp_path / "psycopg.py.imported").exists()
    on_database = {"APM_DATABASE_URL": database_url, "APM_PROJECT": "p"}
    for command in (["list"], ["service", "task", "--listen", "127.0.0.1:0"]):
        settings = os.environ | without_driver | on_database
        done = subprocess.run([*AGENTPM, *command], cwd=project, env=settings, capture_output=True, text=True)
        assert done.returncode
        assert "'.[postgres]'" in done.stderr
        assert "Traceback" not in done.stderr
