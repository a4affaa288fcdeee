"""A plan and a Plane project that are synced, seen from both sides."""

from tests.support.mcp_client import Agent


class Synced(Agent):
    def __init__(self, server, root, board):
        super().__init__(server, root)
        self.board = board

    def sync(self, action="apply", **arguments):
        where = {"project": self.board.identifier} if action in ("apply", "preview") else {}
        return self.data("plane_sync", action, **where | arguments)

    def start(self, *tasks):
        """Write a plan and push it."""
        self.write_plan(*tasks)
        return self.sync()

    def edit(self, task_id, **fields):
        if status := fields.pop("status", None):
            self.set_status(task_id, status)
        if fields:
            self.call("apm_task_modify", "update", id=task_id, **fields)

    def depend(self, task_id, prerequisite, action="add"):
        self.call("apm_dependencies", action, id=task_id, dependsOn=prerequisite)

    def claim(self, task_id):
        return self.data("apm_work", "claim", id=task_id, agent="builder")["claim"]["claimId"]

    def offered(self):
        """Claim all that is ready, and give the titles."""
        claims = iter(lambda: self.data("apm_work", "claim", agent="builder")["task"], None)
        return [each["title"] for each in claims]

    def context(self, task_id):
        return self.data("apm_work", "context", id=task_id)["context"]

    def say(self, task_id, text, **options):
        """Comment on the task's item, by default as the owner of the bridge's key."""
        item = self.item(task_id)
        said = self.board.comment(item, f"<p>{text}</p>", **options)
        self.board.after_echo(item)
        return said

    def comments(self, task_id):
        return self.board.comments(self.item(task_id))[::-1]

    def stored_tasks(self):
        tasks = self.stored()["tasks"]
        return {str(node["id"]): node for task in tasks for node in (task, *task.get("subtasks", ()))}

    def item(self, task_id):
        """The linked item, as Plane has it now."""
        link = self.stored_tasks()[str(task_id)]["apm"]["plane"]
        return self.board.read({"id": link["itemId"]}) | {"key": link["key"]}

    def state(self, task_id):
        states = self.board.ok("GET", "states/")["results"]
        state_id = self.item(task_id)["state"]
        return next(state["name"] for state in states if state["id"] == state_id)

    def edit_item(self, task_id, **fields):
        if "state" in fields:
            fields["state"] = self.board.states.get(fields["state"], fields["state"])
        self.board.after_echo(self.board.edit(self.item(task_id), **fields))

    def blockers(self, task_id):
        """The tasks whose items block this one's."""
        ids = {task["apm"]["plane"]["itemId"]: name for name, task in self.stored_tasks().items() if is_linked(task)}
        found = self.board.ok("GET", f"work-items/{self.item(task_id)['id']}/relations/")["blocked_by"]
        return sorted(ids.get(entry["issue_id"], "?") for entry in found)

    def relate(self, item, kind, *others):
        """Each is an item, or a task's id."""
        item, *others = (each if isinstance(each, dict) else self.item(each) for each in (item, *others))
        before = self.board.read(item)
        self.board.relate(item, kind, *others)
        self.board.after_echo(before)

    def unrelate(self, task_id, other_id):
        self.board.unrelate(self.item(task_id), self.item(other_id))

    def assert_one_item_each(self):
        tasks = self.stored_tasks().values()
        linked = sorted((task["apm"]["uid"], task["apm"]["plane"]["itemId"]) for task in tasks)
        assert sorted((item["external_id"], item["id"]) for item in self.board.items()) == linked


def claim_without_plane(agent, task_id):
    """`agent` has no Plane settings, so only a sync tells Plane."""
    return agent.data("apm_work", "claim", id=task_id, agent="builder")["claim"]["claimId"]


def is_linked(task):
    return "plane" in task.get("apm", {})


def done(changes):
    return [(change["id"], change["action"], *([change["field"]] if "field" in change else [])) for change in changes]


def codes(data):
    return [warning["code"] for warning in data["warnings"]]


def is_quiet(data):
    return not (data["toPlane"] or data["fromPlane"] or data["conflicts"] or data["warnings"])
