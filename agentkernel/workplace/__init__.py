"""A simulated workplace, and the driver and scores that go with it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentkernel.workplace.company import Company
    from agentkernel.workplace.day import Employee, Workday, WorkTask, rehearsal, work_tasks
    from agentkernel.workplace.scoring import score

__all__ = ["Company", "Employee", "WorkTask", "Workday", "rehearsal", "score", "work_tasks"]

_HOMES = dict.fromkeys(__all__, "day") | {"Company": "company", "score": "scoring"}


def __getattr__(name: str) -> Any:
    # On first use, so that a company starts without importing the team and its agents.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
