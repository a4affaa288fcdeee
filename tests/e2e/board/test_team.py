"""The board that the HTTP gateway serves, with tokens."""

import json
import re
import secrets
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from apm_gateway.board.reads import BOARD
from tests.e2e.board.looking import button, card, open_task, script_faults, titles
from tests.e2e.board.running import running_board
from tests.e2e.teams.deployment import Deployment
from tests.support.http_client import bearer, remote_agent
from tests.support.postgres import shared_postgres
from tests.support.services import running
from tests.support.tokens import TokenFile


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("deployment"), shared_postgres().new_database(), {}) as servers:
        yield servers


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """It hosts the services, which then check no token themselves, and keeps plans in files."""
    folder = tmp_path_factory.mktemp("lone")
    tokens = TokenFile(folder / "tokens.json")
    with running("gateway", {"APM_TOKENS_FILE": tokens.path, "APM_DATA_DIR": folder / "data"}) as gateway:
        yield SimpleNamespace(url=gateway.address, tokens=tokens, folder=folder)


class Team:
    """A new project with one task."""

    def __init__(self, servers, agent, project):
        self.servers, self.agent, self.project = servers, agent, project
        self.url = f"{servers.url}/board/{project}"
        self.person = f"ana-{secrets.token_hex(3)}"
        agent.create(title="Cart")

    def token(self, **rights):
        return self.servers.tokens.add(self.person, self.project, **rights)

    def post(self, name, token, body=None, **headers):
        headers = bearer(token) | {name.replace("_", "-"): value for name, value in headers.items()}
        return httpx.post(f"{self.url}/api/{name}", json=body or {}, headers=headers, trust_env=False, timeout=60)


def new_team(servers):
    project = f"example.com/api/shop-{secrets.token_hex(3)}"
    with remote_agent(f"{servers.url}/mcp/{project}", servers.tokens.admin) as agent:
        yield Team(servers, agent, project)


@pytest.fixture
def team(deployment):
    yield from new_team(deployment)


@pytest.fixture
def lone_team(lone):
    yield from new_team(lone)


@pytest.fixture
def page(blank_page):
    faults = script_faults(blank_page)
    yield blank_page
    assert faults == []


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    button(page, "Sign in").click()


def test_a_person_signs_in_steers_and_signs_out(page, team):
    token, requests = team.token(), []
    page.on("request", lambda request: requests.append(f"{request.url} {request.post_data}"))
    page.goto(f"{team.url}#task=1")
    expect(page.get_by_role("heading", name=f"Sign in to {team.project}")).to_be_visible()
    sign_in(page, f" {token} ")
    page.get_by_label("Write a note for its agent").fill("Mind the tax")
    button(page, "Add note").click()
    expect(page.locator(".toast")).to_contain_text("Added a note")
    assert team.agent.data("apm_plan", "history")["changes"][0]["actor"] == f"{team.person} (board)"
    team.agent.create(title="Checkout")
    expect(titles(page, "Pending")).to_have_count(2)
    expect(page.get_by_role("heading", level=1)).to_have_text(team.project)
    expect(button(page, "Runs")).to_have_count(0)
    page.reload()
    for view in ("Requirements", "Activity", "Inbox", "Graph"):
        button(page, view).click()
        expect(page.locator("main > *").first).to_be_visible()
        expect(page.locator(".error")).to_have_count(0)
    expect(page.locator(".node")).to_have_count(2)
    assert page.evaluate("localStorage.length") == 0
    button(page, f"Sign out {team.person}").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert "Cart" not in page.content()
    assert page.evaluate("sessionStorage.length") == 0
    assert not [each for each in requests if token in each]
    assert page.context.cookies() == []


def test_staying_signed_in_reaches_other_tabs_and_so_does_signing_out(page, team):
    page.goto(team.url)
    page.get_by_label("Stay signed in").check()
    sign_in(page, team.token())
    expect(card(page, 1)).to_be_visible()
    other = page.context.new_page()
    other.goto(team.url.replace("shop", "SHOP"))
    button(other, f"Sign out {team.person}").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0


def test_the_form_says_why_a_token_is_refused_and_none_is_taken_from_the_address(page, team):
    page.goto(f"{team.url}#key={team.token()}")
    stranger = team.servers.tokens.add(f"{team.person}-2", "elsewhere")
    for token, why in (("apm_wrong", "unknown or revoked"), (stranger, "is for elsewhere"), ("“apm_x”", "unknown")):
        sign_in(page, token)
        expect(page.locator(".error")).to_contain_text(why)
    assert "Cart" not in page.content()


def test_a_person_who_may_only_read_is_told_so(page, team):
    token = team.token(access="read")
    page.goto(team.url)
    sign_in(page, token)
    expect(page.locator(".banners")).to_contain_text("Read-only")
    expect(button(page, "New task")).to_have_count(0)
    card(page, 1).press("Shift+ArrowRight")
    expect(page.locator(".toast")).to_contain_text("may only read")
    opened = open_task(page, 1)
    expect(opened.get_by_label("Status")).to_be_disabled()
    expect(button(opened, "Add note")).to_be_hidden()
    expect(page.locator(".error")).to_have_count(0)


def test_a_person_who_may_only_read_is_offered_no_change(page, lone_team):
    team = lone_team
    team.agent.create(title="Pay", dependencies=["1"])
    team.agent.create(title="Ship")
    team.agent.call("apm_task_modify", "add_subtask", id="3", title="Pack")
    team.agent.call("apm_work", "complete", id="1", text="Made it", force=True, review=True)
    team.agent.call("apm_work", "claim", agent="ana", id="3")
    team.agent.call("apm_work", "note", scope="project", text="Use tabs")
    changing = page.get_by_role("button", name=re.compile("^(Approve|Send back|Undo|Redo|Remove|Release|Edit|Add)"))
    page.goto(team.url)
    sign_in(page, team.token(access="read"))
    for number, last in ((1, "Made it"), (2, "Why it waits"), (3, "Pack")):
        opened = open_task(page, number)
        expect(opened).to_contain_text(last)
        expect(opened).to_contain_text("History")
        expect(changing).to_have_count(0)
        page.keyboard.press("Escape")
    for key, shown in (("3", "Use tabs"), ("4", "Ship"), ("5", "Made it")):
        page.keyboard.press(key)
        expect(page.locator("main")).to_contain_text(shown)
        expect(changing).to_have_count(0)


def test_revoking_a_token_locks_an_open_page(page, team):
    page.goto(team.url)
    sign_in(page, team.token())
    expect(card(page, 1)).to_be_visible()
    team.servers.tokens.revoke(team.person)
    expect(page.locator(".error")).to_contain_text("unknown or revoked")
    expect(card(page, 1)).to_have_count(0)
    sign_in(page, team.token())
    expect(card(page, 1)).to_be_visible()


@pytest.mark.parametrize("cause", ["revoked", "expired"])
def test_a_quiet_feed_ends_with_its_token(lone_team, cause):
    team = lone_team
    token = team.token()
    with httpx.stream("POST", f"{team.url}/api/watch", headers=bearer(token), trust_env=False, timeout=60) as feed:
        lines = map(json.loads, feed.iter_lines())
        assert next(lines)["tasks"][0]["title"] == "Cart"
        if cause == "revoked":
            team.servers.tokens.revoke(team.person)
        else:
            team.servers.tokens.expire(team.person, datetime.now(UTC) + timedelta(seconds=1))
        [last] = filter(None, lines)
    assert cause in last["error"]["message"]


def test_the_server_enforces_a_tokens_rights(lone_team):
    team = lone_team
    reader, stranger = team.token(access="read"), team.servers.tokens.add(f"{team.person}-2", "elsewhere")
    for name in ("account", "watch", "history", "add"):
        assert [team.post(name, token).status_code for token in ("", "apm_wrong", stranger)] == [401, 401, 403]
    assert team.post("task", reader, {"id": "1"}).json()["fields"]["title"] == "Cart"
    assert team.post("note", reader, {"id": "1", "text": "Hello"}).status_code == 403
    assert team.post("add", reader, {"title": "More"}).status_code == 403
    assert len(team.agent.data("apm_plan", "history")["changes"]) == 1


def test_nothing_of_the_servers_disk_is_offered(lone_team):
    team, token = lone_team, lone_team.token()
    assert {"runs", "output", "stop-agent", "diff"} <= BOARD.actions.keys()
    for name in ("runs", "output", "stop-agent", "diff", "generate"):
        assert "can't see your checkout" in team.post(name, token).json()["error"]["message"]
    for argument in ("projectRoot", "file"):
        assert team.post("history", token, {argument: str(team.servers.folder)}).status_code == 400
    refused = httpx.get(f"{team.url}/%2e%2e/team.py", trust_env=False)
    assert refused.status_code == 400


def test_an_unreadable_plan_is_reported_without_its_path(lone_team):
    team, token = lone_team, lone_team.token()
    [plan] = (each for each in team.servers.folder.rglob("artifacts.json") if team.project[-6:] in str(each))
    plan.write_text("{")
    with httpx.stream("POST", f"{team.url}/api/watch", headers=bearer(token), trust_env=False, timeout=60) as feed:
        told = [next(feed.iter_lines()), team.post("project", token).text]
    for text in told:
        assert "PLAN_UNREADABLE" in text
        assert str(team.servers.folder) not in text


def test_other_sites_are_refused_and_every_reply_has_the_policy(lone_team):
    team, token = lone_team, lone_team.token()
    assert team.post("history", token, host="other.example").status_code == 421
    for headers in (
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"sec_fetch_site": "same-site"},
    ):
        assert team.post("history", token, **headers).status_code == 403
    pages = [httpx.get(f"{team.url}/{name}", trust_env=False) for name in ("", "js/main.js")]
    replies = [*pages, team.post("history", token, origin=team.servers.url), team.post("history", "")]
    assert [each.status_code for each in replies] == [200, 200, 200, 401]
    for reply in replies:
        assert re.search("default-src 'none'.*frame-ancestors 'none'", reply.headers["content-security-policy"])
        assert reply.headers["cache-control"] == "no-store"


def test_a_gateway_without_tokens_serves_its_own_machine_and_stops_with_a_page_open(blank_page, tmp_path):
    with running("gateway", {"APM_DATA_DIR": tmp_path}) as gateway:
        url = f"{gateway.address}/board/shop"
        blank_page.goto(url)
        expect(blank_page.get_by_text("No tasks yet")).to_be_visible()
        proxied = httpx.post(f"{url}/api/history", json={}, headers={"via": "1.1 proxy"}, trust_env=False)
        assert proxied.status_code == 403
        assert gateway.stop() == 0
        assert not gateway.logged(level="error")
        expect(blank_page.locator(".banners")).to_contain_text("The server does not answer")


def test_a_clones_own_board_shows_the_teams_plan_and_its_runs(page, team, tmp_path):
    env = {"APM_SERVER_ADDR": team.servers.servers["gateway"].relay, "APM_TOKEN": team.token()}
    with running_board(tmp_path, env=env | {"APM_PROJECT": team.project}) as board:
        page.goto(board.url)
        expect(titles(page, "Pending")).to_have_text(["Cart"])
        team.agent.create(title="Checkout")
        expect(titles(page, "Pending")).to_have_count(2)
        button(page, "Runs").click()
        expect(page.locator(".notice")).to_contain_text("agentpm run")
        page.close()
