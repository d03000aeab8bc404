"""Putting one question to one system, and grading what comes back."""

import json
import select
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import agentkernel as ak
from agentkernel.core.errors import SetupError
from agentkernel.models.openai.endpoint import Endpoint
from agentkernel.world.sandbox import bubblewrap
from benchmarks.peers.environments import ROOT, python_of, version_of
from benchmarks.peers.meter import Limits, Meter
from benchmarks.peers.results import Row
from benchmarks.question_sets import Question, table
from benchmarks.questions import is_right

COLD_ALLOWANCE = 1.25
HUNG = 3
"""A process that has not answered in this many times the limit of seconds is ended."""
NO_TELEMETRY = {"AUTOGEN_DISABLE_RUNTIME_TRACING": "true", "HF_HUB_DISABLE_TELEMETRY": "1"}


class Worker:
    """A system's process, as seen from outside its sandbox."""

    def __init__(self, system: str, meter: Path) -> None:
        python = python_of(system)
        command = [str(python), "-m", "benchmarks.peers.worker", system, str(meter)]
        # The questions' solutions are not in this folder, so they stay out of sight.
        sandbox = ak.Sandbox(read=[Path(__file__).parent, python.parents[1]])
        paths = {"PATH": f"{python.parent}:/usr/bin:/bin", "PYTHONPATH": str(ROOT)}
        self.log = meter.with_name(f"{system}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                bubblewrap.confine(command, sandbox, writable=[meter.parent]),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=bubblewrap.environment() | paths | NO_TELEMETRY,
            )

    def ask(self, job: dict[str, Any], patience: float) -> dict[str, Any]:
        """The outcome. A process that hangs or dies is stopped, and its CPU time is unknown."""
        assert self.process.stdout
        started = time.perf_counter()
        print(json.dumps(job), file=self.process.stdin, flush=True)
        replied = select.select([self.process.stdout], [], [], patience)[0]
        if replied and (line := self.process.stdout.readline()):
            return dict(json.loads(line))
        self.stop()
        error = f"Its process ended: {self.log.read_text()[-500:]}" if replied else "It hung."
        times = {"seconds": time.perf_counter() - started, "cpu_seconds": None}
        return {"answer": None, "error": error, "gave_up": not replied} | times

    def stop(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()


class Bench:
    def __init__(self, meter: Meter, model: str, window: int, limits: Limits) -> None:
        self.meter, self.model, self.window, self.limits = meter, model, window, limits
        self.workers: dict[str, Worker] = {}

    @property
    def conditions(self) -> dict[str, Any]:
        """What rows must share to be compared."""
        return {"model": self.model, "window": self.window, **asdict(self.limits)}

    def trial(self, system: str, question: Question) -> Row:
        frame, meter = table(question.table), self.meter
        preview = ak.Team(ak.Scripted(str, self.window)).preview(question.text, {"df": frame})
        job = {
            "question": question.text,
            "csv": frame.to_csv(index=False),
            "description": preview.removeprefix("Variables in the notebook:\n"),
            "model": self.model,
            "window": self.window,
        }
        if cold := system not in self.workers or self.workers[system].process.poll() is not None:
            self.workers[system] = Worker(system, meter.socket_file)
        meter.begin(replace(self.limits, seconds=self.limits.seconds * (COLD_ALLOWANCE if cold else 1)))
        outcome = self.workers[system].ask(job, HUNG * max(self.limits.seconds, 60))
        if not meter.calls and not meter.refused:
            raise SetupError(f"{system} never reached the model, so this is no result. {outcome['error']}")

        gave_up = outcome.pop("gave_up")
        limit = meter.refused or ("its own" if gave_up else None)
        if outcome["error"]:
            limit = limit or meter.calls[-1].limit
        if limit or outcome["error"]:
            result = "limit" if limit else "error"
        else:
            result = "right" if is_right(question, frame, outcome["answer"]) else "wrong"
        used = {
            name: sum(getattr(call, name) for call in meter.calls)
            for name in ("tokens_in", "uncached", "tokens_out")
        }
        return {
            "system": system,
            "version": version_of(system),
            "question": question.text,
            "result": result,
            "limit": limit,
            **outcome,
            "cold": cold,
            "calls": len(meter.calls),
            **used,
            "overhead": outcome["seconds"] - sum(call.seconds for call in meter.calls),
            "conditions": self.conditions,
            "transcript": [{"messages": c.request["messages"], "reply": c.reply} for c in meter.calls],
        }


@contextmanager
def bench(server: Endpoint, model: str, window: int, limits: Limits) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder, Meter(Path(folder) / "meter", server) as meter:
        made = Bench(meter, model, window, limits)
        try:
            yield made
        finally:
            for worker in made.workers.values():
                worker.stop()
