import pytest

from apm_brief.domain.briefs.drift import compare
from apm_brief.domain.briefs.guidance import news_for
from apm_brief.domain.documents import read_brief, write_brief
from apm_brief.domain.plans.plan import Plan

START = "# Shop\n\n## Features\n\n- Cart\n\n"


def questions(brief):
    return [
        text for kind, text in news_for(Plan(), compare(brief, Plan(), revising=False))[0].stated if kind == "question"
    ]


@pytest.mark.parametrize(
    "section",
    [
        "## Open questions\n\nStill to settle:\n\n- Which currency?\n- Who pays?\n",
        "## 9. Open Questions\n\n1. Which currency?\n2. Who pays?\n3. ~~Which name?~~\n",
        "## Unresolved questions\n\nWhich currency?\n\nWho pays?\n",
        "## Questions\n\n| Question | Owner |\n|---|---|\n| Which currency? | |\n| Who pays? | |\n",
        "## Risks and open questions\n\n- The bank may be slow\n- Which currency?\n- Who pays?\n",
        "## Open questions\n\n- [ ] Which currency?\n- [x] Which name?\n- [ ] Who pays?\n",
        "## Open questions\n\n### Money\n\n- Which currency?\n- Who pays?\n",
        "## Open questions\n\n- Which currency?\n- Which name? (Resolved)\n- **Answered:** no ads\n- Who pays?\n",
        "## Open questions\n\n- Which currency?\n- Name? **Resolved**: Shop\n- Ads? — RESOLVED, no\n- Who pays?\n",
        "## Open questions\n\n- Which currency?\n- Which name?\n  - Resolved: Shop\n- Who pays?\n",
        "## Open questions\n\n- Which currency?\n- Who pays?\n\n### Resolved\n\n- Which name?\n",
        "## Questions\n\n| Question | Status |\n|-|-|\n| Which currency? | |\n| Name? | Resolved |\n| Who pays? | |\n",
    ],
)
def test_open_questions_are_read_as_people_write_them(section):
    brief = read_brief(START + section)
    assert questions(brief) == questions(read_brief(write_brief(brief, "markdown"))) == ["Which currency?", "Who pays?"]


@pytest.mark.parametrize("section", ["## Open questions\n\nNone.\n", "## Open Questions (Resolved)\n\n- Name: Shop\n"])
def test_what_is_settled_is_no_question(section):
    assert questions(read_brief(START + section)) == []


def test_what_a_spec_marks_as_unclear_is_a_question_with_its_line():
    brief = read_brief(
        "# Feature Specification: Albums\n\n## User Scenarios & Testing\n\n"
        "### User Story 1 - Share an album (Priority: P1)\n\nAnyone with the link sees it.\n\n"
        "A link lasts for [NEEDS CLARIFICATION: how long?]\n\n"
        "### Edge Cases\n\n- The album is empty\n- The owner leaves [NEEDS CLARIFICATION: who keeps it?]\n\n"
        "## Requirements\n\n- **FR-001**: System MUST keep photos\n"
        "- **FR-002**: System MUST sign users in via [NEEDS CLARIFICATION: email or SSO?]\n\n"
        "## Assumptions\n\n- Photos are small [NEEDS CLARIFICATION]\n\n"
        "## Review & Acceptance Checklist\n\n- [ ] No [NEEDS CLARIFICATION] markers remain\n"
    )
    assert questions(brief) == questions(read_brief(write_brief(brief, "markdown")))
    assert questions(brief) == [
        "Photos are small [NEEDS CLARIFICATION]",
        "User Story 1: A link lasts for [NEEDS CLARIFICATION: how long?]",
        "FR-002: System MUST sign users in via [NEEDS CLARIFICATION: email or SSO?]",
        "Edge Cases: The owner leaves [NEEDS CLARIFICATION: who keeps it?]",
    ]


def test_a_mark_in_a_features_own_line_is_asked_whole():
    line = "Billing repeats monthly [NEEDS CLARIFICATION: yearly too?]"
    assert questions(read_brief(f"# P\n## Features\n- {line}\n")) == [line]


@pytest.mark.parametrize("question", ["Which beta? Closed, or open?", "Which states?\n  - Open\n  - Resolved"])
def test_a_question_is_not_settled_by_one_of_its_options(question):
    assert len(questions(read_brief(f"{START}## Open questions\n\n- {question}\n"))) == 1
