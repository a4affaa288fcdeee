import time
from email.utils import formatdate

import pytest

from apm_rpc.retry_after import retry_after


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("7", 7), (" 1.5", 1.5), ("0", 0), (formatdate(0, usegmt=True), 0), ("9" * 400, 1e9)],
    ids=["whole", "fraction", "zero", "past", "endless"],
)
def test_seconds(text, seconds):
    assert retry_after({"retry-after": text}) == seconds


def test_a_date():
    assert 20 < retry_after({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30


@pytest.mark.parametrize("headers", [{}, *({"retry-after": text} for text in ("soon", "nan", "inf", "-1"))])
def test_anything_else_states_no_time(headers):
    assert retry_after(headers) is None
