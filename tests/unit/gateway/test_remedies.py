"""Services name no tool, and every remedy in the source names an action and arguments that exist."""

import ast
import re

import pytest

from apm_gateway.cli.runtime.index import read_index
from apm_gateway.toolkit.catalog import all_actions, all_tools
from tests.support.paths import ROOT

TOOL_NAME = re.compile(
    r"\b(?:apm_(?:task|plan|work|dependencies|project|complexity|get)|plane_(?:sync|whoami|\w+_\w+))\w*"
)


@pytest.fixture(scope="module")
def sources():
    paths = [path for folder in ("gateway", "services/*", "libs/*") for path in ROOT.glob(f"{folder}/src/**/*.py")]
    return {path: list(ast.walk(ast.parse(path.read_text("utf-8")))) for path in paths if "_pb2" not in path.name}


def sentences(nodes):
    """Its strings of several words, docstrings aside."""
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [text for text in texts if isinstance(text, str) and " " in text]


def test_the_gateway_names_only_tools_that_exist(sources):
    texts = (
        text for path, nodes in sources.items() if path.is_relative_to(ROOT / "gateway") for text in sentences(nodes)
    )
    assert {"apm_task", "apm_plan"} <= {name for text in texts for name in TOOL_NAME.findall(text)} <= set(all_tools())


def test_no_service_or_library_names_a_tool(sources):
    named = [
        (path.name, text)
        for path, nodes in sources.items()
        if not path.is_relative_to(ROOT / "gateway")
        for text in sentences(nodes)
        if set(re.findall(r"\w+", text)) & set(all_tools())
    ]
    # The saved complexity report has a tool call in its expansionCommand, which is part of that format.
    assert named == [("complexity_report.py", "apm_task_modify --action=expand --id=")]


def test_every_remedy_can_be_carried_out(sources):
    every_argument = {name for action in all_actions().values() for name in action.params}
    calls = [node for nodes in sources.values() for node in nodes if isinstance(node, ast.Call)]
    checked = 0
    for call in calls:
        function, given = getattr(call.func, "id", ""), {keyword.arg for keyword in call.keywords} - {None}
        if function == "again":
            assert given <= every_argument, ast.unparse(call)
        elif function == "remedy" and isinstance(name := getattr(call.args[0], "value", None), str) and name:
            checked += 1
            if name in all_actions():
                assert given <= all_actions()[name].params.keys(), ast.unparse(call)
            else:  # an agent is told to run it in a terminal, with no arguments
                assert (name.split()[0], given) in [(verb, set()) for verb in read_index()], ast.unparse(call)
    assert checked > 40
