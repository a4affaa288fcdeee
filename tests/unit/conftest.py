"""One plan in memory for each test, which `use_cases` and `agent` share. Its time is that of `clock`."""

import pytest

from apm_task.application.ports import PlanRef
from tests.support.in_memory import Clock, MemoryAgent, memory_server
from tests.support.memory_store import MemoryStore
from tests.support.use_cases import UseCases


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def use_cases(project, clock):
    return UseCases(MemoryStore(), PlanRef(root=str(project)), clock)


@pytest.fixture
def server(use_cases):
    with memory_server(use_cases.plans) as running:
        yield running


@pytest.fixture
def agent(server, project, use_cases):
    return MemoryAgent(server, project, use_cases)
