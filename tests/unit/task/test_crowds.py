"""What a claim costs does not grow with the agents who hold tasks or wait for one."""

import asyncio
import random
from itertools import product
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from apm_errors import ApmError, Code
from apm_gateway.toolkit.catalog import action_named
from apm_gateway.tools.work import claim as claiming
from apm_task.application import resuming
from apm_task.domain.edit.changes import UpdateTask
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Claim, Status, Task
from apm_task.domain.work import overlap, waiting
from apm_text import globs_overlap
from tests.support.mcp_client import task
from tests.support.working import claim


def spy(monkeypatch, module, name):
    monkeypatch.setattr(module, name, watched := Mock(wraps=getattr(module, name)))
    return watched


def test_a_claims_files_are_compared_only_with_those_near_them(agent, monkeypatch):
    agent.write_plan(*(task(str(n), files=[f"src/{n}/**", f"tests/test_{n}_*.py"]) for n in range(10, 50)))
    compared = spy(monkeypatch, overlap, "globs_overlap")
    assert len({claim(agent, f"agent {number}")["task"]["id"] for number in range(40)}) == 40
    assert compared.call_count == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_clashes_are_those_that_comparing_all_would_find(seed):
    chance, plan = random.Random(seed), Plan()
    names = ["a", "ab", "a.py", "b", "*", "**", "a*", "*.py", "?b", "[ab]", "{a,b/a}", "{,a}b", ".", ""]

    def some_task():
        uid = str(chance.randint(1, 12))
        globs = ("/".join(chance.choices(names, k=chance.randint(1, 3))) for _ in range(chance.randint(0, 2)))
        return Task(uid=uid, id=uid, title="Task", files=tuple(globs))

    for _ in range(400):
        plan.accept()
        plan.put(some_task())
        plan.set_claim(some_task().uid, chance.choice([None, Claim("", "", 1, 1), *[Claim("", "", 9, 9)] * 3]))
        mine = replace(some_task(), uid="mine")
        live = [each for each in plan.tasks if plan.live_claim_on(each, 5)]
        clashing = [each.uid for each in live if any(globs_overlap(*pair) for pair in product(mine.files, each.files))]
        assert sorted(each.uid for each in overlap.FilesInUse(plan, 5).clashes(mine)) == sorted(clashing)
        if chance.random() < 0.2:
            plan.rollback()


def test_idle_agents_share_an_explanation_for_as_long_as_it_holds(agent, use_cases, clock, monkeypatch):
    agent.write_plan(task("1", labels=["api"]), task("2", "1", labels=["ui"]))
    held = claim(agent, "ana", leaseSeconds=60)["claim"]["claimId"]
    worked_out = spy(monkeypatch, waiting, "_cause")

    def reason(**wanted):
        return claim(agent, "bo", **wanted)["waitingOn"]["reason"]

    assert [reason(labels=["ui"]) for _ in range(5)] == ["CLAIMED"] * 5
    assert worked_out.call_count == 1
    assert reason(labels=["docs"]) == "NO_MATCH"
    clock.advance(61)
    assert reason(labels=["ui"]) == "NO_MATCH"
    claim(agent, "ana", claimId=held)
    assert reason(labels=["ui"]) == "CLAIMED"
    for status in ("deferred", "cancelled"):
        use_cases.apply(UpdateTask("1", {"status": Status(status)}, force=True))
        assert reason(labels=["ui"]) == status.upper()


def test_a_waiting_claim_outlasts_a_busy_plan_and_asks_less_often_while_answers_are_slow(agent, clock, monkeypatch):
    agent.write_plan(task("1"))
    take, delays, pauses = resuming.claim, [0.01, 4, 45], []

    def crowded(*arguments, **options):
        if not delays:
            return take(*arguments, **options)
        clock.advance(delays.pop(0))
        raise ApmError(Code.BUSY, "Too many calls are waiting.")

    monkeypatch.setattr(resuming, "claim", crowded)
    monkeypatch.setattr(claiming, "time", SimpleNamespace(monotonic=clock))
    monkeypatch.setattr(
        claiming, "asyncio", SimpleNamespace(sleep=lambda pause: asyncio.sleep(0, pauses.append(pause)))
    )
    action = action_named("claim")
    call = action.call(agent.server._gateway, {"projectRoot": str(agent.root), "agent": "ana", "wait": True})
    assert agent.server._runner.run(action.run(call))["data"]["task"]["id"] == "1"
    assert pauses == [1, 8, 30]
