"""The fake Plane's work items, with their comments, relations and files."""

import time
import uuid
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from tests.support.plane.fake_rules import PRIORITIES, Refusal, crash, field_errors, missing, paged, sanitised, trimmed
from tests.support.plane.wire import Response

_WRITABLE = ["name", "description_html", "priority", "state", "assignees", "labels", "parent", "start_date"]
_WRITABLE += ["target_date", "external_source", "external_id", "archived_at", "is_draft"]
_RELATIONS = ["blocking", "blocked_by", "duplicate", "relates_to"]
_RELATIONS += ["start_after", "start_before", "finish_after", "finish_before"]
_REVERSED = {"blocking": "blocked_by", "start_after": "start_before", "finish_after": "finish_before"}


def new_id():
    return str(uuid.uuid4())


class ItemRoutes:
    """Each route takes the call, which has `user`, `query`, `body` and, under a project, `project`."""

    def __init__(self):
        self.items, self.comments, self.assets = {}, [], {}
        self.attachments = []
        self.relations = {}  # the type, by (item, related item)
        self.echo_seconds = 0.05  # how long after a write `updated_at` moves again
        self.during_create = None  # called, with the lock released, between the duplicate check and the insert
        self._echoes = []

    def run_background_jobs(self):
        while self._echoes and self._echoes[0][0] <= time.time():
            due, item = self._echoes.pop(0)
            item["updated_at"] = max(item["updated_at"], datetime.fromtimestamp(due, UTC))

    def _echo(self, item):
        self._echoes.append((time.time() + self.echo_seconds, item))

    def _is_visible(self, item):
        return not (item["archived_at"] or item["is_draft"] or self.projects[item["project"]]["archived_at"])

    def _of(self, project):
        return [item for item in self.items.values() if item["project"] == project["id"]]

    def _item(self, call, item_id):
        if self.items.get(item_id, {}).get("project") != call.project["id"]:
            raise missing()
        return self.items[item_id]

    def _holders(self, rows, source, external_id):
        pair = (source, external_id)
        return [row for row in rows if all(pair) and (row["external_source"], row["external_id"]) == pair]

    def _shown(self, call, row):
        zone = ZoneInfo(self.time_zones[call.user["id"]])
        shown = {
            name: value.astimezone(zone).isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else value
            for name, value in row.items()
        }
        tables = {"state": self.states, "project": self.projects, "labels": self.labels}
        tables |= {"assignees": self.users, "actor": self.users}
        for name in call.query.get("expand", "").split(",") if call.method == "GET" else ():
            if name in tables and name in row:
                value = row[name]
                shown[name] = [tables[name][it] for it in value] if isinstance(value, list) else tables[name][value]
        return shown

    def _one(self, call, items):
        if not (items := [item for item in items if self._is_visible(item)]):
            raise missing()
        return trimmed(self._shown(call, items[0]), call.query)

    def item_by_key(self, call, number):
        if not number.isdecimal():
            raise crash()
        return self._one(call, [item for item in self._of(call.project) if item["sequence_id"] == int(number)])

    def get_item(self, call, item):
        return self._one(call, [self._item(call, item)])

    def list_items(self, call):
        items, query = self._of(call.project), call.query
        if query.get("external_source") and query.get("external_id"):
            holders = self._holders(items, query["external_source"], query["external_id"])
            if len(holders) != 1:
                raise crash() if holders else missing()
            return trimmed(self._shown(call, holders[0]), query)
        order = query.get("order_by", "-created_at")
        name = order.removeprefix("-")
        if name not in ("created_at", "updated_at", "sequence_id", "priority"):
            raise crash()
        items = [item for item in items if self._is_visible(item)]  # and every filter is ignored
        rank = PRIORITIES.index if name == "priority" else lambda value: value
        items.sort(key=lambda item: rank(item[name]), reverse=order != name)
        return paged(items, query, lambda item: self._shown(call, item), self.largest_page)

    def create_item(self, call):
        project, fields = call.project, self._validated(call, creating=True)
        if holders := self._holders(self._of(project), fields.get("external_source"), fields.get("external_id")):
            error = "Issue with the same external id and external source already exists"
            raise Refusal(409, {"error": error, "id": holders[0]["id"]})
        if self.during_create:
            self.lock.release()
            try:
                self.during_create()
            finally:
                self.lock.acquire()
        if not fields.get("assignees") and self.is_assignable(project, project["default_assignee"]):
            fields["assignees"] = [project["default_assignee"]]
        item = self.insert_item(project, created_by=call.body.get("created_by", call.user["id"]), **fields)
        self._echo(item)
        answered = self._shown(call, item)
        item["created_at"] = datetime.now(UTC)  # stamped again, so until the echo it is later than `updated_at`
        return Response(201, answered)

    def insert_item(self, project, **fields):
        now = datetime.now(UTC)
        self.last_numbers[project["id"]] += 1
        item = dict.fromkeys([*_WRITABLE, "type_id", "deleted_at", "point", "description_binary", "completed_at"])
        item |= dict.fromkeys(["created_by", "updated_by", "estimate_point", "type"])
        item |= {"id": new_id(), "sequence_id": self.last_numbers[project["id"]], "sort_order": 65535.0}
        item |= {"project": project["id"], "workspace": project["workspace"], "created_at": now, "updated_at": now}
        item |= {"description_html": "<p></p>", "priority": "none", "assignees": [], "labels": [], "is_draft": False}
        self.items[item["id"]] = item
        self._apply(item, fields)
        return item

    def update_item(self, call, item):
        item, fields = self._item(call, item), self._validated(call, creating=False)  # archived ones too
        source, external_id = fields.get("external_source", item["external_source"]), fields.get("external_id")
        if external_id != item["external_id"] and self._holders(self._of(call.project), source, external_id):
            error = "Issue with the same external id and external source already exists"
            raise Refusal(409, {"error": error, "id": item["id"]})
        self._apply(item, fields | {"updated_at": datetime.now(UTC), "updated_by": call.user["id"]})
        self._echo(item)
        return self._shown(call, item)

    def delete_item(self, call, item):
        doomed = [self._item(call, item)["id"]]
        while doomed:
            gone = doomed.pop()
            self.items.pop(gone, None)
            self.relations = {pair: kind for pair, kind in self.relations.items() if gone not in pair}
            doomed += [child["id"] for child in self.items.values() if child["parent"] == gone]
        return Response(204)

    def _apply(self, item, fields):
        item |= fields
        if not item["state"]:
            states = self.states.values()
            item["state"] = next(it["id"] for it in states if it["project"] == item["project"] and it["default"])
        is_complete = self.states[item["state"]]["group"] == "completed"
        item["completed_at"] = (item["completed_at"] or datetime.now(UTC)) if is_complete else None

    def _validated(self, call, creating):
        fields = {name: value for name, value in call.body.items() if name in _WRITABLE}
        if errors := field_errors(fields, creating) or self._unknown_ids(fields):
            raise Refusal(400, errors)
        if complaint := self._complaint(call.project, fields):
            raise Refusal(400, {"non_field_errors": [complaint]})
        if "name" in fields:
            fields["name"] = fields["name"].strip()
        if "description_html" in fields:
            fields["description_html"] = sanitised(fields["description_html"])
        if "assignees" in fields:  # dropped without a word
            fields["assignees"] = sorted({it for it in fields["assignees"] if self.is_assignable(call.project, it)})
        if "labels" in fields:
            fields["labels"] = sorted(
                {it for it in fields["labels"] if self.labels[it]["project"] == call.project["id"]}
            )
        return fields

    def _unknown_ids(self, fields):
        errors = {}
        for name, table in (("assignees", self.users), ("labels", self.labels)):
            unknown = {str(at): _invalid_pk(it) for at, it in enumerate(fields.get(name, ())) if it not in table}
            errors |= {name: unknown} if unknown else {}
        for name, table in (("state", self.states), ("parent", self.items)):
            errors |= {name: _invalid_pk(fields[name])} if fields.get(name) and fields[name] not in table else {}
        return errors

    def _complaint(self, project, fields):
        if fields.get("start_date") and fields.get("target_date") and fields["start_date"] > fields["target_date"]:
            return "Start date cannot exceed target date"
        if fields.get("description_html") == "":
            return "Invalid HTML passed"
        if fields.get("state") and self.states[fields["state"]]["project"] != project["id"]:
            return "State is not valid please pass a valid state_id"
        if fields.get("parent") and self.items[fields["parent"]]["project"] != project["id"]:
            return "Parent is not valid issue_id please pass a valid issue_id"
        return None

    def list_comments(self, call, item):
        newest_first = [comment for comment in reversed(self.comments) if comment["issue"] == item]
        return paged(newest_first, call.query, lambda comment: self._shown(call, comment), self.largest_page)

    def create_comment(self, call, item):
        external = {name: call.body.get(name) for name in ("external_source", "external_id")}
        of_project = [comment for comment in self.comments if comment["project"] == call.project["id"]]
        if holders := self._holders(of_project, *external.values()):
            error = "Work item comment with the same external id and external source already exists"
            raise Refusal(409, {"error": error, "id": holders[0]["id"]})
        self._echo(self._item(call, item))
        comment = {"id": new_id(), "issue": item, "project": call.project["id"], "actor": call.user["id"], **external}
        comment |= {"comment_html": call.body.get("comment_html", "<p></p>"), "created_at": datetime.now(UTC)}
        comment["updated_at"] = comment["created_at"]
        self.comments.append(comment)  # with no sanitising
        return Response(201, self._shown(call, comment))

    def _comment(self, item, comment_id):
        if not (found := [it for it in self.comments if (it["issue"], it["id"]) == (item, comment_id)]):
            raise missing()
        self._echo(self.items[item])
        return found[0]

    def update_comment(self, call, item, comment):
        found = self._comment(item, comment)
        found |= {"comment_html": call.body["comment_html"], "updated_at": datetime.now(UTC)}
        return self._shown(call, found)

    def delete_comment(self, _call, item, comment):
        self.comments.remove(self._comment(item, comment))
        return Response(204)

    def list_relations(self, _call, item):
        found = {kind: [] for kind in _RELATIONS}
        forward = {stored: kind for kind, stored in _REVERSED.items()}
        for (source, target), kind in self.relations.items():
            for end, other, name in ((source, target, kind), (target, source, forward.get(kind, kind))):
                if end == item:
                    found[name].append({"project_id": self.items[other]["project"], "issue_id": other})
        return found

    def create_relations(self, call, item):
        kind, others = call.body["relation_type"], call.body["issues"]
        if not others or any(it not in self.items for it in [item, *others]):
            raise Refusal(400, {"error": "The payload is not valid"})
        stored = _REVERSED.get(kind, kind)
        pairs = {other: (other, item) if kind in _REVERSED else (item, other) for other in others}
        kept = [other for other, pair in pairs.items() if self.relations.setdefault(pair, stored) == stored]
        self._echo(self.items[item])
        rows = [{"id": it, "project_id": self.items[it]["project"], "relation_type": stored} for it in kept]
        return Response(201, rows)

    def remove_relation(self, call, item):
        pair = (item, call.body["related_issue"])
        del self.relations[pair if pair in self.relations else pair[::-1]]
        self._echo(self.items[item])
        return Response(204)

    def list_attachments(self, _call, item):
        return [row for row in self.attachments if row["issue"] == item and self.assets[row["id"]] is not None]

    def begin_upload(self, call, item):
        asset = new_id()
        self.attachments.append(
            {"id": asset, "issue": item, "attributes": dict(call.body), "created_by": call.user["id"]}
        )
        self.assets[asset] = None
        return {"asset_id": asset, "upload_data": {"url": f"{self.store_url}/uploads/{asset}", "fields": {}}}

    def end_upload(self, call, item, asset):
        self._echo(self._item(call, item))
        return Response(204)

    def locate_asset(self, call, item, asset):
        if asset not in self.assets:
            raise missing()
        if self.assets[asset] is None:
            raise Refusal(400, {"error": "The asset is not uploaded.", "status": False})
        return Response(302, b"", {"location": f"{self.store_url}/uploads/{asset}?X-Amz-Signature=signed"})

    def store(self, request):
        """The backend of the file store, which is on another origin."""
        asset = request.path.rpartition("/")[2]
        if request.method == "POST":  # a form with one part
            self.assets[asset] = request.body.partition(b"\r\n\r\n")[2].rpartition(b"\r\n--")[0]
            return Response(204)
        if "X-Amz-Signature" not in request.query:
            return Response(403)
        return Response(200, self.assets[asset], {"content-type": "image/png"})


def _invalid_pk(value):
    return [f'Invalid pk "{value}" - object does not exist.']
