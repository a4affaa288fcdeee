"""What must hold of any import, into an empty plan or one in use."""

import json

from hypothesis import strategies as st

from apm_errors import ApmError
from apm_task.adapters.importers.detection import read_sources
from apm_task.adapters.importers.foreign import File
from apm_task.adapters.plan_format.document import write_plan
from apm_task.domain.imports.importing import import_sources
from tests.support.mcp_client import task
from tests.support.plan_files import content, loaded
from tests.support.random_edits import nodes

IN_USE = json.dumps({"tasks": [task("1", title="Ours", subtasks=[task("1.1")]), task("3", "1", "9")]}).encode()
HOMES = st.sampled_from([b"", IN_USE])


def check_import(home, *files):
    """Give how many tasks and subtasks arrived, or nothing if the files are refused."""
    plan = loaded(home)
    own = list(plan.tasks)
    try:
        sources = read_sources([File(*each) for each in files], "")
    except ApmError as error:
        if error.code in ("PLAN_UNREADABLE", "PLAN_EMPTY", "INVALID_ARGUMENT", "FORMAT_TOO_NEW"):
            return None
        raise
    result, _ = import_sources(plan, sources)
    offered = [node for source in sources for node in source.nodes]
    assert list(plan.tasks)[: len(own)] == own
    assert sorted(node.title for node in nodes(plan)[sum(len(each.subtasks) + 1 for each in own) :]) == sorted(
        node.title for node in offered
    )
    is_exact_copy = sources[0].format == "agentpm" and not home
    assert is_exact_copy or not plan.repeated_ids
    assert not home or plan.by_id("9") is None  # our dangling edge has not come to mean one of theirs

    written = write_plan(plan.tasks, plan.header, plan.counters)
    reopened = loaded(written)
    assert reopened.size == plan.size
    assert list(map(content, reopened.tasks)) == list(map(content, plan.tasks))
    assert import_sources(reopened, sources)[0].added == (0, 0)
    assert write_plan(reopened.tasks, reopened.header, reopened.counters) == written
    return sum(result.added)
