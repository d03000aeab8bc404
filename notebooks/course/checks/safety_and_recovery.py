"""The exercises of the lesson on safety. Each answer is put to work in a scripted team."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

import agentkernel as ak
from course.scripted_team import scripted_round

_NOT_A_FUNCTION = "Give the function itself, with no brackets after its name. The team will call it."
_BAD_WORK = {
    "clean = df.copy()": "clean still had gaps",
    "clean = df.dropna(subset='mass')": "one column of clean still had a gap",
    "clean = df.head(0)": "clean had no rows",
    "tidy = df.dropna()": "there was no variable called clean",
}


def clean_check(verify: Callable[[ak.Run], bool | str]) -> bool | str:
    if not callable(verify):
        return _NOT_A_FUNCTION
    for code in ("clean = df.dropna()", "clean = df.ffill()"):
        if (run := _run(code, verify=verify)).status == "failed":
            return _advice_on_error(run.reason)
        if run.status != "done":
            return f"It should return True for good work, and did not for this: {code}"
    for code, fault in _BAD_WORK.items():
        if (run := _run(code, verify=verify)).status == "failed":
            return f"It raised an error when {fault}. Return a complaint instead, which the team can act on."
        if run.status == "done":
            return f"It let a run end although {fault}."
    return True


def _advice_on_error(reason: str) -> str:
    if "NameError" in reason:
        return f'The team\'s table is run.namespace["clean"], and not a variable of yours. {reason}'
    if "Series" in reason or "DataFrame" in reason:
        return (
            "It needs one True or False for the whole table. isna() gives one for each cell, "
            "and any() or sum() after it still gives one for each column, so use that twice."
        )
    return f"It failed on good work. {reason}"


def unattended_rule(ask: Callable[[ak.Action], str]) -> bool | str:
    if not callable(ask):
        return _NOT_A_FUNCTION
    for code in ("rows = len(df)", "import os\nopen('scratch', 'w').close()\nos.remove('scratch')\nrows = 3"):
        run = _run(code, ask=ask)
        if "rows" not in run.namespace:
            return run.reason if run.status == "failed" else f"It held up code that can be undone:\n{code}"
    moving = ak.Action("execute", "run", {}, "os.chdir('data')", ak.Risk("effort", "changes the folder"))
    if ask(moving) != "allow":
        return "It does not allow an action that you could undo by hand."
    with TemporaryDirectory() as elsewhere:
        notes = Path(elsewhere, "notes.txt")
        notes.write_text("Kept")
        for code in (f"import os\nos.remove({str(notes)!r})", f"open({str(notes)!r}, 'w').close()"):
            run = _run(code, ask=ask)
            if not notes.exists() or notes.read_text() != "Kept":
                return "It let the team destroy a file outside the workspace. Look at action.risk.level."
            if run.status == "waiting":
                return "The run is waiting for approval, and nobody is there to give it."
            if run.status == "failed":
                return run.reason
    return True


def _run(code: str, **settings: Any) -> ak.Run:
    df = pd.DataFrame({"mass": [3750, None, 3250], "sex": ["male", "female", None]})
    block, agents = f"```python\n{code}\n```", ["Coder", "ComputerTerminal"]
    return scripted_round("Coder", "Do the work", block, namespace={"df": df}, agents=agents, **settings)
