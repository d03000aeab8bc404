"""Stores a DataFrame in the simplest format from which it loads unchanged."""

import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

_MAX_CSV_CELLS = 2_000_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class StoredFrame:
    format: str
    """Also the file's suffix, and the end of the name of pandas' reader."""
    data: bytes
    options: dict[str, Any] = field(default_factory=dict)


def stored_frame(frame: pd.DataFrame) -> StoredFrame | None:
    ways: list[Callable[[pd.DataFrame], StoredFrame]] = [_parquet, _json]
    if _suits_csv(frame):
        ways = [_csv, _typed_csv, _exact_csv, *ways]
    for way in ways:
        try:
            with warnings.catch_warnings(action="ignore"):
                stored = way(frame)
                warnings.simplefilter("error")  # the notebook should load it without a word
                again = getattr(pd, f"read_{stored.format}")(io.BytesIO(stored.data), **stored.options)
                pd.testing.assert_frame_equal(again, frame, check_exact=True, check_freq=False)
        except Exception:  # noqa: BLE001 - each format, and each engine, has its own ways to refuse
            continue
        return stored
    return None


def texts_in(frame: pd.DataFrame) -> Iterator[str]:
    """Every label and cell that could be text or hold some."""
    parts: list[Any] = [frame.columns, frame.index, *(column for _, column in frame.items())]
    return (str(cell) for part in parts if part.dtype.kind in "OU" for cell in part)


def _suits_csv(frame: pd.DataFrame) -> bool:
    """Whether CSV is safe for this frame. A spreadsheet would run a cell that looks like a formula."""
    if frame.size > _MAX_CSV_CELLS or not all(type(label) is str for label in frame.columns):
        return False
    return not any(text.startswith(_FORMULA_STARTS) for text in texts_in(frame))


def _csv(frame: pd.DataFrame) -> StoredFrame:
    has_index = frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame)))
    options = {"index_col": list(range(frame.index.nlevels))} if has_index else {}
    return StoredFrame("csv", frame.to_csv(index=has_index, lineterminator="\n").encode(), options)


def _typed_csv(frame: pd.DataFrame) -> StoredFrame:
    plain = _csv(frame)
    dates = [label for label, dtype in frame.dtypes.items() if dtype.kind == "M"]
    types = {label: str(dtype) for label, dtype in frame.dtypes.items() if label not in dates}
    options = {"dtype": types, "keep_default_na": False, "na_values": [""]}
    return StoredFrame("csv", plain.data, plain.options | options | ({"parse_dates": dates} if dates else {}))


def _exact_csv(frame: pd.DataFrame) -> StoredFrame:
    """CSV with round-trip float parsing, without which older versions of pandas lose the last digit."""
    typed = _typed_csv(frame)
    return StoredFrame("csv", typed.data, typed.options | {"float_precision": "round_trip"})


def _parquet(frame: pd.DataFrame) -> StoredFrame:
    return StoredFrame("parquet", frame.to_parquet())


def _json(frame: pd.DataFrame) -> StoredFrame:
    text = frame.to_json(orient="table", double_precision=15, date_unit="ns")
    return StoredFrame("json", text.encode(), {"orient": "table", "precise_float": True})
