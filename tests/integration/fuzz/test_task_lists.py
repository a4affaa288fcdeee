"""Whatever a checklist holds, it loses no line, whether it is read, imported or planned."""

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from apm_checklists import read_task_list
from apm_task.adapters.importers.detection import read_sources
from apm_task.adapters.importers.foreign import File
from tests.integration.fuzz.briefs import assert_read_or_refused, phrases
from tests.integration.fuzz.import_checks import HOMES, check_import
from tests.integration.fuzz.plan_inputs import damaged
from tests.support.fuzzing import fuzz_settings
from tests.support.paths import ROOT

SAMPLES = [(ROOT / f"tests/unit/brief/documents/{name}.md").read_text("utf-8") for name in ("kiro", "openspec")]
ENDINGS = [" (done)", " ✅", " (optional)", " (depends on 1)", ", blocked by Word0x", " [P0]", ". " + "Long " * 30]
HEADINGS = ["Phase 1", "Phase 2", "1. Cart", "Tasks", "Done", "Out of scope", "Acceptance criteria", "Cart", "✅ MVP"]

boxes = st.builds(
    "{}{} [{}]{} {}WORD{}".format,
    st.sampled_from(["", "", "  ", "    ", "\t"]),
    st.sampled_from(["-", "*", "1.", "•"]),
    st.sampled_from([" ", " ", "x", "X", "-", "~", ""]),
    st.sampled_from(["", "", "", "*"]),
    st.sampled_from(["", "", "1. ", "1.1 ", "2. ", "2.1 ", "**"]),
    st.sampled_from(["", "", *ENDINGS]) | phrases.map(" {}".format),
)
headings = st.builds(
    str.format, st.sampled_from(["# {}", "## {}", "### {}", "**{}**", "{}:"]), st.sampled_from(HEADINGS)
)
others = st.sampled_from(["", "WORD", "  - WORD", "  Depends on: 1.1", "  _Requirements: 1.1_", "---", "```", "> WORD"])


@st.composite
def checklists(draw):
    first, *rest = "\n".join(draw(st.lists(boxes | boxes | headings | others, max_size=12))).split("WORD")
    return first + "".join(f"Word{number}x{part}" for number, part in enumerate(rest))


@fuzz_settings(100)
@given(checklists())
@example("## Tasks\n```\nWord0x\n```\n- [ ] Word1x")
def test_a_checklist_loses_no_line_and_its_order_can_be_followed(text):
    found = read_task_list(text)
    assert read_task_list(re.sub(r"\r*\n|\r", "\r\n", text)) == found
    if found:
        assert {*re.findall(r"Word\d+x", text)} <= {*re.findall(r"Word\d+x", repr(found))}
        earlier = []
        for task in (part for whole in found.tasks for part in (whole, *whole.subtasks)):
            assert (task.id in earlier, {*task.needs} - {*earlier}, bool(task.title.strip())) == (False, set(), True)
            earlier.append(task.id)


@fuzz_settings(30)
@given(HOMES, checklists() | st.sampled_from(SAMPLES).flatmap(damaged))
@example(b"", "- [ ] A\n- [ ] B\n\t- [ ] C\n```\n1. [ ] D")
def test_a_checklist_is_imported_and_planned_whole(home, text):
    check_import(home, ("tasks.md", text.encode()))
    assert_read_or_refused(text, most_tasks=100)


@pytest.mark.parametrize(
    "rest",
    [
        "\x1b[32m- [ ] Pay\x1b[0m",
        "- [ ] Pay\n## Out of scope for v1\n- [ ] Gift cards",
        "- [ ] Pay\n## Non-goals: this release\n- [ ] Gift cards",
    ],
)
def test_colours_hide_no_task_and_what_is_ruled_out_is_none(rest):
    [source] = read_sources([File("tasks.md", f"## Tasks\n- [ ] Order\n{rest}".encode())], "")
    assert [node.title for node in source.nodes] == ["Order", "Pay"]
