"""Puts a request to `%%agent` in an IPython shell, as a user would. It uses only public names."""

import io
import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any
from unittest import mock

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import agentkernel as ak
from benchmarks.everyday.request import IMPORTS, Request

DOUBT = "Check the answer"
"""How `run.reason` shows a doubt. A run with none has a reason too: why it counts as done."""
MAX_ROUNDS = 3
MAX_DECISIONS = 6
"""How often the user answers a run that waits, before leaving it."""
OURS = {"team": "Team", "solo": "Solo"}
PEERS = ("smolagents", "autogen")


@dataclass(frozen=True)
class Result:
    row: dict[str, Any]
    transcript: str


class Runner:
    """`model` is a spec or a model, and is loaded once. `seconds` is the limit for each request."""

    def __init__(self, model: Any, *, system: str = "team", seconds: float = 300) -> None:
        self._model = ak.Team(model).model
        self._make_driver = _maker_of(system)
        self._seconds = seconds
        self._shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
        self._shell.run_line_magic("load_ext", "agentkernel")

    def warm_up(self) -> None:
        """Load the model and import the package, so that the first request's time includes neither."""
        with _own_store(), tempfile.TemporaryDirectory() as folder:
            driver = self._make_driver(self._model, max_rounds=1)
            run = driver.start("What is 12 times 12?", namespace={}, workspace=folder).finish()
            run.close()
            if run.status == "failed":
                raise SystemExit(f"The model does not work: {run.reason}")

    def run(self, request: Request) -> Result:
        """Of a follow-up, only the second request is measured."""
        shell = self._shell
        shell.reset()
        with _own_store(), request.notebook(shell.user_ns) as outcome:
            tools = {"tools": outcome.tools} if outcome.tools else {}
            # A name with an underscore is not described to the model.
            shell.user_ns["_driver"] = self._make_driver(self._model, max_rounds=MAX_ROUNDS, **tools)
            for cell in filter(None, [IMPORTS, request.cell]):
                self._cell(cell)
            flags, first = "--team _driver --as _run", 0
            if request.after:
                self._ask(flags, request.after)
                flags, first = "--continue _run", len(shell.user_ns["_run"])
            started = time.perf_counter()
            timed_out = self._ask(flags, request.text)
            seconds = time.perf_counter() - started
            run = shell.user_ns["_run"]
            status, reason = "timed_out" if timed_out else run.status, run.reason
            outcome.answer = "" if timed_out else run.answer or ""
            calls = run.calls[run.calls.step >= first]
            transcript = _transcript(request, run)
            run.close()
        right = request.is_right(outcome)
        row = {
            "request": request.id,
            "kind": request.kind,
            "right": right,
            "status": status,
            "flagged": status != "done" or DOUBT in (reason or ""),
            "reason": reason,
            "answer": outcome.answer,
            "seconds": round(seconds, 2),
            "calls": len(calls),
            "tokens_in": int(calls.tokens_in.sum()),
            "tokens_out": int(calls.tokens_out.sum()),
        }
        return Result(row, f"{transcript}\n\n# {'Right' if right else 'Wrong'}, {status}\n{reason or ''}\n")

    def _ask(self, flags: str, text: str) -> bool:
        """Make a request and see it through. Returns whether the time ran out."""
        with _time_limit(self._seconds) as expired:
            printed = self._cell(f"%%agent {flags}\n{text}")
            if "_run" not in self._shell.user_ns:
                raise RuntimeError(f"%%agent started no run:\n{printed}")
            run = self._shell.user_ns["_run"]
            for _ in range(MAX_DECISIONS):
                if run.status != "waiting" or expired.is_set():
                    break
                self._cell(_decision(run.pending))
        return expired.is_set()

    def _cell(self, source: str) -> str:
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
            self._shell.run_cell(source, store_history=True)
        return printed.getvalue()


def _maker_of(system: str) -> Any:
    """What makes the system's driver, from a model, `max_rounds` and `tools`."""
    if system in OURS:
        return getattr(ak, OURS[system])
    return partial(import_module("benchmarks.peers.systems").bridged, system)


def _decision(pending: Any) -> str:
    """The user allows the tools that they gave and whatever can be undone. No request needs more."""
    if not isinstance(pending, ak.Action):
        return "%%agent --continue _run\nUse your best judgement."
    if pending.kind == "tool" or pending.risk.level != "irreversible":
        return "%agent approve --run _run"
    return "%agent deny --run _run Use only what is installed and what is in this folder."


@contextmanager
def _own_store() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, AGENTKERNEL_HOME=folder):
        yield


@contextmanager
def _time_limit(seconds: float) -> Iterator[threading.Event]:
    """Interrupt the block after `seconds`, and set the event. The shell swallows Ctrl-C, so raise it anew."""
    expired, stopped, ended = threading.Event(), threading.Event(), threading.Event()

    def watch() -> None:
        wait = seconds
        while not ended.wait(wait):
            expired.set()
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            wait = 10  # the model's code can catch an interrupt

    def on_interrupt(*_: object) -> None:
        if not expired.is_set():
            stopped.set()
        if not ended.is_set():
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, on_interrupt)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        with suppress(KeyboardInterrupt):
            yield expired
    finally:
        ended.set()
        watcher.join()
        signal.signal(signal.SIGINT, previous)
    if stopped.is_set():
        raise KeyboardInterrupt


def _transcript(request: Request, run: Any) -> str:
    parts = [f"# The user's cell\n{request.cell}"] if request.cell else []
    for step in run:
        what = f"{step.kind}, {step.agent}{'' if step.ok else ', not ok'}"
        cost = f"{step.seconds:.1f} s, {step.tokens_in} tokens in, {step.tokens_out} out"
        parts.append(f"# {step.index}. {what} ({cost})\n{step.content}")
    return "\n\n".join([*parts, f"# The reference solution\n{request.solution}"])
