"""A workday: employees in a company, their tasks, and the mechanisms that they work by."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self, cast

from agentkernel.core.errors import UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.parts import Part
from agentkernel.core.prompts import Prompts
from agentkernel.core.store.chunks import Chunks, short_digest
from agentkernel.core.text import counted
from agentkernel.engine.driver import Driver
from agentkernel.engine.engine import Engine
from agentkernel.engine.roster import sampling_by_role
from agentkernel.memory import Memory
from agentkernel.models.base import Model
from agentkernel.models.sampling import SamplingOption, sampling_for, sampling_settings
from agentkernel.models.specs import resolve
from agentkernel.models.stored import model_settings
from agentkernel.safety.budget import Budget
from agentkernel.team.team import Team
from agentkernel.workplace.company import Company
from agentkernel.workplace.company import part as company_part
from agentkernel.workplace.company.tools import tools_for
from agentkernel.workplace.day.context import WorkdayOptions
from agentkernel.workplace.day.employee import Employee, staff_list
from agentkernel.workplace.day.presentation import PRESENTATION
from agentkernel.workplace.day.program import work_through
from agentkernel.workplace.day.rules import MECHANISMS, Rules
from agentkernel.workplace.day.run import DayRun
from agentkernel.workplace.day.tasks import WorkTask, task_list
from agentkernel.workplace.day.user_input import NO_TASKS, InteractiveContext
from agentkernel.workplace.rounds import has_default_rounds, rounds_of, with_rounds
from agentkernel.world.sandbox import Sandbox, SandboxWorlds
from agentkernel.world.worlds import KernelWorlds

WORKER_ROUNDS = 10
"""The `max_rounds` of an employee's default worker, unless a task has `actions`."""
ROUNDS_PER_ACTION = 3


class Workday(WorkdayOptions, Driver):
    """The CORPGEN driver. A workday holds no state, so it can start any number of runs.

    docs/employees.md describes the arguments.
    """

    run_type = DayRun
    presentation = PRESENTATION

    def __init__(
        self,
        company: Company | None = None,
        employees: Sequence[Employee | str] = ("analyst",),
        tasks: Any = None,
        *,
        model: str | Model | None = None,
        sampling: SamplingOption = None,
        flat: bool = False,
        planning: bool | None = None,
        subagents: bool | None = None,
        tiered_memory: bool | None = None,
        summaries: bool | None = None,
        cognitive_tools: bool | None = None,
        experience: bool | None = None,
        days: int | None = None,
        max_attempts: int = 3,
        step_minutes: int = 2,
        memory: Memory | bool | None = None,
        budget: Budget | None = None,
        sandbox: Sandbox | bool = False,
        desktop: bool = False,
        prompts: Mapping[str, str] | str | os.PathLike[str] | None = None,
    ) -> None:
        switches = (planning, subagents, tiered_memory, summaries, cognitive_tools, experience)
        given = {name: not flat if on is None else on for name, on in zip(MECHANISMS, switches, strict=True)}
        self.rules = Rules(**given, days=days, max_attempts=max_attempts, step_minutes=step_minutes)
        self.employees = staff_list(employees)
        self.company = _staffed(company, self.employees)
        self.prompts = Prompts(prompts)
        self.workers, models = {}, {}
        agents = _desktop_agents(desktop, self.employees)
        common = None if model is None else resolve(model)
        for each in self.employees:
            own = models[each.name] = resolve(each.model or common or getattr(each.worker, "model", None))
            self.workers[each.name] = each.worker or Team(
                own, agents, max_rounds=WORKER_ROUNDS, prompts=prompts
            )
            if not self.rules.subagents and not isinstance(self.workers[each.name], Team):
                raise UsageError(f"Without sub-agents one ak.Team does every task, so {each.name} needs one.")
        self.models = models
        self.sampling = self._checked_sampling(sampling)
        for name, worker in self.workers.items():
            if self.sampling and not getattr(worker, "sampling", None):
                self.workers[name] = worker.with_sampling(sampling_for(self.sampling, name))
        self.tasks = [] if tasks is None else self._assigned(tasks)
        self.workers = self._workers_for(self.tasks)
        if not isinstance(memory, Memory | bool | None):
            raise UsageError('memory takes True or an ak.Memory, such as ak.Memory("memory.db").')
        self.memory = Memory() if memory is True else memory or None
        self.budget = Budget.of(budget)
        self.sandbox = Sandbox.of(sandbox)
        worlds = KernelWorlds(True, None, _Parts(self.company))
        self.worlds = SandboxWorlds.around(worlds, self.sandbox).checked() if self.sandbox else worlds
        self.lacks = []

    def start(
        self,
        task: str | None = None,
        *,
        namespace: dict[str, Any] | None = None,
        workspace: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        name: str | None = None,
        reuse: bool = False,
    ) -> DayRun:
        """Make step 0 of a new run. No model is called.

        `task` is the run's title. With no tasks of its own, the workday takes it as its only one.
        """
        if not isinstance(task, str | None):
            raise UsageError("start takes a title. The tasks go to ak.Workday(company, employees, tasks).")
        if not self.tasks and not task:
            raise UsageError(NO_TASKS)
        workday = self if self.tasks else self.with_inputs([task])
        staff = ", ".join(employee.name for employee in self.employees)
        title = (task or "").strip() or f"{counted(len(self.tasks), 'task')} for {staff}"
        namespace = {} if namespace is None else namespace  # workers see none of the notebook's variables
        run = Driver.start(
            workday, title, namespace=namespace, workspace=workspace, seed=seed, name=name, reuse=reuse
        )
        return cast(DayRun, run)

    def loop(self, journal: Journal) -> Engine:
        run = InteractiveContext(self, journal)
        return Engine(run, lambda: work_through(run))

    def with_model(self, model: str | Model) -> Self:
        """This workday with `model` for every employee and every worker."""
        model = resolve(model)
        workers = {name: worker.with_model(model) for name, worker in self.workers.items()}
        lacks = [lack for lack in self.lacks if not lack.startswith("the model ")]
        return self._with(models=dict.fromkeys(self.models, model), workers=workers, lacks=lacks)

    def with_sampling(self, sampling: SamplingOption) -> Self:
        """Each worker gets its employee's settings too."""
        workday = super().with_sampling(sampling)
        workers = {
            name: each.with_sampling(sampling_for(sampling, name)) for name, each in self.workers.items()
        }
        return workday._with(workers=workers)

    def with_inputs(self, tasks: Any) -> "Workday":
        """This workday with other tasks."""
        tasks = self._assigned(tasks)
        return self._with(tasks=tasks, workers=self._workers_for(tasks))

    def for_trial(self) -> "Workday":
        """For one trial of an evaluation: unless its memory is shared, it has a copy."""
        return self._with(memory=self.memory and self.memory.for_trial())

    def settings(self) -> dict[str, Any]:
        """What `ak.load` needs apart from step 0, which has the tasks, the rules and the company."""
        models = {name: model_settings(model) for name, model in self.models.items()}
        tasks = json.dumps([asdict(self.rules), *(task.as_data() for task in self.tasks)])
        return {
            "driver": "workday",
            "tasks": short_digest(tasks),
            "model": next(iter(models.values())),
            "models": models,
            **sampling_settings(self.sampling),
            "employees": [employee.as_data() for employee in self.employees],
            "workers": {name: worker.settings() for name, worker in self.workers.items()},
            "colleagues": (player := self.company.colleagues.model) and model_settings(player),
            "memory": self.memory and self.memory.settings(),
            "prompts": self.prompts.overrides,
            **({"sandbox": asdict(self.sandbox)} if self.sandbox else {}),
            **({"faults": asdict(self.faults)} if self.faults else {}),
        }

    def __repr__(self) -> str:
        on = [name for name in MECHANISMS if getattr(self.rules, name)]
        kind = "flat" if not on else "full" if len(on) == len(MECHANISMS) else ", ".join(on)
        return f"<Workday of {', '.join(self.workers)} with {counted(len(self.tasks), 'task')}: {kind}>"

    def _checked_sampling(self, sampling: SamplingOption) -> SamplingOption:
        return sampling_by_role(sampling, list(self.workers))

    def _workers_for(self, tasks: Sequence[WorkTask]) -> dict[str, Any]:
        raised = self._rounds_for(tasks).items()
        return self.workers | {name: with_rounds(self.workers[name], rounds) for name, rounds in raised}

    def _rounds_for(self, tasks: Sequence[WorkTask]) -> dict[str, int]:
        """The `max_rounds` of each worker that needs more for the longest task. The user's limits stay."""
        rounds, raised = ROUNDS_PER_ACTION * max((task.actions or 0 for task in tasks), default=0), {}
        for each in self.employees:
            worker = self.workers[each.name]
            if (each.worker is None or has_default_rounds(worker)) and rounds > rounds_of(worker):
                raised[each.name] = rounds
        return raised

    def _rounds_for_inputs(self, tasks: Any) -> dict[str, int]:
        """For a trial's key. Tasks that cannot be used are reported by the trial."""
        try:
            return self._rounds_for(task_list(tasks))
        except UsageError:
            return {}

    def _assigned(self, given: Any) -> list[WorkTask]:
        """The tasks, each with an employee. Those that name none are dealt out in turn."""
        names, tasks = list(self.workers), task_list(given)
        for task in tasks:
            if task.employee and task.employee not in names:
                raise UsageError(
                    f"Task {task.id} is for {task.employee}, but the employees are {', '.join(names)}."
                )
        return [replace(t, employee=t.employee or names[n % len(names)]) for n, t in enumerate(tasks)]


class _Parts:
    """Makes the company of each run's world."""

    def __init__(self, company: Company) -> None:
        self._company = company

    def __call__(self, chunks: Chunks, workspace: Path) -> dict[str, Part]:
        return {company_part.NAME: company_part.CompanyPart(self._company, chunks, workspace)}


def _desktop_agents(desktop: object, employees: Sequence[Employee]) -> list[str] | None:
    """The default worker's agents. With only the Desktop, it has no other way to change a file."""
    if not isinstance(desktop, bool):
        raise UsageError(f"desktop is True or False, not {desktop!r}.")
    if not desktop:
        return None
    if all(each.worker for each in employees):
        raise UsageError("desktop=True sets up the default worker. Give your own worker an ak.Desktop().")
    from agentkernel.world.desktop import programs

    programs.find()  # or every task would spend its attempts on finding that out
    return ["Desktop"]


def _staffed(company: Company | None, employees: Sequence[Employee]) -> Company:
    """A copy of the company with the employees on its staff. It does not simulate their replies."""
    if not isinstance(company, Company | None):
        raise UsageError(f"A workday takes an ak.Company first, not a {type(company).__name__}.")
    company = company.copy() if company else Company()
    known = {person.login: person for person in company.root.people.list()}
    for each in employees:
        tools_for(each.name, each.services)  # an unknown service is refused now
        if person := known.get(each.name):
            company.change(each.name, groups=[*person.groups, *each.groups], played=False)
        else:
            company.hire(each.name, each.name.capitalize(), each.role, groups=each.groups, played=False)
    return company
