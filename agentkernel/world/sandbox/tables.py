"""Encodes NumPy and pandas values for `codec`. A table goes column by column, so it needs no Arrow."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

# Numbers, times and fixed-width text. Any other type could hold pointers.
_RAW_TYPE = re.compile(r"[<>|][biufcmMSU][1-9]\d{0,8}(\[\d{0,9}[A-Za-z]{1,2}\])?")
_NAMED_TYPE = re.compile(
    r"U?Int(8|16|32|64)|Float(32|64)|boolean|str|string"
    r"|(u?int(8|16|32|64)|float|double|bool|(large_)?string|date32\[day\]|timestamp\[\w{1,2}\])\[pyarrow\]"
)


def decompose(value: Any) -> tuple[Any, ...] | None:
    kind = type(value)
    if kind is np.ndarray and value.dtype == object:
        return "objects", value.shape, list(value.flat)
    if kind is np.ndarray and _RAW_TYPE.fullmatch(value.dtype.str):
        return "array", value.dtype.str, value.shape, value.ravel().view(np.uint8).data
    if isinstance(value, np.generic):
        return "scalar", np.asarray(value)
    if kind is pd.DataFrame:
        columns = [_values(value.iloc[:, position]) for position in range(value.shape[1])]
        return "frame", value.index, value.columns, columns, value.attrs
    if kind is pd.Series:
        return "series", _values(value), value.index, value.name
    if isinstance(value, pd.Index):
        return _index(value)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _extension_array(value)
    return _scalar(value)


def _values(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _index(index: Any) -> tuple[Any, ...]:
    if isinstance(index, pd.RangeIndex):
        return "range index", index.start, index.stop, index.step, index.name
    if isinstance(index, pd.MultiIndex):
        return "multi index", list(index.levels), list(map(np.asarray, index.codes)), list(index.names)
    frequency = None if isinstance(index, pd.PeriodIndex) else getattr(index, "freqstr", None)
    return "index", _values(index), index.name, frequency


def _extension_array(array: Any) -> tuple[Any, ...] | None:
    if isinstance(array, pd.Categorical):
        return "categorical", array.codes, array.categories, bool(array.ordered)
    if isinstance(array.dtype, pd.DatetimeTZDtype):
        return "zoned", array.tz_convert(None).to_numpy(), array.tz
    if isinstance(array.dtype, pd.PeriodDtype):
        return "periods", array.asi8, array.freqstr
    if isinstance(array.dtype, pd.IntervalDtype):
        return "intervals", array.left, array.right, array.closed
    if _NAMED_TYPE.fullmatch(str(array.dtype)):
        return "nullable", str(array.dtype), array.to_numpy(object, na_value=None).tolist()
    return None


def _scalar(value: Any) -> tuple[Any, ...] | None:
    if value is pd.NA or value is pd.NaT:
        return (str(value),)
    if isinstance(value, pd.Timestamp):
        return "timestamp", value.to_datetime64(), value.tz
    if isinstance(value, pd.Timedelta):
        return "duration", value.to_timedelta64()
    if isinstance(value, pd.Period):
        return "period", value.ordinal, value.freqstr
    if isinstance(value, pd.Interval):
        return "interval", value.left, value.right, value.closed
    return None


def _checked(name: str, allowed: re.Pattern[str]) -> Any:
    if not allowed.fullmatch(name):
        raise TypeError(f"{name!r} is not a type that may cross")
    return name


def _make_array(dtype: str, shape: tuple[int, ...], data: memoryview) -> Any:
    return np.frombuffer(data, _checked(dtype, _RAW_TYPE)).reshape(shape).copy()


def _make_series(values: Any, index: Any = None, name: Any = None) -> Any:
    return pd.Series(values, index, values.dtype, name)  # with no dtype, pandas would guess another


def _make_frame(index: Any, labels: Any, columns: list[Any], attrs: dict[Any, Any]) -> Any:
    if any(len(column) != len(index) for column in columns):
        raise ValueError("a column is not as long as the index")
    frame = pd.DataFrame(dict(enumerate(map(_make_series, columns))), pd.RangeIndex(len(index)))
    frame.index, frame.columns, frame.attrs = index, labels, attrs
    return frame


def _make_index(values: Any, name: Any, frequency: str | None) -> Any:
    index: Any = pd.Index(values, values.dtype, name=name, tupleize_cols=False)
    # Only a plain rule: the name of a custom calendar does not say which days it skips.
    if frequency and not frequency.lstrip("-0123456789").startswith("C"):
        index.freq = frequency
    return index


def _in_zone(times: Any, zone: Any) -> Any:
    return times if zone is None else times.tz_localize("UTC").tz_convert(zone)


BUILD: dict[str, Callable[..., Any]] = {
    "array": _make_array,
    "objects": lambda shape, items: np.fromiter(items, object, len(items)).reshape(shape),
    "scalar": lambda array: array[()],
    "frame": _make_frame,
    "series": _make_series,
    "index": _make_index,
    "range index": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi index": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "categorical": lambda codes, categories, ordered: pd.Categorical.from_codes(codes, categories, ordered),
    "zoned": lambda times, zone: _in_zone(pd.DatetimeIndex(times), zone).array,
    "periods": lambda ordinals, rule: pd.PeriodIndex.from_ordinals(ordinals, freq=rule).array,
    "intervals": lambda left, right, closed: pd.arrays.IntervalArray.from_arrays(left, right, closed),
    "nullable": lambda dtype, items: pd.array(items, _checked(dtype, _NAMED_TYPE)),
    "<NA>": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "timestamp": lambda time, zone: _in_zone(pd.Timestamp(time), zone),
    "duration": lambda length: pd.Timedelta(length),
    "period": lambda ordinal, rule: pd.Period(ordinal=ordinal, freq=rule),
    "interval": pd.Interval,
}
