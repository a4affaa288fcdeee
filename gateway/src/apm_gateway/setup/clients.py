"""The MCP clients, and how each one wants a project's servers written."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from apm_errors import ApmError, Code
from apm_gateway.setup import variables


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    config: str
    programs: tuple[str, ...]
    marks: tuple[str, ...]  # files and folders which show that a project uses it
    first_start: str
    servers_key: str = "mcpServers"
    instructions: str = "AGENTS.md"
    inherits_environment: bool = False
    reference: str = ""  # how a value in `env` names one of the client's own variables
    knows_workspace: bool = False
    fixed: Mapping[str, object] = field(default_factory=dict)
    headless: Mapping[str, object] = field(default_factory=dict)  # without these, a run with no person lacks our tools
    other_config: str = ""  # used instead, where the project has it
    splits_command: bool = True  # into `command` and `args`

    def at(self, root: Path) -> "Client":
        is_other = self.other_config and (root / self.other_config).exists() and not (root / self.config).exists()
        return replace(self, config=self.other_config) if is_other else self

    def is_used(self, root: Path) -> bool:
        return any((root / mark).exists() for mark in self.marks) or any(map(shutil.which, self.programs))

    def starting(self, command: Sequence[str]) -> dict[str, Any]:
        return {"command": command[0], "args": list(command[1:])} if self.splits_command else {"command": list(command)}

    def entry(self, command: Sequence[str]) -> dict[str, Any]:
        entry = {**self.starting(command), **self.fixed, **self.headless}
        environment = {"PROJECT_ROOT": "${workspaceFolder}"} if self.knows_workspace else {}
        if self.reference:
            environment |= {name: self.reference % name for name in variables.FORWARDED}
        elif not self.inherits_environment:
            entry["env_vars"] = variables.FORWARDED
        return entry | {"env": environment} if environment else entry


_STDIO = {"type": "stdio"}

CLIENTS = (
    Client(
        "claude",
        "Claude Code",
        ".mcp.json",
        programs=("claude",),
        marks=(".mcp.json", ".claude", "CLAUDE.md"),
        first_start="start it here, and approve the project's server",
        instructions="CLAUDE.md",
        inherits_environment=True,
        fixed=_STDIO,
    ),
    Client(
        "cursor",
        "Cursor",
        ".cursor/mcp.json",
        programs=("cursor", "cursor-agent"),
        marks=(".cursor", ".cursorrules"),
        first_start="turn agentpm on in its MCP settings",
        reference="${env:%s}",
        knows_workspace=True,
        fixed=_STDIO,
    ),
    Client(
        "vscode",
        "VS Code",
        ".vscode/mcp.json",
        programs=("code",),
        marks=(".vscode",),
        first_start='run "MCP: List Servers", and start agentpm',
        servers_key="servers",
        inherits_environment=True,
        knows_workspace=True,
        fixed=_STDIO,
    ),
    Client(
        "codex",
        "Codex",
        ".codex/config.toml",
        programs=("codex",),
        marks=(".codex",),
        first_start="start it here, and trust the project",
        servers_key="mcp_servers",
        fixed={"startup_timeout_sec": 60},  # its own 10 s is too short for a first start through uvx
        headless={"required": True, "default_tools_approval_mode": "approve"},
    ),
    Client(
        "gemini",
        "Gemini CLI",
        ".gemini/settings.json",
        programs=("gemini",),
        marks=(".gemini", "GEMINI.md"),
        first_start="start it here, and trust the folder",
        instructions="GEMINI.md",
        reference="${%s}",
        headless={"trust": True},
    ),
    Client(
        "opencode",
        "opencode",
        "opencode.json",
        other_config="opencode.jsonc",
        programs=("opencode",),
        marks=("opencode.json", "opencode.jsonc", ".opencode"),
        first_start="start it here",
        servers_key="mcp",
        inherits_environment=True,
        splits_command=False,
        fixed={"type": "local", "timeout": 60_000},
    ),
)


def in_use(root: Path) -> list[Client]:
    """Give those that the project or the machine has. With none, .mcp.json is the file that most others read."""
    return [client for client in CLIENTS if client.is_used(root)] or [CLIENTS[0]]


def named(given: Iterable[str]) -> list[Client]:
    names = {name for each in given for name in each.lower().replace(",", " ").split()}
    choices = [*(client.name for client in CLIENTS), "all", "none"]
    if unknown := sorted(names.difference(choices)):
        raise ApmError(Code.INVALID_ARGUMENT, f"There is no client {unknown[0]!r}. Choose from {', '.join(choices)}.")
    return [client for client in CLIENTS if names & {client.name, "all"}]
