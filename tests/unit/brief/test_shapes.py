"""The plan that each shape of document gives."""

import pytest

from apm_brief.domain.documents import read_brief
from apm_brief.domain.outline import NOTHING_TO_PLAN, draft_outline, shortcomings
from apm_errors import ApmError


def plan(text):
    return {task.title: task for task in draft_outline(read_brief(text, "prd.md")).tasks}


def told(text):
    return {notice.code: notice.message for notice in shortcomings(read_brief(text, "prd.md"))}


def edges(text):
    tasks = plan(text)
    titles = {task.ref: title for title, task in tasks.items()}
    return {title: [titles[ref] for ref in task.dependencies] for title, task in tasks.items()}


def steps(text):
    return {title: [subtask.title for subtask in task.subtasks] for title, task in plan(text).items()}


def test_the_example(documents):
    assert list(edges(documents["prd"]).items()) == [
        ("Set up the project", []),
        ("Member accounts", ["Set up the project"]),
        ("Tool catalogue", ["Set up the project"]),
        ("Lending desk", ["Member accounts", "Tool catalogue"]),
        ("Search", ["Tool catalogue"]),
        ("Reservations", ["Lending desk", "Search"]),
        ("Email reminders", ["Lending desk", "Search"]),
        ("Waiting list", ["Reservations", "Email reminders"]),
        ("Repairs", ["Waiting list"]),
        ("Funder report", ["Waiting list"]),
    ]
    tasks = plan(documents["prd"])
    accounts = tasks["Member accounts"]
    assert [accounts.priority, tasks["Search"].priority, tasks["Funder report"].priority] == ["high", "medium", "low"]
    assert accounts.requirements == ("toolshed/member-accounts",)
    assert len(accounts.subtasks) == 3
    assert "expires after 15 minutes" in accounts.subtasks[0].details
    assert "gets a 403" in accounts.text("test_strategy")
    assert draft_outline(read_brief(documents["prd"])).notices == ()
    assert told(documents["prd"]) == {}


def test_what_is_not_work_stays_in_the_brief(documents):
    brief = read_brief(documents["prd"])
    assert brief.title == "Toolshed"
    assert brief.technologies == ("Python and Django", "PostgreSQL", "Server-rendered pages with htmx")
    assert [len(brief.goals), len(brief.stakeholders), len(brief.constraints), len(brief.out_of_scope)] == [3, 3, 2, 3]
    assert [note.heading for note in brief.notes] == ["Success metrics", "Risks"]


def test_prose_gives_a_rough_draft_that_says_it_needs_a_model(documents):
    assert list(plan(documents["prose"])) == [
        "Customers can order bread for the next morning",
        "The baker needs a printed baking list at four each morning",
        "Send a text message when an order is ready",
    ]
    assert "docs/models.md" in told(documents["prose"])["NEEDS_MODEL"]
    assert "We will not take card payments" in read_brief(documents["prose"]).description


def test_prose_that_asks_for_nothing_says_how_to_get_a_model():
    with pytest.raises(ApmError, match=r"need a model.*docs/models.md"):
        plan("A bakery that takes its orders by phone, and loses them.")


def test_a_short_list_in_a_long_design_needs_a_model():
    text = "## Features\n- Login\n## Architecture\n" + "The gateway signs each request. " * 20
    assert set(told(text)) == {"NEEDS_MODEL", "SECTIONS_NOT_PLANNED"}


def test_portuguese(documents):
    assert edges(documents["portuguese"]) == {
        "Cadastro de canteiros": [],
        "Escala de irrigação": ["Cadastro de canteiros"],
        "Relatório de colheita": ["Escala de irrigação"],
    }
    first = plan(documents["portuguese"])["Cadastro de canteiros"]
    assert (first.priority, first.text("test_strategy")) == ("high", "- Dois canteiros não têm o mesmo número")
    assert [subtask.title for subtask in first.subtasks] == ["Registrar um canteiro", "Anexar fotos"]


def test_wrapped_in_tags(documents):
    assert edges(documents["tagged"]) == {
        "Project setup": [],
        "Cast availability": ["Project setup"],
        "Scene scheduling": ["Cast availability"],
        "Call sheets": ["Scene scheduling"],
        "Calendar feed": ["Scene scheduling"],
    }
    task = plan(documents["tagged"])["Cast availability"]
    assert task.description == "Collects the evenings on which each actor is free"
    assert [subtask.title for subtask in task.subtasks] == [
        "Send each actor a private link",
        "Store answers by evening",
    ]


def test_tables(documents):
    assert edges(documents["tables"]) == {
        "Sensor intake": [],
        "Breach alerts": ["Sensor intake"],
        "Audit export": ["Sensor intake", "Breach alerts"],
    }
    tasks = plan(documents["tables"])
    assert [task.priority for task in tasks.values()] == ["high", "medium", "low"]
    assert tasks["Sensor intake"].text("test_strategy") == "- No reading is lost\n- Repeats are ignored"


def test_no_phases(documents):
    assert edges(documents["no_phases"]) == {"Crawling": [], "Risk scoring": [], "Reports": ["Crawling"]}


def test_user_stories(documents):
    assert steps(documents["stories"]) == {
        "Library": ["Scan a barcode", "Tag books"],
        "Lending": ["Record who borrowed a book"],
    }
    assert "unknown barcode" in plan(documents["stories"])["Library"].text("test_strategy")


def test_numbered_plain_text(documents):
    assert steps(documents["numbered"]) == {
        "Sign-in kiosk": ["Take a photo of the visitor", "Print a badge"],
        "Evacuation list": ["List everyone on site"],
        "Non-functional requirements": ["Work without a network for one hour", "Delete photos after 30 days"],
    }
    assert edges(documents["numbered"])["Evacuation list"] == ["Sign-in kiosk"]


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("Build a shop with a cart.", ["Build a shop with a cart"]),
        ("## Features\n- Login\n## Existing features\n- Search", ["Login"]),
        (
            "## Features\n### User profiles\n### Data model\n### Future dates",
            ["User profiles", "Data model", "Future dates"],
        ),
        ("- Login\n- Export", ["Login", "Export"]),
        ("Shop\n\nFeatures:\n• Login\n• Export\n\nOut of scope:\n• Chat", ["Login", "Export"]),
        ("Features: login, export\nTech stack: Go, SQLite", ["Login", "Export"]),
        ("# Shop\n## Login\n## Export", ["Login", "Export"]),
        ("## Login\n- By email\n## Export\n- As CSV", ["Login", "Export"]),
        ("# Login\n- By email\n# Export\n- As CSV", ["Login", "Export"]),
        ("# Gym\n## Features\n### Goals\n- Set one\n### Metrics\n- Chart", ["Goals", "Metrics"]),
        ("## Features\n- Login\n- ~~Chat~~\n- Video (future)\n- No billing", ["Login"]),
        ("## Features\n- API: list orders\n- API: refund an order", ["List orders", "Refund an order"]),
        ("## Features\n- 🔐 **Login** — by email\n- [Export](http://x.test)", ["Login", "Export"]),
        ("## Features\n```\n- not this\n```\n- Login\n<!--\n- nor this\n-->\n```json\n- Export", ["Login", "Export"]),
        ("## Features\nID\tFeature\tPriority\nF1\tLogin\tHigh\nF2\tExport\tLow", ["Login", "Export"]),
        (
            "## Roadmap\n| Phase | Features |\n|-|-|\n| 1 | Login, search |\n| 2 | Export |",
            ["Login", "Search", "Export"],
        ),
        ("## Features\n- Search\n## Phase 1\n- Basic search\n## Phase 2\n- Fuzzy search", ["Search", "Fuzzy search"]),
        ("## Features\n- CSV export\n## User stories\n- As a user, I want to export CSV files", ["CSV export"]),
        ("## Features\n- Login\n## Data model\n### Tasks\n- id\n- title", ["Login"]),
        ("## Features\n- CSV export\n## Deliverables\n- Working CSV export", ["CSV export"]),
        (
            "## Features\n### UI/UX REVIEW\n### Login (done)\n### \x1b[1mExport\x1b[0m",
            ["UI/UX REVIEW", "Login", "Export"],
        ),
        ("## Stories\n- As an owner, I receive a digest", ["Receive a digest"]),
        ("## Roadmap\n### Current tech stack\n- Go\n### Foundations\n- Login", ["Login"]),
        ("# 商店\n## 功能需求\n- 登录\n## 风险\n- 太慢", ["登录"]),
        ("## Features\n- C++ client\n- C# client\n- C client", ["C++ client", "C# client", "C client"]),
    ],
)
def test_small_shapes(text, titles):
    assert list(plan(text)) == titles


@pytest.mark.parametrize(
    ("roadmap", "titles", "unplaced"),
    [
        ("- Cart\n- Search\n- Hosting", ["Cart", "Search", "Hosting"], []),
        ("- Cart\n- Finding things", ["Cart", "Search"], ["- Finding things"]),
        ("- Set up the project\n- Cart", ["Set up the project", "Cart", "Search"], []),
        ("- Cart (done)\n- Finding things", ["Cart", "Finding things"], ["- Search"]),
    ],
)
def test_work_that_a_roadmap_may_retell_is_there_once_and_the_rest_is_listed(roadmap, titles, unplaced):
    text = f"## Features\n- Cart\n- Search\n## Phase 1\n{roadmap}"
    assert (list(plan(text)), [note.text for note in read_brief(text).unplaced]) == (titles, unplaced)


def test_the_words_that_lead_to_a_list_are_kept():
    brief = read_brief("## Features\nOnly admins may use the following:\n- Export\n- Purge")
    assert [note.text for note in brief.unplaced] == ["Only admins may use the following:"]
    [checkout] = read_brief("## Features\n### Feature: Checkout\n#### For guests only\n- Ask for an email").features
    assert (checkout.description, [item.title for item in checkout.items]) == ("For guests only", ["Ask for an email"])


@pytest.mark.parametrize("mark", ["✓ COMPLETE", "✅", "(done)", "- Completed", "[DONE]", "\nStatus: done"])
def test_a_finished_phase_stays_done(mark):
    tasks = plan(f"## Phase 1: Base {mark}\n- Cart\n## Phase 2\n- Mark an order done")
    assert {title: task.status for title, task in tasks.items()} == {"Cart": "done", "Mark an order done": None}


def test_criteria_under_a_bare_label():
    task = plan("## Features\n### Cart\n- Add\n\nAcceptance criteria\n\n- It totals")["Cart"]
    assert (len(task.subtasks), task.text("test_strategy")) == (1, "- It totals")


def test_a_feature_named_like_a_section_is_one_and_its_fields_are_not_text():
    task = plan("## Requirements\n### Budget\nType: epic\n\nIt tracks spending.\n### Search")["Budget"]
    assert (task.text("type"), task.description, task.details) == ("epic", "It tracks spending.", "")


def test_ticked_work_is_done():
    tasks = plan("## Tasks\n- [x] Login\n- [ ] Export\n  - [X] CSV\n  - [ ] PDF")
    assert [task.status == "done" for task in (*tasks.values(), *tasks["Export"].subtasks)] == [
        True,
        False,
        True,
        False,
    ]


def test_a_long_sentence_gets_a_short_title_and_is_kept():
    sentence = (
        "The system must send a weekly digest to each subscriber, which lists " + "every new post and " * 9 + "more."
    )
    (task,) = plan(f"## Requirements\n- {sentence}").values()
    assert (task.title, task.description) == ("Send a weekly digest to each subscriber", sentence)


@pytest.mark.parametrize("heading", ["Look and feel", "Architecture", "User stories", "Deliverables", "Next steps"])
def test_a_section_that_may_hold_work_is_named_and_kept(heading):
    text = f"# A\n## Features\n- Login\n## {heading}\nIt is blue."
    assert f"“{heading}”" in told(text)["SECTIONS_NOT_PLANNED"]
    assert [note.text for note in read_brief(text).unplaced] == ["It is blue."]


@pytest.mark.parametrize("work", ["## Features\n- Login", "## Core\n- [ ] Login", "## Requirement 1: Login"])
def test_a_bare_heading_is_named(work):
    assert [note.heading for note in read_brief(f"# A\n{work}\n## Dark mode").unplaced] == ["Dark mode"]


def test_sections_that_are_taken_for_features_are_said_to_be():
    assert set(told("# A\n## Login\n- By email\n## Metrics\n- Chart")) == {"SECTIONS_AS_TASKS", "SECTIONS_NOT_PLANNED"}


@pytest.mark.parametrize("text", ["", " \n", "# Title", "{}", "Nice weather.", "# A\n## Risks\n- We must not be late"])
def test_nothing_to_plan(text):
    with pytest.raises(ApmError, match="nothing to build") as raised:
        plan(text)
    assert raised.value.code == NOTHING_TO_PLAN


def test_a_heading_that_is_only_an_id_takes_its_title_from_the_story():
    text = (
        "## Requirements\n### Requirement 1\n**User Story:** As a moderator, I want to mute a thread, so that it rests."
    )
    assert list(plan(text)) == ["Mute a thread"]


def test_short_stories_are_tasks_and_are_known_by_their_numbers():
    text = (
        "## Epics\n### Epic 1: Base\n#### Story 1.1: Storage\nKept offline.\n#### Story 1.2: Themes\nDark too.\n"
        "### Epic 2: Habits\n#### Story 2.1: Create a habit\nDepends on: 1.1\n"
        "#### Story 2.2: Streaks\nDepends on Story 2.1."
    )
    assert edges(text) == {
        "Storage": [],
        "Themes": ["Storage"],
        "Create a habit": ["Storage", "Themes"],
        "Streaks": ["Create a habit"],
    }


def test_the_parts_of_a_proposal_are_work_and_its_drawbacks_are_not():
    text = (
        "# RFC\n## Proposal\n### Mappings\nDefine them.\n### Indexer\nIt depends on the mappings.\n"
        "## Drawbacks\nOne more system to run.\n## Prior art\nOthers did it."
    )
    assert edges(text) == {"Mappings": [], "Indexer": ["Mappings"]}


def test_steps_wait_for_the_steps_that_they_name():
    text = (
        "## Features\n### Publishing\n- FR-1: Render pages. Depends on upload.\n- Build an index. Depends on FR-1.\n"
        "- Upload (depends on the index)\n- Announce. It does not depend on upload."
    )
    assert [step.dependencies for step in plan(text)["Publishing"].subtasks] == [(), ("t1.1",), ("t1.2",), ()]


@pytest.mark.parametrize("text", ['```json\n{"features": ["Cart"]}\n```\n', "```markdown\n## Features\n- Cart\n```"])
def test_a_document_may_be_in_a_fence(text):
    assert list(plan(text)) == ["Cart"]


@pytest.mark.parametrize("text", ['// Ours\n{"features": ["Cart"]}', '{\n  // Ours\n  "features": ["Cart"]}'])
def test_comments_in_json_are_named(text):
    with pytest.raises(ApmError, match="Remove its // comments"):
        plan(text)


@pytest.mark.parametrize("level", ["##", "###"])
def test_a_heading_that_is_ruled_out_keeps_its_name(level):
    brief = read_brief(f"# Shop\n## Features\n### Cart\n{level} Dark mode (future)\nIt follows the system.")
    assert brief.out_of_scope == ("Dark mode (future): It follows the system.",)


def test_a_column_with_no_heading():
    assert (
        read_brief("## Features\n| Feature | |\n|---|---|\n| Cart | Holds items |").features[0].description
        == "Holds items"
    )


def test_a_solution_is_the_work_only_where_nothing_else_lists_any():
    proposal = "# Limits\n## Problem\nClients can flood us.\n## Proposed Solution\n- Token bucket\n- Admin page\n"
    assert (list(plan(proposal)), told(proposal)) == (["Token bucket", "Admin page"], {})
    assert list(plan(f"{proposal}## What Changes\n- Limit each key\n")) == ["Limit each key"]


def test_a_tick_before_work_leaves_it_open_and_is_named():
    document = "## Features\n- ✅ Login\n- Search\n  - ✅ By name\n  - By tag\n- ✅ Export (done)\n"
    tasks = plan(document)
    assert [task.status for task in tasks.values()] == [None, None, "done"]
    assert "may mean that it is done" in tasks["Login"].fields["details"]
    assert "planned as open: “Login”, “By name”." in told(document)["TICKS_NOT_READ"]


def test_an_epic_may_number_its_stories_plainly():
    stories = "".join(f"### Story {number}: {title}\nDo it.\n" for number, title in ((1, "Import"), (2, "Verify")))
    document = f"# Epic 1: Places\n## Epic Goal\nKnow them.\n## Stories\n{stories}## Rollback\n- Delete them\n"
    assert edges(document) == {"Import": [], "Verify": ["Import"]}
    assert "SECTIONS_NOT_PLANNED" in told(document)


@pytest.mark.parametrize("line", ['Check that "Raw - GSS" exists', "Show “Error: none” in green"])
def test_a_name_does_not_end_inside_quotation_marks(line):
    assert list(plan(f"## Features\n- {line}\n")) == [line]


def test_a_label_for_a_name_is_not_the_name():
    document = "## Features\n### Posts\n1. **Feature name:** Filter\n2. **Feature name:** List\n"
    assert steps(document) == {"Posts": ["Filter", "List"]}


def test_the_last_line_of_a_numbered_section_is_no_heading():
    document = "1. Overview\nA clinic.\n\n2. Features\n2.1 Users\nLogin\n\nLogs\n\n2.2 Pets\nAdd one\n\nFind one\n"
    assert steps(document) == {"Users": [], "Pets": []}
    assert "Logs" in plan(document)["Users"].fields["details"]
