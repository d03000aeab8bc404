"""What a message means to the employee who reads it, and what they then owe others. Part of the fold."""

from agentkernel.core.text import fit
from agentkernel.memory.summaries import Critical
from agentkernel.workplace.day.board import Board
from agentkernel.workplace.day.staff import Job, Letter, Person

_MESSAGE_TOKENS = 200


def file(letter: Letter, person: Person, board: Board) -> None:
    """Only its owner can say that a task is done, and only the one who was asked can answer."""
    job, sender, topic = board.jobs.get(letter["task"]), letter["sender"], letter["topic"]
    if job and topic in ("done", "set aside") and sender == job.owner:
        person.heard.update([job.task.id] if topic == "done" else [])
        person.note(f"{sender} says: {letter['text']}")
    elif job and topic == "question":
        person.questions.append(letter)
    elif job and topic == "answer":
        if (job.status, job.owner, job.asked) == ("waiting", person.name, sender):
            job.reply = f"{sender} answered: {letter['text']}"
            board.reopen(job)
    else:
        tell(person, board.masked(f"{sender} wrote: {letter['text']}"))
        reconsider(person, board)


def tell(person: Person, text: str) -> None:
    person.note(Critical(text := fit(text, _MESSAGE_TOKENS)))
    person.news.append(text)


def notify(person: Person, job: Job) -> None:
    """Write to each colleague who needs a task that is now done, or set aside."""
    where = f" Its output is {job.task.output}." if job.status == "done" and job.task.output else ""
    for to in sorted({dependant.owner for dependant in job.dependants} - {person.name}):
        _owe(person, to, job.task.id, job.status, f"{job.task.id} is {job.status}.{where}")


def answer(person: Person, text: str | None) -> None:
    """Answer the oldest question, or with `None` put it off."""
    question = person.questions.pop(0)
    if text is None:
        person.deferred.append(question)
    else:
        _owe(person, question["sender"], question["task"], "answer", text)


def reconsider(person: Person, board: Board) -> None:
    """Having learnt something, they may now be able to answer."""
    person.questions += [each for each in person.deferred if board.jobs[each["task"]].status == "waiting"]
    person.deferred = []


def _owe(person: Person, to: str, task: str, topic: str, text: str) -> None:
    person.outbox.append({"sender": person.name, "to": to, "task": task, "topic": topic, "text": text})
