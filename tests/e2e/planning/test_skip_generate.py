import pytest

from tests.support.mcp_client import task


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize(("action", "arguments"), [("expand", {"id": "1"}), ("expand_all", {})])
def test_an_expansion_refreshes_the_task_file_unless_told_not_to(claude, action, arguments, skip):
    claude.write_plan(task("1"))
    claude.call("apm_task_modify", action, skipGenerate=skip, **arguments)
    assert claude.get("1")["subtasks"]
    assert claude.plan_file.with_name("task_001.md").exists() is not skip
