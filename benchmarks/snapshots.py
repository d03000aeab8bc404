"""Steps and forks beside plain pickle: python -m benchmarks.snapshots [GIGABYTES]"""

import pickle
import statistics
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

import agentkernel as ak
from benchmarks import approvals, storage
from benchmarks.timing import seconds
from tests.support.scripts import Script, block, go_on

MB = 1e6
ROW_BYTES = 86


def sales(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    customers = pd.Series([f"customer {number}" for number in range(50_000)])
    return pd.DataFrame(
        {
            "when": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 10**7, rows), "s"),
            "customer": customers.array.take(rng.integers(0, len(customers), rows)),
            "region": pd.Categorical.from_codes(rng.integers(0, 4, rows), ["N", "E", "S", "W"]),
            "rating": pd.arrays.IntegerArray(rng.integers(1, 6, rows), rng.random(rows) < 0.1),
            "order": rng.integers(0, 10**12, rows),
            **{name: rng.random(rows) for name in ("price", "cost", "tax", "weight", "distance")},
        }
    )


def measure(
    title: str, values: dict[str, Any], folder: Path, change: str, repeats: int = 3
) -> SimpleNamespace:
    """Times whole steps of a real run, from before the action to the end of its commit."""
    blocks = iter(["pass"] * repeats + [f"len([{', '.join(values)}])"] * repeats + [change])
    script = Script(code=lambda _: block(next(blocks)), progress=go_on())
    folder.mkdir()
    returns: list[float] = []

    def action() -> tuple[float, float]:
        size = ak.store_size(folder)
        returns.append(seconds(lambda: run.step(2), 1))  # a plan or a progress ledger, and the code
        run.step()
        assert run[-1].kind == "execute" and run[-1].ok, run[-1].content
        return run[-1].seconds, (ak.store_size(folder) - size) / MB

    def fork() -> None:
        assert not run.fork().missing

    cost = SimpleNamespace()
    cost.pickle = seconds(lambda: pickle.dumps(values, 5), repeats)
    cost.round_trip = seconds(lambda: pickle.loads(pickle.dumps(values, 5)), repeats)
    team = script.team(max_rounds=999, max_stalls=999)
    cost.first = seconds(lambda: team.start("Measure", namespace=values, workspace=folder), 1)
    run, size = ak.last(), ak.store_size(folder) / MB
    cost.out_of_reach = statistics.median(action()[0] for _ in range(repeats))
    times, sizes = zip(*(action() for _ in range(repeats)), strict=True)
    cost.unchanged, cost.unchanged_mb = statistics.median(times), max(sizes)
    cost.changed, cost.changed_mb = action()
    cost.user_return = statistics.median(returns)
    cost.fork = seconds(fork, repeats)
    print(f"\n{title}, {size:,.2f} MB stored")
    for name, value in vars(cost).items():
        print(
            f"  {name:<14}{value:>10.2f}" if name.endswith("_mb") else f"  {name:<14}{value * 1000:>10.1f} ms"
        )
    return cost


def bare_step(values: dict[str, Any], folder: Path) -> float:
    """The same step as in `measure`, with snapshots off."""
    folder.mkdir()
    team = Script(code=block("pass"), progress=go_on()).team(max_rounds=99, max_stalls=99, snapshots=False)
    run = team.start("Measure", namespace=values, workspace=folder)
    return statistics.median(run.step(3).seconds for _ in range(51))


def main(gigabytes: float = 1.1) -> int:
    rows = int(gigabytes * 1e9 / ROW_BYTES / 3)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        few = {"df": sales(344, 0), "total": 3.14, "names": ["a", "b"], "settings": {"bins": 20}}
        small = measure("A small namespace", few, folder / "small", "total += 1", repeats=51)
        bare = bare_step(few, folder / "bare")
        print(f"  {'no snapshots':<14}{bare * 1000:>10.1f} ms")
        objects = {
            "records": [{"id": n, "name": f"item {n}", "tags": ["a", n]} for n in range(300_000)],
            "points": [SimpleNamespace(x=n, y=n / 2) for n in range(100_000)],
            "words": {f"word {n}" for n in range(200_000)},
        }
        many = measure("Python objects", objects, folder / "objects", "points[5].x = -1")
        del objects
        frames = {f"sales{seed}": sales(rows, seed) for seed in range(3)}
        big = measure("DataFrames", frames, folder / "frames", "sales1['cost'] *= 2")
        del frames
        stored = storage.targets(folder / "storage")
    targets = [
        ("step out of the objects' reach / pickle", many.out_of_reach / many.pickle, 0.1),
        ("unchanged step / pickle", big.unchanged / big.pickle, 0.2),
        ("unchanged step, MB", big.unchanged_mb, 1),
        ("stored for a changed column / its size", big.changed_mb / (rows * 8 / MB), 1.1),
        ("fork / pickle round trip", big.fork / big.round_trip, 2),
        ("snapshots of a small namespace, ms", (small.unchanged - bare) * 1000, 5),
        *stored,
        ("ordinary blocks that ask, of 50", len(approvals.blocks_that_ask()), 2),
    ]
    print()
    for name, value, limit in targets:
        print(f"{name:<40}{value:>6.2f}  (at most {limit:g}) {'ok' if value <= limit else 'MISSED'}")
    return any(value > limit for _, value, limit in targets)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
