"""Each lesson's peak memory and seconds. Target: with JupyterLab's server, each stays under 1.5 GB.

    python -m benchmarks.lessons [LESSON ...]

Memory is the sum of PSS over the kernel and all that it starts, such as trials and Chromium, sampled every
0.1 s. PSS divides a shared page among its users, so run this with no other Python at work. It needs Linux.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.jupyterlab import Lab
from tests.support.scripts import run_code

TARGET_MB = 1500
SAMPLE_SECONDS = 0.1
NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def megabytes(processes: Iterable[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def server_megabytes() -> float:
    """Once it has served a notebook, and the page of runs has listed and exported a run."""
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        lab.create("empty.ipynb", "")
        run = run_code("print(1)", workspace=lab.root)
        for route in ("", "api/runs", f"api/runs/{run.id}", f"api/runs/{run.id}/export"):
            assert lab.page.request.get(f"{lab.url}agentkernel/{route}?token={lab.token}").ok
        return megabytes(child for child in psutil.Process().children() if "jupyterlab" in child.cmdline())


def played(lesson: str) -> tuple[float, int, float]:
    """Peak megabytes, most processes and seconds. The player stands in for the server, and is not counted."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        command = [sys.executable, "-m", "course.playing", lesson, Path(folder, "executed.ipynb")]
        environment = os.environ | {"AGENTKERNEL_COURSE_MODEL": ""}
        started, peak, most, family = time.perf_counter(), 0.0, 0, set()
        with log.open("wb") as output:
            player = psutil.Popen(command, cwd=NOTEBOOKS, env=environment, stdout=output, stderr=output)
        while player.poll() is None:
            # One that has been seen still counts when its parent has ended.
            family = set(filter(psutil.Process.is_running, family)) | set(player.children(recursive=True))
            peak, most = max(peak, megabytes(family)), max(most, len(family))
            time.sleep(SAMPLE_SECONDS)
        if player.returncode:
            sys.exit(f"{lesson} failed:\n{log.read_text(errors='replace')[-3000:]}")
        return peak, most, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="its number or name; by default, all")
    words = parser.parse_args().lessons
    sys.path.append(str(NOTEBOOKS))
    from course.lesson import lessons

    for word in words:
        if not any(lesson.startswith(word) for lesson in lessons()):
            parser.error(f"there is no lesson {word}. Choose from {', '.join(lessons())}.")
    if sys.platform != "linux":
        parser.error("only Linux reports PSS.")

    server = server_megabytes()
    print(f"JupyterLab's server: {server:,.0f} MB\n")
    print("| Lesson | Seconds | Processes | Peak MB | With the server |\n|---|--:|--:|--:|--:|")
    over = []
    for lesson in lessons():
        if lesson.startswith(tuple(words or [""])):
            peak, most, seconds = played(lesson)
            print(f"| {lesson} | {seconds:.0f} | {most} | {peak:,.0f} | {peak + server:,.0f} |", flush=True)
            over += [lesson] * (peak + server >= TARGET_MB)
    if over:
        sys.exit(f"\nOver {TARGET_MB:,} MB: {', '.join(over)}")
    print(f"\nEach is under {TARGET_MB:,} MB.")


if __name__ == "__main__":
    main()
