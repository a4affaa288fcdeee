"""What the fuzz tests share. They try briefly and the same way each time, or for longer under `just fuzz`."""

import os

from hypothesis import settings
from hypothesis import strategies as st

TIMES = int(os.environ.get("FUZZ_TIMES", "1"))


def fuzz_settings(examples):
    return settings(max_examples=examples * TIMES)


@st.composite
def spliced(draw, content):
    """Bytes with a stretch dropped, doubled, or replaced by something else."""
    start = draw(st.integers(0, len(content)))
    end = start + draw(st.integers(0, 12) | st.just(len(content)))
    put = st.sampled_from([content[start:end] * 2, b"\xff", b"9" * 30, b"-", b"[" * 3000]) | st.binary(max_size=2)
    return content[:start] + draw(put) + content[end:]
