"""Runs `benchmarks.everyday` once for each system, and prints a table of them all."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import agentkernel as ak
from agentkernel.evals.results.statistics import estimate
from agentkernel.models.local import files
from agentkernel.world.sandbox import bubblewrap
from benchmarks import peers
from benchmarks.everyday.request import SETS, load
from benchmarks.everyday.runner import OURS, PEERS
from benchmarks.questions import SMOLLM3
from benchmarks.revision import ROOT, uv

# Without its dependencies: the lock has them, and AutoGen's own pin of protobuf is older than ours.
AUTOGEN = [f"autogen-{part}==0.7.5" for part in ("core", "agentchat", "ext")]
CACHE = Path.home() / ".cache" / "agentkernel"
PREPARE = "import sys, agentkernel as ak; ak.Team(sys.argv[1]).model.prepare()"


def main() -> None:
    options = _options()
    ids = [r.id for r in load(options.half) if r.id.endswith("-1") and not r.after][: options.requests]
    flags = [f"--{name}={getattr(options, name)}" for name in ("half", "model", "seconds")]
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for system in options.systems:
            print(f"\n{system}", flush=True)
            rows = Path(folder, "rows.jsonl")
            _run(system, [*flags, f"--output={rows}", "--only", *ids], Path(folder), options.model)
            results[system] = pd.read_json(rows, lines=True)
    print(f"\n{table(results).to_string()}")


def table(results: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A column for each system's rows of `benchmarks.everyday`."""
    return pd.DataFrame({system: _column(rows) for system, rows in results.items()})


def _column(rows: pd.DataFrame) -> dict[str, str]:
    share = estimate(rows.right.astype(float))
    costs = {
        "seconds": "seconds",
        "calls": "model calls",
        "tokens_in": "tokens sent",
        "tokens_out": "tokens written",
    }
    return {
        "Right": f"{rows.right.sum()} of {len(rows)}",
        "95% interval": f"{share.low:.0%} to {share.high:.0%}",
        "Wrong and not flagged": str((~rows.right & ~rows.flagged).sum()),
        "Out of time": str((rows.status == "timed_out").sum()),
        **{f"Median {label}": f"{rows[name].median():,.1f}" for name, label in costs.items()},
    }


def _run(system: str, flags: list[str], folder: Path, model: str) -> None:
    choice = f"--system={system}" if system in (*OURS, *PEERS) else f"--revision={system}"
    command = [sys.executable, "-m", "benchmarks.everyday", choice, *flags]
    environment = dict(os.environ)
    if system in PEERS:
        subprocess.run([sys.executable, "-c", PREPARE, model], check=True)  # the sandbox has no network
        models = files.models_folder()
        paths = [ROOT, _autogen()] if system == "autogen" else [ROOT]
        command = bubblewrap.confine(command, ak.Sandbox(read=paths), writable=[folder, models])
        settings = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "AGENTKERNEL_MODELS": str(models)}
        environment = bubblewrap.environment() | settings | {"HF_HUB_OFFLINE": "1"}
    subprocess.run(command, env=environment, check=True)


def _autogen() -> Path:
    folder = CACHE / "peers" / "autogen"
    uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", folder, *AUTOGEN)
    return folder


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.peers", description=peers.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--systems", nargs="+", default=[*OURS, *PEERS], help="any other name is a commit of ours")
    add("--requests", type=int, metavar="N", help="only the first N")
    add("--seconds", type=float, default=180, help="the limit for a request (180)")
    add("--half", choices=SETS, default="held_out")
    add("--model", default=SMOLLM3, help="an embedded model")
    return parser.parse_args()


if __name__ == "__main__":
    main()
