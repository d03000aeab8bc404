"""The steps for when nobody can go on: breaking a deadlock, and closing the run."""

from agentkernel.core.step import Status, Step
from agentkernel.core.text import counted, one_line
from agentkernel.workplace.day import clock
from agentkernel.workplace.day.board import ABANDONED
from agentkernel.workplace.day.details import DayDetails
from agentkernel.workplace.day.employee_state import Job
from agentkernel.workplace.day.state import DayState

WORKDAY = "Workday"


def deadlock(state: DayState, cannot_send: bool) -> Step | None:
    """Set aside a task whose answer can no longer come. A message that is merely held up is no deadlock."""
    people = state.people.values()
    if any(person.has_work_at(state.now) is not None for person in people) or cannot_send:
        return None
    waiting = [job for person in people for job in person.jobs.values() if job.status == "waiting"]
    for job in waiting:
        if circle := _cycle(state, job):
            pairs = set(zip(circle, [*circle[1:], circle[0]], strict=True))
            stuck = [each for each in waiting if (each.owner, each.asked) in pairs]
            return _step(f"{', '.join(circle[:-1])} and {circle[-1]} wait for each other.", stuck, circle)
    # The end of a chain first: its owner may then be able to answer the others.
    askers = {job.owner for job in waiting}
    last = next((job for job in waiting if job.asked not in askers), None)
    return _step(f"No answer came from {last.asked}.", [last], []) if last else None


def closing(state: DayState, limit: str = "") -> Step:
    """The last step. Its status is `done` only if every task is."""
    board = state.board
    done, left = board.named("done"), board.named("open", "working", "waiting")
    groups = {status.capitalize(): board.named(status) for status in ABANDONED} | {"Not finished": left}
    lines = [f"{len(done):,} of {counted(len(board.jobs), 'task')} done, by {clock.in_words(state.now)}."]
    lines += [f"{title}: {one_line(', '.join(names), 400)}." for title, names in groups.items() if names]
    status: Status = "done" if len(done) == len(board.jobs) else "gave_up"
    reason = "" if status == "done" else f"Stopped because {limit or _why(state, left)}."
    return Step("answer", WORKDAY, "\n".join(lines), status == "done", status, reason)


def _why(state: DayState, left: list[str]) -> str:
    if any(person.has_work_at(state.now) is not None for person in state.people.values()):
        return f"the limit of {counted(int(state.last_day), 'day')} was hit"
    if left:
        return "a message did not get through. Once mail or chat is up, extend(rounds=1) tries again"
    if missed := state.board.named("missed"):
        return f"the time ran out for {counted(len(missed), 'task')}"
    return f"{counted(len(state.board.named('set aside')), 'task')} had to be set aside"


def _cycle(state: DayState, job: Job) -> list[str] | None:
    """A cycle of employees that starts with the job's owner, in which each waits for the next."""
    paths, seen = [[job.owner, job.asked]], {job.asked}
    for path in paths:
        awaited = _awaited(state, path[-1])
        if job.owner in awaited:
            return path
        paths += [[*path, name] for name in sorted(awaited - seen)]
        seen |= awaited
    return None


def _awaited(state: DayState, name: str) -> set[str]:
    person, jobs = state.people[name], state.board.jobs
    asked = {job.asked for job in person.jobs.values() if job.status == "waiting"}
    needed = (need for job in person.jobs.values() if job.status == "open" for need in job.task.needs)
    return (asked | {jobs[need].owner for need in needed if need not in person.known_done}) - {name}


def _step(why: str, jobs: list[Job], circle: list[str]) -> Step:
    aside = [job.task.id for job in jobs]
    content = f"{why} Set aside: {', '.join(aside)}."
    return Step("deadlock", WORKDAY, content, ok=False, details=DayDetails(aside=aside, circle=circle))
