"""Plans of 100,000 tasks and of 256 MB, just at the limit and just over. They take minutes: `just limits` runs them."""

import json
import random
import resource
import time

import pytest
from msgspec.structs import replace

from apm_task.adapters.plan_format.document import write_plan
from apm_task.domain.plan.task import Counters, Header, Priority, Task
from tests.e2e.limits.capped import MB, capped_server
from tests.e2e.limits.refusals import merge, only_on_request, refused
from tests.support.commands import agentpm
from tests.support.mcp_client import Agent

pytestmark = only_on_request

CAP = 4096 * MB
MOST_TASKS, MOST_BYTES = 100_000, 256 * MB


def node(name, **fields):
    return Task(name, f"uid-{name}", f"Task {name}", priority=Priority.MEDIUM, **fields)


def as_file(tasks):
    return write_plan(tasks, Header(), Counters(len(tasks)))


def many_tasks(count):
    """Half of them are subtasks, and each task needs the one before."""
    tasks = [
        node(str(n), dependencies=(str(n - 1),) * (n > 1), subtasks=(node(f"{n}.1"),)) for n in range(1, count // 2 + 1)
    ]
    return tasks + [node(str(len(tasks) + 1))] * (count % 2)


def long_tasks(size):
    """Tasks that make a file of exactly this size, whose words compress about as well as prose does."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    text = " ".join(chance.choices(words, k=MB // 5))[: MB // 2]
    tasks = [node(str(n), details=text) for n in range(1, 512)]
    spare = size - len(as_file([*tasks, node("512")]))
    return [*tasks, node("512", details="x" * spare)]


@pytest.fixture
def agent(store, project, tmp_path, request):
    started = time.monotonic()
    settings = store and store | {"APM_PROJECT": project.parent.name}
    with capped_server(CAP, tmp_path, settings) as server:
        agent = Agent(server, project)
        agent.settings = settings
        yield agent
        print(f"\n{request.node.name}: peak {server.peak():,} MB, {time.monotonic() - started:.0f} s")


def check_full(agent):
    """Every way in is shut, and the plan can still be worked and made smaller."""
    more = {"title": "One more", "details": "x" * 100}
    refused(agent, "apm_task_modify", "create", **more)
    refused(agent, "apm_task_modify", "add_subtask", id="1", **more)
    refused(agent, "apm_plan", "submit", tasks=[more])
    refused(agent, "apm_plan", "import", content=json.dumps({"tasks": [more]}))
    assert agent.data("apm_task", "get_next")["nextTask"]["id"] == "1"
    agent.set_status("1", "done")
    assert agent.data("apm_dependencies", "validate")["validationResults"]["valid"]
    agent.call("apm_task_modify", "delete", id="2", confirm=True)
    agent.call("apm_plan", "submit", tasks=[more])


def test_the_number_of_tasks(agent):
    source = agent.root / "export.json"
    source.write_bytes(as_file(many_tasks(MOST_TASKS + 1)))
    refused(agent, "apm_plan", "import", input=source.name)
    source.write_bytes(as_file(many_tasks(MOST_TASKS)))
    assert agent.data("apm_plan", "import", input=source.name)["imported"] == {"tasks": 50_000, "subtasks": 50_000}
    check_full(agent)
    agent.create("The last that fits")
    refused(agent, "apm_task_modify", "create", title="One more")


def test_the_size_of_a_plan(agent):
    source = agent.root / "export.json"
    source.write_bytes(as_file(long_tasks(MOST_BYTES + 1)))
    refused(agent, "apm_plan", "import", input=source.name)
    # The database keeps room for the counters' digits.
    source.write_bytes(content := as_file(long_tasks(MOST_BYTES - (32 if agent.settings else 0))))
    assert agent.data("apm_plan", "import", input=source.name)["imported"] == {"tasks": 512, "subtasks": 0}
    agentpm("export", "--force", source, cwd=agent.root, env=agent.settings)
    assert source.read_bytes() == content
    refused(agent, "apm_task_modify", "update", id="1", description="x" * 33)
    refused(agent, "apm_work", "note", id="1", text="x" * 33)
    check_full(agent)


@pytest.mark.parametrize("store", ["files"], indirect=True, scope="module")
@pytest.mark.parametrize(("make", "limit"), [(many_tasks, MOST_TASKS), (long_tasks, MOST_BYTES)], ids=["tasks", "size"])
def test_a_file_edited_by_hand(agent, make, limit):
    agent.plan_file.parent.mkdir()
    agent.plan_file.write_bytes(as_file(make(limit + 1)))
    refused(agent, "apm_task", "get_next")
    agent.plan_file.write_bytes(as_file(make(limit)))
    check_full(agent)


def merged_from_two_sides(folder, tasks):
    """Each side lacks one task of the result, and is within the limits."""
    *shared, one, other = tasks
    done, merged = merge(
        folder, CAP, *map(as_file, (shared, [*shared, one], [*shared, replace(other, dependencies=())]))
    )
    print(f"\nthe largest process so far: peak {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10:,} MB")
    return done, merged


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        pytest.param(many_tasks, MOST_TASKS, id="tasks"),
        pytest.param(long_tasks, MOST_BYTES, id="size"),
    ],
)
def test_a_merge_that_just_fits(project, make, limit):
    done, merged = merged_from_two_sides(project, tasks := make(limit))
    assert done.returncode == 0, done.stderr
    assert [each["id"] for each in json.loads(merged)["tasks"]] == [each.id for each in tasks]


@pytest.mark.parametrize(("make", "limit"), [(many_tasks, MOST_TASKS), (long_tasks, MOST_BYTES)], ids=["tasks", "size"])
def test_a_merge_that_is_over_is_left_to_git(project, make, limit):
    done, merged = merged_from_two_sides(project, tasks := make(limit + 1))
    assert (done.returncode, "at most" in done.stderr) == (2, True), done.stderr
    assert all(each.uid.encode() in merged for each in tasks[-2:])
