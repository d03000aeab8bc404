"""What isolating a trial costs, and the memory that an evaluation takes as it goes on.

python -m benchmarks.trials [TRIALS]
"""

import sqlite3
import sys
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path

import psutil

import agentkernel as ak
from benchmarks.timing import seconds

MAX_OVERHEAD = 0.5
MAX_GROWTH = 1.1
WARM_UP = 2


def reply(request: ak.Request) -> str | dict[str, object]:
    done = {"reason": "Added.", "done": True, "looping": False, "progressing": True}
    return {
        "plan": {"facts": [], "plan": [{"agent": "Coder", "goal": "Add one"}]},
        "code": "```python\ntotal = number + 1\nprint(total)\n```",
        "progress": done | {"next_agent": "Coder", "instruction": ""},
        "answer": "2",
    }[request.purpose]


TEAM = ak.Team(ak.Scripted(reply))
TASK = ak.Task("add", "Add one to number.", expected="2", inputs={"number": 1})


def evaluate(trials: int, sandbox: bool, folder: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as new:
        results = ak.evaluate([TASK], TEAM, trials, sandbox=sandbox, progress=False, workspace=folder or new)
    assert (results.df["score"] == 1).all(), results.df["error"].dropna().tolist()


def each_trial(trials: int, sandbox: bool) -> tuple[float, float]:
    """Seconds for a trial once its worker is warm, and those that a call spends on warming one."""
    few = seconds(lambda: evaluate(WARM_UP, sandbox), 3)
    each = (seconds(lambda: evaluate(WARM_UP + trials, sandbox)) - few) / trials
    return each, few - WARM_UP * each


def in_process() -> float:
    with tempfile.TemporaryDirectory() as folder:
        return seconds(
            lambda: TEAM.start(TASK.prompt, namespace={"number": 1}, workspace=folder).finish(), 21
        )


def memory(trials: int) -> list[tuple[float, float]]:
    """Megabytes in this process and in the worker's template, each time that another tenth has ended."""
    this, samples, over = psutil.Process(), [], threading.Event()

    def sample(folder: str) -> None:
        while not over.wait(0.05):
            ended = _stored(folder)
            if ended >= (len(samples) + 1) * trials // 10 - 2 and len(samples) < 10:
                with suppress(psutil.Error):
                    samples.append((_megabytes(this), sum(map(_megabytes, this.children()))))

    with tempfile.TemporaryDirectory() as folder:
        ak.runs(folder)  # so that its imports are not counted as growth
        sampler = threading.Thread(target=sample, args=(folder,))
        sampler.start()
        try:
            evaluate(trials, False, folder)
        finally:
            over.set()
            sampler.join()
        print(f"The store takes {ak.store_size(folder) / trials / 1e3:.1f} kB a trial.")
    return samples


def _stored(folder: str) -> int:
    path = Path(folder) / ".agentkernel" / "store.db"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return int(database.execute("SELECT count(*) FROM runs").fetchone()[0])
    return 0


def _megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6


def main(trials: int = 1000) -> bool:
    timed = max(trials // 20, 5)
    bare, (isolated, warming) = in_process(), each_trial(timed, sandbox=False)
    print(f"A scripted run of 6 steps takes {bare:.3f} s in this process, and {isolated:.3f} s as a trial.")
    print(f"Overhead: {isolated - bare:.3f} s a trial (target: {MAX_OVERHEAD} s or less).")
    print(f"Warming a worker, once a call: {warming:.2f} s.")
    try:
        print(f"The sandbox's start-up adds {each_trial(timed, sandbox=True)[0] - isolated:.2f} s a trial.")
    except ak.Error as error:
        print(f"The sandbox was not measured. {error}")
    samples = memory(trials)
    print("trials  starter MB  template MB")
    for tenth, (starter, template) in enumerate(samples, 1):
        print(f"{tenth * trials // 10:6} {starter:11.1f} {template:12.1f}")
    growth = sum(samples[-1]) / sum(samples[0])
    print(f"Memory at the end is {growth:.3f} times that after a tenth (target: {MAX_GROWTH} or less).")
    return isolated - bare <= MAX_OVERHEAD and growth <= MAX_GROWTH


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
