"""The person's own Claude Code, headless and with no tools."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from apm_brief.adapters.models.coding_client import CodingClient, Spent, event_in
from apm_brief.adapters.models.provider import Transcript
from apm_brief.adapters.models.retrying import BadAnswerError, TransientError, http_failure, refusal, unknown_model
from apm_brief.adapters.models.schema import strict_schema
from apm_brief.application.ports import A, Query, Usage
from apm_errors import ApmError, Code

_HEADLESS = ("--print", "--output-format=stream-json", "--verbose", "--include-partial-messages")
_ALONE = ("--tools", "", "--strict-mcp-config", "--setting-sources=user", "--no-session-persistence")
_OF_THE_CALLING_SESSION = ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT", "CLAUDE_PROJECT_DIR")


class _Delta(Struct, frozen=True):
    partial_json: str = ""


class _Streamed(Struct, frozen=True):
    delta: _Delta = _Delta()


class _Event(Struct):
    type: str = ""
    subtype: str = ""
    model: str | None = None
    event: _Streamed = _Streamed()
    error: Any = None
    rate_limit_info: dict[str, Any] = {}
    # The rest are of the result.
    result: str | None = None
    structured_output: Any = None
    usage: Spent | None = None
    stop_reason: str | None = None
    is_error: bool = False
    errors: list[Any] | None = None
    api_error_status: int | None = None


class ClaudeCode(CodingClient):
    title, program = "Claude Code", "claude"

    def environment(self) -> dict[str, str]:
        own = {name: value for name, value in os.environ.items() if name.startswith("ANTHROPIC_")}
        # The key would win over the subscription, and the key's address must not get the subscription's token.
        if own.pop("ANTHROPIC_API_KEY", "") and not own.get("ANTHROPIC_AUTH_TOKEN"):
            own.pop("ANTHROPIC_BASE_URL", None)
        kept = {name: value for name, value in super().environment().items() if name not in _OF_THE_CALLING_SESSION}
        # With attachments, an @path in a document would have that file read and sent.
        return {"CLAUDE_CODE_MAX_RETRIES": "2", **kept, **own, "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}

    async def converse(self, query: Query[A], usage: Usage, folder: Path, options: Sequence[str]) -> str:
        (folder / "instructions.md").write_text(query.instructions, encoding="utf-8")
        (folder / "settings.json").write_text('{"disableAllHooks": true}', encoding="utf-8")
        arguments = [*_HEADLESS, *_ALONE, "--disable-slash-commands", "--settings=settings.json", *options]
        arguments += ["--system-prompt-file=instructions.md", "--json-schema", json.dumps(strict_schema(query.shape))]
        transcript = Transcript(query)
        last: dict[str, _Event] = {}  # of each type

        async def hear(line: bytes) -> None:
            event = event_in(line, _Event)
            last[event.type] = event
            if event.subtype == "init":
                usage.model = usage.model or event.model or ""
            await transcript.add(event.event.delta.partial_json)

        errors = await self.run(arguments, folder, query.material, hear)
        if not (result := last.get("result")):
            raise self.failure(errors)
        spent = result.usage or Spent()
        read = (spent.input_tokens, spent.cache_read_input_tokens, spent.cache_creation_input_tokens)
        usage.input_tokens += sum(filter(None, read))
        usage.output_tokens += spent.output_tokens or 0
        if result.stop_reason == "refusal":
            raise refusal(self.title)
        if result.is_error:
            raise self._error(result, last, usage.model)
        return (result.result or "") if result.structured_output is None else json.dumps(result.structured_output)

    def _error(self, result: _Event, last: dict[str, _Event], model: str) -> ApmError:
        said = result.result or "; ".join(map(str, result.errors or ()))
        status, kind = result.api_error_status, last.get("assistant", _Event()).error
        limit = last.get("rate_limit_event", _Event()).rate_limit_info
        if "structured_output" in result.subtype:
            error: ApmError = BadAnswerError(
                Code.MODEL_FAILED, "Claude Code's answers were not in the shape asked for.", reason="BAD_ANSWER"
            )
        elif status == 401 or kind == "authentication_failed":
            error = self.signed_out(said, "claude auth login")
        elif limit.get("status") == "rejected" and limit.get("resetsAt"):
            error = self.used_up(said)
        elif status == 404:
            error = unknown_model(self.title, model, said, "APM_MODEL", "")
        else:
            error = http_failure(self.title, "its sign-in", status, said, {}) if status else self.failure(said)
        if isinstance(error, TransientError):
            error.most_attempts = 1  # it has made its own
        return error
