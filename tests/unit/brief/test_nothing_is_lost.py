"""Every piece of a document's text is somewhere in its brief."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_brief.domain.briefs.brief import Brief, Feature, Note
from apm_brief.domain.documents import read_brief, write_brief
from apm_brief.domain.documents.leftovers import COMMENTS, with_leftovers
from apm_brief.domain.outline import draft_outline, shortcomings
from tests.support.fuzzing import fuzz_settings

# Each @ becomes a word that is nowhere else.
PIECES = [
    *("@ must @.", "- @", "  - @: @", "1. @", "- [ ] @", "- [x] 1.1 @", "- [ ] T001 [P] @", "> @", "    @", "@\n==="),
    *("# @", "## @", "### @", "#### @", "**@**:", "## Features (@)", "## Goals", "## Notes (@)", "## Later"),
    *("## Phase 1: @", "- Phase 1: @ - @, @ in 2 weeks", "## Roadmap", "## Dependencies", "## Epic 1: @"),
    *("### Story 1.1: @", "### User Story 2 - @ (Priority: P1)", "### Requirement: @", "#### Scenario: @"),
    *("- **FR-001**: @", "**Priority**: high (@)", "Depends on: none (@)", "**Acceptance criteria** (@):", "Status: @"),
    *("| @ | @ |\n|---|---|\n| @ | @ | @ |", "| ID | Feature | Priority |\n|-|-|-|\n| F1 | @ | high, @ |"),
    *("```@\n@\n```", "```\n@", "<!-- @ -->", "- @ <!-- @\n@ --> @", "<!--\n## @\n- @\n-->", "<!-- @"),
    *("- @[^@]", "[^@]: @", '[@]: https://@.example "@"', "- [@](https://@.example)", "![@](@.png)", "- ~~@~~"),
    *('<img src="@.png" alt="@">', "<details>\n<summary>@</summary>\n\n@\n</details>", "<table><tr><td>@</td></tr>"),
]
OPENINGS = ["", "# @\n", "---\ntitle: @\n@: @\n---\n", "## Features\n", "# Tasks: @\n## Phase 1\n- [ ] T002 @\n"]


@fuzz_settings(200)
@given(st.sampled_from(OPENINGS), st.lists(st.sampled_from(PIECES), max_size=10), st.sampled_from(["\n", "\n\n"]))
def test_every_word_is_in_the_saved_brief(opening, pieces, gap):
    first, *parts = (opening + gap.join(pieces)).split("@")
    words = [f"zq{chr(97 + at // 26)}{chr(97 + at % 26)}z" for at in range(len(parts))]
    text = first + "".join(word + part for word, part in zip(words, parts, strict=True))
    saved = write_brief(read_brief(text, "prd.md"), "text").lower()
    assert [word for word in words if word not in saved] == [], text


def test_a_lost_line_is_unplaced_even_if_its_words_are_elsewhere():
    brief = Brief(features=(Feature("Export orders"), Feature("Import members")))
    text = "## Features\n- Export orders\n- Import members\n- Export members"
    assert with_leftovers(brief, text).unplaced == (Note("Lines under Features", "- Export members"),)


def test_a_document_that_was_read_whole_has_no_leftovers(sample):
    assert [note for note in read_brief(sample).unplaced if note.heading.startswith("Lines under")] == []


@pytest.mark.parametrize(
    "text",
    [
        "## Features\n- Cart\n<!-- - Gift cards -->",
        "## Features\n- Cart <!-- - Gift cards -->",
        "## Features\n### Cart\n<!--\n- Gift cards\n-->",
        "- [ ] Cart <!-- - Gift cards -->",
        write_brief(Brief("Shop", features=(Feature("Cart"),)), "markdown") + "<!--\n- Gift cards\n-->",
    ],
)
def test_a_comment_is_kept_and_named_but_is_no_work(text):
    brief = read_brief(text)
    assert (brief.features, brief.notes) == (
        read_brief(text.rpartition("<!--")[0]).features,
        (Note(COMMENTS, "- Gift cards"),),
    )
    assert [notice.code for notice in shortcomings(brief)] == ["COMMENTS_NOT_PLANNED"]


def test_a_comment_in_code_is_text():
    [feature] = read_brief("## Features\n### Keep `<!-- a -->`\n```html\n<!-- b -->\n```").features
    assert (feature.title, feature.details) == ("Keep <!-- a -->", "```html\n<!-- b -->\n```")


def test_a_templates_guidance_gives_one_warning_and_needs_no_model(documents):
    guidance = "".join(f"\n<!--\n  Hint {n}: {'say what the user does. ' * 40}\n-->" for n in range(9))
    brief = read_brief(documents["spec_kit"].replace("\n## ", f"{guidance}\n## "))
    clean = read_brief(documents["spec_kit"])
    *others, comments = shortcomings(brief)
    assert (brief.features, others, comments.code) == (clean.features, [*shortcomings(clean)], "COMMENTS_NOT_PLANNED")


def test_requirements_that_each_have_a_story_give_no_warning():
    stories = "## User Story 1 - Pay\nFR-001\n## User Story 2 - Ship\nFR-002\n"
    brief = read_brief(f"# Shop\n{stories}## Requirements\n- FR-001: Take cards\n- FR-002: Print labels")
    assert list(shortcomings(brief)) == []


@pytest.mark.parametrize(
    ("bullet", "title"),
    [
        ("[OPTIONAL] Top sellers", "Top sellers (OPTIONAL)"),
        ("Top sellers (Stage 2, P1)", "Top sellers (Stage 2, P1)"),
        ("FR-8. (Stage 2) Top sellers: by week", "FR-8: Top sellers (Stage 2)"),
        ("Nice to have: top sellers", "Top sellers (Nice to have)"),
    ],
)
def test_a_step_keeps_its_priority_and_phase(bullet, title):
    [task] = draft_outline(read_brief(f"## Features\n### Reports\n- Sales by day\n- {bullet}")).tasks
    assert [step.title for step in task.subtasks] == ["Sales by day", title]


@pytest.mark.parametrize("colon", [":", "："])
def test_steps_from_several_lists_say_which_they_were_in(colon):
    lists = f"These are kept for good{colon}\n\n- Money\n\nIt varies. These are reset each term{colon}\n\n- Progress"
    [feature] = read_brief(f"## Features\n### Scores\n{lists}").features
    assert [(step.title, step.text) for step in feature.items] == [
        ("Money", "Under: These are kept for good"),
        ("Progress", "Under: These are reset each term"),
    ]


def test_a_heading_that_groups_stories_or_steps_reaches_their_tasks():
    [story] = draft_outline(read_brief("# Shop\n## Kiosk only\n### User Story 1 - Pay\nBy card.")).tasks
    [phase] = draft_outline(read_brief("# Tasks\n## Phase 1\n### Kiosk only\n- [ ] T001 Pay")).tasks
    assert "Area: Kiosk only" in story.details
    assert "Area: Kiosk only" in phase.subtasks[0].details


def test_a_bullet_that_begins_with_no_is_not_ruled_out_unseen():
    brief = read_brief("## Features\n- No-show fees\n- No results page")
    assert ([each.title for each in brief.features], brief.unplaced) == (
        ["No-show fees"],
        (Note("Features", "- No results page"),),
    )


def test_what_stands_beside_an_epics_stories_is_unplaced():
    brief = read_brief("## Epic 1: Cart\n### Story 1.1: Add\n### Spike: Tax\nTry two services.\n### Notes\nNone yet")
    assert brief.unplaced == (Note("Spike: Tax", "Try two services."),)


def test_criteria_keep_their_links_and_rows_their_column_names():
    text = "## Features\n- Cart\n  - Done when: it meets [AA](https://a.example)\n"
    brief = read_brief(text + "## Constraints\n| Page | Load |\n|-|-|\n| Home | 1 s |")
    assert brief.features[0].acceptance == ("it meets AA (https://a.example)",)
    assert brief.constraints == ("Page: Home; Load: 1 s",)


def test_features_from_several_lists_say_which_they_were_in():
    brief = read_brief("## Features\nRead files such as these:\n\n- README\n\nSkip files such as these:\n\n- `.git/`")
    assert [(each.title, each.area) for each in brief.features] == [
        ("README", "Read files such as these"),
        (".git/", "Skip files such as these"),
    ]


def test_a_task_has_every_heading_above_it():
    boxes = "- [ ] Tests\n  - [ ] Unit\n## Tier 2\n### Games\n- [ ] Chess\n  - [ ] Rules"
    first, second = read_brief(f"# Todo\n## Tier 1 (CRITICAL - before launch)\n### Quality\n{boxes}").features
    assert (first.area, first.priority) == ("Tier 1 (CRITICAL - before launch) > Quality", "high")
    assert (second.area, second.priority) == ("Tier 2 > Games", "medium")


@pytest.mark.parametrize("heading", ["Done", "✅ DONE", "Completed items", "Recently shipped"])
def test_what_stands_under_done_is_done_and_waits_for_nothing_open(heading):
    tasks = draft_outline(read_brief(f"# Shop\n## Roadmap\n### Next up\n- Cart\n### {heading}\n- Login")).tasks
    assert [(task.title, task.status, task.dependencies) for task in tasks] == [
        ("Cart", None, ()),
        ("Login", "done", ()),
    ]


def test_a_feature_may_be_about_completed_things():
    assert not read_brief("## Features\n### Completed orders\n- List them").features[0].done


def test_with_no_list_of_features_an_overview_is_unplaced_and_the_documents_own_facts_are_no_task():
    facts = "| | |\n|-|-|\n| Status | In review |"
    brief = read_brief(f"# Shop\n{facts}\n## Proposed solution\nA guided tour.\n## Rollout\n- By region")
    assert [each.title for each in brief.features] == ["Rollout"]
    assert brief.unplaced == (Note("Proposed solution", "A guided tour."),)


@pytest.mark.parametrize("box", ["", "[x] "])
def test_a_done_section_beside_the_features_is_done_and_displaces_nothing(box):
    brief = read_brief(f"# P\n## Done\n- {box}SMTP\n## Features\n- Remind. Depends on SMTP.")
    draft = draft_outline(brief)
    assert [(task.title, task.status, task.dependencies) for task in draft.tasks] == [
        ("SMTP", "done", ()),
        ("Remind", None, ("t1",)),
    ]
    assert (brief.unplaced, draft.notices) == ((), ())


def test_a_story_waits_for_the_one_that_it_names():
    first = "### User Story 1 - Borrow\nThe fee depends on the book.\n"
    draft = draft_outline(read_brief(f"# L\n## Scenarios\n{first}### User Story 2 - Return\nDepends on User Story 1."))
    assert ([task.dependencies for task in draft.tasks], draft.notices) == ([(), ("t1",)], ())


def test_a_priority_over_some_steps_is_no_step():
    [feature] = read_brief("## Features\n### Notices\nMust have:\n- Send\n\nNice to have:\n- Copy").features
    assert [(step.title, step.text) for step in feature.items] == [
        ("Send", "Under: Must have"),
        ("Copy", "Under: Nice to have"),
    ]


def test_goals_beside_non_goals_are_not_out_of_scope():
    both = "## Goals & Non-Goals\n- **Goals**\n  - Runs offline\n- **Non-Goals (v1)**\n  - Overlays\n"
    brief = read_brief(f"# P\n{both}## Features\n- Dictate")
    assert (brief.goals, brief.out_of_scope) == (("Runs offline",), ("Non-Goals (v1): Overlays",))


def test_what_is_left_for_later_says_so_and_is_named():
    brief = read_brief("# P\n## Features\n- Cart\n## Later\n- Gift cards\n## Out of scope\n- Ads")
    [notice] = shortcomings(brief)
    assert (brief.out_of_scope, notice.code) == (("Gift cards (Later)", "Ads"), "LEFT_FOR_LATER")
    assert "“Gift cards (Later)”. " in notice.message


@pytest.mark.parametrize(
    ("heading", "title"),
    [
        ("1. 🔍 Search (rank: ⭐⭐⭐)", "Search (rank: ⭐⭐⭐)"),
        ("Search 🔍", "Search"),
        ("User Story 1 - Search (Priority: P1) 🎯 MVP", "Search"),
    ],
)
def test_only_a_picture_at_either_end_is_an_ornament(heading, title):
    assert read_brief(f"## Features\n### {heading}").features[0].title == title


def test_a_checklists_tiers_are_priorities_whatever_they_add():
    text = "# Todo\n## 🔴 Critical (before launch)\n- [ ] Icons\n## Nice to Have (one day)\n### Docs\n- [ ] FAQ"
    assert [(each.title, each.priority, each.area) for each in read_brief(text).features] == [
        ("Icons", "high", "🔴 Critical (before launch)"),
        ("Docs", "low", "Nice to Have (one day)"),
    ]


@pytest.mark.parametrize("background", ["", "## Goals\n- Safe\n- Quick\n- Cheap\n- Small\n"])
def test_an_open_box_stays_open_though_all_under_it_are_ticked(background):
    [feature] = read_brief(f"# Bank\n{background}## Features\n- [ ] Edit accounts\n  - [x] Approve").features
    assert (feature.done, feature.items[0].done) == (False, True)


def test_names_that_were_taken_for_one_are_told():
    [notice] = shortcomings(read_brief("## Features\n- Search\n## Roadmap\n### Phase 1\n- Basic search"))
    assert (notice.code, "“Search” and “Basic search”" in notice.message) == ("FEATURES_JOINED", True)


def test_work_waits_for_the_groundwork_of_a_phase_that_is_named_after_its_own():
    roadmap = "## Roadmap\n### Phase 1: Foundation\n- Create the monorepo"
    draft = draft_outline(read_brief(f"# App\n## Features (MVP)\n- Trade\n{roadmap}"))
    assert [(task.title, task.dependencies) for task in draft.tasks] == [
        ("Create the monorepo", ()),
        ("Trade", ("t1",)),
    ]


def test_an_epic_that_is_struck_out_gets_no_task():
    brief = read_brief("## Epic 1: Cart\n### Story 1.1: Add\n## ~~Epic 2: Tax~~ (DISSOLVED)\n- By region")
    assert [each.title for each in brief.features] == ["Add"]
    assert brief.out_of_scope == ("Epic 2: Tax (DISSOLVED): By region",)


def test_a_status_column_is_read_in_chinese():
    brief = read_brief("## 功能\n| 功能 | 状态 |\n|-|-|\n| 添加 | ✅ 已实现 |\n| 删除 | 待定 |")
    assert [each.done for each in brief.features] == [True, False]


def test_background_that_lists_phases_is_unplaced():
    brief = read_brief("## What Changes\n- Add Nix\n## Impact\n- Phase 1: a flag\n- Phase 2: the default")
    assert [note.heading for note in brief.unplaced] == ["Impact"]
