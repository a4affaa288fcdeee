import gc
import json
import os
import signal

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# So that a helper's assertion shows its values, as a test's does. It must come before the helpers are imported.
pytest.register_assert_rewrite("tests.support", "tests.integration.fuzz.briefs", "tests.integration.fuzz.import_checks")

from tests.support.commands import git  # noqa: E402
from tests.support.mcp_client import Agent, mcp_server  # noqa: E402
from tests.support.postgres import shared_postgres  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever of our modules are loaded, which differs from run to run.
providers._get_local_constants = lambda: providers._local_constants

# Whatever the machine holds is not ours to use, in this process or in those it starts.
for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "CLAUDE_", "PERPLEXITY_", "PLANE_", "APM_", "OTEL_", "GIT_", "PROJECT_ROOT")):
        del os.environ[name]
os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", GRPC_VERBOSITY="NONE")
# Starting PostgreSQL as another user forks, and gRPC's fork handlers can crash the child while calls are in flight.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

gc.set_threshold(50_000)  # at the default, much time goes to searching the loaded modules for garbage

# A background job inherits Ctrl-C as ignored, and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def server():
    """One `agentpm serve` with no keys, shared by the tests, each of which has a project of its own."""
    with mcp_server() as running:
        yield running


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def agent(server, project):
    return Agent(server, project)


@pytest.fixture
def save(project):
    """Write a file in the project, or beside it if the name starts with "../"."""

    def save(name, content):
        path = (project / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def nodes(agent):
    """Give the stored tasks and subtasks by id."""

    def nodes():
        listed = [node for task in agent.stored()["tasks"] for node in (task, *task["subtasks"])]
        by_id = {node["id"]: node for node in listed}
        assert len(by_id) == len(listed)
        return by_id

    return nodes


@pytest.fixture(scope="session")
def database_url():
    return shared_postgres().new_database()


@pytest.fixture
def repository(project):
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "Start")
    return project
