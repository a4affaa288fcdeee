import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_task.adapters.importers.detection import read_sources
from apm_task.adapters.importers.foreign import File
from apm_task.adapters.plan_format.document import read_plan
from apm_task.adapters.plan_format.json_text import read_json


@pytest.mark.parametrize(
    ("saved", "meant"),
    [
        ('{"a": [4.10, -1, "NaN, ]",\n],}', '{"a":[4.10,-1,"NaN, ]"]}'),
        ('["one\ntwo\t\\"three\\""]', r'["one\ntwo\t\"three\""]'),
        ("[NaN, -Infinity, Infinity]", '["NaN","-Infinity","Infinity"]'),
        (r'["\ud83d", "\ud83d\ude00", "\\ud83d"]', '["\ufffd","😀","\\\\ud83d"]'),
        ("```json\n[1]\n```\n\x1a", "[1]"),
    ],
)
def test_slips_are_read_as_meant(saved, meant):
    assert msgspec.json.encode(read_json(saved.encode(), "plan")).decode() == meant


@given(st.recursive(st.text('NI-,]}"\\\n é😀') | st.integers(), st.lists), st.booleans())
def test_sound_json_in_another_encoding_is_unchanged(value, escaped):
    assert read_json(json.dumps([value], ensure_ascii=escaped).encode("utf-16"), "plan") == [value]


def listed(count, entry="{}"):
    return "[" + ",".join([entry] * count) + "]"


@pytest.mark.parametrize(
    "text",
    [
        listed(100_001, '"a"'),
        f'{{"Tasks": {listed(100_001)}, "metadata": {{}},}}',
        f'{{"tasks": [{{"SubTasks": {listed(50_000)}}}, {{"subtasks": {listed(49_999)}}}, 7]}}',
    ],
    ids=["bare", "tasks", "subtasks"],
)
def test_too_many_are_refused_before_any_is_read(text):
    for read in (lambda data: read_plan(data, "plan"), lambda data: read_sources([File("tasks.json", data)], "")):
        with pytest.raises(ApmError, match="at most 100,000"):
            read(text.encode("utf-16"))


def test_a_long_list_that_holds_no_tasks_is_kept():
    text = f'{{"tasks": [{{"title": "A", "samples": {listed(100_001, "0")}}}]}}'.encode()
    assert len(read_plan(text, "plan").tasks) == len(read_sources([File("tasks.json", text)], "")[0].tasks) == 1
