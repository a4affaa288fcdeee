"""The core knows no vendor, and the domain no tool."""

import re
from pathlib import Path

import pytest

import apm_brief


@pytest.mark.parametrize(
    ("layer", "pattern"),
    [
        ("domain", r"claude|anthropic|perplexity|\bapm_(task|plan|work|dependencies|project|complexity)"),
        ("application", "claude|anthropic|perplexity"),
    ],
)
def test_what_a_layer_never_names(layer, pattern):
    files = [path for path in (Path(apm_brief.__file__).parent / layer).rglob("*") if path.suffix in (".py", ".md")]
    assert files
    assert [path.name for path in files if re.search(pattern, path.read_text("utf-8"), re.IGNORECASE)] == []
