"""Which task comes next: from objectives to the day's plan to the next action, or else by one flat choice."""

from agentkernel.core.step import Step
from agentkernel.workplace.day.replies import MAX_PLANNED, Agenda, NextTask, Objectives
from agentkernel.workplace.day.shift import Shift
from agentkernel.workplace.day.staff import Job


def next_task(shift: Shift) -> Job | Step:
    """The task to begin, or the step that has to come first."""
    person = shift.person
    if person.chosen:
        return person.chosen
    jobs = person.open_jobs(shift.minute)
    if not shift.rules.planning:
        return _choose(shift, sorted(jobs, key=lambda job: not person.is_ready(job)))
    if not person.objectives:
        return _objectives(shift, _ranked(shift, jobs))
    ready = {job.task.id: job for job in jobs if person.is_ready(job)}
    planned = next((ready[name] for name in person.plan if name in ready), None)
    if person.planned_at is None or planned is None:
        return _agenda(shift, _ranked(shift, jobs), "the plan has run out" * (person.planned_at is not None))
    for job in ready.values():
        if job.arrives > person.planned_at and job.urgency[0] < planned.urgency[0]:
            return _agenda(shift, _ranked(shift, jobs), f"{job.task.id} has come in, and is more urgent")
    return planned


def agenda_step(shift: Shift, tasks: list[str], focus: str = "", ok: bool = True) -> Step:
    jobs = shift.premises.state.board.jobs
    lines = [f"{number}. {name}: {jobs[name].title}" for number, name in enumerate(tasks, 1)]
    content = "\n".join(filter(None, [focus, *lines]))
    remember = [shift.record(f"Plan: {', '.join(tasks)}. {focus}", "plan")] * shift.rules.tiered_memory
    return shift.step("agenda", content, ok, tasks=tasks, focus=focus, remember=remember)


def choice_step(shift: Shift, job: Job, ok: bool = True) -> Step:
    return shift.step("choose", f"Next is {job.task.id}: {job.title}", ok, chosen=job.task.id)


def _ranked(shift: Shift, jobs: list[Job]) -> list[Job]:
    ranked = sorted(jobs, key=lambda job: (not shift.person.is_ready(job), job.urgency))
    return ranked[: shift.profile.tasks_considered]


def _objectives(shift: Shift, jobs: list[Job]) -> Step:
    count = shift.profile.objectives
    titles = list(dict.fromkeys(job.title for job in jobs))[: 4 * count]
    said = shift.ask("objectives", Objectives, {"count": count}, titles=titles)
    stated = said.objectives if said else []
    objectives = stated or ["Finish every task on time."]
    return shift.step("objectives", "\n".join(objectives), bool(stated), objectives=objectives)


def _agenda(shift: Shift, jobs: list[Job], why: str) -> Step:
    listing = shift.listing(jobs)
    context = {"tasks": [*listing], "count": min(len(listing), MAX_PLANNED)}
    omit = () if shift.profile.daily_focus else ("focus",)
    said = shift.ask("agenda", Agenda, context, omit, notes=shift.notes(), tasks=[*listing.values()], why=why)
    tasks, focus = (said.tasks, said.focus) if said else ([], "")
    # What the model leaves out follows in order of urgency, and the plan always has a task that can begin.
    rest = [name for name in listing if name not in tasks]
    tasks = [*tasks, *rest][:MAX_PLANNED]
    tasks += [] if jobs[0].task.id in tasks else [jobs[0].task.id]
    return agenda_step(shift, tasks, focus, ok=said is not None)


def _choose(shift: Shift, jobs: list[Job]) -> Step:
    """Every open task is weighed again for each choice, and nothing holds the model to the dependencies."""
    listing = shift.listing(jobs)
    lines, more = [*listing.values()], len(jobs) - len(listing)
    said = shift.ask("choose", NextTask, {"tasks": [*listing]}, notes=shift.notes(), tasks=lines, more=more)
    return choice_step(shift, shift.person.jobs[said.task] if said else jobs[0], ok=said is not None)
