"""One client's file of MCP servers."""

import re
import shutil
from collections.abc import Sequence
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any

from apm_gateway.setup import toml
from apm_gateway.setup.clients import Client
from apm_gateway.setup.text_files import Edit, TextFile
from apm_text import jsonc

SERVER_NAME = "agentpm"
_OUR_PROGRAM = re.compile(r"(^|[/\\])(agentpm(\.exe)?|apm_launcher)$")


class Configuration:
    def __init__(self, root: Path, client: Client) -> None:
        self.client = client = client.at(root)
        self.file = TextFile.read(root, client.config)
        self._root = root
        self._format = toml if client.config.endswith(".toml") else jsonc
        try:
            self._document = self._format.parse(self.file.text)
        except (ValueError, RecursionError) as error:
            raise self.file.refusal(f"it doesn't parse ({error}). Mend it, then try again") from None
        servers = self._document.get(client.servers_key, {}) if isinstance(self._document, dict) else None
        if not isinstance(servers, dict) or not isinstance(servers.get(SERVER_NAME, {}), dict):
            raise self.file.refusal(f"{client.servers_key} must give each server's settings under its name")
        ours = (name for name, entry in servers.items() if _runs_us(_command_of(entry)))
        self._name = SERVER_NAME if SERVER_NAME in servers else next(ours, SERVER_NAME)
        self._is_listed = self._name in servers
        self.entry: dict[str, Any] = servers.get(self._name, {})

    @property
    def command(self) -> list[str]:
        return _command_of(self.entry)

    @property
    def is_remote(self) -> bool:
        return "url" in self.entry or "httpUrl" in self.entry

    @property
    def lacking(self) -> dict[str, object]:
        """What headless runs need and the entry leaves unsaid. Only a program that is ours is given that trust."""
        unsaid = {key: value for key, value in self.client.headless.items() if key not in self.entry}
        return unsaid if _runs_us(self.command) else {}

    @property
    def is_wide(self) -> bool:
        """Whether it is in UTF-16, as Windows PowerShell saves files. Clients read UTF-8."""
        return b"\0" in (self.file.content or b"")

    def can_start(self) -> bool:
        """Whether the program is there. It is not run, since the file may have come from anyone."""
        if not self.command:
            return self.is_remote
        program = self.command[0].replace("${workspaceFolder}", str(self._root))
        if "$" in program:  # only the client knows what that stands for
            return True
        return bool(shutil.which(self._root / program if Path(program).name != program else program))

    def running(self, command: Sequence[str]) -> Edit:
        """Add the server or, if it is there, change its command and add what headless runs need."""
        starting = {} if list(command) == self.command else self.client.starting(command)
        unsaid = {key: value for key, value in self.client.headless.items() if key not in self.entry}
        added = starting | unsaid if self.entry else self.client.entry(command)
        # Even an empty entry is filled key by key, since it may hold comments.
        changes: dict[tuple[str, ...], object] = (
            {(key,): value for key, value in added.items()} if self._is_listed else {(): added}
        )
        text = self.file.text
        try:
            expected = deepcopy(self._document)
            for keys, value in changes.items():
                path = (self.client.servers_key, self._name, *keys)
                text = self._format.with_value(text, path, value)
                parent = expected
                for name in path[:-1]:
                    parent = parent.setdefault(name, {})
                parent[path[-1]] = value
            is_exact = self._format.parse(text) == expected
        except (ValueError, RecursionError):
            is_exact = False
        if not is_exact:
            raise self.file.refusal("its layout can't be edited safely. Add the server by hand")
        return self.file.edited(text, self._format.with_value("", (self.client.servers_key, self._name), added))


def _runs_us(command: list[str]) -> bool:
    """The name alone would not tell: another server may be given a folder that is called agentpm."""
    return any(_OUR_PROGRAM.search(word) and following == "serve" for word, following in pairwise(command))


def _command_of(entry: object) -> list[str]:
    match entry:
        case {"command": [str(program), *arguments]} | {"command": str(program), "args": [*arguments]} if program:
            return [program, *map(str, arguments)]
        case {"command": str(program)} if program:
            return [program]
    return []
