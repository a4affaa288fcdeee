"""Pacing and the cache, against a fake whose minute is short."""

import asyncio
import os
from contextlib import aclosing, asynccontextmanager
from unittest.mock import patch

import pytest

from apm_errors import ApmError
from apm_plane.adapters.workspaces import Workspaces
from apm_rpc.caller import Caller, current_caller
from tests.support.plane.team import fake_team, settings_for
from tests.support.plane.wire import Wire, rate_limited


@asynccontextmanager
async def bridge(**options):
    with fake_team(**options) as team, Wire(team.backend) as wire, patch.dict(os.environ, settings_for(team, wire)):
        async with aclosing(Workspaces()) as workspaces:
            yield team, wire, workspaces


def opened_with(workspaces, key):
    token = current_caller.set(Caller(plane_key=key))
    try:
        return workspaces.open()
    finally:
        current_caller.reset(token)


@pytest.fixture
def anyio_backend():
    return "asyncio"


pytestmark = pytest.mark.anyio


async def test_requests_are_paced_so_that_plane_refuses_none():
    async with bridge(rate_limit=5, rate_window=1) as (_, wire, workspaces):
        plane = workspaces.open().plane
        await plane.me()
        await asyncio.gather(*(plane.me() for _ in range(11)))
        assert len(wire.requests) == 12


async def test_a_slot_that_plane_freed_before_we_expected_is_used_only_once():
    async with bridge(rate_limit=3, rate_window=1) as (_, wire, workspaces):
        plane = workspaces.open().plane
        for _ in range(2):
            await plane.me()
            await asyncio.sleep(0.25)
        for _ in range(5):
            await plane.me()
        assert len(wire.requests) == 7


async def test_an_allowance_that_others_spent_is_waited_for_by_retry_after():
    async with bridge(rate_limit=3, rate_window=1) as (team, _, workspaces):
        plane = workspaces.open().plane
        await plane.me()
        for _ in range(2):
            team.ok("GET", "members/")
        assert len(await asyncio.gather(*(plane.me() for _ in range(3)))) == 3


async def test_a_reserve_is_left_to_other_callers():
    async with bridge(rate_limit=5) as (_, wire, workspaces):
        background = workspaces.open(reserve=2).plane
        for _ in range(3):
            await background.me()
        held = asyncio.create_task(background.me())
        await workspaces.open().plane.me()
        assert (held.done(), len(wire.requests)) == (False, 4)
        assert 30 < background.seconds_to_wait() <= 60
        held.cancel()


async def test_a_wait_is_a_minute_at_most_and_holds_back_only_that_key():
    async with bridge() as (team, wire, workspaces):
        wire.inject(rate_limited(3600))
        plane = workspaces.open().plane
        waiting = [asyncio.create_task(plane.me())]
        while not plane.seconds_to_wait():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        waiting.append(asyncio.create_task(plane.me()))
        assert (await opened_with(workspaces, team.other_key).plane.me()).display_name == "otto"
        assert 30 < plane.seconds_to_wait() <= 60
        assert len(wire.requests) == 2
        for task in waiting:
            task.cancel()


async def test_the_cache_is_kept_apart_by_key_and_workspace():
    async with bridge() as (team, _, workspaces):
        team.new_project()
        [mine] = await workspaces.open().projects()
        [theirs] = await opened_with(workspaces, team.other_key).projects()
        assert (mine.joined, theirs.joined) == (True, False)
        with pytest.raises(ApmError, match="no workspace 'other'"):
            await workspaces.open("other").projects()
