"""The CLI and `agentpm run` with nothing but the gateway's gRPC address and a token."""

import json
import signal

import grpc
import pytest

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1.project_service_pb2 import ListProjectsRequest
from apm_contracts.task.v1.project_service_pb2_grpc import ProjectServiceStub
from apm_contracts.task.v1.task_service_pb2 import GetPlanRequest
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from tests.e2e.teams.deployment import reason_of, with_token
from tests.support.commands import agentpm
from tests.support.runs import OWN_FILE, Site
from tests.support.services import eventually, plain_channel, running
from tests.support.tokens import TokenFile

PRD = "# Shop\n\n## Requirements\n\n- Users can log in\n- Users can pay\n"


@pytest.fixture
def site(deployment, project, name):
    with Site(project) as site:
        token = deployment.tokens.add(name, f"{name}*")
        site.env |= {"APM_SERVER_ADDR": deployment.servers["gateway"].relay, "APM_TOKEN": token}
        site.git("config", "agentpm.project", name)
        yield site


def test_the_documented_steps_plan_and_build_on_the_teams_server(site, remote):
    site.commit({"requirements.md": PRD})
    assert json.loads(site.apm("doctor", "--json"))["data"]["healthy"]  # though the token may not use Plane
    site.apm("plan", "requirements.md")
    assert "Nothing blocks task 2" in site.apm("why", 2)
    run = site.start(f'apm note "$APM_TASK_ID" "From the worktree"; {OWN_FILE}', "--check", "true", "--watch")
    eventually(lambda: run.has_said("waiting"))
    run.signal(signal.SIGINT)
    assert "warning" not in {each["event"] for each in run.end(130).events}
    assert site.files() == {"requirements.md", "t1", "t2"}
    assert [each["status"] for each in remote.data("apm_task", "get_all")["tasks"]] == ["done", "done"]
    assert "From the worktree" in site.apm("show", 1)
    assert not (site.root / "apm-artifacts/artifacts.json").exists()


def test_a_plan_is_exported_and_imported_within_the_tokens_projects(site, name):
    site.apm("add", "Cart")
    site.apm("export", "plan.json")
    site.apm("import", "plan.json", env={"APM_PROJECT": f"{name}-copy"})
    assert "Cart" in site.apm("list", env={"APM_PROJECT": f"{name}-copy"})
    refused = site.apm("import", "plan.json", "--json", env={"APM_PROJECT": "other"}, expect=1)
    assert json.loads(refused)["error"]["code"] == "PERMISSION_DENIED"


def test_the_web_address_is_not_taken_for_the_grpc_one(site, deployment):
    refused = site.apm("list", "--json", env={"APM_SERVER_ADDR": deployment.url}, expect=2)
    assert "Give the server's gRPC address" in json.loads(refused)["error"]["message"]


def test_a_gateway_that_hosts_the_services_keeps_its_disk_and_other_projects_to_itself(tmp_path, project):
    tokens = TokenFile(tmp_path / "tokens.json")
    ana = tokens.add("ana", "shop*")
    agentpm("add", "On the server's disk", cwd=project)
    with running(
        "gateway", {"APM_TOKENS_FILE": tokens.path, "APM_DATA_DIR": tmp_path / "data"}, relays=True
    ) as gateway:
        for each in ("shop", "secret"):
            env = {"APM_SERVER_ADDR": gateway.relay, "APM_TOKEN": tokens.admin, "APM_PROJECT": each}
            agentpm("add", "Cart", cwd=project, env=env)
        with plain_channel(gateway.relay) as channel:
            request = ListProjectsRequest(plan=PlanRef(project="shop"))
            listed = ProjectServiceStub(channel).ListProjects(request, **with_token(ana))
            assert [each.name for each in listed.projects] == ["shop"]
            plan = PlanRef(project="shop-2", root=str(project))
            with pytest.raises(grpc.RpcError) as refused:
                TaskServiceStub(channel).GetPlan(GetPlanRequest(plan=plan), **with_token(ana))
            assert reason_of(refused.value)[1] == "PLAN_NOT_FOUND"
            assert str(tmp_path) not in refused.value.details()


@pytest.mark.parametrize(
    ("options", "env", "cause"),
    [
        (["--grpc", "127.0.0.1:0"], {}, "goes with --http"),
        (["--http", "127.0.0.1:0", "--grpc", "0.0.0.0:0"], {}, "has no tokens"),
        (["--http", "127.0.0.1:0", "--grpc", "127.0.0.1:0"], {"APM_SERVER_ADDR": "unix:none"}, "relay to itself"),
    ],
)
def test_a_relay_that_would_be_unsafe_does_not_start(project, options, env, cause):
    assert cause in " ".join(agentpm("serve", *options, cwd=project, env=env, expect=2).stderr.split())
