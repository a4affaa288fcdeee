"""AgentPM and its peers: how each stores a plan, starts, and is asked the same things."""

import json
import re
from pathlib import Path
from typing import Any, Protocol

from benchmarks.plans import write_plan
from benchmarks.stdio_client import AGENTPM_SERVE

Tasks = list[dict[str, Any]]
Call = tuple[str, dict[str, Any]]

PEER_PACKAGES = ("task-master-ai@0.43.1", "backlog.md@1.52.0")


class Contender(Protocol):
    name: str
    command: list[str]
    env: dict[str, str]

    def write(self, root: Path, tasks: Tasks) -> None: ...

    def calls(self, root: Path, subject: str, prerequisite: str) -> dict[str, Call]:
        """Give a call for each operation that it has. "reopen" takes "status change" back."""


class AgentPM:
    name = "AgentPM"

    def __init__(self) -> None:
        self.command, self.env = list(AGENTPM_SERVE), dict[str, str]()

    def write(self, root: Path, tasks: Tasks) -> None:
        write_plan(root, tasks)

    def calls(self, root: Path, subject: str, prerequisite: str) -> dict[str, Call]:
        def call(tool: str, action: str, **arguments: str) -> Call:
            return tool, {"projectRoot": str(root), "action": action, **arguments}

        return {
            "get": call("apm_task", "get_single", id=subject),
            "next": call("apm_task", "get_next"),
            "first page of a list": call("apm_task", "get_all"),
            "status change": call("apm_task_modify", "update_status", id=subject, status="in-progress"),
            "reopen": call("apm_task_modify", "update_status", id=subject, status="pending"),
            "create": call("apm_task_modify", "create", title="New", description="A new task"),
            "add dependency": call("apm_dependencies", "add", id=subject, dependsOn=prerequisite),
            "validate": call("apm_dependencies", "validate"),
        }


class TaskMaster:
    name = "Task Master"

    def __init__(self, modules: Path) -> None:
        self.command = ["node", str(modules / "task-master-ai/dist/mcp-server.js")]
        self.env = {"TASK_MASTER_TOOLS": "all", "TASKMASTER_SKIP_AUTO_UPDATE": "1"}  # its default tools can't create

    def write(self, root: Path, tasks: Tasks) -> None:
        numbered = [
            each | {"id": int(each["id"]), "dependencies": list(map(int, each["dependencies"])), "subtasks": []}
            for each in tasks
        ]
        (root / ".taskmaster/tasks").mkdir(parents=True)
        (root / ".taskmaster/tasks/tasks.json").write_text(
            json.dumps({"master": {"tasks": numbered, "metadata": {}}}, indent=2)
        )
        (root / ".taskmaster/config.json").write_text(json.dumps({"global": {"anonymousTelemetry": False}}))

    def calls(self, root: Path, subject: str, prerequisite: str) -> dict[str, Call]:
        def call(tool: str, **arguments: str) -> Call:
            return tool, {"projectRoot": str(root), **arguments}

        return {
            "get": call("get_task", id=subject),
            "next": call("next_task"),
            "first page of a list": call("get_tasks"),  # it has no pages
            "status change": call("set_task_status", id=subject, status="in-progress"),
            "reopen": call("set_task_status", id=subject, status="pending"),
            "create": call("add_task", title="New", description="A new task"),
            "add dependency": call("add_dependency", id=subject, dependsOn=prerequisite),
            "validate": call("validate_dependencies"),
        }


class Backlog:
    name = "Backlog.md"

    def __init__(self, modules: Path) -> None:
        self.program = str(next(modules.glob("backlog.md-*/backlog")))  # without its Node launcher
        self.command = [self.program, "mcp", "start"]
        self.env = dict[str, str]()

    def write(self, root: Path, tasks: Tasks) -> None:
        (root / "backlog/tasks").mkdir(parents=True)
        config = 'project_name: "Benchmark"\nstatuses: ["To Do", "In Progress", "Done"]\nremote_operations: false\n'
        (root / "backlog/config.yml").write_text(config)
        for each in tasks:
            front = {
                "id": f"TASK-{each['id']}",
                "title": each["title"],
                "status": "Done" if each["status"] == "done" else "To Do",
                "created_date": "2026-01-01",
                "dependencies": [f"TASK-{other}" for other in each["dependencies"]],
                "priority": each["priority"],
            }
            lines = [
                "---",
                *(f"{key}: {json.dumps(value)}" for key, value in front.items()),
                "---",
                "",
                "## Description",
                "",
            ]
            lines += [each[key] for key in ("description", "details", "testStrategy")]
            slug = re.sub(r"\W+", "-", each["title"])
            (root / f"backlog/tasks/task-{each['id']} - {slug}.md").write_text("\n".join(lines) + "\n")

    def calls(self, root: Path, subject: str, prerequisite: str) -> dict[str, Call]:
        task = {"id": f"TASK-{subject}"}
        return {
            "get": ("task_view", task),
            "next": ("task_list", {"status": "To Do", "ready": True, "limit": 1}),
            "first page of a list": ("task_list", {"limit": 150}),
            "status change": ("task_edit", task | {"status": "In Progress"}),
            "reopen": ("task_edit", task | {"status": "To Do"}),
            "create": ("task_create", {"title": "New", "description": "A new task"}),
            "add dependency": ("task_edit", task | {"dependencies": [f"TASK-{prerequisite}"]}),
        }
