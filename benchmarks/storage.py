"""What the store takes for edits and views, and how that grows. `benchmarks.snapshots` reports it."""

import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

import agentkernel as ak
from tests.support.scripts import program

Target = tuple[str, float, float]
"""A name, the measured ratio, and the most that it may be."""

EDITS = 30
BASE_ROWS = 100_000


def orders(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    customers = pd.Series([f"customer {number}" for number in range(5_000)])
    return pd.DataFrame(
        {
            "when": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 10**7, rows), "s"),
            "customer": customers.array.take(rng.integers(0, len(customers), rows)),
            "region": pd.Categorical.from_codes(rng.integers(0, 4, rows), ["N", "E", "S", "W"]),
            "rating": pd.arrays.IntegerArray(rng.integers(1, 6, rows), rng.random(rows) < 0.1),
            **{name: rng.random(rows) for name in ("price", "cost")},
        }
    )


def edits(count: int) -> list[str]:
    """Blocks that in turn drop the first, a middle and the last row, insert one, and change a cell."""
    kinds = [
        "df = df.iloc[1:].copy()",
        "df = df[np.arange(len(df)) != {at}]",
        "df = df.iloc[:-1].copy()",
        "df = pd.concat([df.iloc[: {at}], df.iloc[[7]], df.iloc[{at} :]])",
        "df.iloc[{at}, -1] = -1.0",
    ]
    return [kinds[n % len(kinds)].format(at=f"len(df) * {n + 1} // {count + 2}") for n in range(count)]


def stored_by(folder: Path, values: dict[str, object], *blocks: str) -> int:
    """The size of a new store after one run of `blocks`."""
    folder.mkdir(parents=True)
    team = program(*blocks).team(max_rounds=99, max_stalls=99)
    run = team.start("Measure", namespace={"np": np, "pd": pd, **values}, workspace=folder).finish()
    assert [step.ok for step in run if step.kind == "execute"] == [True] * len(blocks)
    assert run.changes.restorable.all()
    return ak.store_size(folder)


def edit_targets(folder: Path, rows: int = BASE_ROWS) -> list[Target]:
    df = orders(rows)
    size = df.memory_usage(deep=True).sum()
    stored = stored_by(folder / "edits", {"df": df}, *edits(EDITS))
    return [(f"stored for {EDITS} one-row edits / frame", stored / size, 3)]


def window_targets(folder: Path) -> list[Target]:
    series = np.random.default_rng(0).random(100_000)
    stored = stored_by(folder / "window", {"windows": sliding_window_view(series, 200)}, "windows.shape")
    return [("stored for a sliding window / its base", stored / series.nbytes, 1.5)]


def scaling_targets(folder: Path, rows: int = 5 * BASE_ROWS) -> list[Target]:
    """A first snapshot, five edits and a fork. Memory is the peak of Python's and NumPy's allocations."""

    def seconds(name: str, df: pd.DataFrame) -> float:
        started = time.process_time()
        stored_by(folder / name, {"df": df}, *edits(5))
        assert not ak.last().fork().missing
        return time.process_time() - started

    def peak(name: str, df: pd.DataFrame) -> int:
        tracemalloc.start()
        try:
            seconds(name, df)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    seconds("warm-up", orders(rows // 10))
    small, large = orders(rows), orders(10 * rows)
    return [
        ("time at ten times the size", seconds("large", large) / seconds("small", small), 13),
        ("peak memory at ten times the size", peak("large-peak", large) / peak("small-peak", small), 13),
    ]


def targets(folder: Path) -> list[Target]:
    return [*edit_targets(folder), *window_targets(folder), *scaling_targets(folder)]
