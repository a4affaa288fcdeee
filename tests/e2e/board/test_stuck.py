"""Why work waits."""

from playwright.sync_api import expect

from tests.e2e.board.looking import button, card, column, open_task, panel
from tests.support.mcp_client import task


def test_the_panel_and_the_graph_lead_to_a_cancelled_prerequisite_among_hundreds(page, agent):
    chain = [task(1, status="cancelled"), *(task(n, n - 1) for n in range(2, 21))]
    finished = [task(n, status="done") for n in range(21, 500)]
    stuck = task(500, *range(21, 500), 20, priority="high", subtasks=[task("500.1")])
    agent.write_plan(*chain, *finished, stuck)
    expect(page.locator(".idle")).to_contain_text("Nothing is ready")
    expect(page.locator(".idle")).to_contain_text("Cancelled but still needed: #1.")
    button(page.locator(".idle"), "#1").click()
    expect(panel(page).get_by_role("heading", level=2)).to_have_text("Task 1")

    shown = open_task(page, 500)
    expect(column(shown, "Why it waits")).to_contain_text("#1Task 1")
    column(shown, "Subtasks").locator(".task-link").click()
    expect(shown.get_by_role("heading", level=2)).to_have_text("Task 500.1")
    expect(column(shown, "Why it waits")).to_contain_text("#1Task 1")

    button(shown, "Show in the graph").click()
    expect(card(page, 1)).to_contain_text("Cancelled, but needed")
    expect(page.locator(".node:not(.finished)")).to_have_count(20)
    button(page, "Hide finished").click()
    expect(page.locator(".node.finished .title")).to_have_text(["#1 Task 1"])
    button(shown, "Have it worked on").click()
    expect(page.locator(".idle")).to_have_count(0)
    assert agent.get("1")["status"] == "pending"


def test_a_cycle_is_marked_with_its_path_and_mended_from_the_banner(page, agent):
    agent.write_plan(task(1, 3), task(2, 1), task(3, 2), task(4, 3))
    expect(page.locator(".card.cycle")).to_have_count(3)
    banners = page.locator(".banners")
    expect(banners).not_to_contain_text("agentpm")
    button(banners, "See more").click()
    expect(page.locator(".edge.cycle")).to_have_count(3)
    expect(page.locator(".cycle-path")).to_have_text("Cycle: #1 → #2 → #3 → #1")
    button(banners, "Mend it").click()
    button(page.get_by_role("dialog"), "Mend it").click()
    expect(page.locator(".cycle")).to_have_count(0)
    assert agent.data("apm_dependencies", "validate")["validationResults"]["valid"]
