"""The page follows the plan, whoever changes it."""

import pytest
from playwright.sync_api import expect

from tests.e2e.board.looking import button, card, column, open_task, requirements, titles
from tests.e2e.board.running import running_board
from tests.support.mcp_client import Agent, task


def test_an_agents_work_shows_as_it_happens(page, agent):
    agent.create("Write the parser")
    agent.create("Use the parser", dependencies="1")
    expect(titles(page, "Pending")).to_have_text(["Write the parser", "Use the parser"])
    expect(card(page, 1)).to_contain_text("Ready")
    expect(card(page, 2)).to_contain_text("Waits for #1")

    claim = agent.data("apm_work", "claim", agent="builder", leaseSeconds=1790)["claim"]["claimId"]
    expect(card(column(page, "In progress"), 1)).to_contain_text("builder29m left")
    expect(column(page, "Agents at work")).to_contain_text("Write the parser")

    shown = open_task(page, 1)
    agent.call("apm_work", "complete", id="1", claimId=claim, text="It **parses**", commit="abc123", evidence="9 tests")
    expect(titles(page, "Done")).to_have_text(["Write the parser"])
    expect(card(page, 2)).to_contain_text("Ready")
    expect(column(page, "Agents at work")).to_have_count(0)
    expect(column(shown, "Result")).to_contain_text("It parsesCommit abc123Reported evidence: 9 testsNo check ran")
    expect(column(shown, "History")).to_contain_text("1: in-progress → done")
    expect(page.get_by_role("banner").first).to_contain_text("1 of 2 done")

    agent.call("apm_task_modify", "delete", id="1", confirm=True)
    expect(shown).to_contain_text("This task is not in the plan")
    expect(page.locator(".card")).to_have_count(1)


def test_a_task_is_ready_again_when_its_lease_ends(page, agent):
    agent.create()
    agent.call("apm_work", "claim", agent="slow", leaseSeconds=2)
    expect(card(page, 1)).to_contain_text("lease over")
    expect(button(page, "Ready 1")).to_be_visible()


def test_the_holder_of_a_subtask_is_shown(page, agent):
    agent.write_plan(task(1, type="epic", subtasks=[task("1.1"), task("1.2")]))
    expect(card(page, 1)).to_be_visible()
    agent.call("apm_work", "claim", agent="builder")
    expect(column(page, "Agents at work")).to_contain_text("#1.1 Task 1.1")
    assert agent.get("1")["subtasks"][0]["claim"]["agent"] == "builder"


def test_a_parked_task_shows_its_question(page, agent):
    agent.create()
    agent.call("apm_work", "ask", id="1", text="Euros or cents?")
    expect(card(column(page, "Deferred"), 1)).to_contain_text("Needs an answer")
    expect(column(open_task(page, 1), "Notes")).to_contain_text("Euros or cents?")
    agent.call("apm_work", "answer", id="1", text="Cents")
    expect(card(column(page, "Pending"), 1)).to_contain_text("Ready")


def test_an_edit_of_the_file_shows_and_the_open_task_stays_open(page, agent):
    agent.write_plan(task(1), task(2))
    shown = open_task(page, 2)
    agent.write_plan(task(2, title="Renamed by hand", status="review", description="New words"))
    expect(titles(page, "Review")).to_have_text(["Renamed by hand"])
    expect(titles(page, "Pending")).to_have_count(0)
    expect(shown).to_contain_text("New words")


@pytest.mark.parametrize("script", ["", "delete Element.prototype.moveBefore"], ids=["moveBefore", "older browsers"])
def test_a_card_keeps_the_focus_while_the_column_is_reordered(page, agent, script):
    page.evaluate(script)
    for title in "ABCD":
        agent.create(title)
    expect(titles(page, "Pending")).to_have_count(4)
    card(page, 4).focus()
    for priority, order in [("high", "DABC"), ("low", "ABCD")]:
        agent.call("apm_task_modify", "update", id="4", priority=priority)
        expect(titles(page, "Pending")).to_have_text(list(order))
        expect(card(page, 4)).to_be_focused()


def test_an_unreadable_plan_is_shown_as_such_until_it_is_mended(page, agent):
    agent.write_plan(task(1))
    expect(card(page, 1)).to_be_visible()
    broken = '{"tasks": [\n<<<<<<< HEAD\n'
    agent.plan_file.write_text(broken)
    expect(page.get_by_role("main")).to_contain_text("The plan can't be read")
    expect(page.get_by_role("main")).to_contain_text("line 2")
    assert agent.plan_file.read_text() == broken
    agent.write_plan(task(7))
    expect(titles(page, "Pending")).to_have_text(["Task 7"])


def test_a_damaged_plan_is_drawn_whole_with_its_warnings(page, agent):
    agent.write_plan(task(1, 2), task(2, 1), task(3, 99), task(3, title="Twin"), task(4, 4))
    expect(titles(page, "Pending")).to_have_count(5)
    expect(page.locator(".banners")).to_contain_text("99")
    page.keyboard.press("2")
    expect(page.locator(".node")).to_have_count(5)
    expect(page.locator(".edge")).to_have_count(2)


def test_progress_by_requirement(page, agent):
    serving = {"apm": {"requirements": ["R1"]}}
    tasks = task(1, status="done", **serving), task(2, **serving), task(3)
    agent.write_plan(*tasks, metadata=requirements("Sign in", "Sign out") | {"projectName": "Shop"})
    expect(page).to_have_title("Shop · AgentPM")
    button(page, "Requirements").click()
    expect(page.get_by_role("article", name="R1")).to_contain_text("50%")
    expect(page.get_by_role("article", name="R2")).to_contain_text("No task serves it")
    agent.set_status("2", "done")
    expect(page.get_by_role("article", name="R1")).to_contain_text("100%")
    button(page, "Show the 1 task without a requirement").click()
    expect(page.locator(".card .title")).to_have_text(["Task 3"])


def test_a_page_says_when_its_board_stops_and_takes_the_next_runs_key(blank_page, server, project):
    Agent(server, project).create("Still here")
    with running_board(project) as first:
        blank_page.goto(first.url)
        expect(card(blank_page, 1)).to_be_visible()
    expect(blank_page.locator(".banners")).to_contain_text("may be out of date")
    with running_board(project, "--no-open", "--port", first.port) as second:
        expect(blank_page.get_by_role("main")).to_contain_text("This page needs the board's key")
        blank_page.goto(second.url)
        expect(card(blank_page, 1)).to_be_visible()
        assert second.key not in blank_page.url
