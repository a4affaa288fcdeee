"""The last release's calls and commands still work, on today's code and from its own gateway on today's services."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from apm_rpc.client import ADDRESS_VARIABLES
from tests.e2e.release.breaks import assert_nothing_is_missing
from tests.e2e.release.sessions import command_replies, fields, plane_replies, tool_replies
from tests.support.mcp_client import mcp_server
from tests.support.plane.team import settings_for
from tests.support.services import running


def reply_fields(env, folder, plane):
    env = settings_for(plane, plane.wire) | env
    with mcp_server(env) as server:
        replies = [*tool_replies(server, folder), *plane_replies(server, folder, plane.new_project())]
    replies += command_replies(env, folder, plane.new_project())
    return {field for name, reply in replies for field in fields(reply, f"{name} ")}


@pytest.fixture(scope="module")
def before(released, tmp_path_factory, plane):
    return reply_fields(released, tmp_path_factory.mktemp("before"), plane)


def test_each_reply_has_the_fields_that_it_had(before, tmp_path, plane):
    assert "conflict data.conflicts.field. str" in before
    assert_nothing_is_missing(before, reply_fields({}, tmp_path, plane))


def test_each_rpc_serves_the_last_releases_clients(before, released, release_tree, tmp_path, plane):
    with ExitStack() as stack:
        env = settings_for(plane, plane.wire, XDG_DATA_HOME=str(tmp_path / "data"), no_proxy="127.0.0.1")
        services = {"task": stack.enter_context(running("task", env))}
        env["APM_TASK_ADDR"] = services["task"].address
        for name in ("dependency", "brief", "plane-bridge"):
            services[name] = stack.enter_context(running(name, env))
        env |= released | {ADDRESS_VARIABLES[name]: each.address for name, each in services.items()}

        # A plan's `labels` came in Task.extra, and now has a field of its own, which old stubs don't know.
        expected = {field for field in before if not re.match(r"apm_task_modify .*\.labels\. ", field)}
        assert_nothing_is_missing(expected, reply_fields(env, tmp_path, plane))
        example = [sys.executable, release_tree / "examples/grpc/work_a_plan.py", "demo"]
        printed = subprocess.run(example, env=os.environ | env, capture_output=True, text=True, check=True).stdout
        assert printed.endswith("The watch says that 2 is done\nTask 999: NOT_FOUND, TASK_NOT_FOUND\n")

    served = {entry["call"] for each in services.values() for entry in each.logged(event="rpc")}
    protos = "".join(path.read_text("utf-8") for path in release_tree.glob("proto/**/*.proto"))
    assert {*re.findall(r"rpc (\w+)\(", protos)} - {call.rpartition("/")[2] for call in served} == set()
