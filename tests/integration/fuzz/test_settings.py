"""Whatever a variable or a pattern of files holds, it is understood, or refused by name."""

import os
from unittest.mock import patch

from hypothesis import example, given
from hypothesis import strategies as st

from apm_brief.adapters.models.openai import OpenAiCompatible
from apm_brief.adapters.models.settings import Limits
from apm_errors import ApmError
from apm_gateway.tools.common.operations import seconds_from
from apm_text.paths import globs_overlap
from tests.support.fuzzing import fuzz_settings

SOUND = {
    "APM_MODEL": "small",
    "APM_MODEL_BASE_URL": "http://127.0.0.1:9/v1",  # nothing is sent
    "APM_MODEL_API_KEY": "dummy-key",
    "APM_MODEL_CONCURRENCY": "2",
    "APM_MODEL_MAX_TOKENS": "100",
    "APM_MODEL_TIMEOUT_SECONDS": "5",
    "APM_REFRESH_SECONDS": "2",
}
SLIPS = [*" \t\r\n\"'-.,:/?#[@%\\é²\xa0\u200b", "nan", "inf", "9" * 30, "\udcff"]


@fuzz_settings(60)
@given(st.sampled_from(list(SOUND)), st.integers(0, 22), st.sampled_from(SLIPS), st.booleans())
@example("APM_MODEL_BASE_URL", 7, "\t", False)
def test_a_mistyped_variable(name, at, slip, is_cut):
    with patch.dict(os.environ, SOUND | {name: SOUND[name][:at] + slip + ("" if is_cut else SOUND[name][at:])}):
        try:
            seconds = (
                seconds_from("APM_REFRESH_SECONDS", 1),
                OpenAiCompatible("openai", Limits.read()).limits.timeout_seconds,
            )
        except ApmError as error:
            refusal = error.code, name in error.message, "dummy" in error.message
        else:
            assert all(each >= 0 for each in seconds)
            return
    assert refusal == ("NOT_CONFIGURED", True, False)


NAMES = ["src", "a.py", "b.ts", "é"]
globs = st.lists(st.sampled_from([*NAMES, *"/\\*?[]{},!-.", "**"]), max_size=8).map("".join)


@st.composite
def matching(draw, path):
    """A glob that matches a path."""
    return "/".join(
        draw(st.sampled_from([it, "*", "**", f"{it[0]}*", f"*{it[-1]}", f"?{it[1:]}", f"{{x,{it}}}"])) for it in path
    )


@fuzz_settings(100)
@given(st.data(), st.lists(st.sampled_from(NAMES), min_size=1, max_size=4), globs, globs)
def test_globs_that_match_one_file_overlap(data, path, one, other):
    assert globs_overlap(data.draw(matching(path)), data.draw(matching(path)))
    assert globs_overlap(one, other) == globs_overlap(other, one)
