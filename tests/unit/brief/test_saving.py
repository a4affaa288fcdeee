"""A brief is the same however its document was saved, and in whichever format it is written."""

import json
import random
import re

import pytest

from apm_brief.domain.briefs.brief import Brief, Feature, Item, Note, Phase
from apm_brief.domain.documents import FORMATS, read_brief, write_brief
from apm_brief.domain.outline import NOTHING_TO_PLAN, draft_outline
from apm_errors import ApmError
from apm_text import decode_text

RESAVES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: decode_text(text.encode("utf-16")),
    "windows-1252": lambda text: decode_text(text.encode("cp1252")),
    "byte order mark": lambda text: "\ufeff" + text,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "more blank lines": lambda text: "\n\n" + text.replace("\n\n", "\n\n\n"),
    "indented": lambda text: re.sub(r"(?m)^", "    ", text),
    "tabs": lambda text: re.sub(r"(?m)^  ", "\t", text),
    "wide spaces": lambda text: re.sub(r"(?<=\S) ", "\xa0 ", text),
    "other bullets": lambda text: re.sub(r"(?m)^( *)- ", r"\1• ", text),
    "tight headings": lambda text: re.sub(r"(?m)^(#+) (?=\D)", r"\1", text),
    "fenced": lambda text: f"```markdown\n{text}```\n",
}
SCRAPS = [
    *(
        "# ",
        "## ",
        "### ",
        "- ",
        "  - ",
        "1. ",
        "2.1 ",
        "> ",
        "[x] ",
        "**",
        "`",
        "```",
        "~~~",
        "|",
        "|---|",
        "\\",
        "\t",
    ),
    *(
        "<!--",
        "-->",
        "<b>",
        "[a](b)",
        "&amp;",
        "===",
        "---",
        ":",
        ": ",
        "(",
        ")",
        "_",
        "🎯",
        "é",
        "\x1b",
        "\u2028",
        ".",
    ),
    *("Features", "Phase 1", "Roadmap", "Risks", "Priority: high", "Depends on ", "Login", "FR-1", "Steps", "Tasks"),
    *("Acceptance criteria", "Goals", "The app must ", " ", " ", *["\n"] * 12),
]


def scraps(rng, most):
    return "".join(rng.choices(SCRAPS, k=rng.randint(1, most)))


@pytest.mark.parametrize("resave", RESAVES)
def test_how_it_was_saved_makes_no_difference(sample, resave):
    assert read_brief(RESAVES[resave](sample), "prd.md") == read_brief(sample, "prd.md")


@pytest.mark.parametrize("case", [str.upper, str.lower, str.title])
def test_the_case_of_headings_changes_only_the_case_of_titles(sample, case):
    changed = re.sub(r"(?m)^(?:#+|\d\.\d?) [^.\n]*$", lambda found: case(found[0]), sample)
    assert repr(draft_outline(read_brief(changed))).lower() == repr(draft_outline(read_brief(sample))).lower()


@pytest.mark.parametrize("format", FORMATS)
def test_a_written_brief_reads_back(sample, format):
    brief = read_brief(sample, "docs/prd.md")
    assert read_brief(write_brief(brief, format).replace("\n", "\r\n"), "elsewhere.md") == brief


@pytest.mark.parametrize("seed", range(4))
def test_any_text_in_any_field_reads_back(seed):
    rng = random.Random(seed)
    for _ in range(50):
        a, b, c, d, e, f = (f"{scraps(rng, 12)}x" for _ in range(6))
        feature = {"title": a, "description": b, "items": [{"title": c, "text": d}], "details": e, "acceptance": [f]}
        members = {"title": a, "description": b, "goals": [c, d], "timeline": e, "features": [feature], "notes": [f]}
        brief = read_brief(json.dumps(members))
        for format in FORMATS:
            assert read_brief(write_brief(brief, format)) == brief


@pytest.mark.parametrize("seed", range(4))
def test_damaged_documents_give_a_plan_or_a_clear_error(documents, seed):
    rng = random.Random(seed)
    for _ in range(40):
        lines = rng.choice(list(documents.values())).split("\n")[: rng.randint(1, 90)]
        for _ in range(rng.randint(1, 12)):
            lines.insert(rng.randint(0, len(lines)), rng.choice([scraps(rng, 20), rng.choice(lines)]))
        brief = read_brief("\n".join(lines), "prd.md")
        assert all(read_brief(write_brief(brief, format)) == brief for format in FORMATS)
        if not brief.features:
            with pytest.raises(ApmError) as raised:
                draft_outline(brief)
            assert raised.value.code == NOTHING_TO_PLAN
            continue
        for task in draft_outline(brief, rng.randint(1, 12)).tasks:
            assert all(0 < len(part.title) <= 110 and "\n" not in part.title for part in (task, *task.subtasks))


def test_a_list_of_any_depth_loses_nothing():
    text = "## Features\n" + "".join(f"{'  ' * depth}- level{depth}x\n" for depth in range(200)) + "- Export"
    brief = read_brief(text)
    assert brief.features[-1].title == "Export"
    assert all(f"level{depth}x" in repr(brief).lower() for depth in range(200))


def test_written_markdown_holds_no_markup_of_the_users():
    text = write_brief(Brief("<b>A</b>", "# Big\n<script>x</script> [a](http://b.test)"), "markdown")
    assert not re.search(r"(?m)(?<!\\)(<[bs/]|\]\()|^# Big", text)


def test_an_edited_project_brief_is_read_without_its_task_list():
    brief = Brief("Shop", features=(Feature("Cart", items=(Item("Add"),)),))
    text = write_brief(brief, "markdown") + "- Remove\n\n### Coupons\n\n- Priority: low\n\n## Tasks\n\n- 1. Cart\n"
    assert read_brief(text).features == (
        Feature("Cart", items=(Item("Add"), Item("Remove"))),
        Feature("Coupons", priority="low"),
    )


def test_the_original_agentpms_brief():
    phases = [
        {"name": "Launch", "description": "First month", "tasks": ["Cart", "Hosting"]},
        {"name": "Features", "description": "", "tasks": ["Cart: holds items", "Reviews"]},
    ]
    members = {
        "id": "1",
        "type": "project-brief",
        "version": "1.0.0",
        "title": "Shop",
        "timeline": None,
        "phases": phases,
    }
    assert read_brief(json.dumps({**members, "goals": ["Sell"], "budget": 5})) == Brief(
        "Shop",
        goals=("Sell",),
        phases=(Phase("Launch", "First month"),),
        features=(
            Feature("Cart", "holds items", phase="Launch"),
            Feature("Reviews"),
            Feature("Hosting", phase="Launch"),
        ),
        notes=(Note("budget", "5"),),
    )


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('{"title": "Cut short', "INVALID_ARGUMENT"),
        ("PK" + "\0\3" * 20, "INVALID_ARGUMENT"),
        ('{"formatVersion": 2}', "FORMAT_TOO_NEW"),
        ("# A\n\n<!-- AgentPM brief, format 2 -->", "FORMAT_TOO_NEW"),
        ('{"a":' * 70 + "1" + "}" * 70, "LIMIT_EXCEEDED"),
        ('{"a":' * 9000 + "1" + "}" * 9000, "LIMIT_EXCEEDED"),
        ("x" * (2 * 1024 * 1024 + 1), "LIMIT_EXCEEDED"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, code):
    with pytest.raises(ApmError) as raised:
        read_brief(text, "prd.md")
    assert raised.value.code == code


def test_a_heading_that_was_left_blank_gets_a_name():
    saved = write_brief(
        Brief("Shop", phases=(Phase("Launch"),), features=(Feature("Cart", "Holds items."),)), "markdown"
    )
    brief = read_brief(saved.replace("Launch", "").replace("Cart", ""))
    assert (brief.phases[0].name, brief.features[0].title) == ("Phase 1", "Holds items")


def test_an_error_in_json_quotes_the_place():
    with pytest.raises(ApmError, match=r"trailing comma .* near .*Entrées"):
        read_brief('{"title": "Shop",\n"features": ["Cart", "Entrées",]}')
