"""The steps that the user adds to a workday: the start, messages, decisions, higher limits and edits."""

import re
from dataclasses import asdict, replace
from itertools import count
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.step import Step, with_details
from agentkernel.core.text import counted, tokens
from agentkernel.engine.run_context import user_step
from agentkernel.engine.step_request import StepRequest
from agentkernel.memory import Record
from agentkernel.workplace.day import clock, planning, scenes
from agentkernel.workplace.day.context import DayContext
from agentkernel.workplace.day.details import ASSIGNED, WORKER, DayDetails, details_of
from agentkernel.workplace.day.tasks import WorkTask
from agentkernel.workplace.day.turn import EmployeeTurn

NO_TASKS = "This workday has no tasks. Give them: ak.Workday(company, employees, tasks)."
_KEPT_IN_AN_EDIT = ("at", ASSIGNED, "attempt", "recalled", "forwarded")


class InteractiveContext(DayContext):
    def start(self, task: str) -> Step:
        """Put the tasks' files on the drive. Step 0 holds the rules, the employees and the tasks."""
        workday, root = self.driver, self.company.root
        if not workday.tasks:
            raise UsageError(NO_TASKS)
        items = [item for each in workday.tasks for item in (*each.scene, *each.corrections)]
        for login in set(scenes.people(items)):
            root.people.get(login)  # a stranger is refused now, and not in the middle of the day
        for each in workday.tasks:
            _require_fit(self, each)
            for path, content in each.files.items():
                root.drive.upload(path, content)
                if "drive" not in root.company.down:
                    scenes.share(root, path, str(each.employee))
        self.journal.take_snapshot("company")
        data = DayDetails(
            date=root.company.now.date().isoformat(),
            rules=asdict(workday.rules),
            employees=[employee.as_data() for employee in workday.employees],
            tasks=[each.as_data() for each in workday.tasks],
            checked=list(workday.checks),
        )
        return with_details(super().start(task), data)

    def say(self, text: str) -> Step:
        """A message to the worker that waits, or else to everyone. After the end, it is a new task."""
        state = self.state
        if state.waiting:
            return self._to_waiting_worker("say", text)
        if state.has_ended:
            return user_step("say", text, task=self._new_task(text).as_data())
        owners, day = state.people if state.rules.tiered_memory else (), clock.day_of(state.now)
        facts = [Record(f"The user said: {text}", "fact", name, day, 1.0) for name in owners]
        return user_step("say", text, remember=[*map(vars, facts)])

    def approve(self, text: str, edit: Any) -> Step:
        return self._to_waiting_worker("approve", text, edit=edit)

    def deny(self, reason: str) -> Step:
        return self._to_waiting_worker("deny", reason)

    def rounds_in_words(self, rounds: int) -> str:
        """A round is a day, and an attempt at each task that was set aside."""
        return f"{counted(rounds, 'day')}, {counted(rounds, 'attempt')}"

    def revise(self, step: Step, content: Any, request: StepRequest | None) -> Step:
        """A worker revises its own steps. Of an employee's, only the choice of tasks can be replaced."""
        if step.index == 0:
            raise UsageError("Step 0 holds the tasks. For others, start another workday.")
        at = details_of(step).get("at")
        if not at or not (WORKER in step.details or step.kind in ("agenda", "choose")):
            raise UsageError(
                f"Step {step.index} cannot be replaced. "
                "A worker's step can, and so can an agenda or a choice."
            )
        jobs = self.state.board.jobs
        turn = EmployeeTurn(self, self.state.people[at["employee"]], at["minute"])
        if WORKER not in step.details:
            names = _open_tasks(turn, content)
            if step.kind == "choose":
                return planning.choice_step(turn, jobs[names[0]])
            return planning.agenda_step(turn, names)
        name = details_of(step).get(ASSIGNED) or str(jobs[at["task"]].worker)
        new = self.worker(turn.person, name).revise(step, content)
        kept = {key: step.details[key] for key in _KEPT_IN_AN_EDIT if key in step.details}
        return replace(new, kind=step.kind, details={**new.details, **kept})

    def _to_waiting_worker(self, verb: str, text: str, **details: Any) -> Step:
        person = self.state.waiting
        if person is None or person.current is None:
            raise UsageError("Nothing is waiting for a decision.")
        turn = EmployeeTurn(self, person, person.clock)
        step = turn.worker(person.current).pass_on(verb, text, details)
        return with_details(step, turn.stamp(person.current))

    def _new_task(self, text: str) -> WorkTask:
        """A task for the first employee, unless `text` begins with another's name and a colon."""
        people, jobs = self.state.people, self.state.board.jobs
        name, colon, rest = text.partition(":")
        is_addressed = colon and rest.strip() and name.strip().lower() in people
        owner = name.strip().lower() if is_addressed else next(iter(people))
        task_id = next(f"F{number}" for number in count(1) if f"F{number}" not in jobs)
        task = WorkTask(task_id, rest if is_addressed else text, employee=owner)
        _require_fit(self, task)
        return task


def _require_fit(run: DayContext, task: WorkTask) -> None:
    """A task's words are never shortened, so one that is too long would stop the day when its turn came."""
    model = run.driver.models[str(task.employee)]
    if tokens(task.prompt) > (limit := model.context // 4):
        raise UsageError(
            f"Task {task.id} is too long for the window of {model.name}: the most is about {limit:,} tokens. "
            "Put long material in one of its files."
        )


def _open_tasks(turn: EmployeeTurn, content: Any) -> list[str]:
    """The ids in `content`, which is a list of them or a text that names them in order."""
    known = [job.task.id for job in turn.person.open_jobs(turn.minute)]
    if isinstance(content, str):
        names = [word for word in re.findall(r"[\w.-]*\w", content) if word in known]
    else:
        names = list(content) if isinstance(content, list | tuple) else []
    if not names or any(name not in known for name in names):
        raise UsageError(f"Name some of the open tasks of {turn.person.name}: {', '.join(known[:50])}.")
    return list(dict.fromkeys(names))
