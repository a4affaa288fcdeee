"""Adding the server to a client's settings keeps all that was there, or refuses the file."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_gateway.setup import clients
from apm_gateway.setup.configuration import Configuration
from apm_text import jsonc
from tests.support.fuzzing import fuzz_settings

COMMAND = ["agentpm", "serve"]
[CLAUDE, CODEX] = clients.named(["claude", "codex"])

words = st.sampled_from(["", "a", "é", "//", "/*", "*/", ",}", '"', "\\", "#", "\u2028", "mcpServers", "agentpm"])
values = st.recursive(
    words | st.sampled_from([None, True, 1, -1.5e300]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)
entries = st.fixed_dictionaries(
    {}, optional={"command": st.sampled_from(["", "old", "//"]), "args": values, "env": values}
)
servers = st.dictionaries(st.sampled_from(["docs", "agentpm", "é"]), entries, max_size=2)
gaps = st.sampled_from(["", " ", "\t", "\n", "\n  ", "\r\n", "\r", '// "}, /*\n', "// ,\r", "/* , } // */", "/*\n*/"])


@st.composite
def json_with_comments(draw):
    """Give a document and one of the ways to write it."""

    def written(value):
        if isinstance(value, dict):
            items, ends = [f"{written(key)}:{written(inner)}" for key, inner in value.items()], "{}"
        elif isinstance(value, list):
            items, ends = list(map(written, value)), "[]"
        else:
            return draw(gaps) + json.dumps(value, ensure_ascii=False) + draw(gaps)
        trailing = "," if items and draw(st.booleans()) else ""
        return f"{draw(gaps)}{ends[0]}{','.join(items)}{trailing}{draw(gaps)}{ends[1]}{draw(gaps)}"

    document = draw(st.fixed_dictionaries({}, optional={"a": values, "mcpServers": servers, "z": values}))
    return document, written(document)


TOML_LINES = [
    *("", "# [mcp_servers.agentpm]", 'model = "é" # why', "ratio = nan", "at = 1979-05-27T07:32:00Z"),
    *("text = '''\n[mcp_servers]\n'''", "[profiles.a]", "[[hooks]]", "[mcp_servers]", "[mcp_servers.docs]"),
    *("[mcp_servers.agentpm]", '[ mcp_servers . "agentpm" ] # ours', "[mcp_servers.agentpm.env]", 'command = "old"'),
    *('args = [\n  "x", # first\n]', 'mcp_servers.docs.command = "x"', 'mcp_servers.agentpm.command = "old"'),
    *("mcp_servers = {}", 'mcp_servers = { docs = { command = "x" } }', "agentpm = {}", 'agentpm.command = "old"'),
    'agentpm = { command = "old", env = { A = "b" } }',
]
toml_texts = st.builds(
    lambda lines, end, last: end.join(lines) + end * last,
    st.lists(st.sampled_from(TOML_LINES), max_size=5, unique=True),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    root = tmp_path_factory.mktemp("settings").resolve()
    (root / ".codex").mkdir()

    def edited(client, text):
        (root / client.config).write_bytes(text.encode())
        return Configuration(root, client).running(COMMAND).content.decode()

    return edited


def assert_only_the_command_is_new(before, after, key):
    old, new = before.setdefault(key, {}).pop("agentpm", {}), after[key].pop("agentpm")
    assert after == before
    assert new.items() >= (old | {"command": "agentpm", "args": ["serve"]}).items()


def only_adds(before, after):
    rest = iter(after)
    return all(character in rest for character in before if not character.isspace())


@fuzz_settings(60)
@given(json_with_comments())
def test_json_with_comments_gains_the_server(edited, written):
    document, text = written
    assert jsonc.parse(text) == document
    after = edited(CLAUDE, text)
    assert "agentpm" in document.get("mcpServers", {}) or only_adds(text, after)
    assert_only_the_command_is_new(document, jsonc.parse(after), "mcpServers")
    assert jsonc.parse(edited(CLAUDE, after)) == jsonc.parse(after)


@fuzz_settings(200)
@given(toml_texts)
def test_toml_gains_the_server(edited, text):
    try:
        before = tomllib.loads(text, parse_float=str)
    except tomllib.TOMLDecodeError:
        with pytest.raises(ApmError, match="doesn't parse"):
            edited(CODEX, text)
        return
    after = edited(CODEX, text)
    assert [comment for comment in ("# [mcp", "# why", "# ours") if comment in text and comment not in after] == []
    assert_only_the_command_is_new(before, tomllib.loads(after, parse_float=str), "mcp_servers")


@fuzz_settings(100)
@given(
    st.tuples(st.just(CLAUDE), json_with_comments().map(lambda written: written[1]))
    | st.tuples(st.just(CODEX), toml_texts),
    st.integers(0, 200),
    st.integers(0, 3),
    st.text('{}[]",:=/*\\#\n\r\0\x0c\xa0\ufeff', max_size=3),
)
def test_a_damaged_file_is_edited_or_refused(edited, sample, position, length, noise):
    client, text = sample
    position %= len(text) + 1
    try:
        outcome = edited(client, text[:position] + noise + text[position + length :])
    except ApmError as error:
        outcome = error.code
    assert outcome == "CONFIG_UNREADABLE" or "agentpm" in outcome


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (CLAUDE, "/* " * 300_000),
        (CLAUDE, '"' + '\\"' * 300_000),
        (CLAUDE, '{"a":' * 600 + "1" + "}" * 600),
        (CLAUDE, '{"a":' + "[" * 100_000),
        (CODEX, "a = " + "[" * 100_000),
        (CODEX, "mcp_servers = {}\na = " + "[" * 300 + "]" * 300),
    ],
    ids=["open comments", "an open string", "deep objects", "deep lists", "deep arrays", "deep beside inline"],
)
def test_a_file_made_to_exhaust_the_parser_is_refused(edited, client, text):
    with pytest.raises(ApmError) as refusal:
        edited(client, text)
    assert refusal.value.code == "CONFIG_UNREADABLE"
