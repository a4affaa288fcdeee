"""The people who use Plane beside the bridge. They work through its own routes, so any Plane will do."""

import os
import secrets
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, partial

import httpx
import pytest

from tests.support.plane.fake_plane import GUEST, MEMBER, SLUG, FakePlane, key_of
from tests.support.plane.wire import Remote, Request, Wire


class Team:
    """Its requests go straight to the backend: the wire neither counts nor harms them."""

    def __init__(self, backend, slug, key, other_key="", guest_key="", browser=None):
        """`browser` gives a backend on which the owner of a key is signed in. The fake needs none."""
        self.backend, self.slug, self.key = backend, slug, key
        self._browser = browser or (lambda _key: backend)
        self._keys = {"CONTRACT_PLANE_OTHER_KEY": other_key, "CONTRACT_PLANE_GUEST_KEY": guest_key}
        self._made = []

    def send(self, method, path, body=None, *, key=None, **query):
        """A path that does not start with / is under the workspace."""
        path = path if path.startswith("/") else f"/api/v1/workspaces/{self.slug}/{path}"
        query = {name: str(value) for name, value in query.items()}
        while (got := self.backend(Request(method, path, query, body, {"x-api-key": key or self.key}))).status == 429:
            time.sleep(int(got.headers["retry-after"]))
        return got

    def ok(self, method, path, body=None, **options):
        response = self.send(method, path, body, **options)
        assert response.status < 300, response
        return response.body

    def browser(self, key=None):
        return self._browser(key or self.key)

    def in_web_app(self, method, path, body=None, *, key=None):
        """Do what the public API can't, as the key's owner."""
        response = self.browser(key)(Request(method, path, {}, body, {"x-api-key": key or self.key}))
        assert response.status < 300, response
        return response.body

    @cached_property
    def me(self):
        return self.ok("GET", "/api/v1/users/me/")

    @cached_property
    def everyone(self):
        return sorted(self.ok("GET", "members/"), key=lambda user: user["email"])

    def owner_of(self, key):
        return self.ok("GET", "/api/v1/users/me/", key=key)

    @property
    def other_key(self):
        return self._keys["CONTRACT_PLANE_OTHER_KEY"] or pytest.skip("needs CONTRACT_PLANE_OTHER_KEY")

    @property
    def guest_key(self):
        return self._keys["CONTRACT_PLANE_GUEST_KEY"] or pytest.skip("needs CONTRACT_PLANE_GUEST_KEY")

    def mates(self, count, *, namesakes=False):
        """Other members: each with a display name of their own, or all with the same one."""
        uses = Counter(user["display_name"] for user in self.everyone)
        others = [user for user in self.everyone if user["role"] > GUEST and user["id"] != self.me["id"]]
        found = [user for user in others if (uses[user["display_name"]] > 1) == namesakes]
        found.sort(key=lambda user: user["display_name"])
        return found[:count] if len(found) >= count else pytest.skip("the workspace has too few such members")

    @property
    def guest(self):
        return next((it for it in self.everyone if it["role"] == GUEST), None) or pytest.skip("needs a guest")

    def set_role(self, user, role):
        """Change their role in the workspace."""
        path = f"/api/workspaces/{self.slug}/members/"
        [membership] = (it["id"] for it in self.in_web_app("GET", path) if it["member"]["id"] == user["id"])
        self.in_web_app("PATCH", f"{path}{membership}/", {"role": role})

    def set_display_name(self, key, name):
        self.in_web_app("PATCH", "/api/users/me/", {"display_name": name}, key=key)

    def new_project(self, *, key=None):
        identifier = "T" + secrets.token_hex(4).upper()
        row = self.ok("POST", "projects/", {"name": f"Contract {identifier}", "identifier": identifier}, key=key)
        self._made.append((row["id"], key))
        return TeamProject(self, row)

    def delete_projects(self):
        """Delete those that `new_project` made, and no others."""
        while self._made:
            project_id, key = self._made.pop()
            self.ok("DELETE", f"projects/{project_id}/", key=key)


class TeamProject:
    def __init__(self, team, row):
        self.team, self.id, self.identifier, self.name = team, row["id"], row["identifier"], row["name"]

    def send(self, method, path, body=None, **options):
        return self.team.send(method, f"projects/{self.id}/{path}", body, **options)

    def ok(self, method, path, body=None, **options):
        return self.team.ok(method, f"projects/{self.id}/{path}", body, **options)

    @cached_property
    def states(self):
        return {state["name"]: state["id"] for state in self.ok("GET", "states/")["results"]}

    def add_label(self, name):
        return self.ok("POST", "labels/", {"name": name})["id"]

    def add_state(self, name, group):
        return self.ok("POST", "states/", {"name": name, "group": group, "color": "#336699"})["id"]

    def rename(self, kind, row_id, name):
        self.ok("PATCH", f"{kind}s/{row_id}/", {"name": name})

    def set_identifier(self, identifier):
        self.identifier = self.ok("PATCH", "", {"identifier": identifier})["identifier"]

    def add_group(self, kind, name, *items):
        """Make a cycle or a module, and give its id."""
        self.ok("PATCH", "", {f"{kind}_view": True})
        group = self.ok("POST", f"{kind}s/", {"name": name, "project_id": self.id, "owned_by": self.team.me["id"]})[
            "id"
        ]
        if items:
            self.put_in(kind, group, *items)
        return group

    def put_in(self, kind, group, *items):
        self.ok("POST", f"{kind}s/{group}/{kind}-issues/", {"issues": [item["id"] for item in items]})

    def add_member(self, user, role=MEMBER):
        return self.ok("POST", "members/", {"member": user["id"], "role": role})["id"]

    def remove_member(self, membership):
        self.ok("DELETE", f"members/{membership}/")

    def add_item(self, name="An item", **fields):
        """Give Plane's row, with its `key` added."""
        row = self.ok("POST", "work-items/", {"name": name, **fields})
        return row | {"key": f"{self.identifier}-{row['sequence_id']}"}

    def items(self):
        return self.ok("GET", "work-items/", order_by="sequence_id")["results"]

    def read(self, item):
        return self.ok("GET", f"work-items/{item['id']}/")

    def edit(self, item, **fields):
        return self.ok("PATCH", f"work-items/{item['id']}/", fields)

    def archive(self, item):
        self.edit(item, archived_at="2026-01-01")

    def delete(self, item):
        self.ok("DELETE", f"work-items/{item['id']}/")

    def relate(self, item, kind, *others):
        body = {"relation_type": kind, "issues": [other["id"] for other in others]}
        return self.ok("POST", f"work-items/{item['id']}/relations/", body)

    def unrelate(self, item, other):
        """Remove their relation on the page of `item`, which is the only one whose `updated_at` moves."""
        before = self.read(item)
        path = f"/api/workspaces/{self.team.slug}/projects/{self.id}/issues/{item['id']}/remove-relation/"
        self.team.in_web_app("POST", path, {"related_issue": other["id"]})
        self.after_echo(before)

    def comment(self, item, html, **options):
        return self.ok("POST", f"work-items/{item['id']}/comments/", {"comment_html": html}, **options)

    def comments(self, item):
        return [row["comment_html"] for row in self.ok("GET", f"work-items/{item['id']}/comments/")["results"]]

    def after_echo(self, row):
        """Wait for Plane's background job to move the `updated_at` of a write's answer, and give the item then."""
        deadline = time.monotonic() + 60
        while (now := self.read(row))["updated_at"] == row["updated_at"]:
            assert time.monotonic() < deadline, "updated_at never moved"
            time.sleep(0.05)
        return now

    def upload(self, item, content):
        """Store a file, claiming that it is a PNG, and give its asset id."""
        return _upload(self.ok, f"work-items/{item['id']}/attachments/", "shot.png", content)

    def upload_as_guest(self, item, name):
        files = f"/api/assets/v2/workspaces/{self.team.slug}/projects/{self.id}/issues/{item['id']}/attachments/"
        return _upload(partial(self.team.in_web_app, key=self.team.guest_key), files, name, b"bytes")


def _upload(send, files, name, content):
    begun = send("POST", files, {"name": name, "type": "image/png", "size": len(content)})
    form = begun["upload_data"]
    httpx.post(form["url"], data=form["fields"], files={"file": content}).raise_for_status()
    send("PATCH", f"{files}{begun['asset_id']}/", {"is_uploaded": True})
    return begun["asset_id"]


@contextmanager
def fake_team(**options):
    """`team.backend` is the fake, and `team.store` the wire of its file store."""
    fake = FakePlane(**options)
    with Wire(fake.store) as store:
        fake.store_url = store.url
        team = Team(fake, SLUG, key_of("ana"), key_of("otto"), key_of("gwen"))
        team.store = store
        yield team


@contextmanager
def contract_team():
    """The team of the Plane that CONTRACT_PLANE_URL names, or else of a fake."""
    if not (url := os.environ.get("CONTRACT_PLANE_URL")):
        with fake_team() as team:
            yield team
        return
    keys = [os.environ.get(f"CONTRACT_PLANE_{name}", "") for name in ("OTHER_KEY", "GUEST_KEY")]

    def connect():
        remote = Remote(url)
        connections.enter_context(remote.client)
        return remote

    @cache
    def browser(key):
        password = os.environ.get("CONTRACT_PLANE_PASSWORD") or pytest.skip("needs CONTRACT_PLANE_PASSWORD")
        remote = connect()
        remote.sign_in(team.owner_of(key)["email"], password)
        return remote

    with ExitStack() as connections:
        team = Team(connect(), os.environ["CONTRACT_PLANE_WORKSPACE"], os.environ["CONTRACT_PLANE_KEY"], *keys, browser)
        yield team


def settings_for(team, wire, **others):
    patient = {"APM_REFRESH_SECONDS": "60"}  # so that a busy machine changes no result
    return {"PLANE_BASE_URL": wire.url, "PLANE_API_KEY": team.key, "PLANE_WORKSPACE": team.slug, **patient, **others}
