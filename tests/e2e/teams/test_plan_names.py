"""However `file` spells a plan in PostgreSQL, a write reaches that plan or is refused. It never starts a stray one."""

import pytest

from tests.support.mcp_client import Agent, mcp_server


@pytest.fixture(params=["http", "local"])
def writer(request, deployment, remote, name, project):
    if request.param == "http":
        yield remote
        return
    with mcp_server(deployment.addresses | {"APM_PROJECT": name, "APM_TOKEN": deployment.tokens.admin}) as server:
        yield Agent(server, project)


def test_every_spelling_of_a_plan_reaches_it(writer, remote, name):
    for plan, spellings in {
        None: [f"postgresql:{name}", "apm-artifacts/artifacts.json", "./apm-artifacts//artifacts.json"],
        "plans/next.json": [f"postgresql:{name}#plans/next.json", "./plans/next.json", "plans/next.json"],
    }.items():
        for spelling in spellings:
            assert writer.data("apm_task_modify", "create", title=spelling, file=spelling)["tasksPath"] == spellings[0]
        assert [task["title"] for task in remote.data("apm_task", "get_all", file=plan)["tasks"]] == spellings
    for elsewhere in ("/home/me/shop/apm-artifacts/artifacts.json", "../plan.json", "postgresql:another"):
        assert writer.error("apm_task_modify", "create", title="Lost", file=elsewhere)["code"] == "INVALID_ARGUMENT"


def test_windows_paths_over_http(remote, name):
    made = remote.data("apm_task_modify", "create", title="Cart", file=r"apm-artifacts\artifacts.json")
    assert made["tasksPath"] == f"postgresql:{name}"
    assert remote.error("apm_task", "get_all", file=r"C:\shop\plan.json")["code"] == "INVALID_ARGUMENT"
