"""Other stores, and repositories as people really have them."""

import os

from tests.support.mcp_client import task
from tests.support.postgres import shared_postgres
from tests.support.runs import OWN_FILE


def test_a_plan_in_postgresql_through_a_kill(site):
    site.env |= {"APM_DATABASE_URL": shared_postgres().new_database(), "APM_PROJECT": "shop"}
    site.apm("add", "First")
    site.apm("add", "Second")
    site.apm("depend", "2", "1")
    agent = 'echo $N > t$APM_TASK_ID; apm note $APM_TASK_ID "Agent $N" && [ $APM_TASK_ID$N != 11 ] || pause agent'
    running = site.start(agent)
    site.reached("agent")
    running.kill()
    site.run(agent, "--check", 'test -z "$APM_DATABASE_URL"')
    assert site.subjects() == ["Task 1: First", "Task 2: Second"]
    assert "Agent 1" in site.prompt("1", 2)


def test_every_kind_of_change_to_files_lands(site):
    (site.root / "folder").mkdir()
    site.commit({"folder/inner": "x", "file": "x", "script": "x"})
    site.plan(task("1", title="Café\n\x1b[31m # --amend"))
    agent = (
        "rm -r folder file; echo y > folder; mkdir file; echo y > file/inner; chmod +x script; ln -s .. link;"
        "echo y > \"$(printf 'a\\377\\nb')\"; echo y > ':(glob)*'; echo y > ' -x'; : > empty; printf 'raw \\377\\0'"
    )
    site.run(agent)
    names = {".git", ".gitignore", "apm-artifacts", "shared", "folder", "file", "script", "link", "empty"}
    assert {path.name for path in site.root.iterdir()} == names | {os.fsdecode(b"a\xff\nb"), ":(glob)*", " -x"}
    assert ((site.root / "folder").read_text(), (site.root / "file/inner").read_text()) == ("y\n", "y\n")
    assert (os.access(site.root / "script", os.X_OK), (site.root / "link").is_symlink()) == (True, True)
    assert site.subjects()[-1] == "Task 1: Café \ufffd[31m # --amend"


def test_a_tracked_plan_no_identity_and_a_persons_staged_work(site):
    site.plan(task("1"), task("2"))
    site.git("add", "--force", "apm-artifacts/artifacts.json")
    site.git("commit", "--message", "Track the plan")
    site.git("config", "--remove-section", "user")
    site.git("config", "user.useConfigOnly", "true")
    (site.root / "shared").write_text("staged\n")
    site.git("add", "shared")
    site.run(OWN_FILE, "--agents", 2)
    assert site.statuses() == {"1": "done", "2": "done"}
    assert site.git("diff", "--cached", "--name-only") == "shared"


def test_from_a_linked_worktree_it_lands_on_that_branch(site):
    site.plan(task("1"))
    site.git("worktree", "add", "-b", "feature", "../feature")
    main, site.root = site.root, site.root.with_name("feature")
    site.run()
    assert ((site.root / "t1").exists(), (main / "t1").exists()) == (True, False)


def test_nothing_lands_under_a_rebase(site):
    site.commit({"other": "x"})
    site.plan(task("1"))
    site.git("rebase", "--exec", "false", "HEAD~", check=False)
    assert site.run(OWN_FILE, "--into", "main", expect=4).inbox() == {"1": "landing"}
    site.git("rebase", "--continue")
    site.run()
    assert site.files() == {"other", "t1"}


def test_a_branch_that_a_person_has_mended_and_still_has_checked_out_lands_as_it_is(site):
    site.plan(task("1"))
    site.run(OWN_FILE, "--review", expect=4)
    site.git("checkout", "agentpm/task-1")
    site.commit({"mended": "x"})
    site.apm("approve", "1")
    site.run(OWN_FILE, "--into", "main")
    assert (site.files(), site.git("branch", "--show-current")) == ({"mended", "t1"}, "agentpm/task-1")
    assert site.git("status", "--porcelain") == ""


def test_work_that_a_person_merges_is_tidied_and_not_landed_again(site):
    site.plan(task("1"))
    site.run(OWN_FILE, "--review", expect=4)
    site.git("merge", "--no-ff", "agentpm/task-1")
    tip = site.git("rev-parse", "main")
    site.apm("approve", "1")
    site.run()
    assert site.git("rev-parse", "main") == tip
    site.assert_tidy()


def test_with_no_plan_nothing_starts(site):
    assert [each["error"]["code"] for each in site.run(expect=3).events] == ["PLAN_NOT_FOUND"]
    assert not site.state.exists()
