"""A digital employee: who they are, when they work, and who does their tasks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from agentkernel.core.errors import Error, UsageError
from agentkernel.models.specs import resolve
from agentkernel.workplace.company import checks

SERVICES = ("read_drive", "list_drive", "search_wiki", "read_wiki", "find_people")
"""None of these shows a worker the employee's inbox, which speaks of other tasks."""


@dataclass(frozen=True, repr=False)
class Employee:
    """`name` is their login. docs/employees.md describes the arguments.

    `services=()` gives the worker no tools, not even a task's. `ak.Solo` and other function drivers get the
    company's tools only if a task has `services`.
    """

    name: str
    role: str = "Office worker"
    _: KW_ONLY
    about: str = ""
    hours: tuple[float, float] = (9, 17)
    objectives: Sequence[str] = ()
    groups: Sequence[str] = ()
    services: Sequence[str] = SERVICES
    model: Any = None
    worker: Any = None

    def __post_init__(self) -> None:
        try:
            vars(self).update(_normalised(self))
        except Error as error:
            raise UsageError(f"Employee {self.name!r}: {error}") from None

    def __repr__(self) -> str:
        return f"<Employee {self.name}, {self.role}, {self.hours[0]:g} to {self.hours[1]:g}>"

    def as_data(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("model", "worker")}


def staff_list(given: Any) -> list[Employee]:
    listed = [given] if isinstance(given, str | Employee) else given
    if not isinstance(listed, Sequence) or not listed:
        raise UsageError('employees takes a list, such as [ak.Employee("analyst")].')
    staff = [each if isinstance(each, Employee) else Employee(each) for each in listed]
    names = [employee.name for employee in staff]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"Two employees are called {twice[0]}. Rename one.")
    return staff


def _normalised(employee: Employee) -> dict[str, Any]:
    name, hours, worker = checks.word(employee.name, "name"), employee.hours, employee.worker
    is_pair = isinstance(hours, tuple | list) and [type(hour) in (int, float) for hour in hours] == [True] * 2
    if not is_pair or not 0 <= hours[0] <= hours[1] - 0.5 <= 23.5:
        raise UsageError(
            f"hours is a start and an end half an hour or more later, such as (9, 17), not {hours!r}."
        )
    if worker is not None and (isinstance(worker, type) or not hasattr(worker, "loop")):
        raise UsageError(f"worker takes a driver, such as an ak.Team, not {worker!r}.")
    objectives = [employee.objectives] if isinstance(employee.objectives, str) else employee.objectives
    return {
        "name": name,
        "role": checks.line(employee.role, "role"),
        "about": checks.text(employee.about, "about", most=1000),
        "hours": tuple(hours),
        "objectives": checks.several(objectives, "objectives"),
        "groups": checks.several(employee.groups, "groups"),
        "services": checks.several(employee.services, "services"),
        "model": None if employee.model is None else resolve(employee.model),
    }
