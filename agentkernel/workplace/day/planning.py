"""Which task comes next: from objectives to the day's plan to the next action, or else by one flat choice."""

from collections.abc import Callable
from functools import partial

from agentkernel.core.step import Step
from agentkernel.workplace.day.employee_state import Job
from agentkernel.workplace.day.replies import MAX_PLANNED, Agenda, NextTask, Objectives
from agentkernel.workplace.day.turn import EmployeeTurn


def next_task(turn: EmployeeTurn) -> Job | tuple[str, Callable[[EmployeeTurn], Step]]:
    """The task to begin, or else the kind of planning step that must come first and what makes it."""
    person = turn.person
    if person.chosen:
        return person.chosen
    jobs = person.open_jobs(turn.minute)
    if not turn.rules.planning:
        return "choose", partial(_choose, jobs=sorted(jobs, key=lambda job: not person.is_ready(job)))
    if not person.objectives:
        return "objectives", partial(_objectives, jobs=jobs)
    ready = {job.task.id: job for job in jobs if person.is_ready(job)}
    planned = next((ready[name] for name in person.plan if name in ready), None)
    if person.planned_at is None or planned is None:
        why = "" if person.planned_at is None else "the plan has run out"
        return "agenda", partial(_agenda, jobs=jobs, why=why)
    for job in ready.values():
        if job.arrives > person.planned_at and job.urgency[0] < planned.urgency[0]:
            return "agenda", partial(_agenda, jobs=jobs, why=f"{job.task.id} has come in, and is more urgent")
    return planned


def agenda_step(turn: EmployeeTurn, tasks: list[str], focus: str = "", ok: bool = True) -> Step:
    jobs = turn.run.state.board.jobs
    lines = [f"{number}. {name}: {jobs[name].title}" for number, name in enumerate(tasks, 1)]
    content = "\n".join(filter(None, [focus, *lines]))
    remember = [turn.record(f"Plan: {', '.join(tasks)}. {focus}", "plan")] * turn.rules.tiered_memory
    return turn.step("agenda", content, ok, tasks=tasks, focus=focus, remember=remember)


def choice_step(turn: EmployeeTurn, job: Job, ok: bool = True) -> Step:
    return turn.step("choose", f"Next is {job.task.id}: {job.title}", ok, chosen=job.task.id)


def _ranked(turn: EmployeeTurn, jobs: list[Job]) -> list[Job]:
    ranked = sorted(jobs, key=lambda job: (not turn.person.is_ready(job), job.urgency))
    return ranked[: turn.profile.tasks_considered]


def _objectives(turn: EmployeeTurn, jobs: list[Job]) -> Step:
    count = turn.profile.objectives
    titles = list(dict.fromkeys(job.title for job in _ranked(turn, jobs)))[: 4 * count]
    said = turn.ask("objectives", Objectives, {"count": count}, titles=titles)
    stated = said.objectives if said else []
    objectives = stated or ["Finish every task on time."]
    return turn.step("objectives", "\n".join(objectives), bool(stated), objectives=objectives)


def _agenda(turn: EmployeeTurn, jobs: list[Job], why: str) -> Step:
    jobs = _ranked(turn, jobs)
    listing = turn.listing(jobs)
    context = {"tasks": [*listing], "count": min(len(listing), MAX_PLANNED)}
    omit = () if turn.profile.daily_focus else ("focus",)
    said = turn.ask("agenda", Agenda, context, omit, notes=turn.notes(), tasks=[*listing.values()], why=why)
    tasks, focus = (said.tasks, said.focus) if said else ([], "")
    # What the model leaves out follows in order of urgency, and the plan always has a task that can begin.
    rest = [name for name in listing if name not in tasks]
    tasks = [*tasks, *rest][:MAX_PLANNED]
    tasks += [] if jobs[0].task.id in tasks else [jobs[0].task.id]
    return agenda_step(turn, tasks, focus, ok=said is not None)


def _choose(turn: EmployeeTurn, jobs: list[Job]) -> Step:
    """Have the model pick one of the open tasks. Nothing holds it to the dependencies."""
    listing = turn.listing(jobs)
    lines, more = [*listing.values()], len(jobs) - len(listing)
    said = turn.ask("choose", NextTask, {"tasks": [*listing]}, notes=turn.notes(), tasks=lines, more=more)
    return choice_step(turn, turn.person.jobs[said.task] if said else jobs[0], ok=said is not None)
