"""Sending and reading mail and chat, the only way in which employees share anything.

A message opens with its task and topic, as in "[T07 done]", so that its reader needs no model to file it.
"""

import re
from contextlib import suppress
from typing import Protocol

from agentkernel.agents.tools import Tool
from agentkernel.core.text import fit
from agentkernel.workplace.company import Company, ServiceError, Session, Unavailable
from agentkernel.workplace.day.employee_state import MessageData
from agentkernel.workplace.day.state import DayState
from agentkernel.workplace.day.tasks import ID

MAX_QUESTIONS = 3
"""How often one task may wait for a colleague."""
_MAX_TOKENS = 500
_HEADED = re.compile(rf"\[({ID}) (done|set aside|question|answer|note)\] (.*)", re.DOTALL)
_CHANNELS = {"done": ("mail", "chat"), "set aside": ("mail", "chat")}


class MessagingContext(Protocol):
    """What the workers' tool needs of a `DayContext`."""

    state: DayState
    sent: list[MessageData]

    @property
    def company(self) -> Company: ...


def tool(run: MessagingContext, employee: str) -> Tool:
    """The tool with which a worker writes in the name of its employee."""

    def message(to: str, text: str, wait: bool = False) -> None:
        """Write to a colleague. With wait, the task pauses until they answer."""
        state, me = run.state, run.company.login(employee)
        job, colleague = state.people[employee].current, me.company.root.people.get(to)
        assert job
        asks = wait and colleague.login in state.people
        if colleague.login == employee:
            raise ServiceError(f"You work for {employee}. Write to someone else.")
        if asks and job.questions >= MAX_QUESTIONS:
            raise ServiceError(f"This task has waited {MAX_QUESTIONS} times. Go on with what you have.")
        draft = {"sender": employee, "to": colleague.login, "task": job.task.id}
        sent = send(me, draft | {"topic": "question" if asks else "note", "text": fit(text, _MAX_TOKENS)})
        run.sent.append(sent if sent["channel"] else sent | {"topic": "note"})
        if not sent["channel"]:
            raise Unavailable("Mail and chat are both down. Nothing was sent.")
        print(f"Sent {route(sent)}.")
        if colleague.played:
            print(f"{colleague.login} answered: {_instant_reply(me, sent)}")

    return Tool(message)


def send(me: Session, message: MessageData) -> MessageData:
    """Send it, and return it with its `channel`. If the first channel is down, the other is tried."""
    heading = f"[{message['task']} {message['topic']}]"
    first, second = _CHANNELS.get(message["topic"], ("chat", "mail"))
    for channel in (first, second):
        with suppress(Unavailable):
            if channel == "mail":
                me.mail.send(message["to"], heading, message["text"])
            else:
                me.chat.send(message["to"], f"{heading} {message['text']}")
            return message | {"channel": channel, "rerouted": channel != first}
    return message | {"channel": None, "rerouted": True}


def route(message: MessageData) -> str:
    """How a message was sent, in words."""
    if not message["channel"]:
        return "not sent, as mail and chat are both down"
    return f"by {message['channel']}{', as the other channel is down' * message['rerouted']}"


def _instant_reply(me: Session, message: MessageData) -> str:
    """Read the reply of a simulated colleague, who answers at once, so that it stays out of the inbox."""
    if message["channel"] == "chat":
        last = me.chat.read(message["to"])[-1]
        return last.text if last.sender == message["to"] else "(nothing)"
    answers = [mail for mail in me.mail.unread() if mail.sender == message["to"]]
    return me.mail.read(answers[-1].number).body if answers else "(nothing)"


def has_unread(me: Session) -> bool:
    with suppress(Unavailable):
        if me.mail.unread():
            return True
    with suppress(Unavailable):
        return any(not each.conversation.startswith("#") for each in me.chat.unread())
    return False


def take_unread(me: Session) -> list[MessageData]:
    """New mail and direct messages, which are marked as read. Those in a channel that is down stay unread."""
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
    return [_parsed(sender, me.login, channel, text) for sender, channel, text in found]


def _parsed(sender: str, to: str, channel: str, text: str) -> MessageData:
    headed = _HEADED.fullmatch(text)
    task, topic, text = headed.groups() if headed else (None, "note", text)
    said = fit(text, _MAX_TOKENS)
    return {"sender": sender, "to": to, "channel": channel, "task": task, "topic": topic, "text": said}
