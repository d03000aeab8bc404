"""The steps that the user adds: the start, messages, decisions, higher limits, and edits of other steps."""

import re
from dataclasses import asdict, replace
from itertools import count
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.step import USER, Step
from agentkernel.core.text import counted, tokens
from agentkernel.memory import Record
from agentkernel.safety.budget import checked_extension
from agentkernel.workplace.day import clock, delegation, planning, relay
from agentkernel.workplace.day.premises import Premises
from agentkernel.workplace.day.shift import Shift
from agentkernel.workplace.day.staff import Person
from agentkernel.workplace.day.tasks import WorkTask


def start(premises: Premises, text: str) -> Step:
    workday, root = premises.workday, premises.company.root
    for task in workday.tasks:
        _require_fit(premises, task)
        for path, data in task.files.items():
            root.drive.upload(path, data)
            if "drive" not in root.company.down:
                delegation.share(root, path, str(task.employee))
    premises.journal.look("company")
    data = {
        "verb": "start",
        "date": root.company.now.date().isoformat(),
        "rules": asdict(workday.rules),
        "budget": asdict(workday.budget),
        "employees": [employee.as_data() for employee in workday.employees],
        "tasks": [task.as_data() for task in workday.tasks],
        "checked": list(workday.checks),
    }
    return Step("task", USER, text, data=data)


def say(premises: Premises, text: str) -> Step:
    """To the worker that waits, or else to everyone. Once the run has ended, it is a new task."""
    state = premises.state
    if state.waiting:
        return _to_the_worker(premises, "say", text)
    if premises.journal.steps[-1].status in ("done", "gave_up"):
        return Step("human", USER, text, data={"verb": "say", "task": _follow_up(premises, text).as_data()})
    owners = state.people if state.rules.tiered_memory else ()
    facts = [Record(f"The user said: {text}", "fact", name, clock.day_of(state.now), 1.0) for name in owners]
    return Step("human", USER, text, data={"verb": "say", "remember": [*map(vars, facts)]})


def approve(premises: Premises, text: str, edit: Any) -> Step:
    return _to_the_worker(premises, "approve", text, edit=edit)


def deny(premises: Premises, reason: str) -> Step:
    return _to_the_worker(premises, "deny", reason)


def extend(premises: Premises, text: str, rounds: Any, budget: Any) -> Step:
    """A round is a day, and an attempt at each task that was set aside."""
    rounds, budget = checked_extension(rounds, budget, example=1)
    state, last = premises.state, premises.journal.steps[-1]
    if last.status == "done":
        raise UsageError("This run is done, and hit no limit. say(text) gives it another task.")
    added = [f"{counted(rounds, 'day')}, {counted(rounds, 'attempt')}"] if rounds else []
    added += budget.amounts()
    total = state.budget.extended(budget, state.spent)
    data = {"verb": "extend", "rounds": rounds, "budget": asdict(total)}
    step = Step("human", USER, f"Added {', '.join(added) or 'nothing'}.", data=data)
    return replace(step, status="waiting", reason=last.reason) if state.waiting else step


def revise(premises: Premises, step: Step, content: Any) -> Step:
    """A worker's step is the worker's to revise. Of an employee's own, only the choice of tasks can be."""
    at = step.data.get("at")
    if not at or not ("worker" in step.data or step.kind in ("agenda", "choose")):
        raise UsageError(
            f"Step {step.index} cannot be replaced. A worker's step can, and so can an agenda or a choice."
        )
    state = premises.state
    shift = Shift(premises, state.people[at["employee"]], at["minute"])
    if "worker" not in step.data:
        names = _open_tasks(shift, content)
        if step.kind == "choose":
            return planning.choice_step(shift, state.board.jobs[names[0]])
        return planning.agenda_step(shift, names)
    sitting = premises.sitting(shift.person, step.data.get("desk") or str(state.board.jobs[at["task"]].desk))
    old = relay.inward(step, len(sitting.steps))
    new = sitting.loop.revise(
        replace(old, kind="human") if "desk" in old.data and old.index else old, content
    )
    new = relay.outward(new, new.changes, step.agent if step.data["worker"].get("spoken") else None)
    kept = {
        key: step.data[key] for key in ("at", "desk", "attempt", "recalled", "forwarded") if key in step.data
    }
    return replace(new, kind=step.kind, data={**new.data, **kept})


def _to_the_worker(premises: Premises, verb: str, text: str, **details: Any) -> Step:
    person = premises.state.waiting
    if person is None or person.current is None:
        raise UsageError("Nothing is waiting for a decision.")
    sitting = premises.sitting(person, str(person.current.desk))
    step = relay.outward(sitting.loop.hear(verb, text, details))
    return replace(step, data={**step.data, **Shift(premises, person, person.clock).stamp(person.current)})


def _follow_up(premises: Premises, text: str) -> WorkTask:
    """For the first employee, unless it begins with another's name and a colon."""
    state = premises.state
    name, colon, rest = text.partition(":")
    is_addressed = colon and rest.strip() and name.strip().lower() in state.people
    person: Person = state.people[name.strip().lower() if is_addressed else next(iter(state.people))]
    task_id = next(f"F{number}" for number in count(1) if f"F{number}" not in state.board.jobs)
    task = WorkTask(task_id, rest if is_addressed else text, employee=person.name)
    _require_fit(premises, task)
    return task


def _require_fit(premises: Premises, task: WorkTask) -> None:
    """A task's words are never shortened, so one that is too long would stop the day when its turn came."""
    model = premises.workday.models[str(task.employee)]
    if tokens(task.prompt) > (most := model.context // 4):
        raise UsageError(
            f"Task {task.id} is too long for the window of {model.name}: the most is about {most:,} tokens. "
            "Put long material in one of its files."
        )


def _open_tasks(shift: Shift, content: Any) -> list[str]:
    """From a list of ids, or a text that names them in order."""
    known = [job.task.id for job in shift.person.open_jobs(shift.minute)]
    if isinstance(content, str):
        names = [word for word in re.findall(r"[\w.-]*\w", content) if word in known]
    else:
        names = list(content) if isinstance(content, list | tuple) else []
    if not names or any(name not in known for name in names):
        raise UsageError(f"Name some of the open tasks of {shift.person.name}: {', '.join(known[:50])}.")
    return list(dict.fromkeys(names))
