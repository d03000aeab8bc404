"""The store takes about what changed, and gives back exactly what it was given."""

import os
import pickle
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentkernel as ak
from agentkernel.core.errors import StoreError
from agentkernel.core.store import cleanup, deltas
from agentkernel.core.store.store import Store
from benchmarks import storage
from tests.support.files import files_in
from tests.support.namespaces import VariablesWorld
from tests.support.scripts import run_code

ROWS = 30_000


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def words(count=ROWS):
    return random.Random(0).choices([f"customer {'x' * (n % 9)}{n}" for n in range(3_000)], k=count)


def floats(*shape):
    return np.random.default_rng(0).random(shape)


VALUES = {
    "floats": lambda: pd.DataFrame(floats(ROWS, 5)),
    "wide": lambda: pd.DataFrame(floats(3_000, 100)),
    "mixed": lambda: storage.orders(ROWS),
    "few values": lambda: pd.DataFrame(floats(ROWS, 5) * 5 // 1 / 3),
    "periodic": lambda: pd.DataFrame({"hour": np.arange(5 * ROWS) % 97 / 7}),
    "arrow strings": lambda: pd.DataFrame({"a": words(2 * ROWS)}, dtype="string[pyarrow]"),
    "short arrow columns": lambda: pd.DataFrame(floats(1_500, 30).astype(str), dtype="string[pyarrow]"),
    "object strings": lambda: pd.DataFrame({"a": words(), "b": floats(ROWS).astype(str)}, dtype=object),
    "polars": lambda: pl.from_pandas(storage.orders(ROWS)),
    "arrow table": lambda: pa.Table.from_pandas(storage.orders(ROWS)),
    "arrow array": lambda: pa.array(words(2 * ROWS)),
    "list of floats": lambda: floats(4 * ROWS).tolist(),
    "list of words": lambda: words(4 * ROWS),
    "records": lambda: [{"id": n, "who": word} for n, word in enumerate(words())],
}


def without_row(value, at):
    keep = np.arange(len(value)) != at
    if isinstance(value, list):
        return value[:at] + value[at + 1 :]
    return value[keep] if isinstance(value, pd.DataFrame) else value.filter(keep)


@pytest.mark.parametrize("kind", VALUES)
def test_dropping_rows_stores_little_and_every_version_comes_back(store, kind):
    value = VALUES[kind]()
    size = len(pickle.dumps(value))
    live, versions = VariablesWorld(store.chunks), []
    for n in range(12):
        live.namespace["value"] = value
        versions.append((value, live.snapshot()))
        value = without_row(value, [0, len(value) * n // 13, len(value) - 1][n % 3])
    assert cleanup.size(store) < 2 * size
    for value, manifest in versions[::5]:
        restored = live.fork(manifest)["value"]
        assert restored == value if isinstance(value, list) else restored.equals(value)


def test_thirty_edits_in_a_run_store_under_three_frames_and_can_be_undone(tmp_path):
    [(_, ratio, limit)] = storage.edit_targets(tmp_path, ROWS)
    assert ratio < limit
    ak.last().undo()
    pd.testing.assert_frame_equal(ak.last().namespace["df"], storage.orders(ROWS))


def test_lines_inserted_in_a_file_store_little(tmp_path):
    Path("work").mkdir()
    files, path = files_in(Path("work").resolve(), tmp_path / "store"), Path("work/orders.csv")
    lines, versions = storage.orders(ROWS).to_csv().splitlines(keepends=True), []
    for n in range(10):
        lines.insert(n * 3_000, f"line {n}\n")
        path.write_text("".join(lines))
        versions.append((path.read_text(), files.snapshot()))
    assert cleanup.size(Store(tmp_path / "store")) < 1.3 * path.stat().st_size
    text, manifest = versions[4]
    files.restore(manifest, ["orders.csv"])
    assert path.read_text() == text


def test_repeated_strings_are_one_object_again(store):
    column = pd.Series(words(), dtype=object)
    fork = VariablesWorld(store.chunks, namespace={"column": column, "items": words()}).fork()
    assert len(set(map(id, fork["column"]))) == len(set(map(id, fork["items"]))) == column.nunique()


@given(
    st.binary(max_size=9),
    st.sampled_from(["<u4", "<u8"]),
    st.lists(st.integers(-40, 260) | st.integers(-9, 9) | st.integers(-(2**63), 2**63 - 1), max_size=300),
)
def test_differences_give_back_the_same_bytes(header, dtype, steps):
    data = header + np.cumsum(np.array(steps, np.int64)).astype(dtype).tobytes()
    width, stored = deltas.to_differences(data)
    assert deltas.from_differences(width, bytes(stored)) == data


def test_deleting_the_first_version_removes_its_bytes_and_keeps_the_later_ones():
    secret, rest = b"only in the first version", os.urandom(3_000_000)
    runs = [run_code("pass", namespace={"data": data}) for data in (secret + rest, rest, rest[5:])]
    ak.delete(runs[0])
    assert not any(secret in path.read_bytes() for path in Path(".agentkernel/chunks").glob("*/*"))
    assert ak.store_size() < 3_500_000
    assert [ak.load(run.id).namespace["data"] for run in runs[1:]] == [rest, rest[5:]]
    ak.delete(runs[1:])
    assert ak.store_size() < 100_000


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(os.urandom(500_000))])
def test_a_damaged_base_is_noticed_and_the_next_put_repairs_it(store, damage):
    data = os.urandom(500_000)
    store.chunks.put(data)
    key = store.chunks.put(data[1:])
    [base] = (store.folder / "chunks").glob("*/*")
    damage(base)
    with pytest.raises(StoreError, match=r"missing|corrupt"):
        store.chunks.get(key)
    assert [store.chunks.get(store.chunks.put(each)) for each in (data[1:], data)] == [data[1:], data]


def test_a_kernel_of_the_last_format_that_is_still_open_cannot_collect(store):
    with closing(sqlite3.connect(store.folder / "store.db")) as old:  # noqa: SIM117
        with pytest.raises(sqlite3.OperationalError, match="upgrade_agentkernel"):
            old.execute("DELETE FROM steps WHERE id NOT IN (SELECT head FROM runs)")
