"""What the terminal and the tools both need, to watch an action in a turn's world."""

from typing import Any, cast

from agentkernel.agents.base import Turn
from agentkernel.agents.details import TurnDetails, turn_details
from agentkernel.safety import code
from agentkernel.world.files import Files


def judge(turn: Turn) -> code.Judge:
    variables: Any = turn.part("variable")
    return code.Judge(cast(Files, turn.part("file")), turn.is_users, lambda: variables.latest)


def parents(turn: Turn) -> code.Parents | None:
    folders = getattr(turn, "parent_folders", ())
    return code.Parents(cast(Files, turn.part("file")), folders) if folders else None


def changes(watch: code.Watch, turn: Turn) -> TurnDetails:
    """The files that the action changed."""
    return cast(TurnDetails, watch.files.data(map(turn_details, turn.steps)))


def done(watch: code.Watch) -> str:
    """What the action did that cannot be undone, worded to follow "it"."""
    words = "; ".join(code.describe(watch.done.elements()))
    return words + " (in a database, as far as it was committed)" * (" table " in words)
