"""One pass over the workspace, shallow folders first, within the limits.

Each scan starts from the one before, so that coverage is stable: a file appears or disappears only when it
is really made or removed. Were it otherwise, undoing a step could delete a file that the step never touched.
"""

import os
import stat
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from agentkernel.core.errors import StoreFull
from agentkernel.core.parts import NO_ROOM, Entry
from agentkernel.core.store.chunks import CHUNK_BYTES, Chunks, digest
from agentkernel.world.databases import Unavailable
from agentkernel.world.files import databases, handles, rules
from agentkernel.world.files.forks import Link
from agentkernel.world.files.keys import holds_key, is_key_name
from agentkernel.world.files.names import ROOT, child, list_folder

_SECOND = 10**9
_CLOCK_TICK = _SECOND // 20
_WINDOWS_JUNCTION = 0xA0000003


@dataclass
class Survey:
    """What a scan found."""

    entries: dict[str, Entry] = field(default_factory=dict)
    listings: dict[str, list[str]] = field(default_factory=dict)
    """What is watched in each folder. For a folder with a problem, this is its last whole listing."""
    stats: dict[str, os.stat_result] = field(default_factory=dict)
    logs: dict[str, list[os.stat_result]] = field(default_factory=dict)
    """For a database, the status of its write-ahead log or journal. These have no entries of their own."""
    ignored: list[str] = field(default_factory=list)
    started: int = 0
    """In nanoseconds. At 0, the next scan reads every file again."""


class Scan:
    def __init__(
        self,
        workspace: Path,
        store: str | None,
        chunks: Chunks,
        links: Mapping[str, Link],
        last: Survey,
        own_new_notebooks: bool,
    ) -> None:
        """`own_new_notebooks` says that a notebook which has just appeared was made by an action."""
        self._own_new_notebooks = own_new_notebooks
        self._workspace, self._store, self._chunks, self._links = workspace, store, chunks, links
        self._prefix = f"{workspace}{os.sep}"
        self._last = last
        self._survey = Survey(started=time.time_ns())
        self._entries_left = rules.MAX_ENTRIES
        self._probes_left = 5 * rules.MAX_ENTRIES  # names read only to find that their folder is too large
        self._bytes_left = rules.MAX_TOTAL_BYTES
        self._folders: deque[tuple[str, str | None]] = deque()
        self._unread: list[str] = []
        self._sidecars: dict[str, os.stat_result] = {}
        # A rename keeps the inode and the time, and must not make what was left out look new.
        self._left_out = {
            _identity(status): problem
            for name, status in last.stats.items()
            if (problem := last.entries[name].problem) and problem not in rules.TEMPORARY
        }

    def run(self) -> Survey:
        try:
            self._survey.stats[ROOT] = self._workspace.stat()
        except FileNotFoundError:
            return self._survey
        self._folders.append((ROOT, None))
        while self._folders:
            self._visit(*self._folders.popleft())
        if ROOT not in self._survey.entries:
            del self._survey.stats[ROOT]
        try:
            for name in sorted(self._unread, key=lambda name: not self._was_covered(name)):
                self._survey.entries[name] = self._read(name, self._survey.stats[name])
        finally:
            handles.close_idle()
        handles.note_paths(self._prefix, self._survey.stats | self._sidecars)
        return self._survey

    def _visit(self, folder: str, problem: str | None) -> None:
        status = self._survey.stats[folder]
        listing = problem or self._old_problem(folder, status) or self._list(folder, status)
        if isinstance(listing, str):
            quiet = listing == rules.ENVIRONMENT  # importing a package writes there
            self._survey.entries[folder] = (
                Entry("environment", problem=listing) if quiet else _uncovered(status, listing)
            )
            listing = self._last.listings.get(folder, [])
        elif folder != ROOT:
            # The owner's bits are left out, so that a restored folder can always be filled and deleted.
            mode = stat.S_IMODE(status.st_mode) & 0o777 | 0o700
            self._survey.entries[folder] = Entry(f"folder {mode:o}", detail={"mode": mode})
        self._survey.listings[folder] = listing
        self._entries_left -= len(listing)
        reserved = self._reserved(listing) if folder == ROOT else {}
        for base in [base for base in listing if not self._is_sidecar(child(folder, base))]:
            self._look_at(child(folder, base), base, reserved.get(base))

    def _list(self, folder: str, status: os.stat_result) -> list[str] | str:
        """The names in a folder, or the reason to leave it out."""
        if folder.count("/") > rules.MAX_DEPTH:
            return f"lies more than {rules.MAX_DEPTH} folders deep"
        if getattr(status, "st_reparse_tag", 0) == _WINDOWS_JUNCTION and folder != ROOT:
            return "is a junction to another folder"
        limit = max(0, min(rules.MAX_FOLDER_ENTRIES, self._entries_left, self._probes_left))
        try:
            listing = list_folder(self._prefix + folder, limit + 1)
        except OSError as error:
            return f"cannot be read ({error.strerror})"
        if len(listing) <= limit:
            return rules.ENVIRONMENT if folder != ROOT and rules.is_environment(listing) else listing
        self._probes_left -= len(listing)
        if limit == rules.MAX_FOLDER_ENTRIES:
            return f"holds more than {limit:,} entries"
        return f"lies beyond the workspace's first {rules.MAX_ENTRIES:,} entries"

    def _reserved(self, listing: list[str]) -> dict[str, str]:
        """What is not the user's work, where the workspace is itself an environment or a home folder."""
        if rules.is_environment(listing):
            return dict.fromkeys(filter(rules.is_environment_part, listing), rules.ENVIRONMENT)
        if self._workspace == _resolved(os.path.expanduser("~")):  # noqa: PTH111
            return dict.fromkeys(filter(rules.is_program_data, listing), "holds other programs' settings")
        return {}

    def _look_at(self, name: str, base: str, problem: str | None) -> None:
        if rules.is_ignored(base) or name == self._store:
            self._survey.ignored.append(name)
            return
        path = self._prefix + name
        try:
            status = os.lstat(path)
            target = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None  # noqa: PTH115
        except FileNotFoundError:
            return
        except OSError as error:
            was_folder = name + "/" in self._last.entries
            self._survey.entries[name + "/" * was_folder] = Entry(
                "unreadable", problem=f"cannot be read ({error.strerror})"
            )
            return
        problem = problem or (rules.HOLDS_KEYS if is_key_name(base) else None)
        if target is not None:
            self._add_link(name, target)
        elif stat.S_ISDIR(status.st_mode):
            self._survey.stats[name + "/"] = status
            self._folders.append((name + "/", problem))
        else:
            self._survey.stats[name] = status
            self._add_file(name, status, problem)

    def _add_link(self, name: str, target: str) -> None:
        link = self._links.get(name)
        if link is None or link.target != target.removeprefix("\\\\?\\"):
            self._survey.entries[name] = Entry(
                digest(b"link " + os.fsencode(target)), detail={"link": target}
            )
        elif link.entry is None:
            self._survey.ignored.append(name)
        else:
            self._survey.entries[name + "/" * link.is_folder] = link.entry

    def _add_file(self, name: str, status: os.stat_result, problem: str | None) -> None:
        entries = self._survey.entries
        if name.endswith(".ipynb") and not self._is_own_notebook(name):
            # The digest never changes, or every autosave would count as the run's doing.
            entries[name] = Entry("notebook", problem="is a notebook, which may be open")
        elif problem := problem or _unfit(status):
            entries[name] = _uncovered(status, problem)
        elif self._is_unchanged(name, status):
            entries[name] = self._last.entries[name]
            self._bytes_left -= 0 if entries[name].problem else status.st_size
        elif name not in self._last.entries and (problem := self._left_out.get(_identity(status))):
            entries[name] = _uncovered(status, problem)
        else:
            self._unread.append(name)

    def _read(self, name: str, status: os.stat_result) -> Entry:
        if status.st_size > self._bytes_left:
            total = rules.MAX_TOTAL_BYTES // rules.MB
            return _uncovered(status, f"does not fit in the {total} MB of files that a snapshot keeps")
        if any(log.st_size > rules.MAX_LOG_BYTES for log in self._survey.logs.get(name, ())):
            return _uncovered(status, f"has a log of more than {rules.MAX_LOG_BYTES // rules.MB} MB")
        path, content = self._workspace / name, None
        try:
            data = handles.read_bytes(path, status.st_size, batched=True)
            if engine := databases.engine_of(data):
                data, content = databases.read(path, engine)
        except OSError as error:
            return _uncovered(status, f"cannot be read ({error.strerror})")
        except Unavailable as problem:
            return _uncovered(status, str(problem))
        if holds_key(data):
            return _uncovered(status, rules.HOLDS_KEYS)
        entry = self._store_file(name, data, status.st_mode & 0o777, content)
        self._bytes_left -= 0 if entry.problem else len(data)
        return entry

    def _store_file(self, name: str, data: bytes, mode: int, content: str | None) -> Entry:
        """`content` is the digest of a database's data, which other bytes may hold as well."""
        view = memoryview(data)
        pieces = [view[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES)]
        keys = [digest(piece) for piece in pieces]
        found = digest(f"{mode} {content or keys}".encode())
        detail = {"mode": mode, "summary": f"{len(data):,} bytes"}
        if content:
            if self._last.started and self._was_covered(name) and self._last.entries[name].digest == found:
                return self._last.entries[name]
            # Older snapshots know a database by this.
            detail["digest_of_bytes"] = digest(f"{mode} {keys}".encode())
        try:
            self._chunks.put_all(dict(zip(keys, pieces, strict=True)))
        except StoreFull:
            return Entry(found, problem=NO_ROOM)
        return Entry(found, tuple(keys), detail)

    def _is_sidecar(self, name: str) -> bool:
        """Whether this is a database's log, journal or index. Notes the status of those that hold data."""
        if not (split := databases.split_sidecar(name)):
            return False
        main, suffix = split
        if databases.engine_at(self._workspace / main) != databases.SIDECARS[suffix]:
            return False
        with suppress(OSError):
            status = self._sidecars[name] = os.lstat(self._prefix + name)
            if suffix in databases.LOGS:
                self._survey.logs.setdefault(main, []).append(status)
        return True

    def _old_problem(self, folder: str, status: os.stat_result) -> str | None:
        entry = self._last.entries.get(folder)
        return entry.problem if entry else self._left_out.get(_identity(status))

    def _was_covered(self, name: str) -> bool:
        return name in self._last.entries and not self._last.entries[name].problem

    def _is_own_notebook(self, name: str) -> bool:
        own = self._was_covered(name) if name in self._last.entries else self._own_new_notebooks
        return own and not rules.was_opened(self._workspace / name)

    def _is_unchanged(self, name: str, status: os.stat_result) -> bool:
        if name not in self._last.stats:
            return False
        old = [self._last.stats[name], *self._last.logs.get(name, ())]
        new = [status, *self._survey.logs.get(name, ())]
        if list(map(_signature, old)) != list(map(_signature, new)):
            return False
        if problem := self._last.entries[name].problem:
            return problem not in rules.TEMPORARY
        return self._last.started > 0 and all(map(self._was_settled, new))

    def _was_settled(self, status: os.stat_result) -> bool:
        """A second write within one tick of the file system's clock leaves the times as they were."""
        tick = _CLOCK_TICK if status.st_mtime_ns % (_SECOND // 100) else 2 * _SECOND
        return all(abs(self._last.started - time) > tick for time in (status.st_mtime_ns, status.st_ctime_ns))


@cache
def _resolved(home: str) -> Path:
    return Path(os.path.realpath(home))


def size_of(entry: Entry) -> int:
    """The bytes that restoring it writes."""
    return int(entry.detail.get("summary", "0").split()[0].replace(",", ""))


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino, status.st_mode


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mtime_ns, status.st_size


def _unfit(status: os.stat_result) -> str | None:
    if not stat.S_ISREG(status.st_mode):
        return "is a pipe, a socket or a device"
    if status.st_size > rules.MAX_FILE_BYTES:
        return f"is larger than {rules.MAX_FILE_BYTES // rules.MB} MB"
    return None


def _uncovered(status: os.stat_result, problem: str) -> Entry:
    return Entry(f"stat {status.st_size} {status.st_mtime_ns} {status.st_mode:o}", problem=problem)
