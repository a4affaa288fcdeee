"""What is remembered of Plane's answers."""

import asyncio

import pytest

from apm_plane.application.cache import Cache

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_the_cache_lasts_five_minutes_and_keeps_no_failure():
    now, answers = 0, iter([ValueError(), "first", "second"])

    async def fetch():
        if isinstance(answer := next(answers), Exception):
            raise answer
        return answer

    cache = Cache(clock=lambda: now)
    with pytest.raises(ValueError, match=r"^$"):
        await cache.get("key", fetch)
    assert await cache.get("key", fetch) == "first"
    now = 299
    assert await cache.get("key", fetch) == "first"
    now = 301
    assert await cache.get("key", fetch) == "second"


async def test_a_caller_that_gives_up_does_not_fail_those_who_share_its_fetch():
    cache, ready = Cache(), asyncio.Event()
    first, second = (asyncio.create_task(cache.get("key", ready.wait)) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    ready.set()
    assert await second is True
