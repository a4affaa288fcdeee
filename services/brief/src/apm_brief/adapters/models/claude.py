"""Claude, through the anthropic SDK: streamed, with structured output. The SDK is imported for the first query."""

import asyncio
import json
import os
from typing import TYPE_CHECKING, Any

from apm_brief.adapters.models.provider import Provider, Transcript
from apm_brief.adapters.models.retrying import (
    BadAnswerError,
    TransientError,
    cut_off,
    http_failure,
    refusal,
    unknown_model,
)
from apm_brief.adapters.models.schema import strict_schema
from apm_brief.adapters.models.settings import Address, Endpoint, Key, Limits, Settings, misconfigured
from apm_brief.application.ports import A, Query, Usage
from apm_errors import ApmError, Code

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic

_STATUS_IN_MID_STREAM = {"overloaded_error": 529, "rate_limit_error": 429, "invalid_request_error": 400}
_ANTHROPIC = "https://api.anthropic.com"


class _Settings(Settings, env_prefix="ANTHROPIC_"):
    api_key: Key | None = None
    base_url: Address = _ANTHROPIC


class Claude(Provider):
    title = "Claude"

    def __init__(self, name: str, limits: Limits) -> None:
        super().__init__(name, limits)
        ours, models = Endpoint.read(), os.environ.get("ANTHROPIC_MODEL", "").strip()
        self._model = ours.model or models or "claude-sonnet-5-6"
        self._model_variable = "ANTHROPIC_MODEL" if models and not ours.model else "APM_MODEL"
        # A key and its address come from one family of names, so that neither meets the other family's.
        if ours.key or ours.model_base_url:
            if not (ours.model_base_url or ours.key.startswith("sk-ant-")):
                raise misconfigured("APM_MODEL_API_KEY is not Anthropic's, so set APM_MODEL_BASE_URL to its server")
            self._prefix, self._key, url = "APM_MODEL_", ours.key or "no-key", ours.model_base_url or _ANTHROPIC
            self._url = url.rstrip("/").removesuffix("/v1")
        elif (theirs := _Settings.read()).api_key:
            self._prefix, self._key, self._url = "ANTHROPIC_", theirs.api_key.get_secret_value(), theirs.base_url
        else:
            raise misconfigured("The planner claude needs APM_MODEL_API_KEY; with a subscription, choose claude-code")
        self._opening = asyncio.Lock()
        self._client: AsyncAnthropic | None = None

    async def open(self) -> None:
        async with self._opening:
            self._client = self._client or await asyncio.to_thread(self._connect)

    def _connect(self) -> "AsyncAnthropic":
        from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient, omit  # which takes seconds

        http = DefaultAsyncHttpxClient(follow_redirects=False)  # the key would go along
        # The SDK adds these headers by itself, and they may hold a key for ANTHROPIC_BASE_URL.
        added = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines() if self._prefix != "ANTHROPIC_" else []
        headers: dict[str, Any] = {line.partition(":")[0].strip(): omit for line in added}
        headers |= {name: f"Bearer {self._key}" for name in headers if name.lower() == "authorization"}
        client = AsyncAnthropic(
            api_key=self._key, base_url=self._url, default_headers=headers, max_retries=0, http_client=http
        )
        _ = client.messages  # imports more, while this is still off the event loop
        return client

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def complete(self, query: Query[A], usage: Usage) -> str:
        from anthropic import APIError, APIStatusError

        usage.model = usage.model or self._model
        try:
            return await self._stream(query, usage)
        except APIStatusError as error:
            raise self._failure(error, usage.model) from None
        except (APIError, json.JSONDecodeError) as error:
            message = f"The connection to Claude failed ({type(error).__name__}). Check {self._prefix}BASE_URL."
            raise TransientError(Code.MODEL_FAILED, message, reason="UNREACHABLE") from None

    async def _stream(self, query: Query[A], usage: Usage) -> str:
        assert self._client
        events = await self._client.messages.create(
            model=usage.model,
            max_tokens=self.limits.max_tokens,
            system=query.instructions,
            messages=[{"role": "user", "content": query.material}],
            output_config={"format": {"type": "json_schema", "schema": strict_schema(query.shape)}},
            stream=True,
        )
        transcript, written, stop_reason = Transcript(query), 0, None
        async with events:
            async for event in events:
                # The SDK does not validate events, and some gateways leave out the usage.
                if event.type == "message_start" and (spent := event.message.usage):
                    read = (spent.input_tokens, spent.cache_read_input_tokens, spent.cache_creation_input_tokens)
                    usage.input_tokens += sum(filter(None, read))
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    await transcript.add(event.delta.text)
                elif event.type == "message_delta":
                    stop_reason = event.delta.stop_reason or stop_reason
                    total = (event.usage.output_tokens if event.usage else 0) or written  # a running total
                    usage.output_tokens += total - written
                    written = total
        _check_ending(stop_reason)
        return transcript.text

    def _failure(self, error: "APIStatusError", model: str) -> ApmError:
        body = (json.dumps(error.body) if isinstance(error.body, dict) else error.message).replace(self._key, "[key]")
        status = _STATUS_IN_MID_STREAM.get(error.type or "", 500) if error.status_code == 200 else error.status_code
        if status in (404, 410):
            return unknown_model("Claude", model, body, self._model_variable, f"{self._prefix}BASE_URL")
        return http_failure("Claude", f"{self._prefix}API_KEY", status, body, error.response.headers)


def _check_ending(stop_reason: str | None) -> None:
    match stop_reason:
        case "end_turn" | "stop_sequence":
            return
        case "refusal":
            raise refusal("Claude")
        case "max_tokens" | "model_context_window_exceeded":
            raise cut_off("Claude", stop_reason)
        case None:
            raise TransientError(Code.MODEL_FAILED, "Claude's answer broke off.", reason="TRUNCATED")
    raise BadAnswerError(Code.MODEL_FAILED, f"Claude's answer is unusable ({stop_reason}).", reason="BAD_ANSWER")
