"""A run's event, cut to one line."""

import pytest

from apm_gateway.cli.views.runs import gist


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("It changed.\n\nNote:\n> ```\n> stop\n> ```", "It changed. … > stop"),
        ("It failed.\nE  1 != 2\n1 failed\n=====", "It failed. … 1 failed"),
        ("It failed.\n...\n???", "It failed. … ???"),
    ],
)
def test_it_ends_with_the_last_line_that_has_words(text, line):
    assert gist(text) == line
