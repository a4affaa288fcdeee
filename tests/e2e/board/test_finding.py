"""Search, filters and the graph, on small plans and large."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.e2e.board.looking import button, card, column, hold, open_task, panel, requirements, titles
from tests.support.mcp_client import task


def diamond(agent):
    def weighing(complexity):
        return {"apm": {"complexity": complexity}}

    agent.write_plan(
        task(1, status="done"),
        task(2, 1, **weighing(9)),
        task(3, 1, **weighing(1)),
        task(4, 3, subtasks=[task("4.1", "2")], **weighing(2)),
        task(5, **weighing(1)),
    )


def test_search_and_filters_combine_and_survive_a_reload(page, agent):
    agent.write_plan(
        task(1, title="Login form", priority="high", apm={"requirements": ["R1"]}),
        task(2, 1, title="Sessions", description="Kept after LOGIN"),
        task(3, title="Billing", subtasks=[task("3.1", title="Invoice numbers")]),
        metadata=requirements("Accounts"),
    )
    agent.call("apm_work", "claim", agent="builder", id="3")
    shown = page.locator(".card .title")
    for text, found in (("numbers invoice", ["Billing"]), ("#2", ["Sessions"]), ("login", ["Login form", "Sessions"])):
        page.get_by_label("Search tasks").fill(text)
        expect(shown).to_have_text(found)
    button(page, "Ready 1").click()
    expect(shown).to_have_text(["Login form"])
    page.reload()
    expect(shown).to_have_text(["Login form"])
    for name, value, found in (
        ("agent", "builder", "Billing"),
        ("priority", "high", "Login form"),
        ("requirement", "R1", "Login form"),
    ):
        button(page, "Clear").click()
        expect(shown).to_have_count(3)
        page.get_by_label(f"Filter by {name}").select_option(value)
        expect(shown).to_have_text([found])


def test_search_finds_a_title_whatever_its_accents(page, agent):
    agent.write_plan(task(1, title="Café menu"), task(2, title="Re\u0301sume\u0301 upload"), task(3))
    for text, found in (("cafe", "#1"), ("RÉSUMÉ", "#2"), ("cafe\u0301", "#1")):
        page.get_by_label("Search tasks").fill(text)
        expect(page.locator(".card .id")).to_have_text([found])


def test_the_graph_runs_left_to_right_and_marks_the_critical_path_and_what_is_ready(page, agent):
    diamond(agent)
    button(page, "Graph").click()
    expect(page.locator(".node.critical .id")).to_have_text(["#2", "#4"])
    expect(page.locator(".node.ready .id")).to_have_text(["#2", "#3", "#5"])
    expect(page.locator(".edge")).to_have_count(4)
    expect(page.locator(".edge.critical")).to_have_count(1)
    box = {number: card(page, number).bounding_box() for number in range(1, 6)}
    for before, after in ((1, 2), (1, 3), (2, 4), (3, 4)):
        assert box[before]["x"] + box[before]["width"] < box[after]["x"]
    for a, b in itertools.combinations(box.values(), 2):
        assert abs(a["x"] - b["x"]) >= a["width"] or abs(a["y"] - b["y"]) >= a["height"]

    agent.set_status("2", "done")
    expect(page.locator(".node.critical .id")).to_have_text(["#3", "#4"])
    button(page, "Hide finished").click()
    expect(page.locator(".node .id")).to_have_text(["#3", "#4", "#5"])


def test_the_graph_is_walked_zoomed_and_focused_by_keyboard(page, agent):
    diamond(agent)
    page.keyboard.press("2")
    card(page, 3).focus()
    page.keyboard.press("ArrowLeft")
    expect(card(page, 1)).to_be_focused()
    width = card(page, 1).bounding_box()["width"]
    page.keyboard.press("+")
    assert card(page, 1).bounding_box()["width"] == pytest.approx(width * 1.25, abs=1)
    card(page, 3).focus()
    page.keyboard.press("g")
    expect(page.locator(".node .id")).to_have_text(["#1", "#3", "#4"])
    expect(card(page, 4)).to_contain_text("+1")


def test_the_graph_is_panned_and_focused_by_mouse(page, agent):
    diamond(agent)
    button(page, "Graph").click()
    before, frame = card(page, 1).bounding_box(), page.locator(".viewport").bounding_box()
    page.mouse.move(frame["x"] + 20, frame["y"] + 20)
    page.mouse.down()
    page.mouse.move(frame["x"] + 60, frame["y"] + 50)
    page.mouse.up()
    agent.set_status("5", "deferred")  # drawing again must not move the picture back
    expect(button(page, "Ready 2")).to_be_visible()
    after = card(page, 1).bounding_box()
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((40, 30), abs=1)
    card(page, 2).dblclick()
    expect(page.locator(".node .id")).to_have_text(["#1", "#2", "#4"])
    button(page, "Whole plan").click()
    expect(page.locator(".node")).to_have_count(5)


def test_a_dense_graph_leaves_out_implied_arrows_and_says_so(page, agent):
    agent.write_plan(*(task(number, *range(1, number)) for number in range(1, 41)))
    button(page, "Graph").click()
    expect(page.locator(".edge")).to_have_count(39)
    expect(page.locator(".legend")).to_contain_text("without 741 arrows")


def test_ten_thousand_tasks_can_all_be_reached_though_few_are_drawn(page, agent):
    agent.write_plan(task(1), *(task(number, number // 2) for number in range(2, 10_001)))
    expect(column(page, "Pending").get_by_role("heading")).to_have_text("Pending10,000")
    assert page.locator(".card").count() < 30
    card(page, 1).focus()
    page.keyboard.press("End")
    expect(card(page, 10_000)).to_be_in_viewport()
    column(page, "Pending").locator(".cards").evaluate("list => list.scrollTop = list.scrollHeight / 2")
    expect(card(page, 5003)).to_be_in_viewport()

    page.get_by_label("Search tasks").fill("#4321")
    expect(titles(page, "Pending")).to_have_text(["Task 4321"])
    open_task(page, 4321)
    button(page, "Clear").click()
    button(page, "Graph").click()
    expect(page.locator(".legend")).to_contain_text("60 of 10,000 tasks")
    button(panel(page), "Show in the graph").click()
    expect(page.locator(".node")).to_have_count(15)  # itself, 12 before it and 2 after
    expect(card(page, 4321)).to_be_in_viewport()


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    light, dark = "rgb(247, 247, 250)", "rgb(14, 15, 20)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Light or dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_search_finds_all_words_in_any_text_and_shows_the_match(page, agent):
    page.set_viewport_size({"width": 420, "height": 800})
    wanted = task(90, status="done", details="Réserver le stock", subtasks=[task("90.1", testStrategy="Under LOAD")])
    agent.write_plan(*(task(n, details="stock") for n in range(1, 60)), wanted)
    expect(card(page, 1)).to_be_visible()
    page.locator('.cards[data-status="pending"]').evaluate("list => list.scrollTop = 3000")
    page.get_by_label("Search tasks").fill("load reserver")
    expect(card(page, 90)).to_be_in_viewport()
    page.get_by_label("Search tasks").fill("stock")
    expect(card(page, 1)).to_be_in_viewport()


def test_the_graph_pans_to_a_match_and_leaves_its_neighbours_readable(page, agent):
    agent.write_plan(task(1), *(task(n, n - 1) for n in range(2, 31)))
    button(page, "Graph").click()
    expect(card(page, 1)).to_be_in_viewport()
    page.get_by_label("Search tasks").fill("#29")
    expect(card(page, 29)).to_be_in_viewport()
    expect(page.locator(".node:not(.dimmed) .id")).to_have_text(["#28", "#29", "#30"])


def test_what_was_just_added_or_finished_is_in_sight(page, agent):
    agent.write_plan(*(task(n, status="done" if n > 40 else "pending") for n in range(1, 80)))
    expect(card(page, 1)).to_be_visible()
    agent.set_status("2", "done")
    expect(titles(page, "Done").first).to_have_text("Task 2")
    button(page, "New task").click()
    page.get_by_label("Title").fill("The last")
    button(page, "Add task").click()
    expect(card(page, 80)).to_be_in_viewport()


def test_back_closes_the_panel_and_then_returns_to_the_last_view(page, agent):
    agent.write_plan(task(1))
    button(page, "Graph").click()
    page.locator(".node").click()
    expect(page.locator(".panel")).to_be_visible()
    page.go_back()
    expect(page.locator(".panel")).to_have_count(0)
    expect(page.locator(".node")).to_be_visible()
    page.go_back()
    expect(titles(page, "Pending")).to_have_text(["Task 1"])


def test_on_a_phone_the_filters_take_one_row_and_can_be_cleared(page, agent):
    page.set_viewport_size({"width": 420, "height": 800})
    agent.write_plan(task(1))
    page.get_by_label("Search tasks").fill("task")
    expect(button(page, "Clear")).to_be_in_viewport(ratio=0.9)
    assert page.get_by_role("search").bounding_box()["height"] < 80


def test_a_search_that_is_not_answered_yet_does_not_say_that_nothing_matches(page, agent):
    agent.write_plan(task(1, details="Use the staging key"))
    let_through = hold(page, "search")
    with page.expect_request("**/api/search"):
        page.get_by_label("Search tasks").fill("staging")
    expect(column(page, "Pending")).to_contain_text("Searching…")
    let_through()
    expect(titles(page, "Pending")).to_have_count(1)
    expect(column(page, "Done")).to_contain_text("No matches")
