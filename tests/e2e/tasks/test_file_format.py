import difflib
import json
import re
from importlib.resources import files

import jsonschema
import pytest

from tests.support.mcp_client import task, warning_codes

CLEAN = {
    "tasks": [
        task("1", title="Autenticação “rápida”", details='["a", ]', status="done", priority="high"),
        task("2", "1", status="in-progress", testStrategy="t", subtasks=[task("2.1"), task("2.2", "2.1")]),
        task("3", "1", "2", status="cancelled"),
    ]
}
TEXT = json.dumps(CLEAN, indent=2, ensure_ascii=False)
LOOSE = {
    "Tasks": [
        {
            "ID": 1,
            "Title": "Autenticação “rápida”",
            "Status": " Ｃompleted.",
            "Priority": "HIGH",
            "details": '["a", ]',
            "dependencies": None,
        },
        {
            **task(2, 1, status="in_progress", test_strategy="t", description=None, priority=None),
            "subtasks": [{"id": 1, "title": "Task 2.1", "status": "todo"}, {"title": "Task 2.2", "dependencies": 1}],
        },
        task(" 3", title="Task 3", status="canceled", subtasks=None, dependencies="1, 2"),
    ],
    "metadata": None,
}
SAVED_AS = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": TEXT.encode("cp1252"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "one line": json.dumps(CLEAN).encode(),
    "tabs": f"\n{json.dumps(CLEAN, indent=chr(9))}\n\n".encode(),
    "last commas": TEXT.replace("}\n  ]", "},\n  ],").encode(),
    "fenced": f"```json\n{TEXT}\n```\n".encode(),
    "bare list": json.dumps(CLEAN["tasks"]).encode(),
    "loose": json.dumps(LOOSE).encode(),
}


def save(agent, content):
    agent.plan_file.parent.mkdir(exist_ok=True)
    agent.plan_file.write_bytes(content.encode() if isinstance(content, str) else content)


def backups(agent):
    return [path.read_bytes() for path in agent.root.glob("apm-artifacts/.state/*/backups/*")]


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_plan_reads_the_same_however_it_was_saved_and_a_copy_is_kept(agent, form):
    save(agent, TEXT)
    expected = [agent.get(each) for each in "123"]
    save(agent, SAVED_AS[form])
    assert [agent.get(each) for each in "123"] == expected
    assert agent.plan_file.read_bytes() == SAVED_AS[form]
    agent.create()
    agent.create()
    assert [agent.get(each) for each in "123"] == expected
    assert backups(agent) == [SAVED_AS[form]]
    assert (b"\r\n" in agent.plan_file.read_bytes()) == (form in ("crlf", "utf-16"))


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (TEXT.replace('  "tasks": [', '<<<<<<< HEAD\n  "tasks": [\n=======\n>>>>>>> other'), 2, "conflict markers"),
        (TEXT[: TEXT.index('"status"') + 3], 6, "cut short"),
        (TEXT.replace('"id": "1",', '"id": "1"'), 5, "not JSON"),
        ("", 1, "empty"),
        (TEXT.replace('"id": "1",', '"id": "1", // the first'), 4, "a comment"),
        ("\0" * 64, 1, "not JSON"),
        ('{\n"tasks": [\n{"id": 1},\n{"id": 2, "subtasks": 7}]}', 4, "subtasks must be a list"),
        ('{"tasks": [{"id": 1, "title": "a",\n"id": 2, "title": "b"}]}', 2, "'id' twice"),
        ('\ufeff{"tasks": [{"id": 1}], "tasks": []}', None, "'tasks' twice"),
        ('{"tasks": {"1": {}}}', None, '"tasks" list'),
        ('{"master": {"tasks": []}}', None, "import"),
    ],
    ids=range(11),
)
def test_an_unreadable_plan_is_named_and_left_byte_for_byte(agent, content, line, cause):
    agent.create()
    good = agent.plan_file.read_bytes()
    save(agent, content)
    for error in (agent.error("apm_task", "get_all"), agent.error("apm_task_modify", "create", title="x")):
        assert (error["code"], error["details"]["line"]) == ("PLAN_UNREADABLE", line)
        assert cause in error["message"]
    assert agent.plan_file.read_bytes() == content.encode()
    save(agent, good)
    assert agent.create() == "2"


def test_a_newer_format_is_refused(agent):
    agent.write_plan(task("1"), metadata={"apm": {"formatVersion": 2}})
    before = agent.plan_file.read_bytes()
    assert agent.error("apm_task_modify", "create", title="x")["code"] == "FORMAT_TOO_NEW"
    assert agent.plan_file.read_bytes() == before


def test_unknown_keys_survive_at_every_level_with_their_order_and_digits(agent):
    save(
        agent,
        """{"$schema": "s", "metadata": {"z": 1.10, "projectName": "P", "apm": {"later": [], "requirements":
        [{"id": "R1", "title": "r", "why": 1}]}}, "tasks": [{"owner": {"big": 12345678901234567890123}, "title": "a",
        "id": 1, "subtasks": [{"id": 1, "title": "b", "subtasks": [{"deep": 1e400}]}],
        "apm": {"x": null, "notes": [{"text": "n", "mood": "calm"}]}}], "after": true}""",
    )
    agent.set_status("1,1.1", "done")
    text, stored = agent.plan_file.read_text(), agent.stored()
    for kept in (
        '"z": 1.10',
        "12345678901234567890123",
        "1e400",
        '"x": null',
        '"mood": "calm"',
        '"why": 1',
        '"later": []',
    ):
        assert kept in text
    assert list(stored) == ["$schema", "metadata", "tasks", "after"]
    assert list(stored["metadata"]) == ["z", "projectName", "apm"]
    assert list(stored["tasks"][0])[:3] == ["owner", "title", "id"]
    assert agent.get("1")["owner"] == {"big": 12345678901234567890123}


def test_a_value_we_cannot_express_is_kept_until_it_is_set(agent):
    agent.write_plan(task("1", status="qa", priority="critical", details=["a", "b"]))
    reply = agent.call("apm_task_modify", "update", id="1", title="New")
    shown, stored = reply["data"]["task"], agent.stored()["tasks"][0]
    assert (shown["status"], shown["priority"], shown["details"]) == ("deferred", "high", "a\nb")
    assert (stored["status"], stored["priority"], stored["details"]) == ("qa", "critical", ["a", "b"])
    assert warning_codes(reply) == ["UNKNOWN_STATUS"]
    assert warning_codes(agent.set_status("1", "deferred")) == []
    assert agent.stored()["tasks"][0]["status"] == "deferred"


def test_a_bare_dependency_means_the_sibling_only_in_a_subtask_with_a_bare_id(agent):
    parts = [task(1), task(2, 1), task("4.3", "1"), task(4, "2", 5), task(6, 6)]
    agent.write_plan(task(1), task(4, subtasks=parts), task(5), task(6))
    assert [each["dependencies"] for each in agent.get("4")["subtasks"]] == [[], ["4.1"], ["1"], ["4.2", "5"], ["6"]]


def test_one_change_is_one_line_of_diff(agent):
    save(agent, TEXT)
    agent.create()
    before = agent.plan_file.read_text().splitlines()
    agent.set_status("2.2", "review")
    changed = [line for line in difflib.ndiff(before, agent.plan_file.read_text().splitlines()) if line[0] in "+-"]
    assert [line[1:].strip() for line in changed] == ['"status": "pending",', '"status": "review",']


def test_two_clones_derive_the_same_uids_and_a_pasted_task_gets_its_own(agent):
    uids = []
    for name in ("one.json", "two.json"):
        (agent.root / name).write_text(TEXT)
        agent.set_status("3", "pending", file=name)
        uids.append(re.findall(r'"uid": "(\w+)"', (agent.root / name).read_text()))
    assert uids[0] == uids[1]
    original = task("1", apm={"uid": "u"})
    agent.write_plan(original, original | {"id": "2"}, {"title": "No id"}, "Just a title")
    agent.set_status("2", "done")
    stored = agent.stored()["tasks"]
    assert [(each["id"], each["status"]) for each in stored] == [
        ("1", "pending"),
        ("2", "done"),
        ("3", "pending"),
        ("4", "pending"),
    ]
    assert len({each["apm"]["uid"] for each in stored}) == 4


def test_what_we_write_meets_the_published_schema(agent):
    save(agent, SAVED_AS["loose"])
    agent.call("apm_work", "complete", id="2", force=True, text="Done", commit="abc")
    schema = json.loads(files("apm_task.adapters.plan_format").joinpath("artifacts.schema.json").read_text())
    jsonschema.validate(agent.stored(), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"tasks": [task(1)]}, schema)


@pytest.mark.parametrize("third_level", [[], [task("deep")]])
def test_a_subtask_that_carried_a_third_level_can_become_a_task_with_subtasks(agent, third_level):
    agent.write_plan(task("1", subtasks=[task("1.1", subtasks=third_level)]))
    agent.call("apm_task_modify", "remove_subtask", id="1.1", convert=True)
    agent.call("apm_task_modify", "add_subtask", id="2", title="New")
    stored = agent.stored()["tasks"][1]
    assert ([each["title"] for each in stored["subtasks"]], stored.get("originalSubtasks", [])) == (
        ["New"],
        third_level,
    )


@pytest.mark.parametrize(
    ("once", "twice"),
    [
        ('"title": "Task 250"', '"title": "Theirs", "title": "Task 250"'),
        ('"tasks": [', '"tasks": [{"id": "1", "title": "Theirs"}], "tasks": ['),
        ('"metadata": {', '"metadata": {"projectName": "A", "projectName": "B",'),
    ],
)
def test_a_repeated_key_is_found_in_a_long_plan_that_was_read_before(agent, once, twice):
    agent.write_plan(*(task(str(number)) for number in range(1, 301)))
    agent.create()
    agent.plan_file.write_text(agent.plan_file.read_text().replace(once, twice, 1))
    error = agent.error("apm_task", "get_next")
    assert (error["code"], "twice" in error["message"]) == ("PLAN_UNREADABLE", True)
