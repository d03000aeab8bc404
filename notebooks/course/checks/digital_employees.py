"""The exercises of the lesson on digital employees."""

from collections.abc import Iterable
from typing import Any

import networkx as nx

import agentkernel as ak
from agentkernel.workplace import rehearsal, work_tasks
from agentkernel.workplace.day.rules import MECHANISMS
from agentkernel.workplace.day.run import DayRun

_FAILED = "T002"


def level_requests(switch: str) -> bool | str:
    if switch not in MECHANISMS:
        return f"Give one of these names, as a text: {', '.join(MECHANISMS)}."
    alone: dict[str, Any] = {switch: True}
    day = ak.Workday(tasks=work_tasks(3, short=True), model=rehearsal(), flat=True, **alone).start().finish()
    first, *_, last = day.calls.query("purpose == 'code'")["tokens_in"]
    if last > 1.5 * first:
        return f"With only {switch}, the Coder's request grows from {first} to {last} tokens in three tasks."
    return True


def blocked_tasks(names: Iterable[str], day: DayRun) -> bool | str:
    needs = day.board["needs"].to_dict()
    given = {names} if isinstance(names, str) else set(names)
    if strangers := given - set(needs):
        return f"{strangers.pop()!r} is not a task. Give a list of ids, such as ['T001', 'T004']."
    if _FAILED in given:
        return f"{_FAILED} itself is set aside, not blocked."
    blocked = nx.ancestors(nx.DiGraph(needs), _FAILED)
    if free := given - blocked:
        return f"{min(free)} could still be done: nothing that it needs depends on {_FAILED}."
    return given == blocked or "There are more. A task that needs a blocked task is blocked too."
