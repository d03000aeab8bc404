"""Seeing writes to SQLite, which are made in C, by way of each connection's authorizer."""

import os
import sqlite3
import sys
import threading
import uuid
import weakref
from contextlib import closing, suppress
from functools import partial
from types import FrameType
from typing import Any
from urllib.parse import parse_qs, urlsplit

from agentkernel.core.store.database import Database
from agentkernel.safety.code.effects import Effect, Touch, irreversible
from agentkernel.safety.code.watch import hook, origins
from agentkernel.safety.code.watch.databases.gate import Gate, file_write, from_here, named
from agentkernel.world.databases import Unavailable, sqlite


def _codes(actions: str) -> frozenset[int]:
    return frozenset(getattr(sqlite3, f"SQLITE_{action}") for action in actions.split())


_CREATES_TEMP = _codes("CREATE_TEMP_TABLE CREATE_TEMP_VIEW")
_CREATES = _codes("CREATE_TABLE CREATE_VIEW CREATE_INDEX")
_TABLE_FIRST = _codes(
    "INSERT UPDATE DELETE ANALYZE CREATE_TABLE CREATE_VIEW CREATE_VTABLE DROP_TABLE DROP_VIEW DROP_VTABLE "
    "DROP_TEMP_TABLE DROP_TEMP_VIEW"
)
_TABLE_SECOND = _codes("ALTER_TABLE CREATE_INDEX CREATE_TRIGGER DROP_INDEX DROP_TRIGGER")
# Creating and dropping also change these, and reading a virtual table "updates" the first.
_OWN_TABLES = ("sqlite_master", "sqlite_temp_master", "sqlite_stat1", "sqlite_stat4")
_LASTING_PRAGMAS = (
    *("user_version", "application_id", "journal_mode", "schema_version", "auto_vacuum", "writable_schema"),
)
# These end transactions by reflex: pandas after a query fails, and a pool when a connection comes back.
_TIDIERS = ("pandas.", "sqlalchemy.pool.")
# The methods that change a database without asking its authorizer.
_UNAUTHORIZED = ("backup", "blobopen", "close", "deserialize")
_HANDOVER_SECONDS = 0.2

_quiet: tuple[list[int], list[weakref.ref[Database]]] | None = None
"""The connection classes' reference counts when only our stores had connections, and those stores."""


class SQLiteWatch:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._supervisors: list[_Supervisor] = []

    def __enter__(self) -> None:
        for connection in _users_connections(is_sure=bool(self._gate.holders)):
            self._supervise(connection, is_new=False)
        if self._supervisors:
            self._gate.patches.wrap_aliases([self._gate.namespace])

    def __exit__(self, *_: object) -> None:
        for supervisor in self._supervisors:
            supervisor.stop()
        self._supervisors = [supervisor for supervisor in self._supervisors if supervisor.left_open]

    def opened(self, connection: sqlite3.Connection) -> None:
        """A new connection is announced just before it can be used, so this waits for the call's return."""
        previous = sys.getprofile()
        if previous is not None and not callable(previous):  # a profiler in C, which could not be put back
            self._gate.require([irreversible("uses SQLite under a profiler, where writes cannot be seen")])
            return

        def returned(frame: FrameType, event: str, argument: Any) -> None:
            if sqlite.is_usable(connection):
                sys.setprofile(previous)
                self._supervise(connection, is_new=True)

        sys.setprofile(returned)

    def roll_back(self) -> None:
        while self._supervisors:
            with suppress(sqlite3.Error, Unavailable):
                sqlite.end_teams_transaction(self._supervisors.pop().connection)

    def _supervise(self, connection: sqlite3.Connection, is_new: bool) -> None:
        with suppress(sqlite3.Error):  # it is closed, or belongs to another thread
            self._supervisors.append(_Supervisor(connection, self._gate, is_new))
        for method in _UNAUTHORIZED if len(self._supervisors) == 1 else ():
            self._gate.patches.wrap(sqlite3.Connection, method, partial(self._on_call, method))

    def _on_call(self, method: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        connection, database = arguments[0], keywords.get("name", "main")
        if method == "backup":
            connection, database = keywords.get("target", arguments[-1]), "main"
        supervisor = next((each for each in self._supervisors if each.connection is connection), None)
        if supervisor and sqlite.is_usable(connection) and not keywords.get("readonly"):
            effects = supervisor.closing() if method == "close" else supervisor.write(None, database)
            self._gate.require(effects)


class _Supervisor(sqlite.WrappingAuthorizer):
    """Is a connection's authorizer for a while, and asks the one that it had first."""

    def __init__(self, connection: sqlite3.Connection, gate: Gate, is_new: bool) -> None:
        self.connection, self._gate, self._is_new = connection, gate, is_new
        self.left_open = False
        self._variables = [name for held, name in gate.holders if held is connection]
        self._is_users_transaction = sqlite.has_users_transaction(connection)
        self._began_in_transaction = connection.in_transaction
        self._changes = connection.total_changes
        self._attached: list[str | None] = []
        self._own: set[str | None] = set()
        """The temporary tables and the savepoints that the code has made."""
        self._savepoint: str | None = None
        self._has_written = self._skipped_end = self._is_shared = self._is_stopping = False
        self._stopped = threading.Event()
        with sqlite.unrestricted(connection):
            self._files = sqlite.files(connection)
            if connection.in_transaction:
                with suppress(sqlite3.OperationalError):
                    sqlite.query(connection, f"SAVEPOINT {(name := f'agentkernel_{uuid.uuid4().hex}')}")
                    self._savepoint = name
        self.wrapped = sqlite.swap_authorizer(connection, self)

    def __call__(self, action: int, first: Any, second: Any, database: Any, trigger: Any) -> int:
        verdict = (
            self.wrapped(action, first, second, database, trigger) if self.wrapped else sqlite3.SQLITE_OK
        )
        if self._is_stopping:
            self._hand_back()
            return verdict
        caller = sys._getframe().f_back
        self._is_shared |= not self._gate.is_teams_thread()
        if verdict == sqlite3.SQLITE_DENY or (caller and origins.name_of(caller).startswith("agentkernel.")):
            return verdict
        if action == sqlite3.SQLITE_TRANSACTION and self._skips(first, caller):
            return sqlite3.SQLITE_IGNORE
        if not self._allows(self._effects(action, first, second, database)):
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_TRANSACTION and first != "BEGIN":
            self._is_users_transaction = self._began_in_transaction = False
        return verdict

    def _allows(self, effects: list[Effect]) -> bool:
        """A bridged agent waits here for approval, while its world is snapshotted."""
        if not effects:
            return True
        notes = sqlite.notes(self.connection)
        notes.is_busy = True
        try:
            return self._gate.allows(effects)
        finally:
            notes.is_busy = False

    def stop(self) -> None:
        self._is_stopping = True
        # Setting an authorizer would deadlock with a thread that is about to call it, so let that one do it.
        if self._is_shared and self._stopped.wait(_HANDOVER_SECONDS):
            return
        with suppress(sqlite3.Error):
            self._hand_back()
            notes, changes = sqlite.notes(self.connection), self.connection.total_changes
            is_users = self._is_users_transaction or self._is_shared or self._gate.has_flushed_users_changes
            is_teams = self.connection.in_transaction and not is_users
            notes.team_changes = changes if is_teams else None
            self.left_open = is_teams and not self._began_in_transaction
            if self._savepoint and self._has_written:
                if notes.savepoints and notes.savepoints[-1][1] != self._changes:
                    notes.savepoints.clear()  # going back further would take the user's writes too
                notes.savepoints.append((self._savepoint, changes))
            elif self._savepoint and not self._own:
                with sqlite.unrestricted(self.connection):
                    sqlite.query(self.connection, f"RELEASE {self._savepoint}")

    def _hand_back(self) -> None:
        if self in sqlite.callbacks(self.connection):  # or else the code has set one of its own
            self.connection.set_authorizer(self)  # this discards the statements that were compiled under it
            self.connection.set_authorizer(self.wrapped)
        self._stopped.set()

    def _skips(self, operation: str, caller: FrameType | None) -> bool:
        """Whether to leave out a library's commit or rollback, so that the user's transaction survives."""
        if operation == "BEGIN":  # without autocommit, Python begins again at once
            skipped, self._skipped_end = self._skipped_end, False
            return skipped
        names = map(origins.name_of, origins.library_frames(caller))
        self._skipped_end = (
            self._is_users_transaction
            and self._gate.is_teams_thread()
            and not (self._has_written and operation == "COMMIT")
            and any(name.startswith(_TIDIERS) for name in names)
        )
        return self._skipped_end

    def _effects(self, action: int, first: Any, second: Any, database: Any) -> list[Effect]:
        if action in _CREATES_TEMP or (action == sqlite3.SQLITE_SAVEPOINT and first == "BEGIN"):
            self._own.add(second or first)
        elif action in (sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT):
            if self._is_users_transaction and first != "BEGIN" and second not in self._own:
                verb = "rolls back" if first == "ROLLBACK" else "commits"
                return [irreversible(f"{verb} your open transaction on {self._name}")]
        elif action == sqlite3.SQLITE_ATTACH:
            path = None if first is None else sqlite.file_named(first) or ""
            self._attached.append(path and from_here(path))
            return [Touch("creates", self._attached[-1])] if path is None or file_of(first) else []
        elif action == sqlite3.SQLITE_DETACH and self._files.get(first) == "":
            return self.write(None, first)
        elif action == sqlite3.SQLITE_PRAGMA and second is not None and first.lower() in _LASTING_PRAGMAS:
            if not self._is_so_already(database or "main", f"PRAGMA {first}", second):
                return self.write(None, database or "main")
        elif action in _CREATES and self._is_so_already(database, "SELECT name FROM sqlite_master", first):
            return []
        elif action in _TABLE_SECOND:
            return self.write(second, first if action == sqlite3.SQLITE_ALTER_TABLE else database)
        elif action in _TABLE_FIRST and first not in _OWN_TABLES:
            return self.write(first, database)
        return []

    def _is_so_already(self, database: str, query: str, value: str) -> bool:
        """Whether `query` finds `value` in the file, so that a statement which sets it up does nothing."""
        if self._has_written or self.connection.in_transaction or not (path := self._files.get(database)):
            return False
        # An authorizer may not use its own connection.
        with (
            suppress(sqlite3.Error),
            hook.listening(None),
            closing(sqlite.open_existing(path)) as other,
        ):
            return value.lower() in (str(found).lower() for (found,) in other.execute(query))
        return False

    def closing(self) -> list[Effect]:
        if self._is_users_transaction and self.connection.in_transaction:
            return [irreversible(f"closes {self._name}, which ends your open transaction")]
        return [] if self._files["main"] else self.write(None, "main")

    def write(self, table: str | None, database: str) -> list[Effect]:
        if database == "temp" and table in self._own:
            return []
        self._has_written = True
        effects: list[Effect] = []
        if self._is_users_transaction:
            effects.append(irreversible(f"writes to {named(table)} your open transaction on {self._name}"))
        if database == "temp" or self._files.get(database) == "":
            is_stored = sqlite.notes(self.connection).is_stored
            return effects + (
                [] if self._is_new else self._gate.memory_write(table, self._variables, is_stored)
            )
        paths = [self._files[database]] if database in self._files else self._attached
        if database not in self._files and database.startswith("vacuum_"):
            return []  # its file was judged when it was attached
        return effects + [effect for path in paths if path != "" for effect in file_write(table, path)]

    @property
    def _name(self) -> str:
        return self._files["main"] or f"the in-memory database {' '.join(self._variables[:1])}".strip()


def file_of(name: Any) -> str | None:
    """The file that opening this database would create, if it is missing."""
    name = os.fsdecode(name)
    is_uri = name.startswith("file:")
    creates = not is_uri or parse_qs(urlsplit(name).query).get("mode", ["rwc"]) == ["rwc"]
    return sqlite.file_named(name) if creates else None


def _users_connections(is_sure: bool) -> list[sqlite3.Connection]:
    """Finding them means going through all objects, so it is skipped while none can have been made."""
    global _quiet
    counts = list(map(sys.getrefcount, sqlite.classes()))  # each instance refers to its class
    if not is_sure and _quiet and _quiet[0] == counts and all(store() for store in _quiet[1]):
        return []
    found: list[Any] = sqlite.instances([*sqlite.classes(), Database])
    stores = [item for item in found if type(item) is Database]
    ours = {id(held) for store in stores for held in (store, *vars(store).values())}
    users = [item for item in found if id(item) not in ours]
    _quiet = None if users else (counts, list(map(weakref.ref, stores)))
    return users
