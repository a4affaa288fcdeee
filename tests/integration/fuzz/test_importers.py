"""Whatever another tool's file holds, it is refused clearly, or arrives whole, once, in a plan that opens again."""

import json

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_task.adapters.importers.detection import read_sources
from apm_task.adapters.importers.foreign import File
from tests.integration.fuzz import plan_inputs as inputs
from tests.integration.fuzz.import_checks import HOMES, check_import
from tests.integration.fuzz.plan_inputs import ANYTHING, TEXTS, WORDS, as_json, damaged, few, identified, records, saved
from tests.support.fuzzing import fuzz_settings
from tests.support.importing import BODY, FEATURE, PARAGRAPHS, TABLE, backlog_task, issue, lines
from tests.support.mcp_client import task
from tests.support.plan_files import SAMPLE

TASK_MASTER = inputs.tasks(parentId=inputs.IDS, complexity=inputs.IDS, originalStatus=WORDS)
TAGS = records(tasks=TASK_MASTER, master=records(tasks=TASK_MASTER, metadata=ANYTHING), other=TASK_MASTER, v=ANYTHING)


@fuzz_settings(30)
@given(HOMES, as_json(TAGS | TASK_MASTER), as_json(records(currentTag=st.just("other"))))
def test_task_master(home, text, state):
    check_import(home, ("tasks.json", text.encode()), ("state.json", state.encode()))


@fuzz_settings(30)
@given(HOMES, as_json(inputs.PLANS))
@example(b"", json.dumps({"tasks": [task("1", apm={"uid": "u", "attempts": [{"agent": "a"}, {"agent": "b"}]})]}))
def test_agentpm(home, text):
    check_import(home, ("artifacts.json", text.encode()))


BEADS_IDS = st.sampled_from(["bd-1", "bd-2", "bd-3", "bd-1.1", "bd-1.1.1", "1", 2])
EDGES = records(depends_on_id=BEADS_IDS, type=st.sampled_from(["blocks", "parent-child", "related"]))
COMMENTS = few(TEXTS | records(text=TEXTS, author=TEXTS, created_at=TEXTS, id=ANYTHING))
ISSUES = records(
    title=TEXTS,
    status=WORDS,
    priority=WORDS,
    dependencies=few(EDGES),
    parent=BEADS_IDS,
    notes=TEXTS,
    comments=COMMENTS,
    design=TEXTS,
    subtasks=ANYTHING,
    apm=ANYTHING,
    updated_at=TEXTS,
    testStrategy=TEXTS,
)


@fuzz_settings(30)
@given(HOMES, st.lists(identified(BEADS_IDS, ISSUES), max_size=6, unique_by=lambda each: str(each["id"])))
def test_beads(home, issues):
    arrived = check_import(home, ("issues.jsonl", lines(*issues).encode()))
    assert arrived in (None, sum(each.get("status") not in ("tombstone", ["tombstone"]) for each in issues))


BACKUP_IDS = st.sampled_from(["bd-1", "bd-2", "bd-3"])
BACKUP_EDGES = st.fixed_dictionaries(
    {"depends_on_id": BACKUP_IDS, "type": st.sampled_from(["blocks", "parent-child", "related"])}
)
BACKUP_TABLES = st.fixed_dictionaries(
    {"dependencies": few(BACKUP_EDGES), "labels": few(TEXTS), "comments": few(records(text=TEXTS))}
)


def backup_of(issues):
    yield "backup/issues.jsonl", lines(*(issue(name) | {"assignee": None, "design": ""} for name in issues))
    for key in ("dependencies", "labels", "comments"):
        rows = [(name, {"label": row} if key == "labels" else row) for name in issues for row in issues[name][key]]
        yield f"backup/{key}.jsonl", lines(*({"issue_id": name} | row for name, row in rows))


@fuzz_settings(20)
@given(st.data(), st.dictionaries(BACKUP_IDS, BACKUP_TABLES, min_size=1))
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


BACKLOG_IDS = st.sampled_from(["task-1", "task-2", "TASK-01", "task-1.1", "back-1.1.1", "draft-1", "x"])
FRONT_MATTER = records(
    title=TEXTS,
    status=WORDS,
    priority=WORDS,
    dependencies=few(BACKLOG_IDS),
    parent_task_id=BACKLOG_IDS,
    subtasks=few(BACKLOG_IDS),
    description=TEXTS,
    apm=ANYTHING,
    originalStatus=WORDS,
)
AREAS = st.sampled_from(["tasks", "completed", "drafts", "archive/tasks"])


@fuzz_settings(25)
@given(HOMES, few(st.tuples(AREAS, identified(BACKLOG_IDS, FRONT_MATTER), st.just("") | damaged(BODY)), least=1))
def test_backlog(home, items):
    files = [
        (f"backlog/{area}/{number}.md", f"---\n{yaml.safe_dump(fields)}---\n{body}".encode())
        for number, (area, fields, body) in enumerate(items)
    ]
    readable = [file for file in files if check_import(b"", file)]  # one that is refused alone is left out of many
    assert check_import(home, *files) == (len(readable) or None)


COLUMNS = WORDS | st.sampled_from(["Ideas", "Building", "Shipped", "Won't do"])
CONFIGS = records(statuses=few(COLUMNS), default_status=COLUMNS, project_name=TEXTS)


@fuzz_settings(30)
@given(CONFIGS.map(yaml.safe_dump) | CONFIGS.map(json.dumps) | CONFIGS.map(yaml.safe_dump).flatmap(damaged))
def test_backlogs_settings_lose_no_task(config):
    file = "backlog/tasks/task-1.md", backlog_task("task-1", "Cart").encode()
    assert check_import(b"", file, ("backlog/config.yml", config.encode())) in (1, None)


STEP_IDS = st.sampled_from(["T001", "T002", "T003", "t003", "T003a", "T004.1"])
STEPS = st.builds(
    "- [{}] {} {}Do it{}".format,
    st.sampled_from(" xX~"),
    STEP_IDS,
    st.sampled_from(["", "[P] ", "**[P]** [US1] "]),
    st.just("") | STEP_IDS.map(" (depends on {})".format),
)
PHASES = st.sampled_from(["Phase 1: Setup", "Phase 2: User Story 1 (P1)", "User Story 2", "Polish", "Dependencies", ""])
PROSE = st.builds(str.format, st.sampled_from(["{} blocks {}", "{}-{} before T003", "{} needs {}"]), STEP_IDS, STEP_IDS)
STATED = st.builds("- {}: depends on {}".format, PHASES, PHASES)


@fuzz_settings(30)
@given(HOMES, st.lists(STEPS | PHASES.map("## {}".format) | PROSE | STATED, max_size=14))
def test_spec_kit(home, rows):
    arrived = check_import(home, ("specs/001-a/tasks.md", "\n".join(rows).encode()))
    steps = sum(row.startswith("- [") for row in rows)
    assert steps < arrived <= 2 * steps if steps else arrived is None


SAMPLES = {
    "artifacts.json": SAMPLE,
    "tasks.json": json.dumps({"master": {"tasks": [task(1), task(2, 1, subtasks=[task(1), task(2, 1)])]}}, indent=2),
    "issues.jsonl": lines(issue("bd-1"), issue("bd-2", ("parent-child", "bd-1")), issue("bd-3", ("blocks", "bd-2"))),
    "task-1.md": backlog_task("task-1", "UI: the board", "labels:", "  - ui", "assignee: [@ana]", body=BODY),
    "boxes/tasks.md": FEATURE,
    "table/tasks.md": TABLE,
    "lines/tasks.md": PARAGRAPHS,
}


@fuzz_settings(120)
@given(st.data(), HOMES, st.sampled_from(list(SAMPLES)), st.booleans())
def test_damaged_files_with_and_without_their_names(data, home, name, is_named):
    check_import(home, (name if is_named else "", data.draw(saved(damaged(SAMPLES[name])))))


def steps(count, label=""):
    return "".join(f"- [ ] T{number:05} {label} Do it\n" for number in range(count))


# On each of these, a naive reader's time or memory grows with the square of its size.
OUTSIZED = {
    "spaces in a value": (backlog_task("task-1", f"a{' ' * 200_000}b: c"), 1),
    "blank front matter": ("---\n" + "\n" * 100_000 + "x\n---\n", "PLAN_EMPTY"),
    "many phases": (
        "".join(f"## Phase {n}\n{steps(1)}## Order\nPhase {n}: after Phase 0\n" for n in range(1500)),
        3000,
    ),
    "two wide groups": (f"{steps(1500, '[P]')}### Next\n{steps(1500, '[P]')}", "LIMIT_EXCEEDED"),
    "two wide ranges": (f"{steps(3000)}## Order\nT00000-T01499 before T01500-T02999", "LIMIT_EXCEEDED"),
    "deep subtasks": ('{"tasks": [' + '{"subtasks": [' * 300 + "]}" * 301, "LIMIT_EXCEEDED"),
}


@pytest.mark.parametrize("name", OUTSIZED)
def test_outsized_files_end(name):
    text, expected = OUTSIZED[name]
    try:
        outcome = sum(len(list(source.nodes)) for source in read_sources([File("", text.encode())], ""))
    except ApmError as error:
        outcome = error.code
    assert outcome == expected
