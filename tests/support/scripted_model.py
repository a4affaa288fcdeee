"""A model that follows a script, on the wires of Anthropic, OpenAI and Google.

A script is a generator function. It yields a step, and is sent the text of what came of it:

    def script():
        claimed = reply_in((yield Tool("apm_work", action="claim", agent="a")))
        yield Shell("git status")

Each request plays it again from the start, over the results in that request. So the server keeps no place, and any
number of conversations can run at once. A script that returns a text ends with those words.
"""

import json
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer

LAST_WORDS = "The script has ended."


class Tool:
    """A call of one of AgentPM's tools."""

    def __init__(self, name, /, **arguments):
        self.name, self.arguments = name, arguments


@dataclass
class Shell:
    command: str


class Builtin(Tool):
    """A call of one of the client's own tools."""


class Request:
    """No step: the script is sent the text of the request, which has the prompt."""


@dataclass
class Refusal:
    """An HTTP error in place of an answer."""

    status: int
    body: dict
    headers: dict = field(default_factory=dict)


def reply_in(result):
    """Give a tool's JSON, without whatever the client put around it."""
    assert "{" in result, result
    return json.JSONDecoder().raw_decode(result, result.index("{"))[0]


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _events(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


@dataclass
class Messages:
    """Anthropic's wire. Each client has its own names for the tools."""

    prefix: str
    shell: str

    def results(self, request):
        parts = [part for turn in request["messages"] if isinstance(turn["content"], list) for part in turn["content"]]
        return [_text(part["content"]) for part in parts if part["type"] == "tool_result"]

    def answer(self, step, call_id, words):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": words}
        if step:
            is_shell = isinstance(step, Shell)
            name = self.shell if is_shell else step.name if isinstance(step, Builtin) else self.prefix + step.name
            arguments = {"command": step.command, "description": "A step"} if is_shell else step.arguments
            block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        usage = {"input_tokens": 100, "output_tokens": 10}
        message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
        return _events(
            {"type": "message_start", "message": message | {"usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        )


class Responses:
    """OpenAI's wire. Codex's model calls tools from JavaScript."""

    def results(self, request):
        return [_text(item["output"]) for item in request["input"] if item.get("type") == "custom_tool_call_output"]

    def answer(self, step, call_id, words):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": words}]}
        if step:
            if isinstance(step, Shell):
                arguments = json.dumps({"cmd": step.command, "yield_time_ms": 30_000})
                result = f"(await tools.exec_command({arguments})).output"
            elif isinstance(step, Builtin):  # one that takes a text
                result = f"await tools.{step.name}({json.dumps(step.arguments['input'])})"
            else:
                result = f"(await tools.mcp__agentpm__{step.name}({json.dumps(step.arguments)})).content[0].text"
            code = f'// @exec: {{"yield_time_ms": 120000}}\ntext({result})'
            item = {"type": "custom_tool_call", "name": "exec", "call_id": call_id, "input": code}
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        return _events(
            {"type": "response.created", "response": {"id": call_id}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": call_id, "usage": usage}},
        )


class GenerateContent:
    """Google's wire."""

    def results(self, request):
        parts = [part for turn in request["contents"] for part in turn["parts"]]
        responses = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
        return [response.get("output") or response["error"] for response in responses]

    def answer(self, step, _call_id, words):
        part = {"text": words}
        if isinstance(step, Shell):
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": step.command}}}
        elif isinstance(step, Builtin):
            part = {"functionCall": {"name": step.name, "args": step.arguments}}
        elif step:  # the client adds wait_for_previous to every schema, so a model may send it
            arguments = step.arguments | {"wait_for_previous": True}
            part = {"functionCall": {"name": f"mcp_agentpm_{step.name}", "args": arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"


class ScriptedModel(ThreadingUnixStreamServer):
    """It listens on a file, which a network namespace with only loopback can still reach."""

    daemon_threads = True

    def __init__(self, path, wire, script):
        super().__init__(str(path), _Handler)
        self.wire, self.script = wire, script
        self.results = []  # of the steps, in the conversation that has got furthest
        self.failures = []  # of the script itself
        self.keys = set()  # that requests signed in with

    def answer(self, request):
        results = self.wire.results(request)
        self.results = max(self.results, results, key=len)
        words = LAST_WORDS
        try:
            steps = self.script()
            for result in (None, *results):
                step = steps.send(result)
                while isinstance(step, Request):
                    step = steps.send(json.dumps(request))
        except StopIteration as end:
            step, words = None, end.value or words
        except Exception as failure:
            self.failures.append(failure)
            step = None
        return step if isinstance(step, Refusal) else self.wire.answer(step, f"call_{len(results)}", words)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.keys.add(self.headers["x-api-key"] or self.headers["authorization"])
        answer = self.server.answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        is_refused = isinstance(answer, Refusal)
        body = (json.dumps(answer.body) if is_refused else answer).encode()
        self.send_response(answer.status if is_refused else 200)
        self.send_header("content-type", "application/json" if is_refused else "text/event-stream")
        for header in answer.headers.items() if is_refused else ():
            self.send_header(*header)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model(wire, script):
    with (
        tempfile.TemporaryDirectory() as folder,  # pytest's has too long a name for a socket
        ScriptedModel(Path(folder, "model"), wire, script) as model,
    ):
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()
    assert not model.failures, (model.failures, model.results)
