"""The first question in a kernel, before and after the embedded model has kept the prompts' opening.

python -m benchmarks.first_question
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import agentkernel as ak
from agentkernel.models.local import files
from benchmarks.question_sets import PRACTICE, table
from benchmarks.questions import SMOLLM2


def first_question(model: Path) -> tuple[float, str | None]:
    """Starting the model counts, as it does for the user."""
    question = PRACTICE[0]
    namespace = {"df": table(question.table)}
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        run = ak.Team(f"local:{model}").start(question.text, namespace=namespace, workspace=folder).finish()
        return time.perf_counter() - started, run.answer


def main() -> None:
    model = files.obtain(SMOLLM2.removeprefix("local:"))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AGENTKERNEL_MODELS"] = folder
        times = []
        for label in ("Nothing kept", "The opening kept"):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as new_process:
                seconds, answer = new_process.submit(first_question, model).result()
            times.append(seconds)
            print(f"{label}: {seconds:.1f} s  {answer!r}", flush=True)
        size = sum(path.stat().st_size for path in Path(folder).rglob("*.opening"))
        print(f"{times[1] / times[0]:.2f} of the time, for {size / 1e6:.0f} MB on disk")


if __name__ == "__main__":
    main()
