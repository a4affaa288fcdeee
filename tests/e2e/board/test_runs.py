"""Watching and stopping `agentpm run`."""

from playwright.sync_api import expect

from tests.e2e.board.looking import button, card, column
from tests.e2e.board.running import running_board
from tests.support.mcp_client import task
from tests.support.runs import LANDING_ONLY, OWN_FILE, Site, is_alive, script


def test_agents_are_watched_and_one_is_stopped(blank_page, project):
    page = blank_page
    with Site(project) as site, running_board(project, env=site.env) as board:
        site.plan(task("1"), task("2"))
        page.goto(f"{board.url}&view=runs")
        expect(page.get_by_text("No runs yet")).to_be_visible()
        check = script(f"if {LANDING_ONLY} && [ -e t2 ]; then pause landing; fi")
        later = r"printf '\033[32m<b>Later</b>\033[0m\n'"
        agent = f"{OWN_FILE}; pause $APM_TASK_ID; {later}; [ $APM_TASK_ID = 2 ] || pause again"
        run = site.start(agent, "--agents", 2, "--check", check)
        first = page.get_by_label("Attempt at #1")
        expect(first).to_contain_text("Wrote t1", timeout=60_000)
        button(first, "Output").click()
        site.go("1")
        expect(first.get_by_role("log")).to_contain_text("Wrote t1\n<b>Later</b>")
        expect(first.locator(".step")).to_have_text("Working<b>Later</b>")

        site.commit({"moved": "so that the landing is checked again"})
        site.go("2")
        expect(column(page, "Landing queue")).to_contain_text("Task 2", timeout=60_000)
        button(first, "Stop").click()
        button(page, "Stop it").click()
        expect(column(page, "Earlier attempts")).to_contain_text("Parked")
        assert not is_alive(site.agents("1")[0])
        site.go("landing")
        run.end(expect=4)
        expect(page.get_by_role("heading", level=2)).to_contain_text("1 task landed")


def test_approved_work_waits_for_a_person_only_when_no_run_is_landing_it(blank_page, project):
    page = blank_page
    with Site(project) as site, running_board(project, env=site.env) as board:
        site.plan(task("1"))
        check = script(f"if {LANDING_ONLY} && [ -e t1 ]; then pause landing; fi")
        run = site.start(OWN_FILE, "--watch", "--review", "--check", check)
        page.goto(f"{board.url}&view=runs")
        expect(column(page, "Earlier attempts")).to_contain_text("Held", timeout=60_000)
        expect(page.get_by_text("No agent is at work")).to_be_visible()
        site.commit({"moved": "so that the landing is checked again"})
        button(page, "Open the inbox").click()
        button(page, "Approve").click()
        site.reached("landing")
        expect(page.get_by_text("Nothing waits for you")).to_be_visible()
        button(page, "Board").click()
        expect(card(page, 1)).to_contain_text("Landing")

        run.kill()
        page.reload()
        expect(card(page, 1)).to_contain_text("Needs a merge")
        expect(page.locator(".badge")).to_have_text("1")
        site.go("landing")
