import json

from tests.support.mcp_client import task, warning_codes


def ids(rows):
    return [row["id"] for row in rows]


def test_a_missing_plan_is_an_error_that_leaves_no_trace(agent):
    assert agent.error("apm_task", "get_all")["code"] == "PLAN_NOT_FOUND"
    assert agent.error("apm_task_modify", "delete", id="1")["code"] == "PLAN_NOT_FOUND"
    assert list(agent.root.iterdir()) == []


def test_pages_hold_every_task_once_though_the_plan_changes_between_them(agent):
    agent.write_plan(*(task(str(n), description='"é\n' * 40) for n in range(1, 601)))
    seen, cursor = [], None
    while True:
        data = agent.data("apm_task", "get_all", cursor=cursor)
        seen += ids(data["tasks"])
        if not (cursor := data.get("nextCursor")):
            break
        agent.call("apm_task_modify", "delete", id=seen[-1])
    assert seen == [str(n) for n in range(1, 601)]
    assert len(agent.data("apm_task", "get_all", limit=7)["tasks"]) == 7
    assert agent.error("apm_task", "get_all", cursor="nonsense")["code"] == "INVALID_ARGUMENT"
    overview = agent.data("apm_task", "get_next")
    assert overview["allTasksTruncated"] is True
    assert 7_500 < len(json.dumps(overview["allTasks"], separators=(",", ":"))) <= 8_000


def test_an_oversized_task_is_read_in_parts_and_never_cut_in_silence(agent):
    details = 'A "quoted" line \\ with é and 🙂\n' * 4_300
    agent.write_plan(task("1", details=details, description=details, subtasks=[task(n) for n in range(1, 400)]))
    parts, cursor = [], None
    while True:
        data = agent.data("apm_task", "get_single", id="1", cursor=cursor)
        parts.append(data["part"])
        if not (cursor := data.get("nextCursor")):
            break
    whole = json.loads("".join(parts))
    assert (whole["details"], len(whole["subtasks"])) == (details, 399)
    for tool, action, arguments in [
        ("apm_task", "get_next", {}),
        ("apm_task", "get_all", {"withSubtasks": True}),
        ("apm_task_modify", "update", {"id": "1", "title": "New"}),
    ]:
        assert "REPLY_TRUNCATED" in warning_codes(agent.call(tool, action, **arguments))
    assert "[…cut; " in agent.data("apm_work", "claim", agent="a")["context"]
    assert agent.stored()["tasks"][0]["details"] == details


def test_an_outside_edit_shows_on_the_next_call_even_at_the_same_size(agent):
    agent.create("aaaa")
    for old, new in zip("abcdefgh", "bcdefghi", strict=True):
        agent.plan_file.write_text(agent.plan_file.read_text().replace(f'"{old * 4}"', f'"{new * 4}"'))
        reply = agent.call("apm_task", "get_single", id="1")
        assert (reply["data"]["task"]["title"], warning_codes(reply)) == (new * 4, [])


def test_a_row_too_large_for_a_reply_is_still_listed(agent):
    agent.write_plan(task("1", title="t" * 60_000, description="d" * 60_000), task("2"))
    first = agent.data("apm_task", "get_all")
    assert ids(first["tasks"] + agent.data("apm_task", "get_all", cursor=first["nextCursor"])["tasks"]) == ["1", "2"]
