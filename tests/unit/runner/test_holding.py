"""Keeping a claim alive, on a clock that moves only when the runner sleeps."""

import asyncio
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from apm_errors import ApmError, Code
from apm_runner.application import holding
from apm_runner.application.context import Halt
from apm_runner.domain.tasks import Claim, Task

TASK = Task("1", "u", "A task", "in-progress", holder="runner-1")
CLAIM = Claim("claim-1", "runner-1", TASK, "# Task 1")
AN_HOUR = 3600


class Hour:
    """An agent's hour of work. `renewing` is given the time, and gives the claim or raises."""

    def __init__(self, monkeypatch, renewing):
        self.now, self.renewals, self.halt, self._renewing = 0, [], Halt(), renewing
        monkeypatch.setattr(holding, "time", SimpleNamespace(time=lambda: self.now))
        monkeypatch.setattr(holding, "asyncio", SimpleNamespace(sleep=self._sleep, create_task=asyncio.create_task))
        self.holding = holding.Holding(self, CLAIM, self.halt)
        asyncio.run(self._work())

    async def _work(self):
        with self.holding.kept():
            await asyncio.wait_for(self.halt.event.wait(), 30)

    async def _sleep(self, seconds):
        self.now += seconds
        if self.now >= AN_HOUR:
            self.halt("finished")

    async def task(self, _uid):
        return TASK

    async def renew(self, _claim):
        claim = self._renewing(self.now)
        self.renewals.append(self.now)
        return claim


@pytest.mark.parametrize("outage", [range(0), range(150, 500)])
def test_a_lease_never_runs_out_and_is_renewed_seldom(monkeypatch, outage):
    def renewing(now):
        if now in outage:
            raise ApmError(Code.UNAVAILABLE, "The server is down.")
        return replace(CLAIM, updates=(f"at {now}",))

    hour = Hour(monkeypatch, renewing)
    gaps = [after - before for before, after in zip([0, *hour.renewals], [*hour.renewals, AN_HOUR], strict=True)]
    assert hour.halt.reason == "finished"
    assert max(gaps) < holding.LEASE_SECONDS
    assert len(hour.renewals) < 20
    assert hour.holding.unheard == [f"at {now}" for now in hour.renewals]


def test_a_renewal_that_finds_the_claim_lost_stops_the_agent(monkeypatch):
    def renewing(_now):
        raise ApmError(Code.CLAIM_LOST, "Another holds it.")

    hour = Hour(monkeypatch, renewing)
    assert (hour.halt.reason, hour.now < holding.LEASE_SECONDS) == (holding.LOST, True)
