"""What a person does on the page reaches the plan, and never at the cost of an agent's work."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.e2e.board.looking import button, card, column, hold, open_task, titles
from tests.support.mcp_client import task


def edit(page, task_id, **fields):
    button(open_task(page, task_id), "Edit").click()
    for label, text in fields.items():
        page.get_by_role("dialog").get_by_label(label).fill(text)


def test_the_first_task_can_be_added_from_the_empty_page(page, agent):
    button(page, "Add a task").click()
    page.get_by_label("Title").fill("   ")
    button(page, "Add task").click()
    expect(page.get_by_role("dialog")).to_contain_text("needs title")
    page.get_by_label("Title").fill("Première tâche")
    page.get_by_role("dialog").get_by_label("Priority").select_option("High")
    page.keyboard.press("Control+Enter")
    expect(titles(page, "Pending")).to_have_text(["Première tâche"])
    assert agent.get("1")["priority"] == "high"


def test_status_and_priority_are_changed_in_the_panel_or_by_dragging(page, agent):
    agent.write_plan(task(1, subtasks=[task("1.1")]), task(2))
    card(page, 2).drag_to(column(page, "Review"))
    expect(titles(page, "Review")).to_have_text(["Task 2"])
    shown = open_task(page, 1)
    shown.get_by_label("Status").select_option("Done")
    expect(shown.get_by_role("heading", name="Subtasks 1/1")).to_be_visible()
    expect(titles(page, "Done")).to_have_text(["Task 1"])
    shown.get_by_role("button", name="Task 1.1").click()
    shown.get_by_label("Priority").select_option("Low")
    expect(page.locator(".toast")).to_contain_text("priority of #1.1")
    assert [agent.get(1)["status"], agent.get(2)["status"], agent.get("1.1")["priority"]] == ["done", "review", "low"]
    assert {change["actor"] for change in agent.data("apm_plan", "history")["changes"]} == {"person (board)"}


def test_an_edit_keeps_what_an_agent_wrote_in_other_fields(page, agent):
    agent.write_plan(task(1, description="Old", testStrategy="One\r\nTwo"))
    edit(page, 1, Description="Mine")
    agent.call("apm_task_modify", "update", id="1", title="Theirs", details="Their details")
    expect(titles(page, "Pending")).to_have_text(["Theirs"])
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    saved = agent.get("1")
    assert [saved[key] for key in ("title", "description", "details", "testStrategy")] == [
        "Theirs",
        "Mine",
        "Their details",
        "One\r\nTwo",
    ]


def test_a_clashing_edit_saves_nothing_until_the_person_has_seen_the_other_version(page, agent):
    agent.write_plan(task(1, details="Old"))
    edit(page, 1, Details="Mine", Title="My title")
    agent.call("apm_task_modify", "update", id="1", details="Theirs")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("Their versionTheirs")
    expect(page.get_by_role("dialog").get_by_label("Details")).to_have_value("Mine")
    assert (agent.get("1")["title"], agent.get("1")["details"]) == ("Task 1", "Theirs")
    button(page, "Replace theirs with mine").click()
    expect(titles(page, "Pending")).to_have_text(["My title"])
    assert agent.get("1")["details"] == "Mine"


def test_typed_text_is_not_lost_to_escape(page, agent):
    agent.write_plan(task(1))
    edit(page, 1, Details="An hour's work")
    for _ in range(2):
        page.keyboard.press("Escape")
        expect(button(page, "Discard")).to_be_visible()
        page.keyboard.press("Escape")
        expect(button(page, "Discard")).to_have_count(0)
    expect(page.get_by_role("dialog").get_by_label("Details")).to_have_value("An hour's work")
    page.keyboard.press("Escape")
    button(page, "Discard").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert agent.get("1")["details"] == ""


def test_a_claim_ends_only_once_the_person_has_agreed(page, agent):
    agent.write_plan(task(1))
    claim = agent.data("apm_work", "claim", agent="builder")["claim"]["claimId"]
    expect(card(page, 1)).to_contain_text("builder")
    shown = open_task(page, 1)
    shown.get_by_label("Status").select_option("Deferred")
    expect(page.get_by_role("dialog")).to_contain_text("builder holds this task")
    button(page, "Cancel").click()
    expect(shown.get_by_label("Status")).to_have_value("in-progress")
    assert agent.get("1")["claim"]["agent"] == "builder"

    button(shown, "Release").click()
    button(page, "Release it").click()
    expect(card(column(page, "Pending"), 1)).to_contain_text("Ready")
    assert agent.error("apm_work", "complete", id="1", claimId=claim, text="Done")["code"] == "CLAIM_LOST"
    button(shown, "Undo 1: in-progress → pending").click()
    expect(card(page, 1)).to_contain_text("builder")
    [kept] = agent.data("apm_work", "claim", agent="builder", claimId=claim)["updates"]
    assert "Done" in kept["text"]
    agent.call("apm_work", "complete", id="1", claimId=claim, text="Done")


def test_agreeing_to_release_one_agent_does_not_release_the_next(page, agent):
    agent.write_plan(task(1))
    claim = agent.data("apm_work", "claim", agent="first")["claim"]["claimId"]
    button(open_task(page, 1), "Release").click()
    agent.call("apm_work", "release", id="1", claimId=claim)
    agent.call("apm_work", "claim", agent="second")
    expect(card(page, 1)).to_contain_text("second")
    button(page, "Release it").click()
    expect(page.locator(".toast")).to_contain_text("first no longer holds task 1")
    assert agent.get("1")["claim"]["agent"] == "second"


def test_undo_takes_back_the_persons_change_and_activity_any_change(page, agent):
    agent.write_plan(task(1), task(2))
    card(page, 1).drag_to(column(page, "Cancelled"))
    expect(titles(page, "Cancelled")).to_have_text(["Task 1"])
    agent.set_status("2", "done")
    page.keyboard.press("Control+z")
    expect(titles(page, "Pending")).to_have_text(["Task 1"])
    assert agent.get("2")["status"] == "done"

    button(page, "Activity").click()
    button(page, "Undo 2: pending → done").click()
    button(page, "Undo it").click()
    expect(page.get_by_text("Undone", exact=True)).to_have_count(2)
    assert agent.get("2")["status"] == "pending"


def test_the_keyboard_is_enough(page, agent):
    agent.write_plan(task(1), task(2), task(3, status="done"))
    expect(card(page, 1)).to_be_visible()
    for key, focused in (("ArrowDown", 1), ("ArrowDown", 2), ("ArrowRight", 3), ("ArrowLeft", 1), ("End", 2)):
        page.keyboard.press(key)
        expect(card(page, focused)).to_be_focused()
    agent.create("Takes the first place", priority="high")
    expect(titles(page, "Pending")).to_have_count(3)
    expect(card(page, 2)).to_be_focused()

    page.keyboard.press("Shift+ArrowRight")
    expect(card(column(page, "In progress"), 2)).to_be_focused()
    page.keyboard.press("p")
    expect(card(page, 2).get_by_title("High priority")).to_be_visible()
    page.keyboard.press("Enter")
    page.keyboard.press("e")
    expect(page.get_by_label("Title")).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.type(", tuned\n")
    expect(titles(page, "In progress")).to_have_text(["Task 2, tuned"])
    expect(page.get_by_role("dialog")).to_have_count(0)  # the feed can be ahead of the reply
    page.keyboard.press("Escape")
    expect(card(page, 2)).to_be_focused()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Keyboard shortcuts")


def test_a_page_that_is_behind_ends_no_other_agents_claim(board, agent):
    agent.write_plan(task(1))
    agent.call("apm_work", "claim", agent="second")
    for more in ({}, {"status": "deferred"}):
        refusal = board.post("release", {"id": "1", "force": True, "holder": "first"} | more).json()["error"]
        assert refusal["message"] == "first no longer holds task 1, so nothing was changed."
    moving = {"id": "1", "status": "deferred", "seen": {"status": "in-progress"}}
    assert board.post("status", moving).json()["error"]["code"] == "TASK_CLAIMED"
    assert agent.get("1")["claim"]["agent"] == "second"


def test_a_release_that_races_with_a_change_of_hands_never_ends_the_new_claim(board, agent):
    agent.write_plan(*(task(n) for n in range(1, 21)))
    with ThreadPoolExecutor() as pool:
        for n in map(str, range(1, 21)):
            agent.call("apm_work", "claim", agent="first", id=n)
            releases = [
                pool.submit(board.post, "release", {"id": n, "force": True, "holder": "first"}) for _ in range(4)
            ]
            while agent.server.reply("apm_work", action="claim", agent="second", id=n, projectRoot=str(agent.root))[0]:
                assert not all(each.done() and each.result().is_error for each in releases)
            assert sorted(each.result().status_code for each in releases) == [200, 409, 409, 409]
            assert agent.get(n)["claim"]["agent"] == "second"


def test_undo_after_a_release_gives_the_claim_back(page, agent):
    agent.write_plan(task(1), task(2))
    agent.call("apm_work", "claim", agent="builder", id="1")
    card(page, 2).press("p")
    expect(card(page, 2).get_by_title("High priority")).to_be_visible()
    card(column(page, "In progress"), 1).press("r")
    button(page, "Release it").click()
    expect(page.locator(".toast")).to_contain_text("Released #1")
    page.keyboard.press("u")
    expect(page.locator(".toast")).to_contain_text("Undid")
    assert (agent.get("1")["claim"]["agent"], agent.get("2")["priority"]) == ("builder", "high")


def test_keys_pressed_in_a_rush_all_count_in_their_order(page, agent):
    agent.write_plan(task(1, priority="low"), task(2))
    card(page, 1).focus()
    let_through = hold(page, "edit")
    for key in ("p", "p", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "u"):
        page.keyboard.press(key)
    let_through()
    expect(page.locator(".toast")).to_contain_text("Undid “1: review → done”")
    assert (agent.get("1")["priority"], agent.get("1")["status"]) == ("high", "review")


def test_going_through_the_status_menu_by_keyboard_writes_only_the_choice(page, agent):
    agent.write_plan(task(1))
    open_task(page, 1).get_by_label("Status").focus()
    for key in [*["ArrowDown"] * 5, "Enter"]:  # the first opens the menu
        page.keyboard.press(key)
        page.wait_for_timeout(200)
    expect(titles(page, "Deferred")).to_have_text(["Task 1"])
    summaries = [change["summary"] for change in agent.data("apm_plan", "history")["changes"]]
    assert [summary for summary in summaries if "→" in summary] == ["1: pending → deferred"]


def test_a_warnings_remedy_is_a_button(page, agent):
    agent.write_plan(task(1))
    first = agent.plan_file.read_bytes()
    agent.set_status("1", "done")
    agent.plan_file.write_bytes(first)
    banners = page.locator(".banners")
    expect(banners.get_by_role("button")).to_have_count(2)
    expect(banners).not_to_contain_text("apm_plan")
    banners.get_by_role("button", name="Bring back").click()
    expect(titles(page, "Done")).to_have_text(["Task 1"])
    expect(banners).to_be_empty()
