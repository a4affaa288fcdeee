"""Whether two patterns can match one file."""

import pytest

from apm_text import globs_overlap


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src/{a,b}.py", "src/b.py", True),
        ("src/{a,b}.py", "src/c.py", False),
        ("src", "src/deep/a.py", True),
        ("src/*.py", "src/deep/a.py", False),
        ("**/*.py", "src/a.ts", False),
        ("**/test_*", "tests/*.py", True),
    ],
)
def test_globs(one, other, expected):
    assert globs_overlap(one, other) == globs_overlap(other, one) == expected


def test_no_choice_in_braces_is_passed_over():
    assert globs_overlap("{a,b}/{c,d}/*.{js,ts}", "a/d/e.ts")
    assert globs_overlap("src/*.{a,b,c,d,e,f,g,h,ts}", "src/e.ts")
