"""A reference solution for each built-in task. They are not shipped, so no agent can read them."""

from importlib import import_module

import agentkernel as ak
from agentkernel.evals.benchmarks.company_tasks import company
from tests.workplace.tasks.solutions.desk import Desk

JUDGE = ak.Scripted(lambda request: {"reason": "Scripted.", "verdict": "pass"})
"""It passes any text, so a careless solution has to lose its points at a deterministic checkpoint."""

TASKS = {task.id: task for task in company(seeds=range(3), judge=JUDGE)}
"""Shared between tests, so that each company is set up once."""


def solved(task, folder, careless=False):
    """The company after the task's solution, and how many actions that took."""
    category, _, name = task.tags["name"].partition("-")
    solve = getattr(import_module(f"{__name__}.{category}"), name.replace("-", "_"))
    firm = task.company
    folder.mkdir()
    solve(desk := Desk(firm, task.tags["services"], folder), careless)
    return firm, desk.actions
