"""`agentpm token`, and what a server refuses to start with."""

import json
import os

import pytest

from apm_rpc.caller import Caller
from apm_rpc.tokens import Tokens
from tests.e2e.teams.deployment import held_port
from tests.support.commands import agentpm
from tests.support.refusals import refusal
from tests.support.tokens import TokenFile


def test_a_token_is_made_listed_and_revoked(tmp_path):
    path = tmp_path / "new/tokens.json"

    def token(*arguments, expect=0):
        return agentpm("token", *arguments, cwd=tmp_path, env={"APM_TOKENS_FILE": str(path)}, expect=expect)

    secret = token("create", "ci", "--project", "Shop", "--project", "acme/*", "--write", "--days", 2).stdout.strip()
    assert secret not in path.read_text()
    tokens = Tokens(path)
    grant = tokens.authenticate(Caller(token=secret)).grant
    assert (grant.name, grant.projects, grant.may_write, grant.may_use_plane) == ("ci", ["shop", "acme/*"], True, False)

    stored = path.read_bytes()
    assert "Revoke it" in token("create", "ci", "--project", "shop", expect=4).stderr
    assert "can't name a project" in token("create", "other", "--project", "my shop", expect=2).stderr
    assert "There are: ci" in token("revoke", "cj", expect=3).stderr
    assert path.read_bytes() == stored

    [listed] = json.loads(token("list", "--json").stdout)["tokens"]
    assert set(listed) == {"name", "projects", "access", "plane", "created", "expires"}
    assert token("list").stdout.splitlines()[1].split() == ["ci", "shop,", "acme/*", "write", listed["expires"][:10]]
    token("revoke", "ci")
    assert refusal(tokens.authenticate, Caller(token=secret)).code == "UNAUTHENTICATED"


@pytest.mark.parametrize("command", [("service", "task", "--listen"), ("serve", "--http")])
def test_both_servers_check_their_tokens_and_their_port(tmp_path, command):
    missing = agentpm(*command, "127.0.0.1:0", "--tokens", tmp_path / "none.json", cwd=tmp_path, expect=2)
    assert "Can't read the tokens" in missing.stderr
    with held_port() as taken:
        assert "Can't listen" in agentpm(*command, f"127.0.0.1:{taken.getsockname()[1]}", cwd=tmp_path, expect=2).stderr


@pytest.mark.parametrize(
    ("options", "env", "cause"),
    [
        (["--allowed-hosts", "localhost,pm.example.com"], {}, "pm.example.com lets other machines in"),
        ([], {"APM_TOKEN": "apm_lent"}, "would act with this server's APM_TOKEN"),
    ],
)
def test_a_gateway_on_loopback_that_strangers_could_use_needs_tokens(tmp_path, options, env, cause):
    said = " ".join(agentpm("serve", "--http", "127.0.0.1:0", *options, cwd=tmp_path, env=env, expect=2).stderr.split())
    assert cause in said
    assert "agentpm token create" in said


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give a file away")
def test_the_tokens_and_the_plan_keep_their_owner_and_mode(tmp_path):
    tokens, plan = TokenFile(tmp_path / "tokens.json").path, tmp_path / "apm-artifacts/artifacts.json"
    plan.parent.mkdir()
    plan.write_text('{"tasks": ["Cart"]}')
    for path, command in ((tokens, ("token", "revoke", "admin", "--tokens", tokens)), (plan, ("status", "1", "done"))):
        os.chown(path, 10001, 10002)
        path.chmod(0o640)
        before = path.read_bytes()
        agentpm(*command, cwd=tmp_path)
        status = path.stat()
        assert (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (10001, 10002, 0o640)
        assert path.read_bytes() != before
