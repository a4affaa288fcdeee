"""Every verb can be built from its action, and remedies become its command line."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from apm_errors import YOURS
from apm_gateway.cli.app import load_verb
from apm_gateway.cli.runtime.index import read_index, verb_action
from apm_gateway.cli.runtime.wording import Commands


@pytest.mark.parametrize("name", read_index())
def test_a_verb_has_an_example_a_view_and_help_for_each_option(name):
    command = load_verb(name)
    example = command.help.partition("Example: ")[2]
    assert f"agentpm {name}" in example
    assert [param.name for param in command.params if not param.help] == []
    if name not in ("serve", "token"):
        options = {option for param in command.params for option in (*param.opts, *param.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", example)) <= options
    if (action := verb_action(name)) and action.verb.view:
        module, _, function = action.verb.view.partition(".")
        assert callable(getattr(import_module(f"apm_gateway.cli.views.{module}"), function))


@pytest.mark.parametrize(
    ("action", "arguments", "command"),
    [
        ("undo", {"changeId": 7}, "agentpm undo 7"),
        ("depend", {"id": "4"}, "agentpm depend 4 ON"),
        ("status", {"status": "done"}, "agentpm status ID done"),
        ("claim", {"id": "1"}, "agentpm claim 1"),
        ("note", {"id": "1", "text": "it's $5"}, """agentpm note 1 'it'"'"'s $5'"""),
        ("show", {"id": "--force"}, "agentpm show -- --force"),
        ("expand_all", {"force": True}, "agentpm expand --all --force"),
        ("sync link", {"id": "3", "key": YOURS}, "agentpm sync --id 3 --link KEY"),
        ("token create", {}, "agentpm token create"),
        ("submit", {}, "agentpm submit FILE"),
        ("result", {}, None),
        ("plane get_issue", {"key": "A-1"}, None),
    ],
)
def test_a_remedy_is_a_command_or_is_left_out(action, arguments, command):
    assert Commands(None, None).command(action, arguments) == command


def test_the_same_call_again_keeps_what_was_given():
    commands = Commands(Path("my shop"), None, verb_action("claim"), {"id": "2", "priority": "high"})
    assert commands.command("", {"id": None, "claimId": YOURS}) == (
        "agentpm claim --priority high --claim-id CLAIM_ID --project 'my shop'"
    )
    assert commands.command("", {"cursor": None}) is None
    assert (commands.argument("leaseSeconds"), commands.argument("id")) == ("--lease", "ID")
