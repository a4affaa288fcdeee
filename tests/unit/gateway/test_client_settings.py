"""Adding the server to the settings that a person wrote for a client."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_gateway.setup import clients
from apm_gateway.setup.configuration import Configuration
from apm_gateway.setup.text_files import saving
from apm_text import jsonc

COMMAND = ["agentpm", "serve"]
HEADLESS = 'required = true\ndefault_tools_approval_mode = "prompt"\n'


def configuration(project, client, content):
    [client] = clients.named([client])
    path = project / client.config
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Configuration(project, client)


def only_adds(before, after):
    rest = iter(after)
    return all(character in rest for character in before)


def test_comments_order_and_indentation_are_kept(project):
    before = """// ours
{
\t"mcpServers": {
\t\t/* a } in a comment */
\t\t"docs": { "url": "https://example.com//x" } // keep me
\t},
\t"big": 1.10e400,
}
"""
    assert (
        configuration(project, "claude", before).running(COMMAND).content.decode()
        == """// ours
{
\t"mcpServers": {
\t\t/* a } in a comment */
\t\t"docs": { "url": "https://example.com//x" }, // keep me
\t\t"agentpm": {
\t\t\t"command": "agentpm",
\t\t\t"args": ["serve"],
\t\t\t"type": "stdio"
\t\t}
\t},
\t"big": 1.10e400,
}
"""
    )


@pytest.mark.parametrize(
    "before",
    [
        "",
        "\n",
        "// nothing yet",
        "{}",
        '{"a":1}',
        '{"mcpServers":{}}',
        '{"mcpServers":{ // none\n}}',
        '{"mcpServers":{"a":{},/*,*/}}',
        '{"mcpServers":{"a":{}},"mcpServers":{"b":{}}}',
        '{"x":{"mcpServers":{}},"y":"\\"mcpServers\\": {"}',
        '{\n    "mcpServers": {\r\n        "a": {} // mixed\r\n    }\n}',
    ],
)
def test_any_layout_of_json_gains_the_server_and_loses_nothing(project, before):
    after = configuration(project, "claude", before).running(COMMAND).content.decode()
    assert jsonc.parse(after)["mcpServers"]["agentpm"]["command"] == "agentpm"
    assert only_adds(before, after)


names = st.text('ab"\\/*,{}é', max_size=4)
values = st.recursive(st.none() | names, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner))


@given(st.dictionaries(names, values, max_size=3), st.sampled_from([None, 1, "\t"]), st.sampled_from(["", " // },"]))
def test_a_splice_changes_one_value(document, indent, comment):
    before = json.dumps({"servers": document}, indent=indent).replace("\n", f"{comment}\n")
    after = jsonc.with_value(before, ["servers", "agentpm"], {"args": ["serve"]})
    assert jsonc.parse(after) == {"servers": document | {"agentpm": {"args": ["serve"]}}}
    assert only_adds(before, after)


@pytest.mark.parametrize(
    "before",
    [
        "",
        'model = "o3" # no line end',
        '# top\n[mcp_servers.docs]\ncommand = "x"\n\n# about profiles\n[profiles.a]\nmodel = "o3"\n',
        'mcp_servers.docs.command = "x"\n',
        'mcp_servers = { docs = { command = "x" } } # inline\n',
        "[mcp_servers]\n",
    ],
)
def test_any_layout_of_toml_gains_the_server_and_loses_nothing(project, before):
    after = configuration(project, "codex", before).running(COMMAND).content.decode()
    assert tomllib.loads(after)["mcp_servers"]["agentpm"]["args"] == ["serve"]
    assert after.startswith(before) or "inline" in before
    assert only_adds(before, after)


@pytest.mark.parametrize(("client", "text"), [("vscode", "// café\r\n{\r\n}\r\n"), ("codex", "# café\r\na = 1\r\n")])
@pytest.mark.parametrize(
    ("mark", "codec"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_the_encoding_and_line_ends_are_kept(project, client, text, mark, codec):
    after = configuration(project, client, (mark + text).encode(codec)).running(COMMAND).content.decode(codec)
    assert after.startswith(mark + text.partition("\n")[0])
    assert "agentpm" in after
    assert after.count("\n") == after.count("\r\n") == after.count("\r")


@pytest.mark.parametrize(
    ("client", "content"),
    [
        ("claude", '{"mcpServers": {'),
        ("claude", "{,}"),
        ("claude", "[]"),
        ("claude", '{"mcpServers": []}'),
        ("claude", '{"mcpServers": {"agentpm": 1}}'),
        ("claude", "{} /* open"),
        ("claude", "[" * 5_000),
        ("claude", bytes(range(256))),
        ("codex", "<<<<<<< HEAD\n"),
        ("codex", "[[mcp_servers]]\n"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_file_that_makes_no_sense_is_refused(project, client, content):
    with pytest.raises(ApmError) as refusal:
        configuration(project, client, content)
    assert refusal.value.code == "CONFIG_UNREADABLE"


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("claude", '{"mcpServers": {"pm": {"command": "%s", /* mine */ "args": ["serve"], "env": {"A": "b"}}}}'),
        ("codex", '[mcp_servers.pm]\ncommand = "%s" # mine\nargs = ["serve"]\nenv = { A = "b" }\n' + HEADLESS),
    ],
)
def test_a_new_command_leaves_the_rest_of_an_entry_under_any_name(project, client, text):
    found = configuration(project, client, text % "/gone/agentpm")
    assert not found.can_start()
    assert found.running(COMMAND).content.decode() == text % "agentpm"


def test_another_server_that_is_given_a_folder_of_our_name_is_not_taken_for_ours(project):
    files = {"command": "npx", "args": ["server-filesystem", "/home/me/agentpm"]}
    found = configuration(project, "claude", json.dumps({"mcpServers": {"files": files}}))
    servers = json.loads(found.running(COMMAND).content)["mcpServers"]
    assert (servers["files"], servers["agentpm"]["args"]) == (files, ["serve"])


def test_an_edit_made_meanwhile_is_not_overwritten(project):
    edits = [configuration(project, client, "{}").running(COMMAND) for client in ("claude", "gemini")]
    (project / ".gemini/settings.json").write_text('{"theme": "dark"}')
    with pytest.raises(ApmError, match="has just been changed"), saving(edits):
        pass
    files = {path.name: path.read_text() for path in project.rglob("*") if path.is_file()}
    assert files == {".mcp.json": "{}", "settings.json": '{"theme": "dark"}'}
