"""An OpenAI-compatible server on loopback.

    with ChatServer(Refuse(429, "Slow down"), "Hello") as server:
        model = OpenAI("any", base_url=server.url)

Each request gets the next answer, and the last one repeats. An answer is a text, a dict (sent as JSON text),
a `Say`, a `Refuse`, or a function of the request's body that returns one of those.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str | None
    finish: str | None = "stop"
    """`None` breaks the reply off."""
    reasoning: str = ""
    usage: dict | None = field(default_factory=lambda: {"prompt_tokens": 1000, "completion_tokens": 100})
    delay: float = 0
    error: dict | None = None
    """Sent in the stream, after the text."""
    model: str | None = None
    never_stream: bool = False


@dataclass
class Refuse:
    status: int
    body: str | dict | list | bytes
    """A text is wrapped as OpenAI wraps an error's message. Bytes are sent as a web page."""
    headers: dict = field(default_factory=dict)


class ChatServer(ThreadingHTTPServer):
    """`requests`, `headers` and `paths` list the chat requests. `pages` maps other paths to their JSON."""

    def __init__(self, *answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        self.closing = threading.Event()
        self.pages = {}
        self.script(*answers)

    def script(self, *answers):
        """Start afresh with these answers."""
        self.answers = list(answers) or ["Hello"]
        self.requests, self.headers, self.paths = [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200 if self.path in self.server.pages else 404, self.server.pages.get(self.path, {}))

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            self.do_GET()
            return
        answer = server.answers.pop(0) if len(server.answers) > 1 else server.answers[0]
        server.requests.append(body)
        server.headers.append(self.headers)
        server.paths.append(self.path)
        answer = answer(body) if callable(answer) else answer
        if not isinstance(answer, Say | Refuse):
            answer = Say(json.dumps(answer) if isinstance(answer, dict) else answer)
        with suppress(ConnectionError):  # the client may have given up
            if isinstance(answer, Refuse):
                error = {"error": {"message": answer.body}} if isinstance(answer.body, str) else answer.body
                self._send(answer.status, error, answer.headers)
            elif not server.closing.wait(answer.delay):
                self._say(answer, body)

    def _say(self, say, body):
        head = {"id": "chatcmpl-1", "created": 0, "model": say.model or body["model"]}
        if say.never_stream or not body.get("stream"):
            message = {"role": "assistant", "content": say.text, "reasoning_content": say.reasoning}
            choice = {"index": 0, "message": message, "finish_reason": say.finish}
            self._send(200, head | {"object": "chat.completion", "choices": [choice], "usage": say.usage})
            return
        text = say.text or ""
        deltas = [{"role": "assistant", "content": None}, {"reasoning_content": say.reasoning}]
        deltas += [{"content": text[start : start + 8]} for start in range(0, len(text), 8)]
        events = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
        if say.error:
            events.append({"error": say.error})
        elif say.finish:
            events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": say.finish}]})
            if say.usage and "stream_options" in body:
                events.append({"choices": [], "usage": say.usage})
        head["object"] = "chat.completion.chunk"
        lines = [json.dumps(head | event) for event in events] + (["[DONE]"] if say.finish else [])
        self._write(200, "text/event-stream", "".join(f"data: {line}\n\n" for line in lines).encode())

    def _send(self, status, body, headers=None):
        if isinstance(body, bytes):
            self._write(status, "text/html", body, headers)
        else:
            self._write(status, "application/json", json.dumps(body).encode(), headers)

    def _write(self, status, kind, data, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
