"""Plane's refusals as errors."""

from types import SimpleNamespace

import httpx
import pytest

from apm_plane.adapters.http_errors import bad_answer


@pytest.mark.parametrize("headers", [{}, {"retry-after": "soon"}])
def test_a_limit_that_states_no_time_lasts_a_minute(headers):
    response = httpx.Response(429, headers=headers, request=httpx.Request("GET", "http://plane.test"))
    credentials = SimpleNamespace(api_key="dummy-key", base_url="http://plane.test")
    assert bad_answer(response, credentials).details == {"retry_after": 60}
