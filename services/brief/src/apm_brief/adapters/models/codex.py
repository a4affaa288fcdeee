"""The person's own Codex, headless, in its read-only sandbox and with no shell."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from apm_brief.adapters.models.coding_client import CodingClient, Spent, event_in
from apm_brief.adapters.models.retrying import TransientError, http_failure, spend_cap, unknown_model
from apm_brief.adapters.models.schema import strict_schema
from apm_brief.application.ports import A, Query, Usage
from apm_errors import ApmError

_HEADLESS = ("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only", "--ignore-rules")
# The sandbox lets commands read anything, and does not hold the other tools at all.
_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "view_image", "apps", "plugins", "hooks"),
    *("multi_agent", "browser_use", "computer_use", "image_generation", "unbounded_connection_retries"),
)
_SETTINGS = ('approval_policy="never"', 'web_search="disabled"', "notify=[]")
_OVERRIDES = [f"--config={each}" for each in (*_SETTINGS, *(f"features.{name}=false" for name in _FEATURES_OFF))]


class _Failure(Struct, frozen=True):
    message: str = ""


class _Event(Struct):
    """An event, or the item in one."""

    type: str = ""
    item: "_Event | None" = None
    text: str = ""
    error: _Failure | None = None
    usage: Spent | None = None


class Codex(CodingClient):
    title, program = "Codex", "codex"

    async def converse(self, query: Query[A], usage: Usage, folder: Path, options: Sequence[str]) -> str:
        (folder / "schema.json").write_text(json.dumps(strict_schema(query.shape)), encoding="utf-8")
        arguments = [*_HEADLESS, *_OVERRIDES, *await self._without_servers(folder), *options]
        last: dict[str, _Event] = {}  # of each type of event, or of item

        async def hear(line: bytes) -> None:
            event = event_in(line, _Event)
            told = event.item or event
            last[told.type] = told

        prompt = f"{query.instructions}\n\nUse no tools: all that you need is below.\n\n{query.material}"
        errors = await self.run([*arguments, "--output-schema=schema.json", "-"], folder, prompt, hear)
        if "turn.completed" not in last:
            failure = last.get("turn.failed", _Event()).error or _Failure()
            raise self._error(failure.message or errors, usage.model)
        spent = last["turn.completed"].usage or Spent()
        usage.input_tokens += spent.input_tokens or 0
        usage.output_tokens += spent.output_tokens or 0
        return last.get("agent_message", _Event()).text

    async def _without_servers(self, folder: Path) -> list[str]:
        """The person's MCP servers run outside the sandbox, and can be turned off only by name."""
        lines: list[bytes] = []

        async def keep(line: bytes) -> None:
            lines.append(line)

        errors = await self.run(["mcp", "list", "--json", *_OVERRIDES], folder, "", keep)
        try:
            names = [server["name"] for server in json.loads(b"".join(lines))]
        except (ValueError, TypeError, KeyError):
            raise self.failure(errors) from None
        turned_off = ",".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in names)
        return [f"--config=mcp_servers={{{turned_off}}}"] if names else []

    def _error(self, said: str, model: str) -> ApmError:
        """Only the words of its message tell its failures apart."""
        found = re.search(r"\bstatus:? ([45]\d\d)\b", said)
        status = int(found[1]) if found else 0
        if status == 401 or re.search("log ?in again|sign in again|not logged in", said, re.IGNORECASE):
            return self.signed_out(said, "codex login")
        if "usage limit" in said:
            return self.used_up(said)
        if "Quota exceeded" in said:
            return spend_cap(self.title, said)
        if status == 404:
            return unknown_model(self.title, model, said, "APM_MODEL", "")
        error = http_failure(self.title, "its sign-in", status, said, {}) if status else self.failure(said)
        if isinstance(error, TransientError) and status != 429:
            error.most_attempts = 1  # it has made its own
        return error
