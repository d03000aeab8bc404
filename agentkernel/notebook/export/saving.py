"""Writes an export with a digest of itself, so that an edited one is never overwritten."""

import json
import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from agentkernel.core.atomic_write import draft_of
from agentkernel.core.errors import ConflictError
from agentkernel.core.store.chunks import digest

_PAGE_MARK = b"<!-- agentkernel export "


def inputs_folder(notebook: Path) -> Path:
    return notebook.with_name(f"{notebook.stem}_inputs")


def save_page(path: Path, html: str, overwrite: bool) -> None:
    old = _read(path)
    is_ours = old is not None and old == _marked(old.rpartition(_PAGE_MARK)[0])
    _write({path: _marked(html.encode())}, {path} if is_ours else set(), overwrite)


def save_notebook(path: Path, notebook: Any, files: Mapping[str, bytes], overwrite: bool) -> None:
    import nbformat

    folder = inputs_folder(path)
    digests = {name: digest(data) for name, data in files.items()}
    notebook.metadata.agentkernel |= {"cells": _digest_of(notebook.cells), "files": digests}
    contents = {folder / name: data for name, data in files.items()}
    contents[path] = f"{nbformat.writes(notebook)}\n".encode()
    ours = _unedited(path)
    _write(contents, ours, overwrite)
    for stale in ours - contents.keys():
        stale.unlink()


def _marked(page: bytes) -> bytes:
    return page + _PAGE_MARK + f"{digest(page)} -->\n".encode()


def _digest_of(cells: list[Any]) -> str:
    """Digest a notebook, ignoring what running and saving it changes."""
    return digest(json.dumps(["".join(cell["source"]) for cell in cells]).encode())


def _unedited(path: Path) -> set[Path]:
    """The files of an earlier export to `path` that are as it left them."""
    try:
        earlier = json.loads(_read(path) or "")
        marks = earlier["metadata"]["agentkernel"]
        found = {path} if marks["cells"] == _digest_of(earlier["cells"]) else set()
        listed = (file for file in inputs_folder(path).glob("*") if file.name in marks["files"])
        return found | {file for file in listed if digest(_read(file) or b"") == marks["files"][file.name]}
    except (ValueError, KeyError, TypeError):
        return set()


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _write(contents: Mapping[Path, bytes], ours: set[Path], overwrite: bool) -> None:
    for path, data in contents.items():
        if os.path.lexists(path) and not overwrite and path not in ours and _read(path) != data:
            raise ConflictError(
                f"{path} exists, and is not an export as it was written. Nothing was changed. "
                "Choose another name, or pass overwrite=True."
            )
    # All is on the disk before anything is replaced, so a full disk leaves the earlier export whole.
    with ExitStack() as drafts:
        for path, data in reversed(list(contents.items())):  # the last to be entered is replaced first
            drafts.enter_context(draft_of(path)).write_bytes(data)
