"""Claude Code."""

import json
import os
from functools import cached_property

from apm_runner.adapters.clients.reading import Event, EventReader, dollars, text_of
from apm_runner.adapters.clients.starting import (
    MODEL_KEY,
    SECONDS_TO_START,
    SERVER,
    ask,
    program,
    require_sandbox,
    server_command,
    server_files,
)
from apm_runner.application.agents import Job, Launch

STAND_INS = (
    *(".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshrc"),
    *(".claude/*", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".ripgreprc", ".vscode"),
)
_SECRETS = (MODEL_KEY, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_OAUTH_TOKEN")
_READING = "Bash,Read,Glob,Grep"
_WORKING = f"{_READING},Edit,Write,NotebookEdit,Skill,Task,TaskStop"
_BUSY = (429, 500, 502, 503, 504, 529)


class ClaudeCode:
    name = "claude"
    reports_cost = True

    @cached_property
    def _program(self) -> str:
        return program("claude", "@anthropic-ai/claude-code")

    @cached_property
    def _sign_in(self) -> dict[str, str]:
        """Our planner's key would win over a subscription, so the client gets it only if it has no other way in."""
        own = {name: value for name, value in os.environ.items() if name.startswith("ANTHROPIC_")}
        if own.get("ANTHROPIC_AUTH_TOKEN"):
            own.pop(MODEL_KEY, None)
        elif own.get(MODEL_KEY) and ask([self._program, "auth", "status"]).returncode == 0:
            return {}  # the address and the model go with the key
        return own

    def launch(self, job: Job) -> Launch:
        argv = [self._program, "-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"]
        require_sandbox("Claude Code", "socat")
        if job.role == "work":
            command, *arguments = server_command(job)
            servers = {"mcpServers": {SERVER: {"command": command, "args": arguments, "alwaysLoad": True}}}
            argv += ["--mcp-config", json.dumps(servers), "--permission-mode", "acceptEdits"]
            argv += ["--tools", _WORKING, "--allowedTools", f"Bash,mcp__{SERVER}"]  # the sandbox confines Bash
        else:
            argv += ["--permission-mode", "dontAsk", "--tools", _READING]
        if job.budget is not None:
            argv += ["--max-budget-usd", f"{max(job.budget, 0.0001):.4f}"]
        sandbox = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "autoAllowBashIfSandboxed": job.role == "work",  # otherwise only commands that read are run
            "filesystem": {"denyRead": [str(job.scratch)]},
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in _SECRETS]},
        }
        argv += ["--settings", json.dumps({"sandbox": sandbox})]
        return Launch(argv, {"MCP_TIMEOUT": str(SECONDS_TO_START * 1000), **self._sign_in}, server_files(job))

    def reader(self) -> EventReader:
        return _Reader()


class _Reader(EventReader):
    title = "Claude Code"
    sign_in = "Check it with `claude auth status`, or sign in with `claude auth login`."

    def take(self, event: Event) -> None:
        match event["type"], event.get("subtype"):
            case "system", "init":
                if any(server["status"] == "failed" for server in event.get("mcp_servers", ())):
                    self.fatal = "Claude Code could not start AgentPM's tools. Run `agentpm doctor` to see why."
                    self.gives_up = True
            case "system", "api_retry":
                self.logged(f"retrying after {event.get('error_status') or event.get('error')}")
                if event.get("error_status") in _BUSY:
                    self.limited_until = self.limited_until or 0
            case "assistant", _ if event["message"].get("model") != "<synthetic>":  # which words an error
                self._take_answer(event)
            case "user", _:
                for part in event["message"]["content"]:
                    self.got(text_of(part.get("content")))
            case "rate_limit_event", _:
                if (limit := event["rate_limit_info"])["status"] == "rejected" and not limit.get("isUsingOverage"):
                    self.limited_until = float(limit.get("resetsAt") or 0)
            case "result", _:
                self._take_result(event)

    def _take_answer(self, event: Event) -> None:
        for part in event["message"]["content"]:
            if part["type"] == "text":
                self.said(part["text"])
            elif part["type"] == "tool_use":
                self.called(part["name"], part["input"])

    def _take_result(self, event: Event) -> None:
        self.cost = dollars(event["total_cost_usd"]) if "total_cost_usd" in event else None
        if not event.get("is_error"):  # `subtype` says "success" even after an error
            self.answered()
            self.report = (event.get("result") or self.report).strip()
            return
        self.failed(event.get("result") or " ".join(event.get("errors", ())) or event.get("terminal_reason", ""))
        status = event.get("api_error_status")
        if status in _BUSY:
            self.limited_until = self.limited_until or 0
        elif status:
            self.limited_until = None
        if status in (401, 403):
            self.fatal = f"{self.title} can't use its account: {self.error}. {self.sign_in}"
