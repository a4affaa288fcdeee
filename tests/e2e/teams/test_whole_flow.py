"""From requirements to reports, on PostgreSQL, with services that are never told of the user's disk."""

import json

from tests.e2e.planning.steps import generate
from tests.support.commands import agentpm
from tests.support.mcp_client import task
from tests.support.paths import FORMATS, ROOT

REQUIREMENTS = ROOT / "examples/prd.md"


def test_over_http(deployment, remote):
    text = REQUIREMENTS.read_text(encoding="utf-8")
    made = generate(remote, text)
    assert made["markdownPath"] == "apm-artifacts/project-brief.md"
    assert remote.documents["project-brief.md"].startswith("# ")
    [brief] = remote.server.request("read_resource", made["projectBriefUri"]).contents
    assert json.loads(brief.text)
    assert not remote.data("apm_plan", "coverage")["uncovered"]
    assert remote.data("apm_dependencies", "validate")["validationResults"]["valid"]

    added = remote.data("apm_plan", "submit", tasks=[{"ref": "notes", "title": "Write the release notes"}])["added"]
    assert len(added) == 1
    imported = remote.data("apm_plan", "import", content=json.dumps({"master": {"tasks": [task(1, title="Old")]}}))
    assert imported["imported"]["tasks"] == 1

    remote.call("apm_complexity_node")
    assert set(remote.documents) == {"task-complexity-report.json", "task-complexity-report.md"}
    assert "Write the release notes" in remote.documents["task-complexity-report.md"]

    finished = 0
    while (got := remote.data("apm_work", "claim", agent="worker"))["task"]:
        remote.call(
            "apm_work", "complete", id=got["task"]["id"], claimId=got["claim"]["claimId"], text="Done", commit="abc1234"
        )
        finished += 1
    assert finished == made["taskCount"] + 2
    remote.call("apm_task_generate")
    assert "done" in remote.documents["task_001.md"].lower()
    assert not (deployment.folder / "data").exists()


def test_an_interview_belongs_to_its_project(deployment, remote, name):
    started = remote.call("apm_project_brief_create")
    turn = remote.call("apm_project_brief_create", sessionId=started["sessionId"], response="A shop for tea")
    assert turn["stage"] == "goals_and_stakeholders"
    with deployment.agent(f"{name}-2") as other:
        assert other.error("apm_project_brief_create", sessionId=started["sessionId"])["code"] == "INTERVIEW_NOT_FOUND"
        error = other.error("apm_project_brief_result", operationId=started["operationId"])
        assert error["code"] == "OPERATION_NOT_FOUND"


def test_through_a_local_gateway_which_reads_and_saves_the_documents(deployment, remote, name, project):
    settings = deployment.addresses | {"APM_PROJECT": name, "APM_TOKEN": deployment.tokens.admin}
    agentpm("plan", REQUIREMENTS, cwd=project, env=settings)
    agentpm("complexity", cwd=project, env=settings)
    saved = {path.name for path in (project / "apm-artifacts").rglob("*")}
    assert {"project-brief.md", "task-complexity-report.md"} <= saved
    assert "artifacts.json" not in saved
    assert remote.data("apm_task", "get_next")["nextTask"]["id"] == "1"
    assert not (deployment.folder / "data").exists()


def test_two_documents_with_one_title_are_refined_and_revised_apart(remote):
    auth, billing = ((FORMATS / "v1-documents" / name).read_text() for name in ("auth.md", "billing.md"))
    for text in (auth, billing):
        made = generate(remote, text)
    answer = [
        {"id": "3", "testStrategy": "Totals add up"},
        *({"id": name, "status": "cancelled"} for name in ("4", "R4")),
    ]
    assert len(remote.data("apm_plan", "submit", token=made["workOrder"]["token"], tasks=answer)["replaced"]) == 1
    assert [each["ids"] for each in remote.data("apm_plan", "lint", document="shop")["findings"]][-1] == ["1", "2"]
    revised = remote.data("apm_plan", "revise", content=billing.replace("one invoice", "a PDF"))
    assert (revised["added"], revised["obsolete"], [each["id"] for each in revised["changed"]]) == ([], [], ["3"])
    packet = remote.data("apm_work", "claim", agent="ana", document="shop-2")["context"]
    assert ("whole cents" in packet, "Argon2" in packet) == (True, False)
