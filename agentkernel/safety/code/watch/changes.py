"""What an action did to files, as undo and rollback need to know it."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agentkernel.safety.code.effects import Touch
from agentkernel.world.files.names import relative

_WRITING = ("writes to", "replaces")


class FileChanges:
    def __init__(self, workspace: Path) -> None:
        self.touches: dict[Touch, None] = {}
        """Those that were let through, in order."""
        self.read: set[str] = set()
        self.has_unseen = False
        """Something ran whose writes cannot be seen."""
        self._workspace = workspace
        self._removed: set[Path] = set()
        """Paths that no snapshot holds, and that the action may have removed."""

    def add(self, touch: Touch, is_harmful: bool) -> None:
        self.touches[touch] = None
        if is_harmful and touch.verb in ("deletes", "moves", "may change"):
            self._removed.add(touch.real)

    def data(self, earlier: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        """The step's `wrote`, `copied` and `moved_in`. `earlier` is the data of the steps before it."""
        written = {touch.real for touch in self.touches if touch.real.is_relative_to(self._workspace)}
        outermost = [path for path in written if written.isdisjoint(path.parents)]
        sources = self._sources()
        copied = {
            name: str(source)
            for path, source in sources.items()
            if (name := self._name(path)) and not self._name(source) and source.exists()
        }
        found = {"copied": copied, "moved_in": self._names(self._moved_in(sources, earlier))}
        wrote = ["."] if self.has_unseen else self._names(outermost)
        return {"wrote": wrote} | {key: value for key, value in found.items() if value}

    def _sources(self) -> dict[Path, Path]:
        """Where each copied or moved path first came from."""
        sources: dict[Path, Path] = {}
        for touch in self.touches:
            if touch.source:
                source = Touch("moves", touch.source).real
                sources[touch.real] = sources.get(source, source)
        return sources

    def _moved_in(self, sources: dict[Path, Path], earlier: Iterable[Mapping[str, Any]]) -> set[Path]:
        def is_lost(path: Path) -> bool:
            return not self._removed.isdisjoint([path, *path.parents]) and not os.path.lexists(path)

        if not self._removed:  # only a removal needs the earlier steps, which may be many
            return set()
        known = {self._workspace / name: Path(source) for data in earlier for name, source in _copied(data)}
        sources = known | sources
        moved = {path for path, source in sources.items() if is_lost(source)}
        # What was read and then deleted may live on in any file that was written.
        read = {Path(os.path.realpath(path)) for path in self.read}
        if any(map(is_lost, read - set(sources.values()))):
            moved |= {touch.real for touch in self.touches if touch.verb.startswith(_WRITING)}
        if self.has_unseen:
            moved |= {self._workspace / path.name for path in self._removed if is_lost(path)}
        return set(filter(os.path.lexists, moved))

    def _names(self, paths: Iterable[Path]) -> list[str]:
        return sorted(filter(None, map(self._name, paths)))

    def _name(self, path: Path) -> str | None:
        return relative(path, self._workspace)


def _copied(data: Mapping[str, Any]) -> Iterable[tuple[str, str]]:
    copied = data.get("copied")
    return copied.items() if isinstance(copied, Mapping) else ()
