"""Channels and direct messages."""

from collections.abc import Iterable

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.account import Account
from agentkernel.workplace.company.colleagues import Colleagues
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.records import Channel, Message, Person
from agentkernel.workplace.company.services.base import Service, operation
from agentkernel.workplace.company.state import State

MAX_MESSAGE = 10_000


class Chat(Service):
    name = "chat"

    def __init__(self, me: Account, state: State, colleagues: Colleagues) -> None:
        super().__init__(me, state)
        self._colleagues = colleagues

    @operation
    def channels(self) -> list[Channel]:
        return [c for c in self._state.all(Channel) if not c.private or self._me.is_among(c.members)]

    @operation
    def partners(self) -> list[str]:
        """Those with whom there are direct messages."""
        logins = [person.login for person in self._state.all(Person)]
        return [login for login in logins if self._state.get(Message, f"{self._direct(login)}/1")]

    @operation
    def history(self, name: str) -> list[Message]:
        """Return a conversation's messages. `name` is a person, or a channel such as "#general"."""
        return self._state.all(Message, f"{self._conversation(name)}/")

    @operation
    def read(self, name: str) -> list[Message]:
        """Return the history, and mark it as read."""
        messages, seen = self.history(name), self._seen
        if messages and not self._me.is_root:
            self._state.put(seen, chat=seen.chat | {messages[-1].conversation: messages[-1].number})
        return messages

    @operation
    def unread(self) -> list[Message]:
        seen, names = self._seen.chat, [*self.partners(), *(f"#{each.name}" for each in self.channels())]
        return [
            message
            for name in names
            for message in self.history(name)
            if message.number > seen.get(message.conversation, 0) and message.sender != self._me.login
        ]

    @operation
    def send(self, to: str, text: str) -> Message:
        conversation = self._conversation(to)
        if self._me.is_root and not conversation.startswith("#"):
            raise ServiceError("Nobody can open a chat with root. Send it as a person: company.login(name).")
        text = checks.text(text, "Message", required=True, most=MAX_MESSAGE)
        message = self._post(conversation, self._me.login, text)
        if not conversation.startswith("#"):
            colleague = self._person(to)
            if reply := self._colleagues.reply(colleague, self._me, text):
                self._post(conversation, colleague.login, reply)
        return message

    @operation
    def create_channel(
        self, name: str, topic: str = "", members: Iterable[str] = (), private: bool = False
    ) -> Channel:
        name = checks.word(checks.line(name, "Channel name").removeprefix("#"), "Channel name")
        if self._state.get(Channel, name):
            raise ServiceError(f"The name #{name} is taken.", 409)
        joined = dict.fromkeys([*([] if self._me.is_root else [self._me.login]), *self._audience(members)])
        topic = checks.line(topic, "Topic", required=False)
        return self._state.put(Channel(name=name, topic=topic, members=tuple(joined), private=bool(private)))

    @operation
    def invite(self, channel: str, person: str) -> Channel:
        found = self.channel(channel)
        members = dict.fromkeys([*found.members, self._person(person).login])
        return self._state.put(found, members=tuple(members))

    @operation
    def channel(self, name: str) -> Channel:
        known = {f"#{channel.name}": channel for channel in self.channels()}
        wanted = f"#{checks.line(name, 'Channel').removeprefix('#').lower()}"
        if wanted not in known:
            raise checks.missing("channel", wanted, known)
        return known[wanted]

    def _conversation(self, name: str) -> str:
        name = checks.line(name, "The recipient")
        is_channel = any(channel.name == name.lower() for channel in self.channels())
        if name.startswith("#") or (is_channel and not self._state.get(Person, name)):
            return f"#{self.channel(name).name}"
        return self._direct(self._person(name).login)

    def _direct(self, login: str) -> str:
        return "+".join(sorted([self._me.login, login]))

    def _post(self, conversation: str, sender: str, text: str) -> Message:
        number = self._state.next_number(Message, f"{conversation}/")
        message = Message(conversation=conversation, number=number, sender=sender, text=text, time=self._now)
        return self._state.put(message)
