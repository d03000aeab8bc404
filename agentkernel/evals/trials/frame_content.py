"""The content of a DataFrame or a Series, independent of pandas' internal layout.

The layout changes with pandas' version, with whether pyarrow is installed, and even as a frame is read.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any


def is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and type(value) in (pandas.DataFrame, pandas.Series)


def content(table: Any) -> Iterator[Any]:
    is_frame = table.ndim == 2
    yield from (table.attrs, None if is_frame else table.name)
    for axis in table.axes:
        yield tuple(axis.names)
        yield from (_values(axis.get_level_values(level)) for level in range(axis.nlevels))
    yield from (_values(column) for _, column in table.items()) if is_frame else [_values(table)]


def _values(column: Any) -> Any:
    import numpy as np
    import pandas as pd

    kind = column.dtype
    if isinstance(kind, pd.CategoricalDtype):
        return _values(kind.categories), column.array.codes.tobytes(), kind.ordered
    if isinstance(kind, pd.DatetimeTZDtype):
        return str(kind), column.array.tz_convert(None).to_numpy().tobytes()
    if isinstance(kind, np.dtype) and not kind.hasobject:
        return kind.str, column.to_numpy().tobytes()
    cells = column.to_numpy(object, na_value=None).tolist()
    is_text = pd.api.types.infer_dtype(column) == "string"
    return json.dumps(cells) if is_text else (str(kind), cells)  # one text is many times faster to digest
