"""A client that we did not write connects with what `agentpm init` wrote."""

import json
import os
import subprocess

import pytest

from tests.support.paths import ROOT
from tests.support.programs import program


@pytest.mark.parametrize(("client", "config"), [("claude", ".mcp.json"), ("cursor", ".cursor/mcp.json")])
def test_the_inspector_lists_the_tools_and_adds_a_task(run, project, tmp_path, client, config):
    inspector = program("mcp-inspector", ROOT / ".tools/inspector/node_modules/.bin", ".ci/inspector")

    def inspect(*arguments):
        command = [inspector, "--cli", "--config", config, "--server", "agentpm", "--method", *arguments]
        env = os.environ | {"HOME": str(tmp_path)}
        done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    run("init", "--client", client)
    assert {"apm_task", "apm_work", "apm_plan"} <= {tool["name"] for tool in inspect("tools/list")["tools"]}
    arguments = ["action=create", "title=From the Inspector", f"projectRoot={project}"]
    inspect("tools/call", "--tool-name", "apm_task_modify", "--tool-arg", *arguments)
    assert "From the Inspector" in run("next").stdout
