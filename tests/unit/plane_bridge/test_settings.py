"""Which Plane is called, and with whose key."""

import pytest

from apm_errors import ApmError
from apm_plane.adapters.settings import read_settings
from apm_rpc.caller import Caller


@pytest.fixture
def read(monkeypatch):
    def with_these(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        return read_settings()

    return with_these


@pytest.mark.parametrize(
    ("given", "base_url", "web_url"),
    [
        ("https://api.plane.so", "https://api.plane.so", "https://app.plane.so"),
        ("https://app.plane.so/", "https://api.plane.so", "https://app.plane.so"),
        (" https://example.com/plane/api/v1/ ", "https://example.com/plane", ""),
        ("http://plane_api:8000", "http://plane_api:8000", ""),
    ],
)
def test_base_urls(read, given, base_url, web_url):
    settings = read(PLANE_BASE_URL=given, PLANE_API_KEY="secret\n")
    credentials = settings.credentials(Caller())
    assert (credentials.base_url, credentials.api_key, settings.known_web_url) == (base_url, "secret", web_url)
    assert "secret" not in repr(settings) + repr(credentials)


@pytest.mark.parametrize("name", ["PLANE_BASE_URL", "PLANE_WEB_URL"])
@pytest.mark.parametrize(
    "given", ["example.com", "https://me:secret@example.com", "http://example.com:port", "http://example.com?secret"]
)
def test_unusable_urls(read, name, given):
    with pytest.raises(ApmError, match=f"{name} must be") as caught:
        read(**{name: given})
    assert "secret" not in caught.value.message


@pytest.mark.parametrize("caller", [Caller(), Caller(plane_key="their-own")])
@pytest.mark.parametrize("settings", [{}, {"PLANE_BASE_URL": " "}, {"PLANE_WEB_URL": "https://plane.example.com"}])
def test_with_no_address_a_key_goes_nowhere(read, settings, caller):
    with pytest.raises(ApmError, match="Set PLANE_BASE_URL") as caught:
        read(PLANE_API_KEY="secret", **settings).credentials(caller)
    assert caught.value.code == "NOT_CONFIGURED"


@pytest.fixture
def shared(read):
    return read(PLANE_BASE_URL="http://plane:8000", PLANE_WEB_URL="https://plane.example.com", PLANE_API_KEY="ours")


@pytest.mark.parametrize("named", ["", "http://plane:8000/api/v1", "https://Plane.example.com:443/"])
def test_a_callers_own_key_is_used_for_the_plane_that_it_is_for(shared, named):
    assert shared.credentials(Caller(plane_key="theirs", plane_url=named)).api_key == "theirs"


@pytest.mark.parametrize("named", ["https://other.example.com", "http://plane.example.com", "no address"])
def test_a_callers_own_key_is_not_sent_to_another_plane(shared, named):
    with pytest.raises(ApmError, match="for another Plane"):
        shared.credentials(Caller(plane_key="theirs", plane_url=named))
