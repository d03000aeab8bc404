"""How a message changes the state of the employee who reads it, and the replies that they then queue."""

from agentkernel.core.text import fit
from agentkernel.memory.summaries import Critical
from agentkernel.workplace.day.board import Board
from agentkernel.workplace.day.employee_state import EmployeeState, Job, MessageData

_MESSAGE_TOKENS = 200


def receive(message: MessageData, person: EmployeeState, board: Board) -> None:
    """Take in a message. Only a task's owner can say that it is done, and only who was asked can answer."""
    job, sender, topic = board.jobs.get(message["task"]), message["sender"], message["topic"]
    if job and topic in ("done", "set aside") and sender == job.owner:
        person.known_done.update([job.task.id] if topic == "done" else [])
        person.note(f"{sender} says: {message['text']}")
    elif job and topic == "question":
        person.questions.append(message)
    elif job and topic == "answer":
        if (job.status, job.owner, job.asked) == ("waiting", person.name, sender):
            job.reply = f"{sender} answered: {message['text']}"
            board.reopen(job)
    else:
        note_message(person, board.masked(f"{sender} wrote: {message['text']}"))
        reconsider(person, board)


def note_message(person: EmployeeState, text: str) -> None:
    person.note(Critical(text := fit(text, _MESSAGE_TOKENS)))
    person.recent_messages.append(text)


def notify(person: EmployeeState, job: Job) -> None:
    """Write to each colleague who needs a task that is now done, or set aside."""
    where = f" Its output is {job.task.output}." if job.status == "done" and job.task.output else ""
    for to in sorted({dependant.owner for dependant in job.dependants} - {person.name}):
        _queue(person, to, job.task.id, job.status, f"{job.task.id} is {job.status}.{where}")


def answer(person: EmployeeState, text: str | None) -> None:
    """Answer the oldest question, or with `None` put it off."""
    question = person.questions.pop(0)
    if text is None:
        person.deferred.append(question)
    else:
        _queue(person, question["sender"], question["task"], "answer", text)


def reconsider(person: EmployeeState, board: Board) -> None:
    """Reopen the questions that were put off, as the employee has now learnt something."""
    person.questions += [each for each in person.deferred if board.jobs[each["task"]].status == "waiting"]
    person.deferred = []


def _queue(person: EmployeeState, to: str, task: str, topic: str, text: str) -> None:
    person.outbox.append({"sender": person.name, "to": to, "task": task, "topic": topic, "text": text})
