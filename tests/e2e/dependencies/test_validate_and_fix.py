import asyncio
import json

import pytest

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1.inbox_service_pb2_grpc import InboxServiceStub
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_dependency.adapters.task_client import GraphCache, RemotePlan
from apm_dependency.application.fixing import fix
from apm_errors import ApmError
from apm_launcher.embedded import embedded
from tests.e2e.dependencies.pages import all_pages
from tests.support.mcp_client import all_edges, task, warning_codes
from tests.support.shapes import assert_shape

TOOL = "apm_dependencies"
DAMAGED = (task("1", "3"), task("2", "1"), task("3", "2"), task("4", "999", "1"))


def envelope(key, results):
    memory = {"sessionId": "", "context": {"timestamp": "", key: results}}
    return {"success": True, "data": {key: results, "tasksPath": ""}, "message": "", "memory": memory}


def findings(agent, **arguments):
    return agent.data(TOOL, "validate", **arguments)["validationResults"]


def test_validate_reports_in_the_contracts_shape(agent):
    agent.write_plan(*DAMAGED)
    reply = agent.call(TOOL, "validate")
    example = {
        "circularDependencies": [{"taskId": "", "path": [""]}],
        "missingDependencies": [{"taskId": "", "missingDependencies": [""]}],
        "valid": False,
    }
    assert_shape(reply, envelope("validationResults", example))
    assert reply["message"] == "Dependency issues detected"
    assert reply["data"]["validationResults"] == reply["memory"]["context"]["validationResults"]
    assert reply["data"]["validationResults"] == {
        "circularDependencies": [{"taskId": "1", "path": ["1", "3", "2", "1"], "length": 3, "tangleSize": 3}],
        "missingDependencies": [{"taskId": "4", "missingDependencies": ["999"]}],
        "repeatedIds": [],
        "valid": False,
    }


def test_fix_reports_in_the_contracts_shape_and_a_second_one_does_nothing(agent):
    agent.write_plan(*DAMAGED)
    reply = agent.call(TOOL, "fix")
    rows = [{"taskId": "", "removedDependencies": [""]}]
    example = {"circularDependenciesFixed": rows, "missingDependenciesFixed": rows, "fixesApplied": True}
    assert_shape(reply, envelope("fixResults", example))
    assert (reply["message"], warning_codes(reply)) == ("Dependency issues fixed", [])
    assert reply["data"]["fixResults"] == {
        "circularDependenciesFixed": [{"taskId": "1", "removedDependencies": ["3"]}],
        "missingDependenciesFixed": [{"taskId": "4", "removedDependencies": ["999"]}],
        "repeatedIdsFixed": [],
        "fixesApplied": True,
    }
    assert all_edges(agent.stored()) == {"1": [], "2": ["1"], "3": ["2"], "4": ["1"]}
    assert findings(agent)["valid"]
    before = agent.plan_file.read_bytes()
    assert agent.data(TOOL, "fix")["fixResults"]["fixesApplied"] is False
    assert agent.plan_file.read_bytes() == before


def test_a_dry_run_foretells_the_fix_and_writes_nothing(agent):
    agent.write_plan(*DAMAGED, task("2", "3", "88", title="Twin"))
    before = agent.plan_file.read_bytes()
    assert findings(agent)["repeatedIds"] == [{"taskId": "2", "count": 2}]
    foretold = agent.data(TOOL, "fix", dryRun=True)["fixResults"]
    assert foretold["fixesApplied"] is False
    assert agent.plan_file.read_bytes() == before
    assert agent.data(TOOL, "fix")["fixResults"] == foretold | {"fixesApplied": True}
    assert foretold["repeatedIdsFixed"] == [{"taskId": "5", "previousId": "2", "title": "Twin"}]
    assert all_edges(agent.stored()) == {"1": [], "2": ["1"], "3": ["2"], "4": ["1"], "5": ["3"]}


def test_every_change_to_the_plan_shows_in_the_next_answer(agent):
    agent.write_plan(task("1"), task("2", "1"))
    assert findings(agent)["valid"]
    agent.write_plan(task("1", "2"), task("2", "1"))
    assert not findings(agent)["valid"]
    (agent.root / "other.json").write_text(json.dumps({"tasks": [task("1")]}))
    assert findings(agent, file="other.json")["valid"]
    assert not findings(agent)["valid"]
    agent.call(TOOL, "remove", id="2", dependsOn="1")
    assert findings(agent)["valid"]


def test_a_long_chain_is_valid_and_a_long_ring_gives_its_length(agent):
    chain = [task(str(number), str(number - 1)) for number in range(2, 5_001)]
    agent.write_plan(task("1"), *chain)
    assert findings(agent)["valid"] is True
    closing = agent.error(TOOL, "add", id="1", dependsOn="5000")
    assert (closing["code"], closing["details"]["length"]) == ("CIRCULAR_DEPENDENCY", 5_000)
    agent.set_status("2500", "cancelled")
    assert [root["id"] for root in agent.data(TOOL, "why", id="5000")["rootBlockers"]] == ["2500"]
    agent.write_plan(task("1", "5000"), *chain)
    [ring] = findings(agent)["circularDependencies"]
    assert (ring["path"][:3], ring["length"], ring["pathTruncated"]) == (["1", "5000", "4999"], 5_000, True)
    [fixed] = agent.data(TOOL, "fix")["fixResults"]["circularDependenciesFixed"]
    assert fixed == {"taskId": "1", "removedDependencies": ["5000"]}


def test_great_damage_is_paged_with_nothing_left_out(agent):
    absent = [str(number) for number in range(10_000, 15_000)]
    agent.write_plan(task("1", *absent), *(task(str(number), str(number), "9999") for number in range(2, 702)))
    pages = all_pages(agent, "validate")
    results = [page["validationResults"] for page in pages]
    assert len(pages) > 2
    assert results[0]["circularDependencies"]
    assert results[0]["missingDependencies"]
    assert not any(each["valid"] for each in results)
    cycles = [row["taskId"] for each in results for row in each["circularDependencies"]]
    missing = [name for each in results for row in each["missingDependencies"] for name in row["missingDependencies"]]
    assert (cycles, missing) == ([str(number) for number in range(2, 702)], absent + ["9999"] * 700)
    assert pages[0]["totals"] == {"circularDependencies": 700, "missingDependencies": 5_700, "repeatedIds": 0}

    foretold = all_pages(agent, "fix", dryRun=True)
    assert sum(len(page["fixResults"]["circularDependenciesFixed"]) for page in foretold) == 700
    assert agent.error(TOOL, "fix", cursor=foretold[0]["nextCursor"])["code"] == "INVALID_ARGUMENT"
    fixed = agent.call(TOOL, "fix")
    assert warning_codes(fixed) == ["REPLY_TRUNCATED"]
    assert fixed["data"]["totals"]["missingDependenciesFixed"] == 5_700
    assert findings(agent)["valid"]
    assert agent.error(TOOL, "validate", cursor=pages[0]["nextCursor"])["code"] == "CONFLICT"
    assert agent.error(TOOL, "validate", cursor="page 2")["code"] == "INVALID_ARGUMENT"


def fix_while(root, edit):
    """Run a fix against the real task service, with another process's edit between each read and its write."""

    class Interrupted(RemotePlan):
        async def graph(self):
            graph = await super().graph()
            await asyncio.to_thread(edit)
            return graph

    async def run():
        async with embedded() as connections:
            channel = connections.channel("task")
            plan = Interrupted(
                TaskServiceStub(channel), InboxServiceStub(channel), GraphCache(), PlanRef(root=str(root))
            )
            return await fix(plan, request_id="fix", dry_run=False)

    return asyncio.run(run())


def test_fix_spares_an_edge_when_someone_else_breaks_the_cycle_first(agent):
    agent.write_plan(*DAMAGED)
    fix_while(agent.root, lambda: agent.call(TOOL, "remove", id="3", dependsOn="2"))
    assert all_edges(agent.stored()) == {"1": ["3"], "2": ["1"], "3": [], "4": ["1"]}


def test_fix_keeps_an_edge_that_is_added_meanwhile(agent):
    agent.write_plan(*DAMAGED, task("5"))
    fix_while(agent.root, lambda: agent.call(TOOL, "add", id="4", dependsOn="5"))
    assert all_edges(agent.stored())["4"] == ["1", "5"]


def test_fix_is_not_starved_by_unrelated_work(agent):
    agent.write_plan(*DAMAGED)
    fix_while(agent.root, agent.create)
    assert findings(agent)["valid"]


def test_fix_gives_up_whole_if_the_damage_never_holds_still(agent):
    agent.write_plan(*DAMAGED)
    with pytest.raises(ApmError, match="kept changing"):
        fix_while(agent.root, lambda: agent.call(TOOL, "add", id="2", dependsOn=agent.create()))
    assert (all_edges(agent.stored())["1"], all_edges(agent.stored())["4"]) == (["3"], ["999", "1"])
