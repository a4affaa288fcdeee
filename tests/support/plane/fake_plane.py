"""A stateful Plane 1.3.1 in memory, with its quirks. The contract suite holds it and a real one to the same tests."""

import math
import re
import threading
import time
from collections import Counter, defaultdict, deque
from datetime import UTC, datetime
from types import SimpleNamespace

from tests.support.plane.fake_items import ItemRoutes, new_id
from tests.support.plane.fake_rules import Refusal, forbidden, missing, paged
from tests.support.plane.wire import Response

ADMIN, MEMBER, GUEST = 20, 15, 5
SLUG = "acme"

_PEOPLE = [
    ("ana", "ana", "Ana", "Ribeiro", ADMIN, "UTC"),
    ("alex.kim", "alex", "Alex", "Kim", MEMBER, "UTC"),
    ("alex.moreau", "alex", "Alex", "Moreau", MEMBER, "UTC"),
    ("joao", "joão", "João", "Conceição", MEMBER, "America/Sao_Paulo"),
    ("lena", "lena", "Lena", "Left", MEMBER, "UTC"),
    ("otto", "otto", "Otto", "Outside", MEMBER, "America/Sao_Paulo"),
    ("gwen", "gwen", "Gwen", "Guest", GUEST, "UTC"),
]
_STATES = {"Backlog": "backlog", "Todo": "unstarted", "In Progress": "started", "Done": "completed"}
_STATES |= {"Cancelled": "cancelled"}

_ID = "[0-9a-f-]{36}"
_W = "/api/v1/workspaces/(?P<slug>[^/]+)"
_P = f"{_W}/projects/(?P<project>{_ID})"
_I = f"{_P}/(?:work-items|issues)/(?P<item>{_ID})"
_FILES = f"{_P}/(?:work-items/(?={_ID}/attachments)|issues/(?={_ID}/issue-))(?P<item>{_ID})/(?:issue-)?attachments"
_WEB_ITEM = f"workspaces/(?P<slug>[^/]+)/projects/(?P<project>{_ID})/issues/(?P<item>{_ID})"
_ROUTES = {
    "/api/v1/users/me/": {"GET": "me"},
    f"{_W}/members/": {"GET": "workspace_members"},
    f"{_W}/projects/": {"GET": "list_projects", "POST": "create_project"},
    f"{_W}/(?:work-items|issues)/(?P<identifier>[^/]+)-(?P<number>[^/]+)/": {"GET": "item_by_key"},
    f"{_P}/": {"PATCH": "update_project", "DELETE": "delete_project"},
    f"{_P}/archive/": {"POST": "archive_project"},
    f"{_P}/members/": {"GET": "project_members", "POST": "add_member"},
    f"{_P}/members/(?P<membership>{_ID})/": {"DELETE": "remove_member"},
    f"{_P}/states/": {"GET": "list_states", "POST": "create_state"},
    f"{_P}/(?P<table>state|cycle|module)s/(?P<row>{_ID})/": {"PATCH": "rename"},
    f"{_P}/labels/": {"GET": "list_labels", "POST": "create_label"},
    f"{_P}/labels/(?P<label>{_ID})/": {"PATCH": "update_label", "DELETE": "delete_label"},
    f"{_P}/(?:work-items|issues)/": {"GET": "list_items", "POST": "create_item"},
    f"{_I}/": {"GET": "get_item", "PATCH": "update_item", "DELETE": "delete_item"},
    f"{_I}/comments/": {"GET": "list_comments", "POST": "create_comment"},
    f"{_I}/comments/(?P<comment>{_ID})/": {"PATCH": "update_comment", "DELETE": "delete_comment"},
    f"{_P}/(?P<kind>cycle|module)s/": {"GET": "list_groups", "POST": "create_group"},
    f"{_P}/(?P<kind>cycle|module)s/(?P<group>{_ID})/(?P=kind)-issues/": {"GET": "list_grouped", "POST": "add_grouped"},
    f"{_P}/work-items/(?P<item>{_ID})/relations/": {"GET": "list_relations", "POST": "create_relations"},
    f"{_FILES}/": {"GET": "list_attachments", "POST": "begin_upload"},
    f"{_FILES}/(?P<asset>{_ID})/": {"GET": "locate_asset", "PATCH": "end_upload"},
    # The web app's routes, for the tests' people. Here a key stands for its owner's session.
    "/api/users/me/": {"PATCH": "update_me"},
    "/api/workspaces/(?P<slug>[^/]+)/members/": {"GET": "list_roles"},
    f"/api/workspaces/(?P<slug>[^/]+)/members/(?P<user>{_ID})/": {"PATCH": "update_role"},
    f"/api/{_WEB_ITEM}/remove-relation/": {"POST": "remove_relation"},
    f"/api/assets/v2/{_WEB_ITEM}/attachments/": {"POST": "begin_upload"},
    f"/api/assets/v2/{_WEB_ITEM}/attachments/(?P<asset>{_ID})/": {"PATCH": "end_upload"},
}


def key_of(person):
    return f"plane_api_dummy_{person}"


class FakePlane(ItemRoutes):
    """Call it with a wire.Request."""

    def __init__(self, rate_limit=1_000_000, rate_window=60):
        super().__init__()
        self.rate_limit, self.rate_window = rate_limit, rate_window
        self.largest_page = 1000
        self.store_url = ""
        self.lock = threading.Lock()
        self.users, self.roles, self.time_zones, self.keys = {}, {}, {}, {}
        self.projects, self.states, self.labels = {}, {}, {}
        self.groups = {"cycle": {}, "module": {}}
        self.memberships = {}  # by (project, user)
        self.last_numbers = Counter()
        self._counted = defaultdict(deque)
        for person, shown, first, last, role, zone in _PEOPLE:
            user = {"id": new_id(), "first_name": first, "last_name": last, "email": f"{person}@example.com"}
            self.users[user["id"]] = self.keys[key_of(person)] = user
            user |= {"avatar": "", "avatar_url": None, "display_name": shown}
            self.roles[user["id"]], self.time_zones[user["id"]] = role, zone

    def __call__(self, request):
        headers = {}
        with self.lock:
            self.run_background_jobs()
            try:
                route, call, arguments = self._admitted(request)
                headers = self._throttled(request.headers["x-api-key"])
                if "retry-after" in headers:
                    raise Refusal(429, {"error_code": 5900, "error_message": "RATE_LIMIT_EXCEEDED"})
                result = route(call, **arguments)
            except Refusal as refusal:
                result = Response(refusal.status, refusal.body)
        response = result if isinstance(result, Response) else Response(200, result)
        response.headers |= headers
        return response

    def _admitted(self, request):
        matches = ((re.fullmatch(pattern, request.path), methods) for pattern, methods in _ROUTES.items())
        found, methods = next((match for match in matches if match[0]), (None, None))
        if not found:
            raise Refusal(404, {"error": "Page not found."})
        if "x-api-key" not in request.headers:
            raise Refusal(401, {"detail": "Authentication credentials were not provided."})
        if not (user := self.keys.get(request.headers["x-api-key"])):
            raise Refusal(403, {"detail": "Given API token is not valid"})
        arguments = found.groupdict()
        if arguments.pop("slug", SLUG) != SLUG:
            raise forbidden()
        call = SimpleNamespace(user=user, method=request.method, query=request.query, body=request.body)
        if name := arguments.pop("project", None) or arguments.pop("identifier", None):
            call.project = next((it for it in self.projects.values() if name in (it["id"], it["identifier"])), None)
            is_open_to_guests = request.path.endswith("/comments/") or request.path.startswith("/api/assets/")
            least = GUEST if request.method == "GET" or is_open_to_guests else MEMBER
            if not call.project or self._role(call.project, user["id"]) < least:
                raise forbidden()
        if request.method not in methods:
            raise Refusal(405, {"detail": f'Method "{request.method}" not allowed.'})
        return getattr(self, methods[request.method]), call, arguments

    def _throttled(self, key):
        now, counted = time.time(), self._counted[key]
        while counted and counted[0] <= now - self.rate_window:
            counted.popleft()
        if len(counted) >= self.rate_limit:
            return {"retry-after": math.ceil(counted[0] + self.rate_window - now)}
        counted.append(now)
        left = self.rate_limit - len(counted)
        return {"x-ratelimit-remaining": left, "x-ratelimit-reset": int(now + self.rate_window)}

    def _role(self, project, user_id):
        membership = self.memberships.get((project["id"], user_id))
        return membership["role"] if membership and membership["is_active"] else 0

    def is_assignable(self, project, user_id):
        return self._role(project, user_id) >= MEMBER

    def me(self, call):
        return dict(call.user)

    def update_me(self, call):
        call.user |= call.body
        return call.user

    def list_roles(self, _call):
        return [{"id": it, "member": user, "role": self.roles[it]} for it, user in self.users.items()]

    def update_role(self, call, user):
        self.roles[user] = call.body["role"]
        for (_, member), membership in self.memberships.items():
            if member == user and self.roles[user] == GUEST:
                membership["role"] = GUEST
        return {"id": user, "role": self.roles[user]}

    def workspace_members(self, call):
        if self.roles[call.user["id"]] == GUEST:
            raise forbidden()
        return [user | {"role": self.roles[user["id"]]} for user in self.users.values()]

    def list_projects(self, call):
        def shown(project):
            role = self._role(project, call.user["id"])
            return project | {"is_member": bool(role), "member_role": role or None}

        return paged(list(self.projects.values()), call.query, shown, self.largest_page)

    def create_project(self, call):
        call.project = {"id": new_id(), "workspace": SLUG, "archived_at": None, "default_assignee": None, **call.body}
        self.projects[call.project["id"]] = call.project
        self._join(call.project, call.user["id"], ADMIN)
        for name, group in _STATES.items():
            self._add(self.states, call.project, name=name, group=group, default=group == "backlog")
        return Response(201, dict(call.project))

    def update_project(self, call):
        call.project |= call.body
        return dict(call.project)

    def archive_project(self, call):
        call.project["archived_at"] = datetime.now(UTC).isoformat()
        return Response(204)

    def delete_project(self, call):
        self.items = {it: item for it, item in self.items.items() if item["project"] != call.project["id"]}
        self.relations = {pair: kind for pair, kind in self.relations.items() if self.items.keys() >= set(pair)}
        del self.projects[call.project["id"]]
        return Response(204)

    def project_members(self, call):
        return [self.users[user] for project, user in self.memberships if project == call.project["id"]]

    def add_member(self, call):
        return Response(201, dict(self._join(call.project, call.body["member"], call.body["role"])))

    def _join(self, project, user_id, role):
        self.memberships[project["id"], user_id] = {"id": new_id(), "role": role, "is_active": True}
        return self.memberships[project["id"], user_id]

    def remove_member(self, _call, membership):
        next(it for it in self.memberships.values() if it["id"] == membership)["is_active"] = False
        return Response(204)

    def list_states(self, call):
        return self._listed(self.states, call)

    def create_state(self, call):
        return self._add(self.states, call.project, default=False, **call.body)

    def list_labels(self, call):
        return self._listed(self.labels, call)

    def create_label(self, call):
        return Response(201, self._add(self.labels, call.project, **call.body))

    def update_label(self, call, label):
        return self.rename(call, "label", label)

    def rename(self, call, table, row):
        """No item moves."""
        found = {"state": self.states, "label": self.labels, **self.groups}[table][row]
        found["name"] = call.body["name"]
        return found

    def delete_label(self, _call, label):
        if not self.labels.pop(label, None):
            raise missing()
        for item in self.items.values():
            item["labels"] = [kept for kept in item["labels"] if kept != label]
        return Response(204)

    def list_groups(self, call, kind):
        return self._listed(self.groups[kind], call)

    def create_group(self, call, kind):
        return Response(201, self._add(self.groups[kind], call.project, name=call.body["name"], issues=[]))

    def list_grouped(self, call, kind, group):
        ids = self.groups[kind].get(group, {}).get("issues", ())
        items = [item for item in self._of(call.project) if item["id"] in ids and self._is_visible(item)]
        return paged(items, call.query, lambda item: self._shown(call, item), self.largest_page)

    def add_grouped(self, call, kind, group):
        self.groups[kind][group]["issues"] += call.body["issues"]
        for item in call.body["issues"] if kind == "cycle" else ():  # only the web app moves it for a module
            self._echo(self.items[item])
        return []

    def _listed(self, table, call):
        rows = [row for row in table.values() if row["project"] == call.project["id"]]
        return paged(rows, call.query, largest=self.largest_page)

    def _add(self, table, project, **fields):
        row = {"id": new_id(), "project": project["id"], "sequence": 15000.0 + 10000 * len(table), **fields}
        table[row["id"]] = row
        return row
