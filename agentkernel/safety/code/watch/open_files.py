"""Seeing writes to files that were open before the code began, which raise no audit event."""

import sys
from functools import partial

from agentkernel.safety.code.effects import stamp
from agentkernel.safety.code.watch import hook
from agentkernel.safety.code.watch.events import OPEN_FILE
from agentkernel.safety.code.watch.patches import Patches
from agentkernel.world.files import writers


class OpenFiles:
    def __init__(self) -> None:
        self.changed: list[str] = []
        """Afterwards, the files that changed, other than through Python on a thread that is not watched."""
        self._patches = Patches()
        self._others: set[str] = set()

    def __enter__(self) -> None:
        held = writers.open_for_writing()  # a database is watched at its connection instead
        self._stamps = {path: stamp(path) for _, path in held}
        for path, file in writers.file_objects(held):
            for method in ("write", "writelines", "truncate"):
                self._patches.wrap(file, method, partial(self._announce, path))

    def __exit__(self, *_: object) -> None:
        self._patches.remove()
        self.changed = [
            path for path, old in self._stamps.items() if path not in self._others and stamp(path) != old
        ]

    def _announce(self, path: str, *_: object) -> None:
        if hook.listener() is None:
            self._others.add(path)
        else:
            sys.audit(OPEN_FILE, path)
