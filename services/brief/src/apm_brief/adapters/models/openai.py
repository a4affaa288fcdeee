"""Any server with OpenAI's Chat Completions API: streamed, with structured output."""

import json
from collections.abc import AsyncIterator
from typing import Any

import httpx
import msgspec

from apm_brief.adapters.models.provider import Provider, TokenCount, Transcript
from apm_brief.adapters.models.retrying import (
    BadAnswerError,
    TransientError,
    cut_off,
    http_failure,
    refusal,
    unknown_model,
)
from apm_brief.adapters.models.schema import strict_schema
from apm_brief.adapters.models.settings import Endpoint, Limits, misconfigured
from apm_brief.application.ports import A, Query, Usage
from apm_errors import ApmError, Code

_SERVICE = "The model's server"


class _Text(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    delta: _Text | None = None
    message: _Text | None = None  # from a server that does not stream
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: TokenCount = None
    completion_tokens: TokenCount = None


class _Chunk(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: dict[str, Any] | str | None = None


class OpenAiCompatible(Provider):
    title = _SERVICE

    def __init__(self, name: str, limits: Limits) -> None:
        super().__init__(name, limits)
        settings = Endpoint.read()
        # No address is assumed: the key may be any provider's.
        if not settings.model_base_url:
            raise misconfigured("Set APM_MODEL_BASE_URL to the server's address, such as https://api.openai.com/v1")
        if not settings.model:
            raise misconfigured("Set APM_MODEL to the name of one of the server's models")
        self._model, self._key = settings.model, settings.key
        url = httpx.URL(settings.model_base_url)
        path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._url = url.copy_with(path=f"{path}/chat/completions")
        self._http = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(None, connect=10),  # a local model may read for minutes before its first word
        )
        self._takes_schemas = True

    async def close(self) -> None:
        await self._http.aclose()

    async def complete(self, query: Query[A], usage: Usage) -> str:
        usage.model = usage.model or self._model
        request = self._request(query, usage.model)
        try:
            async with self._http.stream("POST", self._url, json=request) as response:
                if response.is_success:
                    return await self._read(response, query, usage)
                await response.aread()
        except httpx.HTTPError as error:
            message = f"The connection to the model failed ({type(error).__name__}). Check APM_MODEL_BASE_URL."
            raise TransientError(Code.MODEL_FAILED, message, reason="UNREACHABLE") from None
        except (msgspec.DecodeError, RecursionError):
            message = f"{_SERVICE} does not answer as OpenAI's API does. Check APM_MODEL_BASE_URL."
            raise BadAnswerError(Code.MODEL_FAILED, message, reason="BAD_ANSWER") from None
        if response.status_code in (400, 422) and "response_format" in request and "response_format" in response.text:
            self._takes_schemas = False  # the instructions have it too, and the answer is checked in any case
            return await self.complete(query, usage)
        raise self._failure(response.status_code, response.text, response.headers, usage.model)

    def _request(self, query: Query[A], model: str) -> dict[str, Any]:
        schema = strict_schema(query.shape)
        # A local server holds its model to the schema without showing it.
        told = f"{query.instructions}\n\nAnswer with JSON alone, to this schema:\n{json.dumps(schema)}"
        request: dict[str, Any] = {
            "model": model,
            "messages": [{"role": "system", "content": told}, {"role": "user", "content": query.material}],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if self._takes_schemas:
            wanted = {"name": schema["title"], "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": wanted}
        if "max_tokens" in self.limits.model_fields_set:  # our default is more than some models allow
            is_openai = self._url.host.endswith((".openai.com", ".azure.com"))  # which retired what the others read
            request["max_completion_tokens" if is_openai else "max_tokens"] = self.limits.max_tokens
        return request

    async def _read(self, response: httpx.Response, query: Query[A], usage: Usage) -> str:
        transcript, spent, ending = Transcript(query), _Usage(), None
        try:
            async for data in _events(response):
                if data == "[DONE]":
                    ending = ending or "stop"
                    break
                chunk = msgspec.json.decode(data, type=_Chunk)
                spent = chunk.usage or spent  # a running total
                if chunk.error:
                    code = chunk.error.get("code") if isinstance(chunk.error, dict) else None
                    raise self._failure(code if isinstance(code, int) else 500, data, httpx.Headers(), usage.model)
                for choice in (chunk.choices or [])[:1]:
                    said = choice.delta or choice.message or _Text()
                    if said.refusal:
                        raise refusal("The model")
                    await transcript.add(said.content or "")
                    ending = choice.finish_reason or ending
        finally:
            usage.input_tokens += spent.prompt_tokens or 0
            usage.output_tokens += spent.completion_tokens or 0
        match ending:
            case "length":
                raise cut_off("The model", "length")
            case "content_filter":
                raise refusal("The model")
            case None | "error":
                raise TransientError(Code.MODEL_FAILED, "The model's answer broke off.", reason="TRUNCATED")
        return transcript.text

    def _failure(self, status: int, body: str, headers: httpx.Headers, model: str) -> ApmError:
        body = body.replace(self._key, "[key]") if self._key else body
        if status in (404, 410):
            return unknown_model(_SERVICE, model, body, "APM_MODEL", "APM_MODEL_BASE_URL")
        return http_failure(_SERVICE, "APM_MODEL_API_KEY", status, body, headers)


async def _events(response: httpx.Response) -> AsyncIterator[str]:
    """Give the data of each event, or the whole body if it is no stream."""
    if "event-stream" not in response.headers.get("content-type", ""):
        await response.aread()
        yield response.text
        return
    rest = ""
    async for text in response.aiter_text():  # aiter_lines would also break at a U+2028 in the answer
        *lines, rest = (rest + text).split("\n")
        for line in lines:
            if line.startswith("data:") and (data := line.removeprefix("data:").strip()):
                yield data
