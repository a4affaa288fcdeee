"""Moving a plan between the stores, and backing the database up, by the commands in the docs."""

import os
import re
import subprocess

import pytest

from tests.support.commands import agentpm
from tests.support.mcp_client import Agent, mcp_server, task, warning_codes
from tests.support.paths import FORMATS, ROOT
from tests.support.postgres import postgres_program, query, shared_postgres
from tests.support.working import new_claim

DOCS = (ROOT / "docs/postgresql.md").read_text("utf-8")
WORK, MODIFY = "apm_work", "apm_task_modify"


def settings(url):
    return {"APM_DATABASE_URL": url, "APM_PROJECT": "shop"}


def shell(command, url, folder):
    path = f"{postgres_program('pg_dump').parent}{os.pathsep}{os.defpath}"
    return subprocess.run(command, shell=True, cwd=folder, env={"PATH": path} | settings(url), capture_output=True)


def documented(name):
    return re.search(rf"^{name} [^`]*", DOCS, re.MULTILINE)[0]


@pytest.fixture
def database(project):
    url = shared_postgres().new_database()
    with mcp_server(settings(url)) as server:
        agent = Agent(server, project)
        agent.url = url
        yield agent


@pytest.mark.parametrize("options", [[], ["--replace"]])
def test_progress_and_claims_survive_the_way_there_and_back(agent, database, project, options):
    agent.write_plan(*(task(each) for each in "123456"))
    finished, released = new_claim(agent), new_claim(agent)
    agent.set_status("3", "in-progress")
    database.call("apm_plan", "import", input=str(agent.plan_file))
    database.call(WORK, "complete", id="1", claimId=finished, text="Built")
    database.call(WORK, "release", id="2", claimId=released)
    held, _ = new_claim(database, id="4"), new_claim(database, id="5")
    database.call(MODIFY, "update", id="6", title="Renamed")
    database.call("apm_dependencies", "add", id="6", dependsOn=database.create("New", status="deferred"))

    agentpm("export", "plan.json", cwd=project, env=settings(database.url))
    moved = agentpm("import", "plan.json", *options, cwd=project)
    assert ("updated 5" in moved.stdout, moved.stderr) == (True, "")
    assert agent.plan_file.read_text() == (project / "plan.json").read_text()
    agent.call(WORK, "complete", id="4", claimId=held, text="Built")
    offered = [agent.data(WORK, "claim", agent="bo")["task"] for _ in range(3)]
    assert [each and each["id"] for each in offered] == ["2", "5", None]


def test_an_old_export_takes_nothing_back_unless_it_replaces_the_plan(agent, project):
    for title in ("Finished", "Reopened", "Renamed"):
        agent.create(title)
    agent.set_status("2", "done")
    held = new_claim(agent, id="1")
    old = agent.plan_file.read_text()
    agent.call(WORK, "complete", id="1", claimId=held, text="Built")
    agent.set_status("2", "pending")
    agent.call(MODIFY, "update", id="3", title="Another name")
    new_claim(agent, id=agent.create("Later"))
    present = agent.plan_file.read_text()

    reply = agent.call("apm_plan", "import", content=old)
    assert (warning_codes(reply), agent.plan_file.read_text()) == (["SOURCE_DIFFERS", "NOT_IN_SOURCE"], present)
    assert warning_codes(agent.call("apm_plan", "import", content=old, replace=True)) == ["TASKS_REMOVED"]
    assert [each["status"] for each in agent.stored()["tasks"]] == ["in-progress", "done", "pending"]
    agent.call("apm_plan", "undo")
    assert (agent.plan_file.read_text(), agent.get("4")["claim"]["agent"]) == (present, "ana")


def test_a_backup_is_restored_whole_into_a_database_in_use(database, project):
    database.create("Kept")
    held, history = new_claim(database), database.data("apm_plan", "history")["changes"]
    assert shell(documented("pg_dump"), database.url, project).returncode == 0
    url = shared_postgres().new_database()
    with mcp_server(settings(url)) as server:
        target = Agent(server, project)
        target.create("Made before the restore")
        dump = project / "agentpm.dump"
        whole = dump.read_bytes()
        dump.write_bytes(whole[:-200])
        assert shell(documented("pg_restore"), url, project).returncode != 0
        assert target.get("1")["title"] == "Made before the restore"

        dump.write_bytes(whole)
        assert shell(documented("pg_restore"), url, project).returncode == 0
        assert target.get("1") == database.get("1")
        assert target.data("apm_plan", "history")["changes"] == history
        assert warning_codes(target.call(WORK, "complete", id="1", claimId=held, text="Built")) == []


def test_a_backup_of_version_1_is_restored_over_the_present_tables(database, project):
    old = shared_postgres().new_database()
    query(old, (FORMATS / "v1/postgres.sql").read_text("utf-8"))
    database.create()
    assert shell(documented("pg_dump"), old, project).returncode == 0
    assert shell(documented("pg_restore"), database.url, project).returncode == 0
    database.call(WORK, "complete", id="2", claimId="claim-b62cecaed61d44cd8c19", text="Built")


@pytest.mark.parametrize("load", ["pg_dump {} | psql", "pg_dump --format=custom {} | pg_restore --dbname"])
def test_a_bare_restore_into_tables_that_exist_is_whole(database, project, load):
    source = shared_postgres().new_database()
    with mcp_server(settings(source)) as server:
        original = Agent(server, project)
        original.create("Claimed")
        held, history = new_claim(original), original.data("apm_plan", "history")["changes"]
    assert database.error("apm_task", "get_all")["code"] == "PLAN_NOT_FOUND"
    assert b"already exists" in shell(f'{load.format(source)} "$APM_DATABASE_URL"', database.url, project).stderr
    assert database.data("apm_plan", "history")["changes"] == history
    assert database.error(WORK, "claim", agent="bo", id="1")["code"] == "TASK_CLAIMED"
    assert warning_codes(database.call(WORK, "complete", id="1", claimId=held, text="Built")) == []


def test_a_plan_that_has_lost_its_history_is_read_only_until_it_is_made_again(database, project):
    database.create("Claimed")
    new_claim(database)
    query(database.url, "DELETE FROM apm_task.changes")
    assert warning_codes(database.call("apm_task", "get_all")) == ["RESTORE_INCOMPLETE"]
    assert database.error(MODIFY, "update", id="1", title="Renamed")["code"] == "PLAN_UNREADABLE"

    agentpm("export", "plan.json", cwd=project, env=settings(database.url))
    query(database.url, documented("DELETE"))
    agentpm("import", "plan.json", cwd=project, env=settings(database.url))
    assert warning_codes(database.call(MODIFY, "update", id="1", title="Renamed")) == []


def test_deleting_a_plan_leaves_none_of_its_rows(database):
    database.create()
    new_claim(database)
    query(database.url, documented("DELETE"))
    tables = ("tasks", "claims", "changes", "edits", "writes")
    assert [name for name in tables if query(database.url, f"SELECT FROM apm_task.{name}")] == []
