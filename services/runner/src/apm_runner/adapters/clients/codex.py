"""Codex."""

import json
import re
from datetime import datetime, timedelta

from apm_runner.adapters.clients.reading import LIMIT, Event, EventReader, text_of
from apm_runner.adapters.clients.starting import SECONDS_TO_START, SERVER, program, server_command, server_files
from apm_runner.application.agents import Job, Launch

STAND_INS = (".agents", ".aws", ".codex")
_RESET = re.compile(r"try again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)", re.I)


class Codex:
    name = "codex"
    reports_cost = False

    def launch(self, job: Job) -> Launch:
        command, *arguments = server_command(job)
        server = {
            "command": command,
            "args": arguments,
            "enabled": job.role == "work",  # for a reviewer, this turns off the entry that the project has too
            "required": job.role == "work",  # or Codex would not wait for it
            "startup_timeout_sec": SECONDS_TO_START,
            "default_tools_approval_mode": "approve",
        }
        settings = {
            "approval_policy": "never",  # what the sandbox forbids is refused, as nobody is there to ask
            "shell_environment_policy.ignore_default_excludes": False,  # commands get no key, secret or token
            **{f"mcp_servers.{SERVER}.{name}": value for name, value in server.items()},
        }
        argv = [program("codex", "@openai/codex"), "exec", "--json"]
        argv += ["--sandbox", "workspace-write" if job.role == "work" else "read-only"]
        for name, value in settings.items():
            argv += ["-c", f"{name}={json.dumps(value, ensure_ascii=False)}"]  # these values are TOML too
        return Launch([*argv, "-"], files=server_files(job))

    def reader(self) -> EventReader:
        return _Reader()


class _Reader(EventReader):
    title = "Codex"
    sign_in = "Check it with `codex login status`, or sign in with `codex login`."

    def take(self, event: Event) -> None:
        item = event.get("item", {})
        match event["type"], item.get("type"):
            case "item.started", "command_execution":
                self.called("shell", {"command": re.sub(r"^\S+ -l?c ", "", item["command"])})
            case "item.completed", "command_execution":
                self.got(item["aggregated_output"])
            case "item.started", "mcp_tool_call":
                self.called(item["tool"], item["arguments"] or {})
            case "item.completed", "mcp_tool_call":
                self.got(item["error"]["message"] if item["error"] else text_of(item["result"]["content"]))
            case "item.completed", "file_change":
                self.called("edit", {"path": " ".join(change["path"] for change in item["changes"])})
            case "item.completed", "agent_message":
                self.said(item["text"])
            case "error", _:
                self.logged(event["message"])
            case "turn.failed", _:
                self.failed(event["error"]["message"])
                if LIMIT.search(self.error) and "billing details" not in self.error:  # no wait brings credit back
                    self.limited_until = reset_time(self.error, datetime.now())


def reset_time(message: str, now: datetime) -> float:
    """Codex gives it in prose: in local time, to the minute, and with no date if it is today."""
    if not (found := _RESET.search(message)):
        return 0
    day = found[1] + found[2] if found[1] else f"{now:%b %d, %Y}"
    try:
        return (datetime.strptime(f"{day} {found[3]}", "%b %d, %Y %I:%M %p") + timedelta(minutes=1)).timestamp()
    except (ValueError, OverflowError):
        return 0
