"""What the fake can do on demand, and a real Plane only by chance."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.plane.team import fake_team


def test_simultaneous_creates_pass_the_duplicate_check():
    with fake_team() as team, ThreadPoolExecutor() as pool:
        board = team.new_project()
        team.backend.during_create = threading.Barrier(2, timeout=30).wait
        list(pool.map(lambda _: board.add_item(external_source="a", external_id="1"), range(2)))
        assert [item["sequence_id"] for item in board.items()] == [1, 2]
