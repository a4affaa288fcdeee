"""The inbox, reviews, notes, rules and requirements."""

from playwright.sync_api import expect

from tests.e2e.board.looking import button, card, column, open_task, titles
from tests.e2e.board.running import running_board
from tests.support.commands import git
from tests.support.mcp_client import Agent, mcp_server, task
from tests.support.plane.syncing import Synced
from tests.support.plane.team import contract_team, settings_for
from tests.support.plane.wire import Wire

WORK = "apm_work"


def item(page, name):
    return page.get_by_role("article", name=name, exact=True)


def test_each_thing_in_the_inbox_is_settled_in_place(page, agent):
    agent.write_plan(task(1), task(2), task(3, status="cancelled"), task(4, 3), task(5))
    agent.call(WORK, "ask", id="1", text="<b>Euros</b> or cents?")
    for _ in range(3):
        claim = agent.data(WORK, "claim", agent="bo", id="2")["claim"]["claimId"]
        agent.call(WORK, "release", id="2", claimId=claim, text="No access")
    before = agent.document()
    agent.set_status("5", "done")
    agent.plan_file.write_bytes(before)
    expect(page.locator(".badge")).to_have_text("4")
    button(page, "Inbox").click()

    button(page.locator('[data-kind="rewind"]'), "Bring back what was dropped").click()
    expect(item(page, "Question 1")).to_contain_text("<b>Euros</b> or cents?")
    item(page, "Question 1").get_by_label("Your answer").fill("In cents")
    button(item(page, "Question 1"), "Answer").click()
    expect(page.locator(".badge")).to_have_text("2")
    item(page, "Parked 2").get_by_label("Your answer").fill("You have access now")
    button(item(page, "Parked 2"), "Retry").click()
    expect(page.locator(".badge")).to_have_text("1")
    button(item(page, "Cancelled, but needed 3"), "Stop #4 waiting for #3").click()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert "In cents" in agent.data(WORK, "context", id="1")["context"]
    assert "You have access now" in agent.data(WORK, "context", id="2")["context"]
    assert [agent.get(each)["status"] for each in "125"] == ["pending", "pending", "done"]
    assert agent.get("4")["dependencies"] == []


def test_a_documents_question_is_answered_and_stays_with_its_answer(page, agent):
    text = "# Shop\n\n## Features\n\n### Cart\nHolds items.\n\n## Open questions\n\n- Do we ship abroad?\n"
    (agent.root / "shop.md").write_text(text)
    agent.call("apm_project_brief_create", input="shop.md", generate=True)
    button(page, "Inbox").click()
    expect(page.locator(".item .kind")).to_have_text("Open in the document")
    page.get_by_label("Your answer").fill("No")
    button(page, "Answer").click()
    button(page, "Requirements").click()
    expect(page.locator(".rules li")).to_have_text(["AnswerDo we ship abroad? No"])


def test_a_conflict_with_plane_is_settled_in_the_inbox(blank_page, project):
    page = blank_page
    with contract_team() as team, Wire(team.backend) as wire, mcp_server(env := settings_for(team, wire)) as server:
        synced = Synced(server, project, team.new_project())
        synced.start(task(1))
        synced.edit(1, title="Ours")
        synced.edit_item(1, name="Theirs")
        with running_board(project, env=env) as board:
            page.goto(f"{board.url}&view=inbox")
            expect(item(page, "Conflict in the title 1").locator(".said")).to_have_text(["Ours", "Theirs"])
            button(page, "Keep Plane's").click()
            expect(page.get_by_text("Nothing waits for you")).to_be_visible()
        assert synced.get(1)["title"] == "Theirs"
        team.delete_projects()


def test_a_review_starts_with_the_report_the_check_and_the_diff(blank_page, server, project, tmp_path):
    page, person, worktree = blank_page, Agent(server, project), tmp_path / "login"
    git(project, "init")
    git(project, "commit", "--allow-empty", "--message=Start")
    git(project, "config", "agentpm.check", "true")
    git(project, "worktree", "add", worktree)
    person.write_plan(task(1, description="Long. " * 500))

    def build(name):
        worker = Agent(server, worktree)
        claimed = worker.data(WORK, "claim", agent="bo")
        (worktree / name).write_text("<script>1</script>\n")
        git(worktree, "add", ".")
        git(worktree, "commit", f"--message=Add {name}")
        worker.call(WORK, "complete", id="1", claimId=claimed["claim"]["claimId"], text=f"Added {name}", review=True)
        return claimed["context"]

    build("form.py")
    with running_board(project) as board:
        page.goto(board.url)
        review = column(open_task(page, 1), "Review")
        for text in ("Added form.py", "The check passed", "+<script>1</script>"):
            expect(review.get_by_text(text)).to_be_in_viewport()

        card(page, 1).drag_to(column(page, "In progress"))
        page.get_by_label("What is wrong").fill("It takes an empty password")
        button(page.get_by_role("dialog"), "Send back").click()
        expect(titles(page, "Pending")).to_have_count(1)
        assert "It takes an empty password" in build("é check.py")

        expect(review.locator("summary .name")).to_have_text(["form.py", "é check.py"])
        expect(card(page, 1)).to_contain_text("Needs approval")
        button(review, "Approve").click()
        expect(card(page, 1)).to_contain_text("Needs a merge")
        expect(review).to_contain_text("to be merged into main")
        git(project, "merge", "login")
        expect(titles(page, "Done")).to_have_count(1)


def test_notes_labels_subtasks_dependencies_and_rules_are_written_on_the_board(page, agent):
    agent.write_plan(task(1), task(2))
    shown = open_task(page, 1)
    shown.get_by_label("Write a note").fill("Use the staging key")
    open_task(page, 2)
    expect(open_task(page, 1).get_by_label("Write a note")).to_have_value("Use the staging key")
    button(shown, "Add note").click()
    expect(column(shown, "Notes").locator(".note")).to_have_count(1)
    links = [("New subtask", "Part", "Subtasks", "#1.1"), ("Id of a task to wait for", "#2", "Depends on", "Task 2")]
    for label, text, section, said in links:
        shown.get_by_label(label).fill(text)
        shown.get_by_label(label).press("Enter")
        expect(column(shown, section).locator(".link")).to_contain_text(said)
    button(shown, "Edit").click()
    page.get_by_label("Labels").fill("api\nUI")
    button(page, "Save").click()
    page.get_by_label("Filter by label").select_option("UI")
    expect(page.locator(".card .title")).to_have_text(["Task 1"])

    button(shown, "Remove #2").click()
    button(shown, "Remove #1.1").click()
    button(page, "Remove it").click()
    expect(shown.locator(".link")).to_have_count(0)
    button(page, "Requirements").click()
    page.get_by_label("New rule").fill("Use UTC")
    button(page, "Add rule").click()
    expect(page.locator(".rules li")).to_have_text(["RuleUse UTC"])
    context = agent.data(WORK, "context", id="1")["context"]
    assert "Use UTC" in context
    assert "Use the staging key" in context
    page.locator(".rules li").get_by_role("button").click()
    expect(page.locator(".rules li")).to_have_count(0)


def test_a_revision_is_marked_and_documents_filter(page, agent):
    def document(name, **features):
        sections = (f"### {title}\n{text}" for title, text in features.items())
        (agent.root / f"{name}.md").write_text("\n\n".join([f"# {name}", "## Features", *sections]))
        return f"{name}.md"

    steps = "Shoppers can:\n\n- add **items**\n- " + "go on " * 100 + "to the end"
    for made in (document("shop", Cart=steps, Search="By name.", Chat="Live."), document("blog", Posts="In order.")):
        agent.call("apm_project_brief_create", input=made, generate=True)
    agent.call("apm_plan", "revise", input=document("shop", Cart=steps, Search="By name or tag.", Wishlist="Saved."))
    button(page, "Requirements").click()

    def named(title):
        return page.locator(".requirement").filter(has=page.get_by_role("heading", name=title))

    for title, marks in {"Cart": [], "Search": ["Changed"], "Wishlist": ["New"], "Chat": ["Retired"]}.items():
        expect(named(title).locator(".tag")).to_have_text(marks)
    expect(named("Cart").locator("li").last).to_contain_text("to the end")

    button(page, "Board").click()
    titles(page, "Cancelled").click()
    expect(page.locator(".panel dd .task-link")).to_contain_text("ChatRetired")
    page.get_by_label("Filter by document").select_option(label="blog.md")
    expect(page.locator(".card .title")).to_have_text(["Posts"])
