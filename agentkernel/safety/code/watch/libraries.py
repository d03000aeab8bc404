"""Libraries that open files from C or Rust, where Python raises no audit event."""

import io
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import filter as matching
from types import ModuleType
from typing import Any

from agentkernel.safety.code.effects import Effect, Touch, irreversible, path_of, upload


@dataclass(frozen=True)
class Opener:
    """Functions that are given a path at `position`, counting `self`, or by one of `keywords`."""

    pattern: str
    position: int
    keywords: str
    mode: str = "w"
    has_mode: bool = False
    """The argument after the path overrides `mode`."""

    def functions(self, module: ModuleType) -> Iterator[tuple[Any, str]]:
        kind, _, pattern = self.pattern.rpartition(".")
        if owner := vars(module).get(kind) if kind else module:
            names = matching(dir(owner), pattern) if "*" in pattern else [pattern]
            yield from ((owner, name) for name in names if hasattr(owner, name) and name not in _NO_FILE)

    def target(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        named = (keywords[name] for name in self.keywords.split() if name in keywords)
        return next(iter(arguments[self.position :]), next(named, None))

    def mode_of(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> str:
        given = arguments[self.position + 1 :] if self.has_mode else ()
        mode = next(iter(given), keywords.get("mode"))
        return mode if isinstance(mode, str) else self.mode


_NO_FILE = frozenset(
    """write_clipboard write_database write_iceberg sink_batches sink_iceberg
    read_clipboard read_database read_database_uri""".split()  # noqa: SIM905
)
OPENERS = {
    "pandas": [Opener("DataFrame.to_parquet", 1, "path"), Opener("read_parquet", 0, "path", "r")],
    "polars": [
        Opener("DataFrame.write_*", 1, "file workbook target"),
        Opener("LazyFrame.sink_*", 1, "path target"),
        Opener("read_*", 0, "source", "r"),
        Opener("scan_*", 0, "source", "r"),
    ],
    "pyarrow": [
        Opener("output_stream", 0, "source"),
        Opener("create_memory_map", 0, "path"),
        Opener("memory_map", 0, "path", "r", True),
        Opener("RecordBatchFileWriter.__init__", 1, "sink"),
        Opener("RecordBatchStreamWriter.__init__", 1, "sink"),
    ],
    "pyarrow.csv": [Opener("write_csv", 1, "output_file"), Opener("read_csv", 0, "input_file", "r")],
    "pyarrow.dataset": [Opener("write_dataset", 1, "base_dir", "a"), Opener("dataset", 0, "source", "r")],
    "pyarrow.feather": [Opener("write_feather", 1, "dest"), Opener("read_table", 0, "source", "r")],
    "pyarrow.fs": [
        Opener("copy_files", 1, "destination"),
        Opener("LocalFileSystem.open_output_stream", 1, "path"),
        Opener("LocalFileSystem.open_append_stream", 1, "path", "a"),
        Opener("LocalFileSystem.delete_*", 1, "path", "delete"),
    ],
    "pyarrow.orc": [Opener("ORCWriter.__init__", 1, "where")],
    "pyarrow.parquet": [
        Opener("ParquetWriter.__init__", 1, "where"),
        Opener("ParquetFile.__init__", 1, "source", "r"),
        Opener("ParquetDataset.__init__", 1, "path_or_paths", "r"),
    ],
    "cv2": [Opener("imwrite*", 0, "filename"), Opener("imread*", 0, "filename", "r")],
    "deltalake": [Opener("write_deltalake", 0, "table_or_uri", "a")],
    "faiss": [Opener("write_index", 1, "")],
    "fiona": [Opener("open", 0, "fp", "r", True)],
    "h5py": [Opener("File.__init__", 1, "name", "r", True)],
    "lightgbm": [Opener("Booster.save_model", 1, "filename")],
    "pyogrio": [Opener("write_dataframe", 1, "path", "a")],
    "rasterio": [Opener("open", 0, "fp", "r", True)],
    "safetensors.numpy": [Opener("save_file", 1, "filename")],
    "safetensors.torch": [Opener("save_file", 1, "filename")],
    "soundfile": [Opener("SoundFile.__init__", 1, "file", "r", True)],
    "tables": [Opener("File.__init__", 1, "filename", "r", True)],
    "torch": [Opener("save", 1, "f")],
    "xarray": [
        Opener("Dataset.to_netcdf", 1, "path", "w", True),
        Opener("DataArray.to_netcdf", 1, "path", "w", True),
        Opener("open_data*", 0, "filename_or_obj", "r"),
    ],
    "xgboost": [Opener("Booster.save_model", 1, "fname")],
}


def paths_in(target: Any) -> list[str]:
    given = target if isinstance(target, list | tuple) else [target]
    paths = [os.fsdecode(path) for path in given if isinstance(path, str | bytes | os.PathLike)]
    return [os.path.expanduser(path).removeprefix("file://") for path in paths]  # noqa: PTH111


def writes(target: Any, mode: str, keywords: dict[str, Any]) -> list[Effect]:
    """The effects of writing to a path, an address, an open file or a set of partitions."""
    if isinstance(target, io.IOBase):  # a library may write to its descriptor
        path = path_of(target.fileno()) if isinstance(getattr(target, "name", None), str) else None
        is_output = target in (sys.__stdout__, sys.__stderr__)
        return [Touch("writes to", path)] if path and os.path.isfile(path) and not is_output else []  # noqa: PTH113
    if type(target).__name__.startswith("Partition"):
        settings = getattr(target, "_pl_partition_by", target)
        if (target := getattr(settings, "base_path", getattr(settings, "_base_path", None))) is None:
            return [Touch("writes to", None)]
    paths = paths_in(target)
    if mode == "delete":
        return [Touch("deletes", path_of(path)) for path in paths]
    if paths and (system := keywords.get("filesystem")) and "Local" not in type(system).__name__:
        return [irreversible(f"uploads to {type(system).__name__}")]
    return [
        upload(path) if "://" in path else Touch("writes to", path_of(path), is_whole=mode.startswith("w"))
        for path in paths
    ]
