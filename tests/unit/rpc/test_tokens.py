"""Reading the file of tokens, and which addresses need one."""

import pytest

from apm_rpc.addresses import Listener
from apm_rpc.caller import Caller
from apm_rpc.tokens import Tokens, encode_tokens, read_tokens
from tests.support.refusals import refusal
from tests.support.tokens import TokenFile


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_may_be_saved_by_a_windows_editor(tmp_path, encoding):
    file = TokenFile(tmp_path / "tokens.json")
    file.path.write_text(file.path.read_text(), encoding=encoding, newline="\r\n")
    assert Tokens(file.path).authenticate(Caller(token=file.admin)).grant.name == "admin"


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('"version": 1', '"version": 2', "FORMAT_TOO_NEW"),
        ('"expires"', '"expire"', "NOT_CONFIGURED"),
        ('"write"', '"all"', "NOT_CONFIGURED"),
        ("{", "", "NOT_CONFIGURED"),
    ],
)
def test_a_file_that_is_not_understood_is_refused(tmp_path, old, new, code):
    path = TokenFile(tmp_path / "tokens.json").path
    path.write_text(path.read_text().replace(old, new))
    assert refusal(read_tokens, path).code == code


@pytest.mark.parametrize("address", ["0.0.0.0:8080", "[::]:8080", "192.0.2.1:8080", "pm.example.com:8080"])
def test_an_address_beyond_loopback_needs_tokens(tmp_path, address):
    """Checking an address neither binds nor resolves it."""
    empty = tmp_path / "empty.json"
    empty.write_bytes(encode_tokens([]))
    for tokens in (None, empty):
        assert "agentpm token create" in refusal(Listener.checked, address, tokens, None, None).message
    assert Listener.checked(address, TokenFile(tmp_path / "tokens.json").path, None, None).address() == address


@pytest.mark.parametrize("address", ["127.0.0.1:1", "localhost:1", "[::1]:1", "unix:/run/task"])
def test_a_private_address_needs_none(address):
    assert Listener.checked(address, None, None, None).address() == address


@pytest.mark.parametrize("address", ["8080", ":8080", "localhost", "localhost:99999", "::1", "http://localhost:80"])
def test_what_is_no_address_is_refused(address):
    assert "HOST:PORT" in refusal(Listener.checked, address, None, None, None).message
