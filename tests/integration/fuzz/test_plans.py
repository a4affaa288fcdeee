"""Whatever is in a plan file, it is refused clearly, or read and written back with nothing lost."""

import json

from hypothesis import assume, given
from hypothesis import strategies as st

from tests.integration.fuzz.plan_inputs import PLANS, as_json, damaged, saved
from tests.support.fuzzing import fuzz_settings
from tests.support.plan_files import SAMPLE, rewritten


def unknown_fields(value):
    if isinstance(value, list):
        return [field for each in value for field in unknown_fields(each)]
    if not isinstance(value, dict):
        return []
    own = [
        json.dumps([key, value[key]])
        for key in ("owner", "later", "mood", "why", "version", "y", "comment")
        if key in value
    ]
    return sorted(own + unknown_fields(list(value.values())))


@fuzz_settings(40)
@given(st.data(), PLANS)
def test_a_loose_plan_keeps_what_it_says_however_it_was_saved(data, plan):
    written = rewritten(json.dumps(plan).encode())
    assert rewritten(data.draw(saved(as_json(st.just(plan))))) == written
    if written:
        assert unknown_fields(json.loads(written)) == unknown_fields(plan)


@fuzz_settings(100)
@given(saved(damaged(SAMPLE)) | st.binary(max_size=20))
def test_a_damaged_plan_is_refused_or_read_whole(data):
    rewritten(data)


CALLS = [
    ("apm_task", "get_all", {}),
    ("apm_work", "inbox", {}),
    ("apm_plan", "coverage", {}),
    ("apm_plan", "rules", {}),
    ("apm_plan", "lint", {}),
    ("apm_dependencies", "schedule", {}),
    ("apm_work", "context", {"id": "1"}),
    ("apm_task", "get_single", {"id": "1"}),
    ("apm_work", "claim", {"agent": "ana"}),
    ("apm_work", "claim", {"agent": "bo"}),
]


@fuzz_settings(10)
@given(PLANS)
def test_a_loose_plan_that_opens_can_be_worked_on(server, tmp_path_factory, plan):
    assume(rewritten(content := json.dumps(plan).encode()))
    (root := tmp_path_factory.mktemp("loose").resolve()).joinpath("apm-artifacts").mkdir()
    (file := root / "apm-artifacts/artifacts.json").write_bytes(content)
    for tool, action, arguments in CALLS:
        failed, reply = server.reply(tool, action=action, projectRoot=str(root), **arguments)
        assert not failed or reply["error"]["code"] not in ("INTERNAL", "UNAVAILABLE", "PLAN_UNREADABLE"), action
    assert unknown_fields(json.loads(file.read_bytes())) == unknown_fields(plan)
