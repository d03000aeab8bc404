"""An attempt at a task: briefing a worker, passing on its steps, and taking delivery of its result."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from agentkernel.core.errors import Error
from agentkernel.core.step import Step
from agentkernel.core.text import fit
from agentkernel.memory import Record, experience
from agentkernel.models.caller import without_advice
from agentkernel.team.lessons import experience_of
from agentkernel.team.recall import MAX_EXPERIENCE
from agentkernel.team.team import Team
from agentkernel.workplace.company import ServiceError, Session
from agentkernel.workplace.company.tools import ToolContext
from agentkernel.workplace.day import judging, relay
from agentkernel.workplace.day.shift import Shift, fitting
from agentkernel.workplace.day.sitting import Sitting
from agentkernel.workplace.day.staff import Job
from agentkernel.workplace.day.tasks import file_name, inputs_of
from agentkernel.world.documents.tables import load_table

RESULT_TOKENS = 120


def assign(shift: Shift, job: Job) -> Step:
    """Each attempt has a desk of its own, unless sub-agents are off: then the employee has one for all."""
    premises, person = shift.premises, shift.person
    desk = job.desk or (f"{job.task.id} {job.attempts + 1}" if shift.rules.subagents else f"@{person.name}")
    sitting = premises.sitting(person, desk)
    recalled: list[Record] = []
    if job.reply and shift.rules.subagents:
        brief = job.reply
    else:
        if shift.rules.experience:
            found = premises.recall.experiences(person.name, job.task.prompt)
            # An example that has been followed into a failure would be followed again.
            recalled = [] if job.attempts else experience.within(found, min(MAX_EXPERIENCE, shift.room // 4))
        brief = _brief(shift, job, _lay_out(shift, job, sitting))
    if recalled and not isinstance(sitting.driver, Team):
        brief = f"{brief}\n\n{shift.render('recalled', facts=[], experiences=recalled)}"
    step = _spoken(shift, job, sitting, "say" if sitting.steps else "start", brief)
    offered = {"recalled": [*map(vars, recalled), *step.data.get("recalled", ())]} if recalled else {}
    attempt = {} if job.reply else {"attempt": job.attempts + 1}
    return replace(step, kind="task", data={**step.data, **offered, **attempt, "desk": desk})


def forward(shift: Shift, job: Job) -> Step:
    """Tell the worker what the user has said to everyone."""
    sitting = shift.premises.sitting(shift.person, str(job.desk))
    step = _spoken(shift, job, sitting, "say", fit("\n".join(shift.person.unsaid), shift.room // 8))
    return replace(step, data={**step.data, "forwarded": True})


def work(shift: Shift, job: Job) -> Iterator[Step]:
    """The worker's next step, or steps. Only a model's unusable replies are the task's own failure."""
    premises = shift.premises
    sitting = premises.sitting(shift.person, str(job.desk))
    for step in sitting.loop.advance():
        before, changes = sitting.take_changes()
        sent, premises.sent = premises.sent, []
        stamp = replace(shift, minute=max(shift.minute, shift.person.clock)).stamp(job)
        if step.status == "failed" and (premises.overrun or not step.calls or step.calls[-1].reply is None):
            yield replace(step, data=stamp)
            return
        step = relay.outward(replace(step, before=before), changes)
        yield replace(step, data={**step.data, **stamp, **({"sent": sent} if sent else {})})
        premises.sitting(shift.person, str(job.desk))


def result(shift: Shift, job: Job) -> Step:
    """All that comes back from the worker is its answer, masked and shortened, and its file."""
    premises = shift.premises
    sitting = premises.sitting(shift.person, str(job.desk))
    last, answer = sitting.steps[-1], sitting.loop.answer or ""
    folder, is_claimed = sitting.world.workspace, last.status == "done"
    fault: str | None = without_advice(last.reason) or "The worker gave up."
    if is_claimed:
        fault = _hand_in(shift, job, folder, answer)
    elif _can_speak_for_itself(shift, job, folder) and not _hand_in(shift, job, folder, ""):
        fault, answer = None, "The worker stopped short, but its file passed the check."
    premises.journal.look("company")
    note = fit(shift.masked(fault or answer), RESULT_TOKENS)
    outcome = "is done" if not fault else "failed" if job.attempts_left > 1 else "failed, and is set aside"
    is_lesson = shift.rules.experience and is_claimed and not fault
    remember = _lesson(shift, job, sitting, note) if is_lesson else []
    content = f"{job.task.id} {outcome}. {note}"
    return shift.step("result", content, not fault, job, note=note, remember=remember)


def _spoken(shift: Shift, job: Job, sitting: Sitting, verb: str, text: str) -> Step:
    sitting.world.admit(text)
    sitting.look()
    step = relay.outward(sitting.loop.hear(verb, text, {}), speaker=shift.person.name)
    return replace(step, data={**step.data, **shift.stamp(job)})


def _lay_out(shift: Shift, job: Job, sitting: Sitting) -> dict[str, str]:
    """Put the task's inputs on the desk. Returns each file's name, and any fault with it."""
    task, world = job.task, sitting.world
    drive = shift.premises.company.login(shift.person.name).drive
    paths, faults = inputs_of(task, shift.premises.state.board.tasks), {}
    for path in [*paths, *filter(None, [task.output])]:
        with suppress(OSError):  # on a shared desk, an earlier task may have left one of that name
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


def _brief(shift: Shift, job: Job, files: dict[str, str]) -> str:
    person, task, room = shift.person, job.task, shift.room // 10
    return shift.render(
        "employee_brief",
        task=task.prompt,
        files=fitting((name for name, fault in files.items() if not fault), room),
        missing=fitting((f"{name}: {fault}" for name, fault in files.items() if fault), room // 2),
        output=task.output and file_name(task.output),
        focus=person.focus,
        outline=fitting(job.outline or (), room),
        facts=shift.known(task.prompt),
        failure=job.note if job.attempts and not job.reply else "",
        reply=job.reply,
    )


def _can_speak_for_itself(shift: Shift, job: Job, folder: Path) -> bool:
    """Whether there is a file, and a check that could show it to be right whatever the worker says."""
    task = job.task
    is_checked = task.expect or task.id in shift.premises.state.checked
    return bool(task.output and is_checked and (folder / file_name(task.output)).exists())


def _deliver(shift: Shift, job: Job, folder: Path) -> str | None:
    """Upload the output as the employee, and show it to those who need it. Returns what went wrong."""
    path = job.task.output
    if path is None:
        return None
    me = shift.premises.company.login(shift.person.name)
    try:
        if (folder / file_name(path)).exists():
            me.drive.upload(path, ToolContext(me, folder).read(file_name(path)))
        elif not _has_uploaded(me, path, shift.premises.state.time(job.started or 0)):
            return f"The worker said that it was done, but made no {file_name(path)}."
        for colleague in {dependant.owner for dependant in job.dependants}:
            share(me, path, colleague)
    except ServiceError as error:
        return f"{file_name(path)} could not be delivered. {error}"
    return None


def _has_uploaded(me: Session, path: str, since: datetime) -> bool:
    """A worker with the drive's tools can deliver for itself. An earlier task's file is not its work."""
    item = me.drive.get(path) if me.drive.exists(path) else None
    return bool(item and item.modified_by == me.login and item.modified >= since)


def share(me: Session, path: str, colleague: str) -> None:
    if me.company.login(colleague).drive.access(path) == "none":
        me.drive.share(path, colleague)


def _hand_in(shift: Shift, job: Job, folder: Path, answer: str) -> str | None:
    """Deliver the output and check it. Returns what went wrong."""
    if fault := _deliver(shift, job, folder):
        return fault
    premises = shift.premises
    score = judging.by_artifact(job.task, premises.workday.checks.get(job.task.id), premises.company, answer)
    return None if score is None or score.value == 1 else score.error or "It did not pass its check."


def _lesson(shift: Shift, job: Job, sitting: Sitting, answer: str) -> list[dict[str, Any]]:
    lesson = experience_of(_request(shift, sitting.steps)) if isinstance(sitting.driver, Team) else None
    plan, actions = (lesson.plan, lesson.actions) if lesson else (answer, ())
    details = {"plan": shift.masked(plan), "actions": [shift.masked(action) for action in actions]}
    return [shift.record(job.task.prompt, "experience", run=shift.premises.journal.record.id, **details)]


def _request(shift: Shift, steps: Sequence[Step]) -> Sequence[Step]:
    """The steps of the last task alone, as if the worker had started with it."""
    if shift.rules.subagents:
        return steps
    begun = next(step.index for step in reversed(steps) if "desk" in step.data)
    return [replace(steps[0], index=begun), *steps[begun + 1 :]]
