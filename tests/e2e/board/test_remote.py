"""The board in front of services that run elsewhere."""

from playwright.sync_api import expect

from tests.e2e.board.looking import button, card, titles
from tests.e2e.board.running import running_board
from tests.support.mcp_client import Agent, task
from tests.support.services import running


def test_an_undo_that_met_an_outage_can_be_tried_again(blank_page, server, tmp_path):
    page = blank_page
    Agent(server, tmp_path).write_plan(task(1), task(2))
    with running("task") as service, running_board(tmp_path, env={"APM_TASK_ADDR": service.address}) as board:
        page.goto(board.url)
        for number in (1, 2):
            card(page, number).press("Shift+ArrowRight")
            expect(titles(page, "In progress")).to_have_count(number)
        service.stop()
        expect(page.locator(".connection")).to_have_text("Offline")
        page.keyboard.press("u")
        expect(page.locator(".toast")).to_contain_text("can't be reached")
        service.restart()
        expect(page.locator(".connection")).to_have_text("Live")
        page.keyboard.press("u")
        expect(titles(page, "Pending")).to_have_text(["Task 2"])


def test_a_critical_path_that_cannot_be_renewed_is_called_out_of_date(blank_page, server, tmp_path):
    page, agent = blank_page, Agent(server, tmp_path)
    agent.write_plan(task(1), task(2, 1))
    with running("task") as tasks, running("dependency", {"APM_TASK_ADDR": tasks.address}) as dependencies:
        env = {"APM_TASK_ADDR": tasks.address, "APM_DEPENDENCY_ADDR": dependencies.address}
        with running_board(tmp_path, env=env) as board:
            page.goto(board.url)
            button(page, "Graph").click()
            expect(page.locator(".node.critical")).to_have_count(2)
            dependencies.stop()
            agent.create()
            expect(page.get_by_text("The critical path is not up to date")).to_be_visible()
