"""The table files that a task names, described as variables are, with the code that reads each."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from agentkernel.agents.file_surfer.workspace import Workspace
from agentkernel.core.secrets import redact
from agentkernel.core.text import fit
from agentkernel.world.documents.decoding import encoding_of
from agentkernel.world.documents.delimited import find_separator
from agentkernel.world.files import Files
from agentkernel.world.kernel import tables
from agentkernel.world.kernel.values import mentions

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl")
DOCUMENT_SUFFIXES = (
    *(".pdf", ".docx", ".pptx", ".odt", ".odp", ".rtf", ".epub"),
    *(".eml", ".msg", ".html", ".md", ".txt"),
)
MAX_FILES = 3
MAX_SHEETS = 4
MAX_BYTES = 5 << 20
"""Of a larger text table only the first rows are read, and any other larger file is not described."""
_FIRST_ROWS = 5_000


def named_in(task: str, files: Files) -> list[str]:
    """The workspace's files that the task gives the name of. Those that hold keys are never among them."""
    if "." not in task.rstrip(". "):
        return []
    names, _ = Workspace(files).tree
    whole = [name for name in names if "." in name and mentions(task, name)]
    bases = {PurePosixPath(name).name for name in whole}
    nested = [
        n
        for n in names
        if "." in (base := PurePosixPath(n).name) and base not in bases and mentions(task, base)
    ]
    return [*whole, *nested][:MAX_FILES]


def is_table(name: str) -> bool:
    return name.lower().endswith(TABLE_SUFFIXES)


def describe(task: str, files: Files, values: bool, notebook: str, limit: int) -> str:
    """A table whose columns are all in `notebook` is loaded already, and is left out."""
    found = []
    for name in filter(is_table, named_in(task, files)):
        variable = re.sub(r"\W+|^(?=\d)", "_", PurePosixPath(name).stem.lower())
        variable += "_file" * mentions(notebook, f"{variable}: pandas")
        # A file that cannot be read is no reason not to start: the code will meet the same error.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            for code, frame in _read(files.workspace / name, name, task):
                table = tables.as_table(frame)
                if table and not _is_described(frame, notebook):
                    found.append((f"{variable} = {code}", table))
    share = limit // max(len(found), 1)
    lines = [
        f"{code}\ngives a {tables.describe_table('', table, task, values, share)}" for code, table in found
    ]
    return fit(redact("\n".join(["Files, which are not loaded yet:", *lines])), limit) if lines else ""


def _is_described(frame: Any, notebook: str) -> bool:
    variables = notebook.rpartition("Variables in the notebook:")[2]
    return all(mentions(variables, str(label)) for label in frame.columns[:8])


def _read(path: Path, name: str, task: str) -> Iterator[tuple[str, Any]]:
    import pandas as pd

    suffix, is_large = path.suffix.lower(), path.stat().st_size > MAX_BYTES
    if suffix in (".csv", ".tsv"):
        options = _csv_options(path)
        code = f"pd.read_csv({name!r}{''.join(f', {key}={value!r}' for key, value in options.items())})"
        frame = pd.read_csv(path, nrows=_FIRST_ROWS if is_large else None, **options)
        is_guess = not options.get("encoding", "utf").startswith("utf")
        remarks = ["the encoding is a guess"] * is_guess + ["only its start is described"] * is_large
        yield f"{code}  # {'; '.join(remarks)}" if remarks else code, frame
    elif is_large:
        return
    elif suffix == ".xlsx":
        with pd.ExcelFile(path) as book:
            sheets = [sheet for sheet in book.sheet_names if mentions(task, str(sheet))] or book.sheet_names
            for sheet in sheets[:MAX_SHEETS]:
                yield f"pd.read_excel({name!r}, sheet_name={sheet!r})", book.parse(sheet)
    elif suffix == ".parquet":
        yield f"pd.read_parquet({name!r})", pd.read_parquet(path)
    else:
        lines = suffix == ".jsonl"
        yield f"pd.read_json({name!r}{', lines=True' * lines})", pd.read_json(path, lines=lines)


def _csv_options(path: Path) -> dict[str, Any]:
    """What `pd.read_csv` must be told, beyond its defaults."""
    with path.open("rb") as file:
        start = b"".join(file.readlines(MAX_BYTES))
    encoding = encoding_of(start) or "utf-8"
    options: dict[str, Any] = {} if encoding == "utf-8" else {"encoding": encoding}
    text = start.decode(encoding, errors="replace")
    if "\ufffd" in text[:-1]:  # the last character may only be cut in two
        options["encoding_errors"] = "replace"
    separator = find_separator(re.sub(r"\r+\n?", "\n", text))
    # pandas would split at each space of the padding between columns.
    return options if separator in ", " else {"sep": separator, **options}
