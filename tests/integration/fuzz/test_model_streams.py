"""Whatever a model's server or a coding client sends, a planner gives the answer or a clear error."""

import asyncio
import json
import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_brief.adapters.models.claude_code import ClaudeCode
from apm_brief.adapters.models.codex import Codex
from apm_brief.adapters.models.openai import OpenAiCompatible
from apm_brief.adapters.models.settings import Limits
from apm_brief.application.answers import NewTasks
from apm_brief.application.ports import Query, Usage
from apm_contracts.brief.v1.planning_pb2 import Account
from apm_errors import ApmError
from tests.support.damage import REMOVED, damaged, values
from tests.support.fuzzing import fuzz_settings, spliced

odd = values | st.sampled_from([REMOVED, "Cut in an emoji \ud83d", 10**30])


async def answer_of(provider):
    """Give the text, or None for a clear error."""
    usage, failure = Usage(provider.name), None
    try:
        text = await provider.complete(Query("Plan", "A shop", NewTasks), usage)
    except ApmError as error:
        text, failure = None, error
    assert not failure or failure.code in ("MODEL_FAILED", "RATE_LIMITED")
    # Each raises if a reply could not hold it.
    (failure.message if failure else text).encode()
    Account(model=usage.model, input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
    return text


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def streamed():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server, asyncio.Runner() as runner:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        with patch.dict(os.environ, APM_MODEL="small", APM_MODEL_BASE_URL=address, no_proxy="127.0.0.1"):
            provider = OpenAiCompatible("openai", Limits())

        def streamed(body):
            server.body = body
            return runner.run(answer_of(provider))

        yield streamed
        runner.run(provider.close())
        server.shutdown()


def chunks(*pieces):
    said = [{"choices": [{"delta": {"content": piece}, "finish_reason": None}]} for piece in pieces]
    return [*said, {"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 9, "completion_tokens": 4}}]


@fuzz_settings(20)
@given(
    st.lists(st.text() | st.sampled_from(["\u2028", "data: [DONE]", " "]), max_size=4),
    st.sampled_from(
        ["data: {}\n\n", "data:{}\r\n\r\n", ": keep-alive\n\nevent: chunk\ndata: {}\n\n", "data:\n\ndata: {}\n\n"]
    ),
    st.booleans(),
)
def test_a_stream_gives_its_text_to_the_letter(streamed, pieces, form, is_ascii):
    events = [*(json.dumps(each, ensure_ascii=is_ascii) for each in chunks(*pieces)), "[DONE]"]
    assert streamed("".join(map(form.format, events)).encode()) == "".join(pieces)


@fuzz_settings(40)
@given(st.data(), st.sampled_from([[], [{"error": {"code": 429, "message": "Slow down"}}]]), st.integers(0, 99), odd)
def test_a_damaged_stream(streamed, data, failure, place, value):
    def body(events):
        return "".join(f"data: {json.dumps(each)}\n\n" for each in events).encode()

    streamed(body(damaged(failure + chunks("A", "B"), place, value)))
    whole = body(chunks("A", "B"))
    assert streamed(whole[: data.draw(st.integers(0, len(whole)))]) in ("AB", None)  # never a part of the answer
    streamed(data.draw(spliced(whole)))


STARTED = [
    {"type": "system", "subtype": "init", "model": "opus"},
    {"type": "stream_event", "event": {"delta": {"partial_json": "{"}}},
]
SPENT = {"usage": {"input_tokens": 9, "output_tokens": 4}}
ANSWERED = {
    ClaudeCode: [*STARTED, {"type": "result", "subtype": "success", "structured_output": {"tasks": []}, **SPENT}],
    Codex: [
        {"type": "item.completed", "item": {"type": "agent_message", "text": '{"tasks": []}'}},
        {"type": "turn.completed", **SPENT},
    ],
}
FAILED = {
    ClaudeCode: [
        {"type": "rate_limit_event", "rate_limit_info": {"status": "allowed"}},
        {"type": "result", "subtype": "success", "is_error": True, "api_error_status": 500, "errors": ["Down"]},
    ],
    Codex: [{"type": "turn.failed", "error": {"message": "unexpected status 500"}}],
}


@pytest.fixture(scope="module", params=[ClaudeCode, Codex])
def client(request, tmp_path_factory):
    """A script under the client's name, which prints the file beside it."""
    program = tmp_path_factory.mktemp("client") / request.param.program
    program.write_text('#!/bin/sh\nif [ "$1" = mcp ]; then echo []; else exec cat "$0.out"; fi\n')
    program.chmod(0o755)
    with patch.dict(os.environ, PATH=str(program.parent)):
        provider = request.param("client", Limits())

    def printing(output):
        program.with_suffix(".out").write_bytes(output)
        return asyncio.run(answer_of(provider))

    return request.param, printing


def printed(events):
    return "".join(json.dumps(each) + "\n" for each in events).encode()


@fuzz_settings(20)
@given(st.data(), st.sampled_from([ANSWERED, FAILED]), st.integers(0, 99), odd)
def test_a_clients_events(client, data, sample, place, value):
    kind, printing = client
    noise = printed(damaged(sample[kind], place, value)) + data.draw(spliced(printed(sample[kind])))
    printing(printed(damaged(sample[kind], place, value)))
    assert printing(noise + b"\n" + printed(ANSWERED[kind])) == '{"tasks": []}'
