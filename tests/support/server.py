"""A loopback server that speaks the providers' APIs to their real SDKs.

    with MockServer(lambda prompt: "42", window=2000, overflow="keep_tail") as server:
        server.script(Fault(429, headers={"retry-after": "0"}), times=2)
        unrot.measure(model="openai:mock", base_url=server.openai_url, ...)
        assert len(server.requests) == ...

Every constructor argument is an attribute that a test may change while the server runs.
"""

import json
import sys
import threading
from collections import deque
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.server_dialects import Answer, dialect_for
from unrot.core.tokens import OFFLINE

__all__ = ["Answer", "Fault", "MockServer", "Seen"]


@dataclass
class Fault:
    """What to do instead of answering. `Fault(200, body=...)` sends any reply at all."""

    status: int = 200
    body: object = None  # JSON or text; None is the API's own error for that status
    headers: dict = field(default_factory=dict)
    hang: float = 0  # wait this many seconds, or until the server stops, and then hang up
    disconnect: bool = False
    in_stream: bool = False  # begin a 200 stream, then send the error as an event
    cut_stream: bool = False  # begin a 200 stream, and end it half way


@dataclass
class Seen:
    """One model call."""

    api: str  # "openai", "anthropic", ...
    path: str
    headers: dict  # names in lower case
    body: dict
    prompt: str  # all the messages' text, before any truncation
    tokens: int
    status: int | None = None  # None until it is answered


@dataclass
class MockServer:
    respond: object = lambda prompt: "ok"  # prompt text -> str, None, Answer or Fault
    window: int | None = None
    overflow: str = "error"  # or cut silently: "keep_head", "keep_tail", "keep_ends"
    usage: bool = True
    count: object = OFFLINE.count  # text -> tokens
    overhead: int = 7  # tokens of chat template in each prompt
    key: str | None = None  # if set, any other key gets a 401 that echoes it
    delay: float = 0
    stream: bool | None = None  # answer in this mode, whatever was asked
    intercept: object = None  # Seen -> Fault or None
    routes: dict = field(default_factory=dict)  # other paths, such as "/props": JSON or Fault
    service: object = None  # (path, raw body or None) -> Fault or None, before `routes`
    cache: object = None  # Seen -> (tokens read, tokens written)
    requests: list = field(default_factory=list)  # of Seen: model calls only
    lookups: list = field(default_factory=list)  # the paths of all other requests
    peak_concurrency: int = 0

    def __enter__(self):
        self._faults, self._lock, self._active = deque(), threading.Lock(), 0
        self._stopping = threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.mock = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def url(self):
        """The base URL for `anthropic:`, `gemini:`, `cohere:`, `ollama:` and `azure:`."""
        return f"http://127.0.0.1:{self._http.server_port}"

    @property
    def openai_url(self):
        return f"{self.url}/v1"

    @property
    def env(self):
        """Variables that point both main providers here."""
        key = self.key or "dummy-key"
        return {
            "OPENAI_BASE_URL": self.openai_url,
            "OPENAI_API_KEY": key,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": key,
        }

    def set_env(self, monkeypatch):
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

    def script(self, *faults, times=1):
        """The next calls meet these, in order. None lets one call through."""
        self._faults.extend(faults * times)

    def _answer(self, dialect, seen):
        """A Fault, or the answer with its input and output counts."""
        with self._lock:
            self.requests.append(seen)
            fault = self._faults.popleft() if self._faults else None
            self._active += 1
            self.peak_concurrency = max(self.peak_concurrency, self._active)
        try:
            self._stopping.wait(self.delay)
            return fault or self._refuse(dialect, seen) or self._generate(seen)
        finally:
            with self._lock:
                self._active -= 1

    def _refuse(self, dialect, seen):
        names = ("x-goog-api-key", "api-key", "authorization", "x-api-key")
        sent = next(filter(None, map(seen.headers.get, names)), "").removeprefix("Bearer ")
        if self.key and sent != self.key:
            return Fault(401, dialect.error(401, f"Incorrect API key provided: {sent}"))
        if self.intercept and (fault := self.intercept(seen)):
            return fault
        if self.window and seen.tokens > self.window and self.overflow == "error":
            return Fault(400, dialect.overflow(seen.tokens, self.window))
        return None

    def _generate(self, seen):
        prompt, tokens = seen.prompt, seen.tokens
        if self.window and tokens > self.window:
            keep, tokens = len(prompt) * self.window // tokens, self.window
            head = {"keep_head": keep, "keep_tail": 0, "keep_ends": keep // 2}[self.overflow]
            prompt = prompt[:head] + prompt[len(prompt) - (keep - head) :]
        answer = self.respond(prompt)
        if isinstance(answer, Fault):
            return answer
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        if self.cache:
            read, written = self.cache(seen)
            answer = replace(answer, cached_tokens=read, cache_write_tokens=written)
        output = self.count(answer.text or "") + answer.reasoning_tokens
        return answer, (tokens, output) if self.usage else None


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a client that gave up is no news
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self, raw=None):
        mock, path = self.server.mock, urlsplit(self.path).path
        mock.lookups.append(path)
        found = mock.service and mock.service(path, raw)
        found = found or mock.routes.get(path, Fault(404, {"error": {"message": "no such route"}}))
        self._misbehave(found if isinstance(found, Fault) else Fault(200, found), None)

    def do_POST(self):
        mock, size = self.server.mock, int(self.headers.get("content-length", 0))
        raw = self.rfile.read(size)
        if len(raw) < size:  # the client was killed
            return self._misbehave(Fault(disconnect=True), None)
        dialect = dialect_for(urlsplit(self.path).path)
        if dialect is None:
            return self.do_GET(raw)
        body = json.loads(raw)
        prompt = dialect.prompt(body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        tokens = mock.count(prompt) + mock.overhead
        seen = Seen(dialect.name, self.path, headers, body, prompt, tokens)
        result = mock._answer(dialect, seen)
        seen.status = result.status if isinstance(result, Fault) else 200
        if isinstance(result, Fault):
            return self._misbehave(result, dialect)
        reply = dialect.reply(body.get("model", "mock"), *result)
        if body.get("stream") if mock.stream is None else mock.stream:
            return self._stream(dialect, dialect.events(reply, body))
        return self._send(200, reply)

    def _misbehave(self, fault, dialect):
        if fault.hang or fault.disconnect:
            self.server.mock._stopping.wait(fault.hang)
            self.close_connection = True
            return
        body = fault.body
        if body is None:
            body = dialect.error(fault.status if fault.status != 200 else 500, "scripted fault")
        if fault.in_stream or fault.cut_stream:
            events = dialect.events(dialect.reply("mock", Answer("half an answer"), None), {})
            self._stream(dialect, events[: len(events) // 2] + ([body] if fault.in_stream else []))
        else:
            self._send(fault.status, body, fault.headers)

    def _stream(self, dialect, events):
        text = "".join(map(dialect.frame, events))
        self._send(200, text, {"content-type": "text/event-stream"})

    def _send(self, status, body, headers=None):
        is_text = isinstance(body, str)
        data = (body if is_text else json.dumps(body)).encode()
        self.send_response(status)
        usual = {"content-type": "text/html" if is_text else "application/json"}
        for name, value in (usual | (headers or {}) | {"content-length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
