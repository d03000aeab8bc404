"""The `miniwob` package's pages on loopback, each of which starts its own seeded episode."""

import json
import re
import threading
from contextlib import suppress
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from agentkernel.evals.benchmarks.data_files import package_folder

_EPISODE = re.compile(r"/miniwob/([\w-]+)\.html\?episode=(\d{1,10})")
# The first ending goes in a cookie, which outlives a reload, the START cover and a fork.
_STARTER = """<script>addEventListener("load", () => setTimeout(() => {
  const name = %(cookie)s, end = core.endEpisode;
  core.endEpisode = (...args) => {
    end(...args);
    if (WOB_DONE_GLOBAL && !document.cookie.includes(name + "="))
      document.cookie = `${name}=${Number(WOB_RAW_REWARD_GLOBAL)}; path=/`;
  };
  core.EPISODE_MAX_TIME = 86400000;
  Math.seedrandom(%(seed)d);
  core.startEpisodeReal();
  core.hideDisplay();
}))</script>"""


def names() -> list[str]:
    return sorted(path.stem for path in _folder().glob("miniwob/*.html"))


def address(page: str, seed: int) -> str:
    return f"{origin()}/miniwob/{page}.html?episode={seed}"


def reward_cookie(page: str, seed: int) -> str:
    return f"reward.{page}.{seed}"


@cache
def origin() -> str:
    """Start this process's server if needed, and return its origin.

    It holds no state, so every episode and fork can share it.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=str(_folder())))
    threading.Thread(target=server.serve_forever, name="agentkernel-miniwob", daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def _folder() -> Path:
    return package_folder("miniwob", "miniwob") / "html"


class _Handler(SimpleHTTPRequestHandler):
    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        episode = _EPISODE.fullmatch(self.path)
        if not episode or episode[1] not in names():
            super().do_GET()
            return
        page, seed = episode[1], int(episode[2])
        starter = _STARTER % {"cookie": json.dumps(reward_cookie(page, seed)), "seed": seed}
        body = Path(self.directory, "miniwob", f"{page}.html").read_bytes() + starter.encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
