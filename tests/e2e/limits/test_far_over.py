"""Input that is far over a limit is refused before it is built. `just limits` runs all of it, and prints the costs."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from tests.e2e.limits.capped import MB, capped_command
from tests.e2e.limits.refusals import only_on_request
from tests.support.http_client import remote_agent
from tests.support.services import running

CAP = 2048 * MB
MILLION = 1_000_000
TASK = '{"id": #, "title": "Task #", "description": "Do it", "status": "pending", "dependencies": [], "subtasks": []}'
ISSUE = '{"id": "bd-#", "title": "Task #", "status": "open", "priority": 2, "issue_type": "task"}'


def many(entry, count=MILLION, between=",\n"):
    return between.join(entry.replace("#", str(number)) for number in range(1, count + 1))


SOURCES = {
    "task master": ("tasks.json", lambda: f'{{"master": {{"tasks": [{many(TASK)}]}}}}'),
    "tags": ("tasks.json", lambda: f'{{"tags": {{"a": {{"Tasks": [{many(TASK)}]}}}}}}'),
    "keyed": ("tasks.json", lambda: '{"tasks": {' + many('"#": {"title": "Task #"}') + "}}"),
    "subtasks": ("tasks.json", lambda: "[" + many('{"subtasks": [' + many(TASK, 1000) + "]}", 1000) + "]"),
    "hand-edited": ("tasks.json", lambda: f'\ufeff{{"tasks": [{many(TASK)},]}}'),
    "export": ("artifacts.json", lambda: f'{{"tasks": [{many(TASK)}], "metadata": {{"apm": {{}}}}}}'),
    "beads": ("issues.jsonl", lambda: many(ISSUE, between="\n")),
    "beads list": ("issues.json", lambda: f"[{many(ISSUE)}]"),
    "spec-kit": ("tasks.md", lambda: many("- [ ] T0# [P] Task #", between="\n")),
    "spec-kit table": ("tasks.md", lambda: "| Id | Task |\n|-|-|\n" + many("| T0# | Task # |", between="\n")),
}
EMPTY_ENTRIES = b'{"tasks": [' + b"{}," * 15 * MILLION + b"{}]}"


def check_refused(folder, *arguments):
    started = time.monotonic()
    with subprocess.Popen([*capped_command(CAP), *arguments], cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        said = " ".join(process.stderr.read().split())
        _, status, used = os.wait4(process.pid, 0)
    took = f"{time.monotonic() - started:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of processor time"
    print(f"\n{os.environ['PYTEST_CURRENT_TEST'].partition('::')[2]}: {took}")
    assert os.waitstatus_to_exitcode(status) == 2, said
    assert re.search("at most 100,000 tasks|over the limit of 256 MB", said)
    assert "Traceback" not in said


@only_on_request
@pytest.mark.parametrize("source", SOURCES)
def test_an_import_of_a_million_tasks(project, source):
    name, make = SOURCES[source]
    (project / name).write_text(make())
    check_refused(project, "import", name)
    assert [path.name for path in project.iterdir()] == [name]
    (project / name).unlink()


@only_on_request
def test_a_backlog_of_a_million_files(project):
    (folder := project / "backlog/tasks").mkdir(parents=True)
    for number in range(MILLION):  # links, since a disk may not have a million inodes to spare
        if number % 50_000 == 0:
            (original := folder / f"task-{number}.md").write_text("---\nid: task-1\ntitle: A\n---\n")
        else:
            os.link(original, f"{folder}/task-{number}.md")
    check_refused(project, "import")
    subprocess.run(["rm", "-r", folder], check=True)


def test_a_plan_of_empty_entries(project):
    (plan := project / "apm-artifacts/artifacts.json").parent.mkdir()
    plan.write_bytes(EMPTY_ENTRIES)
    check_refused(project, "list")
    assert plan.read_bytes() == EMPTY_ENTRIES


@pytest.mark.parametrize("side", ["base", "ours", "theirs"])
def test_a_merge_with_a_file_of_3_gb(project, side):
    for name in ("base", "ours", "theirs"):
        (project / name).write_text(json.dumps({"tasks": [name]}))
    os.truncate(project / side, 3072 * MB)
    before = (project / "ours").stat()
    check_refused(project, "merge-driver", "base", "ours", "theirs")
    assert (project / "ours").stat() == before


@only_on_request
def test_imports_over_http_do_not_grow_the_server(store, tmp_path):
    count = 900_000
    contents = [
        '{"tasks": [' + many('{"id":#,"title":"T"}', count, ",") + "]}",
        '{"metadata": {"apm": {}}, "tasks": [' + many('{"id":#}', count, ",") + "]}",
        many('{"id":"#","title":"T"}', count, "\n"),
        many("- [ ] T0# Task", count, "\n"),
    ]
    with (
        running("gateway", store | {"APM_DATA_DIR": tmp_path}, command=capped_command(CAP)) as gateway,
        remote_agent(f"{gateway.address}/mcp/shop") as agent,
    ):
        agent.create()
        before = memory_of(gateway, "VmRSS")
        for content in contents * 2:
            started, used = time.monotonic(), processor_time(gateway)
            assert agent.error("apm_plan", "import", content=content)["code"] == "LIMIT_EXCEEDED"
            took = f"{time.monotonic() - started:.1f} s, {processor_time(gateway) - used:.1f} s of processor time"
            print(f"\n{took}, {before} MB before, {memory_of(gateway, 'VmRSS')} MB after")
        print(f"peak {memory_of(gateway, 'VmHWM')} MB")
        assert memory_of(gateway, "VmRSS") < before + 200
        assert agent.create() == "2"


def processor_time(server):
    user, system = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def memory_of(server, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) >> 10
