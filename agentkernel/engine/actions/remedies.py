"""What to do about an error in code, worked out from the notebook as it really is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import PurePath
from typing import cast

from agentkernel.agents.file_surfer.workspace import Workspace
from agentkernel.core.secrets import redact
from agentkernel.engine.agent_context import AgentContext
from agentkernel.world.files import Files
from agentkernel.world.kernel import tables, text_values
from agentkernel.world.kernel.libraries import installed_libraries
from agentkernel.world.kernel.values import listed, mentions

_LIST_TOKENS = 120
_MISSING_COLUMN = re.compile(
    r"""KeyError: .*?(?:Column not found: |['"](?!None of|Column|\[|The following))([^'"\[\]]+)"""
    r"""|'DataFrame' object has no attribute '(\w+)'|unable to find column "([^"]+)\""""
)
_ABOUT_TEXT = re.compile(
    r"(?i)\bstr\b|string|\.dt accessor|dtype.*object|to numeric|could not convert|time data"
)
_IMPORTS = {
    "pd": "import pandas as pd",
    "np": "import numpy as np",
    "plt": "import matplotlib.pyplot as plt",
    "stats": "from scipy import stats",
    **{name: f"import {name}" for name in ("re", "os", "json", "math", "datetime")},
}
_SUBSTITUTES = {
    "sklearn": ("scipy", "statsmodels", "numpy"),
    "statsmodels": ("scipy", "numpy"),
    "scipy": ("statsmodels", "numpy"),
    "seaborn": ("matplotlib",),
    "plotly": ("matplotlib",),
    "altair": ("matplotlib",),
    "polars": ("pandas",),
}
_BY_MESSAGE = {
    "truth value of a|Cannot perform '(ror|rand)_'": (
        "Join conditions with & or |, each in brackets: (a > 1) & (b < 2)."
    ),
    "'(DataFrame|Series)' object has no attribute 'append'": "Use pd.concat([a, b]).",
    "has no attribute 'iteritems'": "Use .items().",
    "has no attribute '(week|weekofyear)'": "Use .dt.isocalendar().week.",
    "has no attribute 'weekday_name'": "Use .dt.day_name().",
    "'Series' object has no attribute '(year|month|day|hour|quarter|weekday|day\\w+|month_name)'": (
        "A column has that under .dt, as in .dt.month."
    ),
    "'Series' object has no attribute '(lower|upper|strip|split|contains|startswith)'": (
        "A column has that under .str, as in .str.lower()."
    ),
    "unexpected keyword argument 'method'": "Use .ffill() or .bfill().",
    "Only valid with DatetimeIndex": "Group by pd.to_datetime(column).dt.to_period(...) instead.",
    "duplicate entries, cannot reshape": "Use pivot_table with an aggfunc.",
    "Cannot convert non-finite|contains NaN|contains inf or nans": "Drop or fill the missing values first.",
    "subset columns with a tuple": "Select several columns with a list: [['a', 'b']].",
    "of an empty sequence|positional indexer is out-of-bounds|out of bounds for axis 0 with size 0": (
        "No rows were selected. Check the spelling and the type of the values that you compare with."
    ),
}


def remedy(run: AgentContext, code: str, error: str) -> str:
    """A line or two for the model, or nothing. It names shared variables and columns, and no values."""
    lines = [advice for pattern, advice in _BY_MESSAGE.items() if re.search(pattern, error)]
    with suppress(Exception):  # an odd table must not hide the error itself
        lines += _for_names(run, error)
        lines = lines or [*_for_columns(run, code, error)] or [*_for_text(run, code, error)]
    if not lines and _ABOUT_TEXT.search(error) and "mean" in error:
        lines = ["Text has no mean. For a share, compare first: (column == value).groupby(other).mean()."]
    return redact("\n".join(lines))


def _for_names(run: AgentContext, error: str) -> Iterator[str]:
    if found := re.search(r"No module named '(\w+)", error):
        installed = {library.split()[0] for library in installed_libraries()}
        if others := [name for name in _SUBSTITUTES.get(found[1], ()) if name in installed]:
            yield f"{found[1]} is not installed. Do it with {' or '.join(others)}."
    elif found := re.search(r"NameError: name '(\w+)'", error):
        if found[1] in _IMPORTS:
            yield f"Start with: {_IMPORTS[found[1]]}"
        elif names := _shared(run):
            near = get_close_matches(found[1], names) or names[::-1]
            yield f"There is no {found[1]}. The notebook has: {listed(near, _LIST_TOKENS)}."
    elif (found := re.search(r"FileNotFoundError.*'(.+)'", error)) and run.driver.share.variables is None:
        names, _ = Workspace(cast(Files, run.journal.world.parts["file"])).tree
        if (stem := PurePath(found[1]).stem) in _shared(run):
            yield f"{stem} is a variable, and is loaded already. Use it as it is."
        elif near := get_close_matches(found[1], names):
            yield f"The folder has: {', '.join(near)}."
        elif (loaded := [*shared_tables(run)]) and found[1] not in run.state.task:
            shown = listed(loaded, _LIST_TOKENS)
            yield f"The task names no such file. Read nothing, and use the data that is loaded: {shown}."


def _for_columns(run: AgentContext, code: str, error: str) -> Iterator[str]:
    if not (found := _MISSING_COLUMN.search(error)):
        return
    missing = next(filter(None, found.groups()))
    columns = {
        name: [str(each.label) for each in table.columns] for name, table in shared_tables(run).items()
    }
    used = [name for name in columns if mentions(code, name)]
    for name in [name for name in used if missing not in columns[name]][:3]:
        folded = {label.casefold(): label for label in columns[name]}
        if near := get_close_matches(missing.casefold(), folded, 1, 0.8):
            yield f"In {name}, the column is spelt {folded[near[0]]!r}."
        else:
            labels = listed([*map(repr, columns[name])], _LIST_TOKENS)
            yield f"{name} has no column {missing!r}. Its columns: {labels}."
    owners = [name for name in columns if missing in columns[name]]
    if owners and any(name not in owners for name in used):
        yield f"{missing!r} is a column of {owners[0]}: merge with that table to use it."
    elif owners and "KeyError" in error:
        yield f"{missing!r} is a column of the whole table {owners[0]}, and not of one column taken from it."


def _for_text(run: AgentContext, code: str, error: str) -> Iterator[str]:
    if not _ABOUT_TEXT.search(error):
        return
    for name, table in shared_tables(run).items():
        for column in table.columns if mentions(code, name) else ():
            if mentions(code, str(column.label)) and column.text_kind:
                conversion = text_values.conversion(f"{name}[{column.label!r}]", column.texts)
                yield f"{column.label} holds {column.text_kind} as text. Use {conversion} in its place."


def _shared(run: AgentContext) -> list[str]:
    allowed = run.driver.share.variables
    return [name for name in run.kernel.names() if allowed is None or name in allowed]


def shared_tables(run: AgentContext) -> dict[str, tables.Table]:
    """Those of the notebook's tables that models may be told of."""
    values = {name: run.journal.world.namespace.get(name) for name in _shared(run)}
    return {
        n: table
        for n, value in values.items()
        if tables.is_table(value) and (table := tables.as_table(value))
    }
