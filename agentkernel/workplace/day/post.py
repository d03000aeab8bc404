"""Mail and chat, which are all that employees have in common.

A message opens with its task and topic, as in "[T07 done]", so that its reader needs no model to file it.
"""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from agentkernel.agents.tools import Tool
from agentkernel.core.step import Step
from agentkernel.core.text import counted, fit
from agentkernel.memory import Record
from agentkernel.workplace.company import ServiceError, Session, Unavailable
from agentkernel.workplace.day.staff import Letter, Person
from agentkernel.workplace.day.tasks import ID

if TYPE_CHECKING:
    from agentkernel.workplace.day.premises import Premises

MOST_QUESTIONS = 3
"""For each task."""
_MOST_TOKENS = 500
_HEADED = re.compile(rf"\[({ID}) (done|set aside|question|answer|note)\] (.*)", re.DOTALL)
_CHANNELS = {"done": ("mail", "chat"), "set aside": ("mail", "chat")}


def send_next(premises: "Premises", person: Person) -> Step:
    letter = _send(premises.company.login(person.name), person.outbox[0])
    premises.journal.look("company")
    content = f"To {letter['to']}, {_route(letter)}: {letter['text']}"
    return Step("message", person.name, content, bool(letter["channel"]), data={"sent": [letter]})


def read(premises: "Premises", person: Person) -> Step | None:
    """`None` if there is nothing, and nothing was expected."""
    letters = _unread(premises.company.login(person.name))
    if not letters and not person.has_post:
        return None
    premises.journal.look("company")
    state = premises.state
    lines = [state.board.masked(f"{letter['sender']} wrote: {letter['text']}") for letter in letters]
    facts = [
        vars(Record(line, "fact", person.name, person.day, importance=0.8))
        for line, letter in zip(lines, letters, strict=True)
        if letter["topic"] == "note" and state.rules.tiered_memory
    ]
    content = "\n".join([f"{counted(len(letters), 'new message')}.", *lines])
    return Step("inbox", person.name, content, data={"letters": letters, "remember": facts})


def tool(premises: "Premises", person: Person) -> Tool:
    def message(to: str, text: str, wait: bool = False) -> None:
        """Write to a colleague. With wait, the task pauses until they answer."""
        state, me = premises.state, premises.company.login(person.name)
        job, colleague = person.current, me.company.root.people.get(to)
        assert job
        asks = wait and colleague.login in state.people
        if colleague.login == person.name:
            raise ServiceError(f"You work for {person.name}. Write to someone else.")
        if asks and job.questions >= MOST_QUESTIONS:
            raise ServiceError(f"This task has waited {MOST_QUESTIONS} times. Go on with what you have.")
        letter = {"sender": person.name, "to": colleague.login, "task": job.task.id}
        letter = _send(
            me, letter | {"topic": "question" if asks else "note", "text": fit(text, _MOST_TOKENS)}
        )
        premises.sent.append(letter if letter["channel"] else letter | {"topic": "note"})
        if not letter["channel"]:
            raise Unavailable("Mail and chat are both down. Nothing was sent.")
        print(f"Sent {_route(letter)}.")
        if colleague.played:
            print(f"{colleague.login} answered: {_prompt_reply(me, letter)}")

    return Tool(message)


def _send(me: Session, letter: Letter) -> Letter:
    """If the first channel is down, the other is tried, once."""
    heading = f"[{letter['task']} {letter['topic']}]"
    first, second = _CHANNELS.get(letter["topic"], ("chat", "mail"))
    for channel in (first, second):
        with suppress(Unavailable):
            if channel == "mail":
                me.mail.send(letter["to"], heading, letter["text"])
            else:
                me.chat.send(letter["to"], f"{heading} {letter['text']}")
            return letter | {"channel": channel, "rerouted": channel != first}
    return letter | {"channel": None, "rerouted": True}


def _route(letter: Letter) -> str:
    if not letter["channel"]:
        return "not sent, as mail and chat are both down"
    return f"by {letter['channel']}{', as the other channel is down' * letter['rerouted']}"


def _prompt_reply(me: Session, letter: Letter) -> str:
    """A colleague whom the company plays answers at once. It is the worker's to read, not the inbox's."""
    if letter["channel"] == "chat":
        last = me.chat.read(letter["to"])[-1]
        return last.text if last.sender == letter["to"] else "(nothing)"
    answers = [mail for mail in me.mail.unread() if mail.sender == letter["to"]]
    return me.mail.read(answers[-1].number).body if answers else "(nothing)"


def _unread(me: Session) -> list[Letter]:
    """Mail and direct messages. What is in a channel that is down stays there."""
    found: list[tuple[str, str, str]] = []
    with suppress(Unavailable):
        for mail in me.mail.unread():
            me.mail.read(mail.number)
            joint = " " if _HEADED.fullmatch(f"{mail.subject} ") else ": "
            found.append((mail.sender, "mail", f"{mail.subject}{joint}{mail.body}"))
    with suppress(Unavailable):
        direct = [each for each in me.chat.unread() if not each.conversation.startswith("#")]
        for sender in {each.sender for each in direct}:
            me.chat.read(sender)
        found += [(each.sender, "chat", each.text) for each in direct]
    return [_letter(sender, me.login, channel, text) for sender, channel, text in found]


def _letter(sender: str, to: str, channel: str, text: str) -> Letter:
    headed = _HEADED.fullmatch(text)
    task, topic, text = headed.groups() if headed else (None, "note", text)
    said = fit(text, _MOST_TOKENS)
    return {"sender": sender, "to": to, "channel": channel, "task": task, "topic": topic, "text": said}
