"""Usage limits, logins and money, with real git and clients whose agents are scripts that say how they ended."""

import asyncio
import json
import time
from functools import partial

import pytest

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_launcher.embedded import embedded
from apm_runner.adapters.grpc.runner_grpc import RunnerServicer
from apm_runner.adapters.project import open_project
from apm_runner.adapters.run_store import FileRunStore
from apm_runner.application.agents import Launch, Outcome, Progress
from apm_runner.domain import allowance
from tests.support.mcp_client import task
from tests.support.runs import Site

WRITE = 'touch "t$APM_TASK_ID"'


class Scripted:
    """`act` gives the script and the outcome of each agent, by its number."""

    reports_cost = True

    def __init__(self, name, act):
        self.name, self._act, self.starts, self.budgets = name, act, [], []

    def reader(self):
        self.starts.append(time.time())
        self._script, outcome = self._act(len(self.starts))
        return Reader(outcome)

    def launch(self, job):
        if not self.starts:  # the runner only asks whether it can start
            return Launch(["true"])
        self.budgets.append(job.budget)
        return Launch(["sh", "-c", self._script], files={job.worktree / ".client/settings": "{}"})


class Reader:
    def __init__(self, outcome):
        self._outcome = outcome

    def feed(self, line):
        return Progress(**json.loads(line))

    def finish(self, _exit_code):
        return self._outcome


@pytest.fixture
def site(project, monkeypatch):
    with Site(project) as made:
        monkeypatch.setenv("XDG_STATE_HOME", str(made.state))
        made.plan(*map(task, "123"))
        yield made


def run(site, *clients, **options):
    known = {client.name: lambda client=client: client for client in clients}
    request = pb.RunRequest(plan=PlanRef(root=str(site.root)), options=pb.RunOptions(clients=known, **options))

    async def follow():
        async with embedded() as connections:
            opener = partial(open_project, connections, known, [".stand-in"])
            servicer = RunnerServicer(opener, lambda _: FileRunStore(site.out))
            return [response async for response in servicer.Run(request, None)]

    return asyncio.run(follow())[-1].run


def test_a_usage_limit_pauses_until_it_resets_and_costs_no_attempt(site, monkeypatch):
    monkeypatch.setattr(allowance, "_LEAST_PAUSE_SECONDS", 0)
    resets = []

    def act(number):
        if number > 1:
            return f"{WRITE} .stand-in", Outcome("Done")
        resets.append(time.time() + 2)
        return "touch half; echo '{\"stop\": true}'; sleep 300", Outcome(limited_until=resets[0])

    client = Scripted("one", act)
    assert run(site, client, attempts=1).summary.outcome == "done"
    assert (len(client.starts), client.starts[1] >= resets[0]) == (4, True)
    assert site.files() == {"half", "t1", "t2", "t3"}


@pytest.mark.parametrize("refusal", [Outcome(limited_until=0), Outcome(fatal="No login.")])
def test_another_client_takes_over(site, refusal):
    refused, other = Scripted("one", lambda _: ("true", refusal)), Scripted("two", lambda _: (WRITE, Outcome("Done")))
    assert run(site, refused, other, attempts=1).summary.outcome == "done"
    assert (len(refused.starts), len(other.starts)) == (1, 3)


def test_no_login_stops_the_run_and_parks_nothing(site):
    client = Scripted("one", lambda _: ("true", Outcome(fatal="No login.")))
    summary = run(site, client, attempts=1).summary
    assert (summary.outcome, summary.text, len(client.starts)) == ("failed", "No login.", 1)
    assert set(site.statuses().values()) == {"pending"}
    site.assert_tidy()


def test_the_budget_bounds_the_run_and_an_agent_that_passes_it(site):
    overspending = """touch half; echo '{"step": "Thinking", "cost": 0.45}'; sleep 300"""
    client = Scripted("one", lambda n: (WRITE, Outcome("Done", cost=0.6)) if n == 1 else (overspending, Outcome()))
    ended = run(site, client, budget=1, attempts=1)
    assert (ended.summary.outcome, ended.summary.text) == ("waiting", "The budget of $1.00 is spent.")
    assert (client.budgets, ended.cost) == (pytest.approx([1, 0.4]), pytest.approx(1.05))
    assert (site.statuses(), site.files("agentpm/task-2")) == (
        {"1": "done", "2": "pending", "3": "pending"},
        {"t1", "half"},
    )
    assert "$0.60" in site.apm("show", "1")


def test_work_that_was_cut_short_does_not_land_though_it_passes(site):
    client = Scripted("one", lambda _: (WRITE, Outcome(error="The model refused.")))
    assert run(site, client, attempts=1, max_tasks=1, check="true").summary.outcome == "waiting"
    assert (site.files(), site.statuses()["1"]) == (set(), "deferred")
