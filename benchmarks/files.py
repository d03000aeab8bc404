"""What file snapshots and `read_table` cost, each beside the plain way of doing less."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from agentkernel.core.store.chunks import Chunks
from agentkernel.core.store.database import Database
from agentkernel.world.documents import read_table
from agentkernel.world.files import Files
from benchmarks.timing import seconds


def snapshots(root: Path, folders: int, each: int) -> None:
    workspace, store = root / f"{folders}x{each}", root / "store"
    for folder in range(folders):
        (workspace / str(folder)).mkdir(parents=True)
        for number in range(each):
            (workspace / str(folder) / str(number)).write_text(f"{folder} {number}")
    time.sleep(0.1)  # a file written within the last clock tick is read again
    files = Files(workspace, Chunks(Database(store)), store=store)
    first, again = seconds(files.snapshot), seconds(files.snapshot, 21)
    covers = seconds(lambda: files.covers(workspace / "0/0"), 101)
    walk = seconds(
        lambda: [os.lstat(f"{at}/{name}") for at, _, names in os.walk(workspace) for name in names], 3
    )
    print(
        f"{folders:>4} folders of {each:>7,} files: first {first * 1e3:.1f} ms, again {again * 1e3:.2f} ms"
        f" ({again / walk:.2f} x a walk with stat), covers {covers * 1e6:.0f} us"
    )


def table(root: Path, rows: int) -> None:
    random, path = np.random.default_rng(0), root / "table.csv"
    columns = {
        "id": np.arange(rows),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 2000, rows), "D"),
        "city": random.choice(["Oslo", "Rome", "Lima"], rows),
        "x": random.normal(size=rows),
        "y": random.normal(size=rows).round(2),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    ours, plain = seconds(lambda: read_table(path)), seconds(lambda: pd.read_csv(path, parse_dates=["day"]))
    print(f"read_table, {rows:,} rows of 5 columns: {ours:.1f} s ({ours / plain:.0f} x pandas.read_csv)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for shape in [(2, 10), (90, 100), (200, 500), (1, 100_000)]:
            snapshots(Path(scratch), *shape)
        table(Path(scratch), 200_000)
