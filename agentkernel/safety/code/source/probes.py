"""Checking that code which raised nothing wrote the files that it plainly meant to."""

from collections.abc import Collection, Sequence
from pathlib import Path

from agentkernel.safety.code.effects import Effect, Touch, stamp


class Probe:
    """Made before the code runs, from the effects that were read in it."""

    def __init__(self, effects: Sequence[Effect]) -> None:
        self._read = [effect for effect in effects if isinstance(effect, Touch) and effect.path]
        self._before = {
            touch.real: stamp(touch.real) for touch in self._read if touch.expected and not touch.is_idle()
        }

    def unwritten(self, seen: Collection[Touch] | None) -> list[Path]:
        """`seen` is what a watch saw of the run, if there was one."""
        touches = [*self._read, *(seen or ())]
        removed = [touch.real for touch in touches if touch.verb in ("deletes", "moves", "may change")]
        opened = {touch.real for touch in seen or ()}
        missing = []
        for path, before in self._before.items():
            if any(map(path.is_relative_to, removed)):
                continue
            # numpy and matplotlib add the suffix that a name lacks.
            suffixed = [Path(f"{path}.{suffix}") for suffix in ("npy", "npz", "png", "pdf", "svg")]
            now = stamp(path)
            is_stale = now == before and seen is not None and path not in opened and not path.is_dir()
            if (now is None or is_stale) and not any(map(stamp, suffixed)):
                missing.append(path)
        return missing
