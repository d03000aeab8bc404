"""Runs a benchmark on committed code, and keeps its output in `benchmarks/results/`, in place of the last.

python -m benchmarks.publish [--as FILE_STEM] NAME [ARGUMENT ...]
"""

import argparse
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

import psutil

from benchmarks.revision import ROOT


def publish(name: str, arguments: list[str], stem: str, root: Path = ROOT) -> None:
    if changed := _git(root, "status", "--porcelain", "agentkernel", "benchmarks", ":!benchmarks/results"):
        raise SystemExit(f"Commit these first, since a published figure must come from a commit:\n{changed}")
    words = ["-m", f"benchmarks.{name}", *arguments]
    lines = [
        f"# python {shlex.join(words)}\n",
        f"# Commit {_git(root, 'rev-parse', '--short', 'HEAD')}, Python {platform.python_version()}, ",
        f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB\n\n",
    ]
    with subprocess.Popen([sys.executable, "-u", *words], cwd=root, stdout=subprocess.PIPE, text=True) as run:
        for line in run.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    if run.returncode:  # a missed target is published too
        lines.append(f"\n# It ended with code {run.returncode}: it missed a target, or failed.\n")
    (root / "benchmarks" / "results" / f"{stem}.txt").write_text("".join(lines), encoding="utf-8")


def _git(root: Path, *words: str) -> str:
    return subprocess.check_output(["git", *words], cwd=root, text=True).strip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.publish", description=__doc__.split("\n")[0])
    parser.add_argument("--as", dest="stem", metavar="FILE_STEM", help="by default, the benchmark's name")
    parser.add_argument("name")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    publish(options.name, options.arguments, options.stem or options.name)
