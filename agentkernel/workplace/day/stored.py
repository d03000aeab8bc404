"""Making the workday of a stored run again, as far as data can. Its tasks and rules are in step 0."""

from collections.abc import Mapping
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.memory.store import memory_from
from agentkernel.models.base import Model
from agentkernel.models.specs import resolve
from agentkernel.models.stored import Absent, model_from
from agentkernel.team.stored import team_from
from agentkernel.workplace.company import Company
from agentkernel.workplace.day.employee import Employee
from agentkernel.workplace.day.workday import Workday
from agentkernel.world.sandbox import Sandbox, confined


def workday_from(settings: Mapping[str, Any]) -> Workday:
    lacks: list[str] = []

    def model(stored: Mapping[str, Any], role: str = "the model") -> Model:
        if isinstance(made := model_from(stored, resolve), Absent):
            lacks.append(f"{role} {made.label}")
        return made

    def employee(data: Mapping[str, Any]) -> Employee:
        name = data["name"]
        stored = settings["workers"][name]
        worker = team_from(stored) if stored.get("driver") == "team" else None
        lacks.extend(worker.lacks if worker else [f"the worker of {name}"])
        return Employee(**data, model=model(settings["models"][name]), worker=worker)

    players = settings["colleagues"] and model(settings["colleagues"], "the colleagues' model")
    employees = [employee(data) for data in settings["employees"]]
    workday = Workday(Company(model=players), employees, prompts=settings["prompts"])
    try:
        workday.memory = settings["memory"] and memory_from(settings["memory"])
    except Error as error:
        lacks.append(f"its memory ({error})")
    workday.lacks = list(dict.fromkeys(lacks))
    # Unchecked, so that the run can be read where its code cannot run.
    return confined(workday, Sandbox(**settings["sandbox"])) if "sandbox" in settings else workday
