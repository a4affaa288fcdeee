"""What `tools/list` costs an agent, and what clients need of it."""

import json

import pytest

from tests.support.mcp_client import mcp_server


def listed_by(server):
    return [tool.model_dump(by_alias=True, exclude_none=True) for tool in server.request("list_tools").tools]


def compact(tools):
    return json.dumps(tools, separators=(",", ":"))


@pytest.fixture(scope="module")
def with_plane():
    with mcp_server({"PLANE_API_KEY": "unused"}) as server:  # listing asks Plane nothing
        return listed_by(server)


def test_the_list_is_under_14_kb_without_plane_and_21_kb_with_it(server, with_plane):
    assert len(compact(listed_by(server))) < 14_000
    assert "plane_sync" in [tool["name"] for tool in with_plane]
    assert len(compact(with_plane)) < 21_000


def test_a_worker_is_listed_what_it_needs_in_under_6_kb():
    with mcp_server({"PLANE_API_KEY": "unused"}, options=["--tools", "worker"]) as server:
        tools = listed_by(server)
    assert len(compact(tools)) < 6_000
    actions = {tool["name"]: tool["inputSchema"]["properties"].get("action", {}).get("enum") for tool in tools}
    assert {"claim", "note", "complete", "release", "context"} <= set(actions["apm_work"])
    assert "create" in actions["apm_task_modify"]
    assert "delete" not in actions["apm_task_modify"]
    assert not {"apm_plan", "apm_project_brief_create", "plane_sync"} & set(actions)


def test_schemas_are_flat_and_carry_hints(with_plane):
    assert not [word for word in ('"$ref"', '"$schema"', '"anyOf"', '"oneOf"') if word in compact(with_plane)]
    for tool in with_plane:
        assert {"readOnlyHint", "destructiveHint"} <= set(tool["annotations"])
        for schema in tool["inputSchema"]["properties"].values():
            assert isinstance(schema["type"], str)
            assert schema["type"] != "array" or "items" in schema
