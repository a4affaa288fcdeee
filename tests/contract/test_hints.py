"""Messages name tools that exist, and the terminal's rewording of them keeps up with the services' wording."""

import ast
import re
from pathlib import Path

import pytest
from typer.main import get_command

from apm_gateway.cli import hints
from apm_gateway.cli.app import build_app
from apm_gateway.dispatch import all_tools
from tests.support.commands import agentpm

ROOT = Path(__file__).parents[2]
TOOL_NAME = re.compile(r"\bapm_(?:task|plan|work|dependencies|project|complexity|get)\w*")


def sentences_in(path):
    """Its strings of several words, docstrings aside, with 7 for each value that is put into one."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    skipped = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    skipped |= {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.JoinedStr | ast.Constant) and node not in skipped:
            parts = getattr(node, "values", [node])
            if " " in (text := "".join(str(part.value) if isinstance(part, ast.Constant) else "7" for part in parts)):
                yield text


@pytest.fixture(scope="module")
def sentences():
    sources = [path for folder in ("gateway", "services/*", "libs/*") for path in ROOT.glob(f"{folder}/src/**/*.py")]
    return {path: list(sentences_in(path)) for path in sources if "_pb2" not in path.name and path.name != "hints.py"}


def test_messages_name_only_tools_that_exist(sentences):
    named = {name for texts in sentences.values() for text in texts for name in TOOL_NAME.findall(text)}
    assert {"apm_task", "apm_plan"} <= named <= set(all_tools())


def test_every_phrase_that_is_reworded_is_still_said(sentences):
    said = "\n".join(text for texts in sentences.values() for text in texts)
    assert [phrase for phrase in hints.PHRASES if phrase not in said] == []
    assert [pattern for pattern, _ in hints.WITH_VALUES if not pattern.search(said)] == []


def test_no_message_of_a_service_sends_a_person_to_a_tool(sentences):
    # What a model or an agent is told to do, and the complexity report, are for agents wherever they are made.
    for_agents = ("--action=", "\n")
    shown = (
        hints.for_terminal(text)
        for path, texts in sentences.items()
        if not path.is_relative_to(ROOT / "gateway")
        for text in texts
        if not any(mark in text for mark in for_agents)
    )
    assert [text for text in shown if TOOL_NAME.search(text)] == []


def test_every_command_and_option_that_is_offered_exists():
    verbs = get_command(build_app()).commands
    options = {option for verb in verbs.values() for param in verb.params for option in param.opts}
    offered = " ".join([*hints.COMMANDS.values(), *hints.PHRASES.values(), *hints.ARGUMENTS.values()])
    assert set(re.findall(r"agentpm ([a-z-]+)", offered)) <= set(verbs)
    assert set(re.findall(r"--[a-z-]+", offered)) <= options


def test_a_title_that_reads_like_a_hint_is_echoed_as_it_is(project):
    title = "Document apm_task get_all and its claimId"
    assert title in agentpm("add", title, cwd=project).stdout
