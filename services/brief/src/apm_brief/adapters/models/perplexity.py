"""Research through Perplexity's Agent API."""

from typing import Any

import httpx
import msgspec

from apm_brief.adapters.models.retrying import BadAnswerError, TransientError, http_failure, retried
from apm_brief.adapters.models.settings import Address, Key, Limits, Settings
from apm_brief.application.ports import Usage
from apm_brief.domain.research import Research, Source, numbers_cited
from apm_errors import Code
from apm_text import shorten, shorten_line

MOST_SOURCES = 20  # unless the findings cite more


class _Settings(Settings, env_prefix="PERPLEXITY_"):
    api_key: Key
    base_url: Address = "https://api.perplexity.ai"


class _Page(msgspec.Struct):
    id: int | str | None = None
    url: str | None = None
    title: str | None = None


class _Content(msgspec.Struct):
    text: str = ""
    annotations: list[_Page] | None = None


class _Usage(msgspec.Struct):
    input_tokens: int = 0
    output_tokens: int = 0


class _Problem(msgspec.Struct):
    message: str = ""


class _Response(msgspec.Struct):
    status: str = ""
    output: list[dict[str, Any]] | None = None  # of many kinds, whose fields share names but not types
    usage: _Usage | None = None
    error: _Problem | None = None


class Perplexity:
    def __init__(self, limits: Limits) -> None:
        settings = _Settings.read()
        self._seconds = limits.timeout_seconds
        self._key = settings.api_key.get_secret_value()
        self._http = httpx.AsyncClient(
            base_url=settings.base_url.rstrip("/").removesuffix("/v1"),
            headers={"Authorization": f"Bearer {self._key}"},
            timeout=httpx.Timeout(300, connect=10),
        )
        self.close = self._http.aclose

    async def research(self, instructions: str, question: str, usage: Usage) -> Research:
        request = {"input": question, "instructions": instructions, "effort": "low", "tools": [{"type": "web_search"}]}

        async def attempt() -> Research:
            try:
                response = await self._http.post("/v1/responses", json=request)
            except httpx.HTTPError as error:
                message = f"The connection to Perplexity failed ({type(error).__name__}). Check PERPLEXITY_BASE_URL."
                raise TransientError(Code.MODEL_FAILED, message, reason="UNREACHABLE") from None
            if not response.is_success:
                said = response.text.replace(self._key, "[key]")
                raise http_failure("Perplexity", "PERPLEXITY_API_KEY", response.status_code, said, response.headers)
            try:
                return _research(msgspec.json.decode(response.content, type=_Response), usage)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise _unusable(str(error)) from None

        found = await retried("Perplexity", attempt, self._seconds)
        if not found.sources:
            usage.warn("NO_SOURCES", "Perplexity named no source, so its findings may not come from a search.")
        return found


def _research(response: _Response, usage: Usage) -> Research:
    if response.usage:
        usage.input_tokens += response.usage.input_tokens
        usage.output_tokens += response.usage.output_tokens
    parts: list[_Content] = []
    pages: list[_Page] = []
    for item in response.output or ():
        match item.get("type"):
            case "message":
                parts += msgspec.convert(item.get("content"), list[_Content])
            case "search_results":
                pages += msgspec.convert(item.get("results") or [], list[_Page])
    findings = "\n\n".join(part.text for part in parts).strip()
    if response.status != "completed" or not findings:
        raise _unusable(response.error.message if response.error else f"{response.status}, with no findings")
    # The findings cite a search result by its id, and two searches may find one page under two ids.
    sources = [_source(page, _number(page.id)) for page in pages if page.url]
    sources += (_source(page, 0) for part in parts for page in part.annotations or () if page.url)
    cited, kept, urls = numbers_cited(findings) - {0}, [], set()
    room = MOST_SOURCES - len(cited)
    for source in dict.fromkeys(sources):
        if source.number in cited or (source.url not in urls and (room := room - 1) >= 0):
            kept.append(source)
            urls.add(source.url)
    return Research(findings, tuple(kept))


def _number(name: int | str | None) -> int:
    digits = str(name).rpartition(":")[2]
    return int(digits) if digits.isdecimal() and len(digits) < 10 else 0


def _source(page: _Page, number: int) -> Source:
    assert page.url
    return Source(shorten_line(page.title or "") or page.url, page.url, number)


def _unusable(why: str) -> BadAnswerError:
    message = f"Perplexity's answer is unusable ({shorten(why, 300)})."
    return BadAnswerError(Code.MODEL_FAILED, message, reason="BAD_ANSWER")
