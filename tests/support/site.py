"""A web site on loopback, whose pages a test writes and whose requests it can read."""

import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: bytes
    headers: dict

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Response:
    body: object = ""
    """A text, bytes, or an iterator of bytes that is streamed."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(url, status=302, **headers):
    return Response(status=status, headers={"Location": url, **headers})


def attachment(name, content):
    return Response(content, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def ref(text, words):
    """The reference on the last line of `text` that holds `words`."""
    found = re.findall(rf"{re.escape(words)}.*\[ref=(\w+)\]", getattr(text, "text", text))
    assert found, f"{words!r} has no reference in:\n{text}"
    return found[-1]


class Site:
    """`pages` maps a path to HTML, a `Response`, or a function of the `Request` that returns either."""

    def __init__(self, pages=None, host="127.0.0.1"):
        self.pages = dict(pages or {})
        self.requests = []
        self.closing = threading.Event()
        """A page that should hang waits for this."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        self.port = self._server.server_port
        self.url = f"http://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def page(self, content, path="/"):
        """Add a page, and return its URL."""
        self.pages[path] = content
        return self.url + path

    @property
    def paths(self):
        return [request.path for request in self.requests]

    @property
    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def respond(self):
        site, url = self.server.site, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), body, dict(self.headers))
        if url.path != "/favicon.ico":
            site.requests.append(request)
        page = site.pages.get(url.path, Response("No such page", 404))
        page = page(request) if callable(page) else page
        response = page if isinstance(page, Response) else Response(page)
        content = response.body.encode() if isinstance(response.body, str) else response.body
        whole = isinstance(content, bytes)
        length = {"Content-Length": len(content)} if whole else {"Connection": "close"}
        self.send_response(response.status)
        for name, value in {"Content-Type": "text/html; charset=utf-8", **length, **response.headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for piece in [content] if whole else content:
            self.wfile.write(piece)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
