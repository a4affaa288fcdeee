"""Plane, for callers who share a bridge."""

import hmac
import json
from base64 import b64decode

import httpx
import pytest

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.plane.v1.sync_service_pb2 import WatchSyncRequest
from apm_contracts.plane.v1.sync_service_pb2_grpc import SyncServiceStub
from tests.e2e.teams.deployment import with_token
from tests.support.mcp_client import mcp_server
from tests.support.plane.images import PNG, with_images
from tests.support.services import running


@pytest.fixture
def board(plane_team):
    board = plane_team.new_project()
    board.add_member(plane_team.owner_of(plane_team.other_key))
    return board


def test_a_comment_carries_the_name_of_whoever_brought_their_key(deployment, remote, plane_team, board, name):
    key = board.add_item()["key"]
    token = deployment.tokens.add("own-key", name)
    remote.call("plane_add_comment", key=key, text="With the server's key")
    with deployment.agent(name, token, headers={"X-Plane-Api-Key": plane_team.other_key}) as own:
        own.call("plane_add_comment", key=key, text="Over HTTP")
    with mcp_server(deployment.addresses | {"APM_TOKEN": token, "PLANE_API_KEY": plane_team.other_key}) as local:
        local.call("plane_add_comment", key=key, text="From a local gateway")
    comments = remote.call("plane_list_comments", key=key)["items"]
    assert [comment["author"] for comment in comments] == ["ana", "otto", "otto"]


@pytest.mark.parametrize(("key", "code"), [("", "PERMISSION_DENIED"), ("not-a-key", "UNAUTHENTICATED")])
def test_a_token_that_may_not_use_the_servers_key_never_does(deployment, plane_team, name, key, code):
    plane_team.wire.reset()
    with deployment.agent(name, deployment.tokens.add("no-plane", name), headers={"X-Plane-Api-Key": key}) as agent:
        assert agent.error("plane_list_projects")["code"] == code
    assert plane_team.key not in json.dumps([request.headers for request in plane_team.wire.requests])


def test_a_key_for_another_plane_is_not_sent_to_the_bridges(deployment, plane_team, name):
    token, key, elsewhere = deployment.tokens.add("elsewhere", name), "for-another", f"{plane_team.wire.url}/another"
    plane_team.wire.reset()
    with deployment.agent(name, token, headers={"X-Plane-Api-Key": key, "X-Plane-Base-Url": elsewhere}) as agent:
        assert "for another Plane" in agent.error("plane_whoami")["message"]
    with mcp_server(
        deployment.addresses | {"APM_TOKEN": token, "PLANE_API_KEY": key, "PLANE_BASE_URL": elsewhere}
    ) as local:
        assert "for another Plane" in local.error("plane_whoami")["message"]
    assert plane_team.wire.requests == []


def test_images_come_with_the_reply(remote, board):
    key = with_images(board, None, PNG)
    missing, found = remote.call("plane_get_issue_images", key=key)["images"]
    assert "error" in missing
    assert found == {"n": 2, "file": f"{key}/image-2.png", "content_type": "image/png", "bytes": len(PNG)}
    [image] = remote.server.attached
    assert (image.type, image.mime_type, b64decode(image.data)) == ("image", "image/png", PNG)


def test_a_signed_webhook_wakes_a_watch(deployment, remote, board, name):
    def deliver(secret):
        body = b'{"event": "issue"}'
        signed = {"X-Plane-Signature": hmac.new(secret.encode(), body, "sha256").hexdigest()}
        return httpx.post(f"{gateway.address}/webhooks/plane", content=body, headers=signed, trust_env=False)

    item = board.add_item("Before")
    remote.call("plane_sync", "import", key=item["key"])
    own = {"APM_TOKEN": deployment.tokens.add("webhook", "webhook", plane=True), "PLANE_WEBHOOK_SECRET": "dummy"}
    settings = deployment.addresses | own | {"APM_TOKENS_FILE": deployment.tokens.path}
    with running("gateway", settings) as gateway, deployment.channel("plane-bridge") as channel:
        request = WatchSyncRequest(plan=PlanRef(project=name), pause_seconds=3600)
        rounds = SyncServiceStub(channel).WatchSync(request, **with_token(deployment.tokens.admin))
        next(rounds)
        board.edit(item, name="After")
        assert (deliver("another").status_code, deliver("dummy").status_code) == (401, 204)
        assert [change.after for change in next(rounds).result.from_plane] == ["After"]
        rounds.cancel()
        # The gateway's own token is not lent to other callers.
        assert httpx.post(f"{gateway.address}/mcp/webhook", json={}, trust_env=False).status_code == 401
    assert httpx.post(f"{deployment.url}/webhooks/plane", trust_env=False).status_code == 404
