"""Checklists, a Beads backup's tables and Backlog.md's settings."""

import json
import re

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from apm_checklists import read_task_list
from apm_task.adapters.importers.detection import read_sources
from apm_task.adapters.importers.foreign import File
from tests.integration.fuzz.import_checks import HOMES, check_import
from tests.integration.fuzz.plan_inputs import TEXTS, WORDS, damaged, few, records
from tests.integration.fuzz.test_requirements import assert_read_or_refused, phrases
from tests.support.fuzzing import fuzz_settings
from tests.support.importing import backlog_task, issue, lines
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


NAMES = st.sampled_from(["bd-1", "bd-2", "bd-3"])
edges = st.fixed_dictionaries({"depends_on_id": NAMES, "type": st.sampled_from(["blocks", "parent-child", "related"])})
tables = st.fixed_dictionaries({"dependencies": few(edges), "labels": few(TEXTS), "comments": few(records(text=TEXTS))})


def backup_of(issues):
    yield "backup/issues.jsonl", lines(*(issue(name) | {"assignee": None, "design": ""} for name in issues))
    for key in ("dependencies", "labels", "comments"):
        rows = [(name, {"label": row} if key == "labels" else row) for name in issues for row in issues[name][key]]
        yield f"backup/{key}.jsonl", lines(*({"issue_id": name} | row for name, row in rows))


@fuzz_settings(20)
@given(st.data(), st.dictionaries(NAMES, tables, min_size=1))
def test_a_beads_backup_gives_what_its_export_does(data, issues):
    def arrived(files):
        [source] = read_sources([File(name, text.encode()) for name, text in files], "")
        return [(node.id, node.dependencies, node.labels, [note.text for note in node.notes]) for node in source.nodes]

    backup = dict(backup_of(issues))
    assert arrived(backup.items()) == arrived(
        [("issues.jsonl", lines(*(issue(name) | issues[name] for name in issues)))]
    )
    name = data.draw(st.sampled_from([name for name, text in backup.items() if text]))
    backup[name] = data.draw(damaged(backup[name]))
    check_import(b"", *((name, text.encode()) for name, text in backup.items()))


COLUMNS = WORDS | st.sampled_from(["Ideas", "Building", "Shipped", "Won't do"])
configs = records(statuses=few(COLUMNS), default_status=COLUMNS, project_name=TEXTS)


@fuzz_settings(30)
@given(configs.map(yaml.safe_dump) | configs.map(json.dumps) | configs.map(yaml.safe_dump).flatmap(damaged))
def test_backlogs_settings_lose_no_task(config):
    task = "backlog/tasks/task-1.md", backlog_task("task-1", "Cart").encode()
    assert check_import(b"", task, ("backlog/config.yml", config.encode())) in (1, None)
