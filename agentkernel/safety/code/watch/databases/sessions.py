"""Keeping SQLAlchemy's sessions and connections whole.

They hold changes that the database has not seen, and give up a transaction when a step of it is refused.
So the user's are guarded here, before SQLAlchemy begins that step.
"""

import sqlite3
from typing import Any
from weakref import WeakKeyDictionary

from agentkernel.safety.code.effects import irreversible
from agentkernel.safety.code.watch import hook
from agentkernel.safety.code.watch.databases.gate import Gate
from agentkernel.world.databases import sqlite

_VERBS = {"flush": "writes to", "commit": "commits", "rollback": "rolls back", "close": "rolls back"}

_left_by_team: WeakKeyDictionary[Any, set[Any]] = WeakKeyDictionary()
"""For a session that held only the team's changes when its code ended, the states of the changed objects."""


class SessionWatch:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._before: dict[Any, _Pending] = {}
        self._users: set[Any] = set()

    def __enter__(self) -> None:
        for held in self._gate.sessions:
            if hasattr(held, "flush"):
                self._before[held] = _Pending(held)
                has_changes = bool(_changed(held) - _left_by_team.get(held, set()))
                connections = [
                    each[0] for each in getattr(held.get_transaction(), "_connections", {}).values()
                ]
            else:
                has_changes, connections = False, [held]
            if has_changes or any(map(_has_users_transaction, connections)):
                self._users.add(held)
                for name in _VERBS.keys() & dir(held):
                    self._guard(held, name)

    def __exit__(self, *_: object) -> None:
        _left_by_team.update({each: _changed(each) for each in self._before.keys() - self._users})

    def roll_back(self) -> None:
        """Take the code's changes out of each session, and leave it fit for use."""
        for session, pending in self._before.items():
            has_only_new_rows = session not in self._users and not pending.flushed and _flushed(session)
            if has_only_new_rows or (pending.is_active and not session.is_active):
                session.rollback()
            if session.is_active:
                pending.restore()
            if session not in self._users:
                _left_by_team[session] = _changed(session)

    def _guard(self, held: Any, name: str) -> None:
        method, gate = getattr(held, name), self._gate

        def guarded(*arguments: Any, **keywords: Any) -> Any:
            if not gate.patches.is_active(guarded) or (name == "flush" and not _unflushed(held)):
                return method(*arguments, **keywords)
            engine = getattr(held, "engine", None) or getattr(held.bind, "engine", None)
            place = (engine and engine.url.database) or "its database"
            gate.require([irreversible(f"{_VERBS[name]} your open transaction on {place}")])
            gate.has_flushed_users_changes = True
            self._before.pop(held, None)
            with hook.listening(None):
                return method(*arguments, **keywords)

        gate.patches.replace(held, name, guarded)


class _Pending:
    """A session's changes, as they were at one time."""

    def __init__(self, session: Any) -> None:
        self.flushed, self.is_active = _flushed(session), session.is_active
        self._session, self._deleted, self._new = session, session.deleted, session.new
        self._values = {_state(item): (item, dict(vars(item))) for item in (*session.new, *session.dirty)}

    def restore(self) -> None:
        """Put back the changes that had not been flushed, and drop those that were made since."""
        session = self._session
        session.add_all(session.deleted - self._deleted)
        for item in (*session.new, *session.dirty):
            if _state(item) not in self._values and item in session:
                session.expunge(item) if item in session.new else session.expire(item)
        for state, (item, values) in self._values.items():
            for name in values.keys() & state.mapper.column_attrs.keys():
                if vars(item).get(name) is not values[name]:
                    setattr(item, name, values[name])
        session.add_all(item for item in self._new if _state(item).transient)
        for item in self._deleted:
            if _state(item).persistent:
                session.delete(item)


def _state(item: Any) -> Any:
    from sqlalchemy import inspect

    return inspect(item)


def _unflushed(session: Any) -> set[Any]:
    return set(map(_state, (*session.new, *session.dirty, *session.deleted)))


def _flushed(session: Any) -> set[Any]:
    transaction = session.get_transaction()
    return {state for kind in ("_new", "_dirty", "_deleted") for state in getattr(transaction, kind, ())}


def _changed(session: Any) -> set[Any]:
    return _unflushed(session) | _flushed(session)


def _has_users_transaction(connection: Any) -> bool:
    if connection.closed or connection.invalidated:
        return False
    raw = connection.connection.dbapi_connection
    return (
        isinstance(raw, sqlite3.Connection)
        and not sqlite.is_closed(raw)
        and sqlite.has_users_transaction(raw)
    )
