"""The exercises of the lesson on digital employees."""

import re
from collections.abc import Iterable
from typing import Any

import networkx as nx
import pandas as pd

import agentkernel as ak
from agentkernel.workplace import rehearsal, work_tasks
from agentkernel.workplace.day.rules import MECHANISMS

_FAILED = "T002"


def level_requests(switch: object) -> bool | str:
    if not isinstance(switch, str) or switch not in MECHANISMS:
        return f"Give the switch's name in quotes. It is one of these: {', '.join(MECHANISMS)}."
    alone: dict[str, Any] = {switch: True}
    day = ak.Workday(tasks=work_tasks(2, short=True), model=rehearsal(), flat=True, **alone).start().finish()
    first, second = day.calls.query("purpose == 'code'")["tokens_in"]
    if second > 1.2 * first:
        return f"With only {switch}, the Coder's request grows from {first} to {second} tokens in two tasks."
    return True


def blocked_tasks(answer: object) -> bool | str:
    needs = {task.id: list(task.needs) for task in work_tasks(5)}
    given = _ids(answer)
    if given is None or not given <= needs.keys():
        return f"Give a list of ids, such as ['T001', 'T005']. The tasks are {', '.join(needs)}."
    if _FAILED in given:
        return f"{_FAILED} itself is missed, not blocked."
    graph = nx.DiGraph(needs)
    blocked = nx.ancestors(graph, _FAILED)
    if earlier := given & nx.descendants(graph, _FAILED):
        return f"{_FAILED} needs {min(earlier)}, not the other way round. Follow the arrows forwards."
    if free := given - blocked:
        return f"{min(free)} could still be done: nothing that it needs depends on {_FAILED}."
    if not given:
        return f"Some are blocked. Which task needs {_FAILED}?"
    return given == blocked or "There are more. A task is blocked if it needs a missed or a blocked one."


def _ids(answer: object) -> set[str] | None:
    """The ids in a text, a collection or some rows of the board, or `None` for any other answer."""
    if isinstance(answer, str):
        answer = re.findall(r"\w+", answer.replace(" and ", " "))
    elif isinstance(answer, pd.DataFrame | pd.Series) and answer.index.name == "task":
        answer = (answer[answer] if isinstance(answer, pd.Series) and answer.dtype == bool else answer).index
    return {str(name).upper() for name in answer} if isinstance(answer, Iterable) else None
