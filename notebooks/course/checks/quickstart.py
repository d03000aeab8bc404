"""The exercises of lesson 1."""

from typing import Any

import agentkernel as ak


def longest_bills(fork: Any) -> bool | str:
    if isinstance(fork, ak.Step):
        return "That is what step() returned. Keep the fork in the variable, and step it on the next line."
    if not isinstance(fork, ak.Run) or fork.parent is None:
        return "The answer is a fork: run.fork(at=code_step, replace=...)."
    if fork[-1].kind == "code":
        return "The code is in place, but has not run. Call step() on the fork."
    if "longest" not in fork.namespace:
        failed = [step.content for step in fork if step.kind == "execute" and not step.ok]
        return f"The code failed:\n{failed[-1]}" if failed else "The fork has no variable called longest."
    found = fork.namespace["longest"]
    if not isinstance(found, str):
        return "longest should be the name of one species. idxmax() gives the label of the largest value."
    return found == "Chinstrap" or f"It is not {found}. Take the mean of bill_length_mm for each species."


def orchestrator_calls(count: Any, run: ak.Run) -> bool | str:
    calls = run.calls
    if count == (calls.agent == "Orchestrator").sum():
        return True
    if count == len(calls):
        return "That is all of the calls, and the Coder made some."
    return "Count the rows of run.calls whose agent is the Orchestrator."
