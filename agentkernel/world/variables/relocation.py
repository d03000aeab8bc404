"""Absolute paths in variables follow the variables into a fork's folder, and back at a checkout."""

import os
import re
from pathlib import Path, PurePath
from typing import Any

from agentkernel.world.files.forks import MIRRORED_LEVELS


class Relocation:
    """Points at `workspace` the paths under `origin`, the user's folder, and under any fork's copy of it."""

    def __init__(self, origin: Path, store: Path, workspace: Path) -> None:
        self.origin = origin
        self._workspace = str(workspace)
        tail = str(Path(*origin.parts[1:][-MIRRORED_LEVELS:]))
        forks = f"{store / 'forks'}{os.sep}"
        separator = re.escape(os.sep)
        folders = [rf"{re.escape(forks)}\w+{separator}\w+{separator}{re.escape(tail)}"]
        self._markers = [os.fsencode(forks), store.name.encode()]
        if workspace != origin and origin.name:
            folders.append(rf"(?!{re.escape(str(store))}(?:{separator}|$)){re.escape(str(origin))}")
            self._markers.append(os.fsencode(origin.name))
        self._pattern = re.compile(rf"(?<![\w.~-])(?:{'|'.join(folders)})(?={separator}|$)")

    def may_apply(self, pickled: bytes) -> bool:
        return any(marker in pickled for marker in self._markers)

    def substitute(self, _: int, value: Any) -> Any:
        if type(value) is str and os.sep in value:
            return self._moved(value)
        if issubclass(type(value), PurePath) and (moved := self._moved(str(value))) != str(value):
            return type(value)(moved)
        return value

    def _moved(self, text: str) -> str:
        return self._pattern.sub(lambda _: self._workspace, text)
