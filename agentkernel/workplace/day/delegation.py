"""An attempt at a task: briefing a worker, passing on its steps, and taking delivery of its result."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.core.journal import Journal
from agentkernel.core.step import Step, with_details
from agentkernel.core.text import fit
from agentkernel.core.world import World
from agentkernel.engine.children.child_run import ChildRun
from agentkernel.memory import Record, experience
from agentkernel.models.caller import without_advice
from agentkernel.team.experiences import experience_of
from agentkernel.team.recall import MAX_EXPERIENCE
from agentkernel.team.team import Team
from agentkernel.workplace.company import ServiceError, Session
from agentkernel.workplace.company.tools import ToolContext
from agentkernel.workplace.day import judging
from agentkernel.workplace.day.details import ASSIGNED, DayDetails, details_of
from agentkernel.workplace.day.employee_state import Job
from agentkernel.workplace.day.scenes import share
from agentkernel.workplace.day.tasks import file_name, inputs_of
from agentkernel.workplace.day.turn import EmployeeTurn, fitting
from agentkernel.world.documents.tables import load_table

RESULT_TOKENS = 120


def assign(turn: EmployeeTurn, job: Job) -> Step:
    """Brief a worker. Each attempt has its own, or without sub-agents the employee has one for all."""
    run, person, rules = turn.run, turn.person, turn.rules
    name = job.worker or (f"{job.task.id} {job.attempts + 1}" if rules.subagents else f"@{person.name}")
    worker = run.worker(person, name)
    recalled: list[Record] = []
    if job.reply and rules.subagents:
        brief = job.reply
    else:
        if rules.experience:
            found = run.recall.experiences(person.name, job.task.prompt)
            # An example that has been followed into a failure would be followed again.
            recalled = [] if job.attempts else experience.within(found, min(MAX_EXPERIENCE, turn.room // 4))
        brief = _brief(turn, job, _copy_inputs(turn, job, worker.journal.world))
    if recalled and not isinstance(worker.journal.driver, Team):
        brief = f"{brief}\n\n{turn.render('recalled', facts=[], experiences=recalled)}"
    details = {"new_request": True} if worker.journal.steps and not rules.subagents else {}
    step = _tell(turn, job, worker, brief, **details)
    offered = {"recalled": [*map(vars, recalled), *details_of(step).get("recalled", ())]} if recalled else {}
    attempt = {} if job.reply else {"attempt": job.attempts + 1}
    return replace(step, kind="task", details={**step.details, **offered, **attempt, ASSIGNED: name})


def forward(turn: EmployeeTurn, job: Job) -> Step:
    """Tell the worker what the user has said to everyone, or of a correction to its task."""
    step = _tell(turn, job, turn.worker(job), fit("\n".join(turn.person.to_forward), turn.room // 8))
    return with_details(step, DayDetails(forwarded=True))


def work(turn: EmployeeTurn, job: Job) -> Step:
    """The worker's next step, with the messages that it sent."""
    step = turn.worker(job).next_step()
    sent, turn.run.sent = turn.run.sent, []
    if step.status == "gave_up":  # the workday's budget is spent
        return step
    return replace(step, details={**step.details, **turn.stamp(job), **({"sent": sent} if sent else {})})


def result(turn: EmployeeTurn, job: Job) -> Step:
    """End an attempt. Only the worker's file comes back, and its answer, masked and shortened."""
    worker = turn.worker(job).journal
    last, answer = worker.steps[-1], worker.loop.answer or ""
    folder, is_claimed = worker.world.workspace, last.status == "done"
    fault: str | None = without_advice(last.reason) or "The worker gave up."
    if is_claimed:
        fault = _deliver_and_check(turn, job, folder, answer)
    elif _is_checkable(turn, job, folder) and not _deliver_and_check(turn, job, folder, ""):
        fault = None
        product = "file" if job.task.output else "work"
        answer = f"The worker stopped short, but its {product} passed the check."
    turn.run.journal.take_snapshot("company")
    note = fit(turn.masked(fault or answer), RESULT_TOKENS)
    outcome = "is done" if not fault else "failed" if job.attempts_left > 1 else "failed, and is set aside"
    is_lesson = turn.rules.experience and is_claimed and not fault
    remember = _lesson(turn, job, worker, note) if is_lesson else []
    content = f"{job.task.id} {outcome}. {note}"
    return turn.step("result", content, not fault, job, note=note, remember=remember)


def _tell(turn: EmployeeTurn, job: Job, worker: ChildRun, text: str, **details: Any) -> Step:
    worker.journal.world.admit(text)
    step = worker.instruct(turn.person.name, text, **details)
    return with_details(step, turn.stamp(job))


def _copy_inputs(turn: EmployeeTurn, job: Job, world: World) -> dict[str, str]:
    """Put the task's inputs in the worker's folder. Returns each file's name, and any fault with it."""
    task = job.task
    drive = turn.run.company.login(turn.person.name).drive
    paths, faults = inputs_of(task, turn.run.state.board.tasks), {}
    for path in [*paths, *filter(None, [task.output])]:
        with suppress(OSError):  # in a shared folder, an earlier task may have left one of that name
            (world.workspace / file_name(path)).unlink()
    for path in paths:
        name = file_name(path)
        variables = [variable for variable, source in task.tables.items() if source == path]
        for variable in variables:
            world.namespace.pop(variable, None)
        try:
            (world.workspace / name).write_bytes(drive.download(path))
            world.namespace |= {variable: load_table(world.workspace / name)[0] for variable in variables}
            faults[name] = ""
        except (Error, OSError) as error:
            faults[name] = str(error).partition(" Did you mean")[0].replace(f"{world.workspace}/", "")
    return faults


def _brief(turn: EmployeeTurn, job: Job, files: dict[str, str]) -> str:
    person, task, room = turn.person, job.task, turn.room // 10
    return turn.render(
        "employee_brief",
        task=task.prompt,
        files=fitting((name for name, fault in files.items() if not fault), room),
        missing=fitting((f"{name}: {fault}" for name, fault in files.items() if fault), room // 2),
        output=task.output and file_name(task.output),
        focus=person.focus,
        outline=fitting(job.outline or (), room),
        facts=turn.known_facts(task.prompt),
        failure=job.note if job.attempts and not job.reply else "",
        reply=job.reply,
        acts_in_company=bool(task.services),
    )


def _is_checkable(turn: EmployeeTurn, job: Job, folder: Path) -> bool:
    """Whether there is work, and a check that could show it to be right whatever the worker says."""
    task = job.task
    if task.output is None:
        return bool(task.outcomes)
    is_checked = task.expect or task.outcomes or task.id in turn.run.state.checked
    return bool(is_checked and (folder / file_name(task.output)).exists())


def _deliver(turn: EmployeeTurn, job: Job, folder: Path) -> str | None:
    """Upload the output as the employee, and show it to those who need it. Returns what went wrong."""
    path = job.task.output
    if path is None:
        return None
    me = turn.run.company.login(turn.person.name)
    try:
        if (folder / file_name(path)).exists():
            me.drive.upload(path, ToolContext(me, folder).read(file_name(path)))
        elif not _has_uploaded(me, path, turn.run.state.time(job.started or 0)):
            return f"The worker said that it was done, but made no {file_name(path)}."
        for colleague in {dependant.owner for dependant in job.dependants}:
            share(me, path, colleague)
    except ServiceError as error:
        return f"{file_name(path)} could not be delivered. {error}"
    return None


def _has_uploaded(me: Session, path: str, since: datetime) -> bool:
    """Whether the worker has uploaded the file itself. An earlier task's file does not count."""
    item = me.drive.get(path) if me.drive.exists(path) else None
    return bool(item and item.modified_by == me.login and item.modified >= since)


def _deliver_and_check(turn: EmployeeTurn, job: Job, folder: Path, answer: str) -> str | None:
    """Deliver the output and check it. Returns what went wrong."""
    if fault := _deliver(turn, job, folder):
        return fault
    run = turn.run
    score = judging.by_artifact(job.task, run.driver.checks.get(job.task.id), run.company, answer)
    return None if score is None or score.value == 1 else score.error or "It did not pass its check."


def _lesson(turn: EmployeeTurn, job: Job, worker: Journal, answer: str) -> list[dict[str, Any]]:
    lesson = experience_of(_last_request(turn, worker.steps)) if isinstance(worker.driver, Team) else None
    plan, actions = (lesson.plan, lesson.actions) if lesson else (answer, ())
    details = {"plan": turn.masked(plan), "actions": [turn.masked(action) for action in actions]}
    return [turn.record(job.task.prompt, "experience", run=turn.run.journal.record.id, **details)]


def _last_request(turn: EmployeeTurn, steps: Sequence[Step]) -> Sequence[Step]:
    """The steps of the last task alone, as if the worker had started with it."""
    if turn.rules.subagents:
        return steps
    begun = next(step.index for step in reversed(steps) if ASSIGNED in step.details)
    return [replace(steps[0], index=begun), *steps[begun + 1 :]]
