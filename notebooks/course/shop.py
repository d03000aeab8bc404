"""A little shop on this machine, for the lesson on the web. It sells nothing, and stores nothing."""

import threading
from functools import cache
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import agentkernel as ak
from agentkernel.core.parts import Part
from agentkernel.core.store.chunks import Chunks
from agentkernel.world.browser.guard import Endpoint
from agentkernel.world.browser.part import BrowserPart

HOST = "shop.example"
PRICES = {"Flipper tag": 3.40, "Spring scale": 27.50, "Field notebook": 6.25, "Tape measure": 8.90}
FEATURED = ("Flipper tag", "Spring scale")
# Large, so that a page can be read in the small picture under its step.
_STYLE = """
body { margin: 0; font: 56px system-ui, sans-serif; background: #fef3c7; color: #1f2937 }
h1 { margin: 0 0 32px; padding: 24px 48px; font-size: 88px; background: #d97706; color: white }
p, form { margin: 20px 48px }
input { font: inherit }
"""


def address() -> str:
    """Where the shop is. It opens at the first call, on a free port, and closes with the kernel."""
    return f"http://{_endpoint()}/"


class Surfer(ak.WebSurfer):
    """A WebSurfer that can reach only the shop, and knows it as `HOST`.

    A recorded reply is played back word for word, so it cannot hold a port that changes with each kernel.
    """

    def __init__(self) -> None:
        super().__init__(allow=[HOST], search=_only_the_shop)

    def parts(self, chunks: Chunks, workspace: Path) -> dict[str, Part]:
        browser = BrowserPart(self._settings, chunks, workspace)
        browser.session.guard.simulated[Endpoint(HOST, 80)] = _endpoint
        return {"browser": browser}


def _only_the_shop(query: str) -> list[dict[str, str]]:
    return [{"title": "Field supplies", "url": f"http://{HOST}/", "snippet": "A shop for field work."}]


@cache
def _endpoint() -> Endpoint:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return Endpoint("127.0.0.1", server.server_port)


def _path_of(item: str) -> str:
    return "/" + item.lower().replace(" ", "-")


def _links(items: list[str]) -> str:
    return "".join(f'<p><a href="{_path_of(item)}">{item}</a>' for item in items)


def _page(url: str) -> tuple[str, str] | None:
    """Its title and its body."""
    parts = urlsplit(url)
    if parts.path == "/":
        form = '<form action="/find"><input name="item" aria-label="Find other items"></form>'
        return "Field supplies", _links(list(FEATURED)) + form
    if parts.path == "/find":
        wanted = parse_qs(parts.query).get("item", [""])[0].strip()
        found = [item for item in PRICES if wanted.lower() in item.lower()]
        return f"Results for {escape(wanted)}", _links(found) or "<p>Nothing was found."
    for item, price in PRICES.items():
        if parts.path == _path_of(item):
            return item, f'<p>Price: £{price:.2f} each<p><a href="/">Home</a>'
    return None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        page = _page(self.path)
        title, body = page or ("No such page", '<a href="/">Home</a>')
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        head = f"<!doctype html><title>{title}</title><style>{_STYLE}</style>"
        self.wfile.write(f"{head}<h1>{title}</h1>{body}".encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Requests would otherwise be printed into whichever cell is running."""
