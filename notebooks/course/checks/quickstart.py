"""The exercises of lesson 1."""

from typing import Any

import agentkernel as ak
from course.checks.mistakes import code_did_not_run, not_a_fork, not_a_number


def longest_bills(fork: Any) -> bool | str:
    if advice := not_a_fork(fork, "run.fork(at=code_step, replace=...)") or code_did_not_run(fork):
        return advice
    if "longest" not in fork.namespace:
        return "Your code ran, but made no variable called longest."
    found = fork.namespace["longest"]
    if not isinstance(found, str):
        return "longest should be the name of one species. idxmax() gives the label of the largest value."
    return found == "Chinstrap" or f"It is not {found}. Take the mean of bill_length_mm for each species."


def orchestrator_calls(count: Any, run: ak.Run) -> bool | str:
    if advice := not_a_number(count):
        return advice
    calls = run.calls
    if count == (calls.agent == "Orchestrator").sum():
        return True
    if count == len(calls):
        return "That is all of the calls, and the Coder made some."
    if count == (run.steps.agent == "Orchestrator").sum():
        return "That is how many steps it took, and not every step calls the model. Look in run.calls."
    return "Count the rows of run.calls whose agent is the Orchestrator."
