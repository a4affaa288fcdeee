"""An HTTP server on loopback in front of a Plane, fake or real. It records requests and injects faults."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx


@dataclass
class Request:
    method: str
    path: str
    query: dict = field(default_factory=dict)
    body: object = None
    headers: dict = field(default_factory=dict)  # with lower-case names

    @property
    def is_write(self):
        return self.method != "GET"


@dataclass
class Response:
    status: int
    body: object = b""  # JSON values, bytes, or an iterator of bytes to stream with no length
    headers: dict = field(default_factory=dict)


# A fault is a function of the request and of `serve`, which passes it on. It gives a Response, or None to hang up.
def drop_request(_request, _serve):
    return None


def lose_response(request, serve):
    serve(request)


def answer(status, body=b"", **headers):
    return lambda _request, _serve: Response(status, body, {k.replace("_", "-"): v for k, v in headers.items()})


def rate_limited(seconds):
    return answer(429, {"error_code": 5900, "error_message": "RATE_LIMIT_EXCEEDED"}, Retry_After=seconds)


def html_page(status, title):
    return answer(status, f"<html><head><title>{title}</title></head></html>".encode(), Content_Type="text/html")


@dataclass
class _Rule:
    fault: object
    when: object
    skip: int
    times: float


class Wire:
    def __init__(self, backend):
        self.backend = backend
        self.requests = []
        self._rules = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.wire = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def inject(self, fault, when=lambda _: True, *, at=1, times=1):
        """Apply a fault to `times` of the requests that `when` accepts, starting with number `at`."""
        self._rules.append(_Rule(fault, when, at - 1, times))

    def reset(self):
        self.requests.clear()
        self._rules.clear()

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    def respond(self, request):
        fault = None
        with self._lock:
            self.requests.append(request)
            for rule in self._rules:
                if rule.times and rule.when(request):
                    rule.skip -= 1
                    if rule.skip < 0 and not fault:
                        rule.times -= 1
                        fault = rule.fault
        return fault(request, self.backend) if fault else self.backend(request)


class Remote:
    """The backend for a real Plane."""

    def __init__(self, url):
        self.client = httpx.Client(base_url=url, timeout=300, limits=httpx.Limits(keepalive_expiry=1))

    def __call__(self, request):
        headers = {name: value for name, value in request.headers.items() if name == "x-api-key"}
        got = self.client.request(
            request.method, request.path, params=request.query, json=request.body, headers=headers
        )
        kept = ("content-type", "location", "retry-after", "x-ratelimit-remaining", "x-ratelimit-reset")
        body = got.json() if got.content and "json" in got.headers.get("content-type", "") else got.content
        return Response(got.status_code, body, {name: got.headers[name] for name in kept if name in got.headers})

    def sign_in(self, email, password):
        """Keep a session's cookie, which the web app's routes take in place of a key."""
        token = self.client.get("/auth/get-csrf-token/").json()["csrf_token"]
        form = {"email": email, "password": password, "csrfmiddlewaretoken": token}
        went_to = self.client.post("/auth/sign-in/", data=form).headers["location"]
        assert "error_code" not in went_to, f"{email} could not sign in: {went_to}"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the client may hang up, or be killed
            super().handle()

    def serve(self):
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        body = json.loads(body) if "json" in headers.get("content-type", "") else body or None
        request = Request(self.command, unquote(url.path), dict(parse_qsl(url.query)), body, headers)
        if response := self.server.wire.respond(request):
            self.reply(response)
        else:
            self.close_connection = True

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve  # noqa: N815

    def reply(self, response):
        body, headers = response.body, {name.lower(): value for name, value in response.headers.items()}
        if isinstance(body, dict | list):
            body, headers["content-type"] = json.dumps(body).encode(), "application/json"
        headers |= {"content-length": len(body)} if isinstance(body, bytes) else {"connection": "close"}
        self.send_response(response.status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass
