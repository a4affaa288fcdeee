import msgspec

from apm_errors import YOURS, ApmError, Notice, again, invalid, remedy
from apm_gateway.toolkit.wording import error_text, worded
from apm_operations.failures import from_failure, to_failure
from apm_rpc.remedies import from_warnings, to_warnings

UNDO = remedy("undo", "bring them back", changeId=7)


def test_an_agent_is_given_tool_calls():
    assert worded("Gone.", [UNDO]) == "Gone. To bring them back, call apm_plan undo with changeId 7."
    assert worded("", [again("go on", confirm=True)]) == "To go on, repeat the call with confirm: true."
    changed = again("go on", id="1.10", claimId=YOURS, priority=None)
    assert worded("", [changed]) == 'To go on, repeat the call with id "1.10" and claimId and without priority.'


def test_each_thing_is_said_once():
    fixes = [remedy("fix", "drop them"), remedy("fix", "break the cycle"), remedy("fix", "drop them")]
    assert worded("", fixes) == "To drop them and break the cycle, call apm_dependencies fix."
    ways = [remedy("plan", "add some"), remedy("add", "add some")]
    assert worded("", ways) == "To add some, call apm_project_brief_create or call apm_task_modify create."


def test_remedies_survive_being_stored_sent_and_added_to():
    notice = Notice("PLAN_REWOUND", "Gone.", (UNDO,))
    error = invalid("id", "is wrong.", again("go on", id=None)).with_warnings([notice])
    assert error_text(from_failure(to_failure(error))) == (
        "id is wrong. PLAN_REWOUND: Gone. To go on, repeat the call without id. "
        "To bring them back, call apm_plan undo with changeId 7."
    )
    assert from_warnings(to_warnings([notice])) == [notice]
    assert msgspec.convert(msgspec.msgpack.decode(msgspec.msgpack.encode(notice)), Notice) == notice


def test_what_was_stored_without_remedies_is_read():
    assert msgspec.convert([["CODE", "Text."]], list[Notice]) == [Notice("CODE", "Text.")]
    assert from_failure(to_failure(ApmError("CODE", "Text."))).remedies == ()
