"""A stray click or key changes nothing that the person did not mean to."""

from playwright.sync_api import expect

from tests.e2e.board.looking import button, card, column, open_task, panel, titles
from tests.support.mcp_client import task


def test_an_undo_beyond_the_open_task_asks_first_and_can_be_redone(page, agent):
    agent.call("apm_plan", "submit", tasks=[{"title": f"Task {n}"} for n in range(1, 8)])
    undo = button(open_task(page, 1), "Undo added 7 tasks")
    undo.click()
    expect(page.get_by_role("dialog")).to_contain_text("It affects 7 tasks")
    button(page, "Cancel").click()
    expect(undo).to_be_focused()
    assert len(agent.stored()["tasks"]) == 7
    undo.click()
    button(page, "Undo it").click()
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    button(page.locator(".toast"), "Redo").click()
    expect(titles(page, "Pending")).to_have_count(7)


def test_activity_holds_still_names_a_delete_and_is_searched(page, agent):
    agent.write_plan(task(1, title="Café menu"), *(task(n, 1) for n in range(2, 7)))
    agent.call("apm_task_modify", "delete", id="1", confirm=True)
    button(page, "Activity").click()
    rows = page.locator(".changes .summary")
    expect(rows).to_have_text(['removed 1 "Café menu"; changed 5 tasks'])
    rows.first.hover()
    agent.set_status("2", "done")
    expect(page.get_by_text("1 new")).to_be_visible()
    expect(rows).to_have_count(1)
    page.get_by_label("Search activity").click()
    expect(rows).to_have_count(2)
    page.keyboard.type("menu cafe")
    expect(rows).to_have_count(1)


def test_a_double_click_acts_once_and_the_focus_survives_an_undo(page, agent):
    agent.write_plan(task(1))
    card(page, 1).press("Shift+ArrowRight")
    expect(card(column(page, "In progress"), 1)).to_be_focused()
    page.keyboard.press("u")
    expect(card(column(page, "Pending"), 1)).to_be_focused()
    page.keyboard.press("p")
    button(page, "Activity").click()
    button(page, "Undo 1: changed priority").dblclick(delay=300)
    expect(button(page, "Redo 1: changed priority")).to_be_focused()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert agent.get("1")["priority"] == "medium"


def test_a_double_click_on_a_task_that_the_panel_covers_focuses_the_graph(page, agent):
    agent.write_plan(task(1), *(task(n, n - 1) for n in range(2, 6)), task(6))
    button(page, "Graph").click()
    assert card(page, 5).bounding_box()["x"] > 1400 - 430
    card(page, 5).dblclick(delay=100)
    expect(page.locator(".extent")).to_contain_text("around #5")


def test_adding_again_after_a_lost_reply_adds_once(page, agent):
    def lose(route):
        route.fetch()
        route.fulfill(status=404, json={"error": {"code": "UNAVAILABLE", "message": "No answer"}})

    page.route("**/api/add", lose, times=1)
    button(page, "Add a task").click()
    page.get_by_label("Title").fill("Once")
    button(page, "Add task").click()
    expect(page.get_by_role("dialog")).to_contain_text("No answer")
    button(page, "Add task").click()
    expect(page.locator(".toast")).to_contain_text("Added #1")
    assert [each["title"] for each in agent.stored()["tasks"]] == ["Once"]


def test_cancelling_what_others_need_asks_first_and_keys_act_on_the_open_task(page, agent):
    agent.write_plan(task(1), task(2, 1), task(3, 1, status="done"))
    card(page, 1).drag_to(column(page, "Cancelled"))
    expect(page.get_by_role("dialog")).to_contain_text("#2 can't start while this is cancelled")
    button(page, "Cancel").click()
    open_task(page, 2)
    card(page, 1).focus()
    page.keyboard.press("p")
    expect(panel(page).get_by_label("Priority", exact=True)).to_have_value("high")
    assert (agent.get("1")["status"], agent.get("1")["priority"]) == ("pending", "medium")


def test_a_new_item_in_the_inbox_does_not_move_the_button_under_the_pointer(page, agent):
    agent.write_plan(task(1), task(2, status="review"))
    button(page, "Inbox").click()
    button(page, "Approve").hover()
    agent.call("apm_work", "ask", id="1", text="Euros or cents?")
    expect(page.locator(".item .kind")).to_have_text(["To review", "Question"])
    page.mouse.move(0, 0)
    expect(page.locator(".item .kind")).to_have_text(["Question", "To review"])


def test_a_search_typed_in_a_view_that_has_none_is_not_taken_for_keys(page, agent):
    agent.write_plan(task(1, title="Run it"), task(2))
    expect(titles(page, "Pending")).to_have_count(2)
    button(page, "Inbox").click()
    page.keyboard.type("/run")
    expect(titles(page, "Pending")).to_have_text(["Run it"])


def test_ones_own_change_to_one_task_is_undone_and_redone_with_no_question(page, agent):
    agent.write_plan(task(1))
    card(page, 1).press("Shift+ArrowRight")
    button(page, "Activity").click()
    button(page, "Undo 1: pending → in-progress").click()
    button(page, "Redo 1: pending → in-progress").click()
    expect(page.locator(".toast")).to_contain_text("Redid it")
    assert agent.get("1")["status"] == "in-progress"
