"""Claude, through the anthropic SDK: streamed, with structured output. The SDK is imported for the first query."""

import asyncio
import json
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from apm_brief.adapters.models.provider import Provider
from apm_brief.adapters.models.retrying import BadAnswerError, TransientError, http_failure
from apm_brief.adapters.models.settings import Address, Key, Limits, Settings
from apm_brief.application.ports import A, Query, Usage
from apm_errors import ApmError, Code, remedy
from apm_text import shorten

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic

_CHARACTERS_BETWEEN_REPORTS = 200
_STATUS_IN_MID_STREAM = {"overloaded_error": 529, "rate_limit_error": 429, "invalid_request_error": 400}


class _Settings(Settings, env_prefix="ANTHROPIC_"):
    api_key: Key
    base_url: Address = "https://api.anthropic.com"
    model: str = "claude-sonnet-5-6"


class Claude(Provider):
    def __init__(self, name: str, limits: Limits) -> None:
        super().__init__(name, limits)
        self._settings = _Settings.read()
        self._key = self._settings.api_key.get_secret_value()
        self._opening = asyncio.Lock()
        self._client: AsyncAnthropic | None = None

    async def open(self) -> None:
        async with self._opening:
            self._client = self._client or await asyncio.to_thread(self._connect)

    def _connect(self) -> "AsyncAnthropic":
        from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient  # which takes seconds

        http = DefaultAsyncHttpxClient(follow_redirects=False)  # the key would go along
        client = AsyncAnthropic(api_key=self._key, base_url=self._settings.base_url, max_retries=0, http_client=http)
        _ = client.messages  # imports more, while this is still off the event loop
        return client

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def complete(self, query: Query[A], usage: Usage) -> str:
        from anthropic import APIError, APIStatusError

        usage.model = usage.model or self._settings.model
        try:
            return await self._stream(query, usage)
        except APIStatusError as error:
            raise self._failure(error, usage.model) from None
        except (APIError, json.JSONDecodeError) as error:
            message = f"The connection to Claude failed ({type(error).__name__}). Check ANTHROPIC_BASE_URL."
            raise TransientError(Code.MODEL_FAILED, message, reason="UNREACHABLE") from None

    async def _stream(self, query: Query[A], usage: Usage) -> str:
        assert self._client
        events = await self._client.messages.create(
            model=usage.model,
            max_tokens=self.limits.max_tokens,
            system=query.instructions,
            messages=[{"role": "user", "content": query.material}],
            output_config={"format": {"type": "json_schema", "schema": _schema(query.shape)}},
            stream=True,
        )
        text, reported, written, stop_reason = "", 0, 0, None
        async with events:
            async for event in events:
                # The SDK does not validate events, and some gateways leave out the usage.
                if event.type == "message_start" and (spent := event.message.usage):
                    read = (spent.input_tokens, spent.cache_read_input_tokens, spent.cache_creation_input_tokens)
                    usage.input_tokens += sum(filter(None, read))
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    text += event.delta.text
                    if query.on_text and len(text) - reported >= _CHARACTERS_BETWEEN_REPORTS:
                        reported = len(text)
                        await query.on_text(text)
                elif event.type == "message_delta":
                    stop_reason = event.delta.stop_reason or stop_reason
                    total = (event.usage.output_tokens if event.usage else 0) or written  # a running total
                    usage.output_tokens += total - written
                    written = total
        _check_ending(stop_reason)
        return text

    def _failure(self, error: "APIStatusError", model: str) -> ApmError:
        body = error.body.get("error") if isinstance(error.body, dict) else None
        said = str(body.get("message") if isinstance(body, dict) else error.message).replace(self._key, "[key]")
        status = _STATUS_IN_MID_STREAM.get(error.type or "", 500) if error.status_code == 200 else error.status_code
        if status in (404, 410):
            message = (
                f"Claude has no model {shorten(model, 100)!r} ({shorten(said, 200)}); it may have been retired. "
                "Set ANTHROPIC_MODEL to a current one, and check ANTHROPIC_BASE_URL."
            )
            return ApmError(Code.MODEL_FAILED, message, reason="UNKNOWN_MODEL", affectsEveryCall=True)
        return http_failure("Claude", "ANTHROPIC_API_KEY", status, said, error.response.headers)


@cache
def _schema(shape: type[BaseModel]) -> dict[str, Any]:
    from anthropic import transform_schema

    return transform_schema(shape.model_json_schema(mode="serialization"))


def _check_ending(stop_reason: str | None) -> None:
    match stop_reason:
        case "end_turn" | "stop_sequence":
            return
        case "refusal":
            message = "Claude declined to answer. Reword the task or the prompt."
            raise ApmError(Code.MODEL_FAILED, message, remedy("submit", "write it yourself"), reason="REFUSED")
        case "max_tokens" | "model_context_window_exceeded":
            message = f"Claude's answer was cut off ({stop_reason}). Ask for less, or raise APM_MODEL_MAX_TOKENS."
            raise ApmError(Code.MODEL_FAILED, message, reason="TOO_LONG")
        case None:
            raise TransientError(Code.MODEL_FAILED, "Claude's answer broke off.", reason="TRUNCATED")
    raise BadAnswerError(Code.MODEL_FAILED, f"Claude's answer is unusable ({stop_reason}).", reason="BAD_ANSWER")
