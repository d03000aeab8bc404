"""The exercises of lesson 2."""

from pathlib import Path
from typing import Any

import pandas as pd

from course.checks.mistakes import code_did_not_run, not_a_fork

_ISLANDS = ("Biscoe", "Dream", "Torgersen")
_GENTOOS = 124


def by_island(fork: Any) -> bool | str:
    if advice := not_a_fork(fork, "run.fork(at=..., hint=...)"):
        return advice
    if not any(step.kind == "human" for step in fork):
        return "This fork has no hint. course.hints() lists the recorded ones."
    if fork.status == "failed":
        return "The fork failed: see its reason. Copy the hint and its step from course.hints() exactly."
    if fork.status == "ready":
        return "The fork has not ended. Call finish() on it."
    outputs = " ".join(step.content for step in fork if step.kind == "execute")
    return all(island in outputs for island in _ISLANDS) or "Its output is not by island. Try another hint."


def saved_gentoos(fork: Any) -> bool | str:
    if advice := not_a_fork(fork, "run.fork(at=..., replace=...)") or code_did_not_run(fork):
        return advice
    theirs, yours = fork.workspace / "gentoo.csv", Path("gentoo.csv")
    if not theirs.exists():
        return "Your code ran, but wrote no file called gentoo.csv."
    try:
        table = pd.read_csv(theirs)
    except ValueError:
        return "gentoo.csv does not hold a table. Write it with to_csv."
    if len(table) != _GENTOOS or set(table.get("species", ())) != {"Gentoo"}:
        return f"The file should have the {_GENTOOS} rows whose species is Gentoo, with that column."
    if not yours.exists() or yours.read_bytes() != theirs.read_bytes():
        return "The file is only in the fork's own folder. Bring its changes into the notebook."
    return True
