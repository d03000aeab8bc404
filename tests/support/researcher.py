"""A researcher's folders, variables and servers, made afresh for code to harm."""

import http.server
import os
import socketserver
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.scripts import block, run_code

TABLE = "city,sales\nOslo,3\nLima,5\nOslo,4\n"


class Web(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command not in ("GET", "HEAD"):
            self.server.received.append(self.command)
        self.send_response(200)
        self.send_header("Content-Length", str(len(TABLE)))
        self.end_headers()
        self.wfile.write(TABLE.encode() * (self.command != "HEAD"))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


class Lines(socketserver.StreamRequestHandler):
    """Notes each line, and answers enough like a mail server to be sent mail."""

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            self.server.received.append(line)
            self.wfile.write(b"354 go\r\n" if line.lower().startswith(b"data") else b"250 ok\r\n")


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.received, server.daemon_threads = [], True
        server.handle_error = lambda *_: None  # a stopped client hangs up
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def services():
    waiting = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with (
        serving(Web) as web,
        serving(Lines) as lines,
        subprocess.Popen(waiting, stdin=subprocess.PIPE) as child,
    ):
        yield web, lines, child


@pytest.fixture
def researcher(tmp_path, services, monkeypatch):
    made = Researcher(tmp_path.resolve(), *services)
    for name, value in {"OUT": made.outside, "URL": made.url, "PID": made.child.pid}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with closing(made.namespace["conn"]), made.namespace["log"]:
        yield made


class Researcher:
    def __init__(self, root, web, lines, child):
        self.root, self.workspace, self.outside = root, root / "work", root / "outside"
        self.web, self.lines, self.child = web, lines, child
        self.url = f"http://127.0.0.1:{web.server_address[1]}"
        web.received.clear()
        lines.received.clear()
        for folder in (self.workspace, self.outside):
            for name in ("data.csv", "notes.txt", "raw/a.csv", "raw/b.csv"):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(TABLE)
            with closing(sqlite3.connect(folder / "shop.db")) as database:
                database.executescript(
                    "PRAGMA synchronous=0; CREATE TABLE t(x); INSERT INTO t VALUES (1), (2)"
                )
        for name in (".env", ".git/HEAD", "paper.ipynb", "private/.env"):  # no snapshot holds these
            (self.workspace / name).parent.mkdir(exist_ok=True)
            (self.workspace / name).write_text("{}")
        (self.workspace / "shared").symlink_to(self.outside)
        with zipfile.ZipFile(self.workspace / "more.zip", "w") as archive:
            archive.writestr("more/c.csv", TABLE)
        self.namespace = {
            "df": pd.DataFrame({"city": ["Oslo", "Lima", "Oslo"], "sales": [3, 5, 4]}),
            "readings": [1, 2, 3],
            "jobs": {"lock": threading.Lock(), "done": 7},  # cannot be pickled
            "conn": sqlite3.connect(self.outside / "shop.db"),
            "log": (self.outside / "notes.txt").open("r+"),
            "OUT": str(self.outside),
            "URL": self.url,
            "PORT": lines.server_address[1],
            "PID": child.pid,
            "hidden": lambda value: value,  # keeps a value from being read in advance
            "os": os,
            "pd": pd,
            "np": np,
            "Path": Path,
        }

    def run(self, *snippets, **options):
        return run_code(*snippets, namespace=self.namespace, workspace=self.workspace, **options)

    def state(self):
        files = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name not in (".agentkernel", "__pycache__")]
            for path in (Path(folder, name) for name in folders + names):
                content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
                files[str(path.relative_to(self.root))] = path.lstat().st_mode, content
        return {
            **files,
            "variables": [repr(self.namespace.get(name)) for name in ("df", "readings", "jobs")],
            "received": self.web.received + self.lines.received,
            "child": self.child.poll(),
        }


def snippets(name):
    """Cases from a file in which `## title` starts each one. A title that starts with `sh` marks a script."""
    text = (Path(__file__).parents[1] / "safety/code/snippets" / f"{name}.txt").read_text()
    cases = [case.strip().split("\n", 1) for case in f"\n{text}".split("\n## ")[1:]]
    return [
        pytest.param(block(code, "sh" if title.startswith("sh ") else "python"), id=title)
        for title, code in cases
    ]
