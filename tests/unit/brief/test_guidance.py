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
    ],
)
def test_open_questions_are_read_as_people_write_them(section):
    brief = read_brief(START + section)
    assert questions(brief) == questions(read_brief(write_brief(brief, "markdown"))) == ["Which currency?", "Who pays?"]


def test_none_is_no_question():
    assert questions(read_brief(START + "## Open questions\n\nNone.\n")) == []
