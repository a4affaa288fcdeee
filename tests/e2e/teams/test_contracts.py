"""What is offered to gRPC clients: the examples, the reference, and the check against breaking them."""

import json
import os
import re
import shutil
import subprocess
import sys

from scripts.generate_proto_reference import reference
from tests.support.commands import git
from tests.support.paths import ROOT
from tests.support.programs import PATH, program


def run(*command, cwd=ROOT, expect=0, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | {"PATH": PATH} | env, capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout


def test_the_python_example(deployment, name):
    settings = {"APM_TOKEN": deployment.tokens.add("example", name), "no_proxy": "127.0.0.1", **deployment.addresses}
    assert run(sys.executable, "examples/grpc/work_a_plan.py", name, **settings).splitlines() == [
        "The plan has 2 tasks",
        "Claimed 1: Design the schema",
        "The watch says that 1 is done",
        "Claimed 2: Build the API",
        "The watch says that 2 is done",
        "Task 999: NOT_FOUND, TASK_NOT_FOUND",
    ]


def test_the_grpcurl_example_adds_its_task_once(deployment):
    program("grpcurl")
    settings = {"APM_TOKEN": deployment.tokens.add("grpcurl", "grpcurl-example"), **deployment.addresses}
    for _ in range(2):
        printed = run("sh", "examples/grpc/grpcurl.sh", **settings)
        assert "apm_contracts.task.v1.WorkService\n" in printed
        assert '"SERVING"' in printed
        last = json.loads(printed[printed.rindex("\n{") :])
        assert (last["task"]["title"], last["stats"]["total"]) == ("Try grpcurl", 1)


def test_the_reference_has_every_rpc_and_no_dead_link():
    text = reference()
    protos = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "proto").rglob("*.proto"))
    assert set(re.findall(r"\| `(\w+)` \|.*\| (?:read|write) \| \w", text)) == set(re.findall(r"rpc (\w+)\(", protos))
    anchors = {heading.replace(".", "").lower() for heading in re.findall("^### (.*)", text, re.MULTILINE)}
    assert set(re.findall(r"\]\(#(.*?)\)", text)) <= anchors


def test_a_breaking_change_is_caught_before_and_after_its_commit(project):
    def check(expect):
        return run(sys.executable, ROOT / "scripts/check_breaking.py", cwd=project, expect=expect)

    def commit():
        git(project, "add", ".")
        git(project, "commit", "--message=Change")

    proto = project / "proto/a.proto"
    proto.parent.mkdir()
    shutil.copy(ROOT / "buf.yaml", project)
    proto.write_text('syntax = "proto3"; message A { string id = 1; }')
    git(project, "init")
    commit()
    release = git(project, "rev-parse", "HEAD").stdout.strip()
    (project / "pyproject.toml").write_text(f'tool.agentpm.last-release = "{release}"')
    proto.write_text('syntax = "proto3"; message A { string id = 1; string title = 2; }')
    commit()
    proto.write_text('syntax = "proto3"; message A { string id = 1; int32 title = 2; }')
    assert check(0) == ""  # that field was never released
    proto.write_text('syntax = "proto3"; message A { int32 id = 1; }')
    assert '"id"' in check(100)
    commit()
    (project / "later").touch()
    commit()
    assert '"id"' in check(100)

    (project / "pyproject.toml").write_text(f'tool.agentpm.last-release = "{"0" * 40}"')
    assert "lacks the last release" in check(0)
