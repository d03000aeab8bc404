"""What the terminal and the tools both need, to watch an action in a turn's world."""

import io
from typing import Any, cast

from agentkernel.agents.base import Turn
from agentkernel.agents.details import TurnDetails, details_of
from agentkernel.safety import code
from agentkernel.world.files import Files

_FILES = (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.BufferedRandom, io.FileIO)


def judge(turn: Turn) -> code.Judge:
    variables: Any = turn.part("variable")

    def is_users(name: str) -> bool:
        return turn.is_users(name) and not _is_spent(turn.namespace.get(name))

    return code.Judge(cast(Files, turn.part("file")), is_users, lambda: variables.latest)


def _is_spent(value: Any) -> bool:
    """Whether it is a closed file, or a CSV reader or writer: no snapshot holds one, and none is missed."""
    kind = type(value)
    return value.closed if kind in _FILES else kind.__module__ in ("csv", "_csv")


def parents(turn: Turn) -> code.Parents | None:
    folders = getattr(turn, "parent_folders", ())
    return code.Parents(cast(Files, turn.part("file")), folders) if folders else None


def changes(watch: code.Watch, turn: Turn) -> TurnDetails:
    """The files that the action changed."""
    return cast(TurnDetails, watch.files.data(map(details_of, turn.steps)))


def done(watch: code.Watch) -> str:
    """What the action did that cannot be undone, worded to follow "it"."""
    words = "; ".join(code.describe(watch.done.elements()))
    return words + " (in a database, as far as it was committed)" * (" table " in words)
