"""How much a store may still take: its limit, the room that it leaves on the disk, and its reserve file."""

import math
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from agentkernel.core.errors import StoreFull, UsageError
from agentkernel.core.store import layout

DEFAULT_LIMIT = "20GB"
RESERVE_BYTES = 1 << 20

# What is left free of the disk: a share of it, up to a number of bytes. Large values stop first.
_FREE_OF_LARGE_VALUES = (1 / 8, 10**9)
_FREE_OF_SMALL_VALUES = (1 / 16, 32 * 10**6)
_FREE_OF_STEPS = (1 / 32, 16 * 10**6)
_LARGE_SHARE_OF_LIMIT = 0.95
_SMALL_BYTES = 1 << 16
_MEASURING_SHARE = 0.02  # of the time, at most, goes into adding up the store's files
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


def limit() -> int:
    """The most that a store may hold, in bytes."""
    text = os.environ.get("AGENTKERNEL_STORE_LIMIT") or DEFAULT_LIMIT
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([kmgt]?)b?", text.strip().lower())):
        raise UsageError(f"AGENTKERNEL_STORE_LIMIT takes a size such as 500MB or 50GB, not {text!r}.")
    return int(float(match[1]) * _UNITS[match[2]])


class Space:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._size = 0
        self._measure_at = 0.0

    def free(self) -> int:
        """The bytes that are free on the disk."""
        return int(min(self._beyond((0, 0)), 1 << 62))

    def available(self) -> int:
        """The size of the largest value that would fit."""
        if (started := time.monotonic()) >= self._measure_at:
            self._size = layout.size(self._folder)
            self._measure_at = started + (time.monotonic() - started) / _MEASURING_SHARE
        small = min(limit() - self._size, self._beyond(_FREE_OF_SMALL_VALUES), _SMALL_BYTES)
        large = min(limit() * _LARGE_SHARE_OF_LIMIT - self._size, self._beyond(_FREE_OF_LARGE_VALUES))
        return int(max(small, large, 0))

    def add(self, size: int) -> None:
        """Count bytes that were written since the store was last measured."""
        self._size += size

    def remeasure(self) -> None:
        self._measure_at = 0.0

    def full(self) -> StoreFull:
        """The error for data that does not fit, which names the cause."""
        if limit() * _LARGE_SHARE_OF_LIMIT - self._size < self._beyond(_FREE_OF_LARGE_VALUES):
            cause = f"its limit is {limit() / 1e6:,.0f} MB. Raise AGENTKERNEL_STORE_LIMIT"
        else:
            cause = f"its disk has only {self.free() / 1e6:,.1f} MB free. Free some space"
        return StoreFull(f"The store in {self._folder} is full: {cause}, or remove runs with ak.delete().")

    def check_room_for_step(self, size: int) -> None:
        if size > self._beyond(_FREE_OF_STEPS):
            raise self.full()

    def tend_reserve(self) -> None:
        """Give up the reserve file on a disk that is all but full, and make it again once there is room.

        SQLite needs some room even to delete, so without it a full disk could never be cleared.
        """
        path, free = self._folder / layout.RESERVE, self.free()
        with suppress(OSError):
            if free < RESERVE_BYTES // 2:
                path.unlink()
            elif free > RESERVE_BYTES * 3 and not path.exists():
                layout.create_private(path, os.urandom(RESERVE_BYTES))  # which no file system can compress

    def _beyond(self, kept_free: tuple[float, int]) -> float:
        try:
            total, _, free = shutil.disk_usage(self._folder)
        except OSError:
            total = free = 0
        share, most = kept_free
        return free - min(total * share, most) if total else math.inf  # some file systems give no size
