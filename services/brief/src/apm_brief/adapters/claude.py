"""The model, through the anthropic SDK: streamed, with structured output."""

import json
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

import anthropic
import httpx2
from pydantic import BaseModel

from apm_brief.adapters.answer_text import read_answer
from apm_brief.adapters.retrying import BadAnswerError, PassingError, http_failure, retried
from apm_brief.adapters.settings import Settings
from apm_brief.application.ports import A, Account
from apm_errors import ApmError, Code
from apm_text import shorten

OnText = Callable[[str], Awaitable[None]] | None

_CHARACTERS_BETWEEN_REPORTS = 200
_STATUS_IN_MID_STREAM = {"overloaded_error": 529, "rate_limit_error": 429, "invalid_request_error": 400}


class Claude:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._key = settings.anthropic_api_key.get_secret_value()
        http = anthropic.DefaultAsyncHttpxClient(follow_redirects=False)  # the key would go along
        client = anthropic.AsyncAnthropic(
            api_key=self._key, base_url=settings.anthropic_base_url, max_retries=0, http_client=http
        )
        self._messages = client.messages  # which imports more, while this is still off the event loop
        self.close = client.close

    async def answer(self, instructions: str, material: str, shape: type[A], account: Account, on_text: OnText) -> A:
        account.planner = "claude"
        account.model = account.model or self._settings.anthropic_model

        async def attempt() -> A:
            try:
                text = await self._stream(instructions, material, _schema(shape), account, on_text)
            except anthropic.APIStatusError as error:
                raise self._failure(error, account.model) from None
            except (anthropic.APIError, httpx2.HTTPError, json.JSONDecodeError) as error:
                message = f"The connection to Claude failed ({type(error).__name__}). Check ANTHROPIC_BASE_URL."
                raise PassingError(Code.MODEL_FAILED, message, reason="UNREACHABLE") from None
            return read_answer(text, shape, account)

        return await retried("Claude", attempt, self._settings.apm_model_timeout_seconds)

    async def _stream(
        self, system: str, material: str, schema: dict[str, Any], account: Account, on_text: OnText
    ) -> str:
        events = await self._messages.create(
            model=account.model,
            max_tokens=self._settings.apm_model_max_tokens,
            system=system,
            messages=[{"role": "user", "content": material}],
            output_config={"format": {"type": "json_schema", "schema": schema}},
            stream=True,
        )
        text, reported, written, stop_reason = "", 0, 0, None
        async with events:
            async for event in events:
                # The SDK does not validate events, and some gateways leave out the usage.
                if event.type == "message_start" and (usage := event.message.usage):
                    read = (usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens)
                    account.input_tokens += sum(filter(None, read))
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    text += event.delta.text
                    if on_text and len(text) - reported >= _CHARACTERS_BETWEEN_REPORTS:
                        reported = len(text)
                        await on_text(text)
                elif event.type == "message_delta":
                    stop_reason = event.delta.stop_reason or stop_reason
                    total = (event.usage.output_tokens if event.usage else 0) or written  # a running total
                    account.output_tokens += total - written
                    written = total
        _check_ending(stop_reason)
        return text

    def _failure(self, error: anthropic.APIStatusError, model: str) -> ApmError:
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
    return anthropic.transform_schema(shape.model_json_schema(mode="serialization"))


def _check_ending(stop_reason: str | None) -> None:
    match stop_reason:
        case "end_turn" | "stop_sequence":
            return
        case "refusal":
            message = "Claude declined to answer. Reword the task or the prompt, or write it with apm_plan submit."
            raise ApmError(Code.MODEL_FAILED, message, reason="REFUSED")
        case "max_tokens" | "model_context_window_exceeded":
            message = f"Claude's answer was cut off ({stop_reason}). Ask for less, or raise APM_MODEL_MAX_TOKENS."
            raise ApmError(Code.MODEL_FAILED, message, reason="TOO_LONG")
        case None:
            raise PassingError(Code.MODEL_FAILED, "Claude's answer broke off.", reason="TRUNCATED")
    raise BadAnswerError(Code.MODEL_FAILED, f"Claude's answer is unusable ({stop_reason}).", reason="BAD_ANSWER")
