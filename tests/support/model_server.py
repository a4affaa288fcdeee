"""A loopback server that speaks the wire formats of Claude's Messages, OpenAI's Chat Completions and Perplexity."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-for-loopback"
INPUT_TOKENS, OUTPUT_TOKENS = 120, 45


@dataclass
class Asked:
    path: str
    body: dict
    at: float = field(default_factory=time.monotonic)
    headers: dict = field(default_factory=dict)

    @property
    def is_chat(self):
        return self.path.endswith("/chat/completions")

    @property
    def instructions(self):
        return self.body["messages"][0]["content"] if self.is_chat else self.body["system"]

    @property
    def shape(self):
        return self.schema["title"] if "messages" in self.body else "Research"

    @property
    def schema(self):
        if self.is_chat:
            return json.loads(self.instructions.splitlines()[-1])
        return self.body["output_config"]["format"]["schema"]

    @property
    def text(self):
        return self.body["messages"][-1]["content"] if "messages" in self.body else self.body["input"]

    def section(self, name):
        found = re.search(rf"<{name}>\n(.*?)\n</{name}>", self.text, re.DOTALL)
        return found[1] if found else ""


@dataclass
class Stream:
    """An answer. `ending` is a stop reason, or "cut" (the body ends), "reset" (the connection does) or "overloaded"."""

    content: object
    ending: str = "end_turn"
    has_usage: bool = True


@dataclass
class Status:
    code: int
    kind: str = "api_error"
    message: str = "Something went wrong"
    headers: dict = field(default_factory=dict)
    more: dict = field(default_factory=dict)  # beside the message


def new_task(ref, *dependencies, requirements=(), **fields):
    texts = {
        "title": f"Build {ref}",
        "description": f"About {ref}",
        "details": f"How to {ref}",
        "testStrategy": "Run it",
    }
    edges = {"dependencies": [*dependencies], "requirements": [*requirements]}
    return {"ref": ref, **texts, "priority": "medium", **edges, **fields}


def subtask(ref, *dependencies, **fields):
    task = new_task(ref, *dependencies, **fields)
    return {name: value for name, value in task.items() if name not in ("priority", "requirements")}


def sensible(asked):
    """Answer as a model that does what it is told."""
    match asked.shape:
        case "NewTasks" | "TaskOutline":
            labels = re.findall(r"^([NR]\d+) ", asked.section("requirements"), re.MULTILINE)
            labels = labels or re.findall(r"^(U-\w+) ", asked.section("unplaced"), re.MULTILINE)
            cap = re.search(r"at most (\d+) tasks", asked.instructions)
            count = min(len(labels), int(cap[1])) if cap else len(labels)
            tasks = [new_task(f"t{n + 1}", *[f"t{n}"][:n], requirements=labels[n::count]) for n in range(count)]
            wanted = asked.schema["properties"]["tasks"]["items"]["properties"]
            return {"tasks": [{name: task[name] for name in wanted if name in task} for task in tasks]}
        case "TaskDetails":
            named = re.findall(r"^(d\d+): (.*)", asked.section("tasks_to_detail"), re.MULTILINE)
            return {
                "tasks": [
                    {"ref": ref, "details": f"Details of {title}", "testStrategy": "Run it"} for ref, title in named
                ]
            }
        case "Repair":
            return {
                "add": [],
                "change": [],
                "obsolete": re.findall(r"^(U-\w+) ", asked.section("unplaced"), re.MULTILINE),
            }
        case "Subtasks":
            count = int(re.search(r"exactly (\d+)", asked.instructions)[1])
            return {"subtasks": [subtask(f"s{n + 1}", *[f"s{n}"][:n]) for n in range(count)]}
        case "Rewrite":
            return {
                "title": None,
                "description": None,
                "details": f"Now: {asked.section('request')}",
                "testStrategy": None,
            }
        case "Scores":
            ids = re.findall(r"^Task (\d+):", asked.section("tasks"), re.MULTILINE)
            told = {"reasoning": "It has several parts.", "expansionPrompt": "Split it by layer."}
            return {"scores": [{"taskId": name, "complexity": (int(name) * 4 - 1) % 10 + 1, **told} for name in ids]}
        case "Question":
            return {"question": f"Given that you said {asked.section('answers').splitlines()[-1]!r}, what next?"}
        case "Research":
            page = {"id": 1, "url": "https://docs.example.org/guide", "title": "The guide", "snippet": "Use version 9."}
            cited = {"type": "url_citation", "url": "https://docs.example.org/faq", "title": "Questions"}
            text = {"type": "output_text", "text": "Version 9 is current [1].", "annotations": [cited]}
            output = [
                {"type": "search_results", "queries": ["current version"], "results": [page]},
                {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]},
            ]
            usage = {"input_tokens": 30, "output_tokens": 7, "total_tokens": 37}
            return {"id": "resp_1", "object": "response", "status": "completed", "output": output, "usage": usage}
    raise AssertionError(f"no usual answer for {asked.shape}")


def refusing(task_id):
    """Answer sensibly, but decline what is asked about one task."""
    return lambda asked: Stream("", "refusal") if f"Task {task_id}:" in asked.section("task") else sensible(asked)


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.lock = threading.Lock()
        self.reset()

    def reset(self):
        self.asked = []
        self.script = []  # answers, or functions from Asked to one, each used once before `usual` is
        self.usual = sensible
        self.busy = self.most_busy = 0

    @property
    def env(self):
        url = f"http://127.0.0.1:{self.server_port}"
        pairs = (("API_KEY", KEY), ("BASE_URL", url))
        return {f"{service}_{name}": value for service in ("ANTHROPIC", "PERPLEXITY") for name, value in pairs}

    @property
    def shared_names(self):
        return {"APM_MODEL": "tiny-1", "APM_MODEL_API_KEY": KEY, "APM_MODEL_BASE_URL": self.env["ANTHROPIC_BASE_URL"]}

    def shapes(self):
        return [asked.shape for asked in self.asked]


@contextmanager
def model_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server = self.server
        asked = Asked(self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))
        asked.headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            server.asked.append(asked)
            answer = server.script.pop(0) if server.script else server.usual
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        try:
            answer = self._refusal(asked) or (answer(asked) if callable(answer) else answer)
        finally:
            with server.lock:
                server.busy = max(server.busy - 1, 0)
        with suppress(ConnectionError):  # the client may have been killed
            if isinstance(answer, Status):
                error = {"type": "error", "error": {"type": answer.kind, "message": answer.message, **answer.more}}
                self._send(answer.code, "application/json", json.dumps(error), answer.headers)
            elif asked.shape == "Research":
                self._send(200, "application/json", json.dumps(answer))
            else:
                answer = answer if isinstance(answer, Stream) else Stream(answer)
                if asked.is_chat:
                    events = "".join(f": waiting\r\n\r\ndata: {chunk}\r\n\r\n" for chunk in _chunks(answer))
                else:
                    events = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(asked, answer))
                self._send(200, "text/event-stream", events, missing=100 * (answer.ending == "reset"))

    def _refusal(self, asked):
        if self.headers["authorization"] != f"Bearer {KEY}":
            return Status(401, "authentication_error", "invalid key")
        if asked.path not in ("/v1/messages", "/v1/responses", "/v1/chat/completions"):
            return Status(404, "not_found_error", asked.path)
        if asked.path == "/v1/messages" and (not asked.body.get("stream") or "temperature" in asked.body):
            return Status(400, "invalid_request_error", "expected a stream, without sampling settings")
        return None

    def _send(self, status, kind, text, headers=None, missing=0):
        self.send_response(status)
        for name, value in {
            "content-type": kind,
            "content-length": len(text.encode()) + missing,
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())


def _chunks(answer):
    text = answer.content if isinstance(answer.content, str) else json.dumps(answer.content, ensure_ascii=False)
    yield json.dumps({"choices": [{"delta": {"role": "assistant", "content": None, "reasoning": "{}"}}]})
    for start in range(0, len(text), 120):
        yield json.dumps({"choices": [{"delta": {"content": text[start : start + 120]}}]}, ensure_ascii=False)
    if answer.ending == "overloaded":
        yield json.dumps({"error": {"code": 502, "message": "Overloaded"}})
    elif answer.ending not in ("cut", "reset"):
        reason = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}[answer.ending]
        yield json.dumps({"choices": [{"delta": {}, "finish_reason": reason}]})
        yield json.dumps({"choices": [], "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}})
        yield "[DONE]"


def _events(asked, answer):
    text = answer.content if isinstance(answer.content, str) else json.dumps(answer.content)
    breaks_off = answer.ending in ("cut", "reset", "overloaded")
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": asked.body["model"], "content": []}
    usage = {"usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}} if answer.has_usage else {}
    yield {"type": "message_start", "message": message | usage}
    yield {
        "type": "content_block_start",
        "index": 0,
        "content_block": {"type": "thinking", "thinking": "", "signature": ""},
    }
    yield {
        "type": "content_block_delta",
        "index": 0,
        "delta": {"type": "thinking_delta", "thinking": '{"no": "answer"}'},
    }
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "ping"}
    yield {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}}
    text = text[: len(text) // 2] if breaks_off else text
    for start in range(0, len(text), 120):
        yield {
            "type": "content_block_delta",
            "index": 1,
            "delta": {"type": "text_delta", "text": text[start : start + 120]},
        }
    if answer.ending == "overloaded":
        yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    if not breaks_off:
        yield {"type": "content_block_stop", "index": 1}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": answer.ending},
            **({"usage": {"output_tokens": OUTPUT_TOKENS}} if answer.has_usage else {}),
        }
        yield {"type": "message_stop"}
