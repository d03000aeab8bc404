"""Mail within the company."""

from collections.abc import Iterable, Mapping

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.account import Account
from agentkernel.workplace.company.colleagues import Colleagues
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.records import Mail, Names
from agentkernel.workplace.company.services.base import Service, operation
from agentkernel.workplace.company.state import State

MAX_ATTACHMENTS = 10


class Mailbox(Service):
    name = "mail"

    def __init__(self, me: Account, state: State, colleagues: Colleagues) -> None:
        super().__init__(me, state)
        self._colleagues = colleagues

    @operation
    def inbox(self) -> list[Mail]:
        """The mail received, oldest first. For root, everyone's mail."""
        return [mail for mail in self._state.all(Mail) if self._me.is_among([*mail.to, *mail.cc])]

    @operation
    def sent(self) -> list[Mail]:
        return [mail for mail in self._state.all(Mail) if mail.sender == self._me.login]

    @operation
    def unread(self) -> list[Mail]:
        seen = self._seen.mail
        return [mail for mail in self.inbox() if mail.number not in seen]

    @operation
    def get(self, number: int) -> Mail:
        mail = self._state.get(Mail, number)
        if mail is None or not self._me.is_among([mail.sender, *mail.to, *mail.cc]):
            raise checks.missing("mail numbered", number)
        return mail

    @operation
    def read(self, number: int) -> Mail:
        """Return a mail, and mark it as read."""
        mail, seen = self.get(number), self._seen
        if not self._me.is_root:
            self._state.put(seen, mail=tuple(sorted({*seen.mail, mail.number})))
        return mail

    @operation
    def attachment(self, number: int, name: str) -> bytes:
        attachments = self.get(number).attachments
        if name not in attachments:
            raise checks.missing("attachment", name, attachments)
        return self._state.files[attachments[name]]

    @operation
    def send(
        self,
        to: str | Iterable[str],
        subject: str,
        body: str,
        cc: str | Iterable[str] = (),
        attachments: Mapping[str, bytes | str] | None = None,
    ) -> Mail:
        """Send a mail. If any recipient is unknown, it goes to nobody."""
        if not (recipients := self._recipients(to, "To")):
            raise ServiceError("Name at least one recipient.")
        mail = Mail(
            number=self._state.next_number(Mail),
            sender=self._me.login,
            to=recipients,
            cc=self._recipients(cc, "Cc"),
            subject=checks.line(subject, "Subject", required=False) or "(no subject)",
            body=checks.text(body, "Body"),
            attachments=self._attached(attachments or {}),
            time=self._now,
        )
        self._state.put(mail)
        for login in recipients:
            said = f"{mail.subject}\n{mail.body}"
            if reply := self._colleagues.reply(self._person(login), self._me, said):
                heading = {"sender": login, "to": (mail.sender,), "cc": (), "subject": reply_subject(mail)}
                self._state.put(
                    mail, **heading, number=self._state.next_number(Mail), body=reply, attachments={}
                )
        return mail

    def _recipients(self, names: object, field: str) -> Names:
        try:
            return tuple(dict.fromkeys(self._person(name).login for name in checks.several(names, field)))
        except ServiceError as error:
            raise ServiceError(f"The mail was not sent. {error}", error.status) from None

    def _attached(self, attachments: Mapping[str, bytes | str]) -> dict[str, str]:
        if not isinstance(attachments, Mapping) or len(attachments) > MAX_ATTACHMENTS:
            raise ServiceError(f"A mail takes up to {MAX_ATTACHMENTS} attachments, each with a name.")
        digests = {}
        for given, data in attachments.items():
            if (name := checks.path(given).rpartition("/")[2] or "attachment") in digests:
                raise ServiceError(f"Two attachments are called {name}. Rename one.")
            digests[name] = self._state.keep(checks.content(data, name))
        return digests


def reply_subject(mail: Mail) -> str:
    return f"Re: {mail.subject.removeprefix('Re: ')}"[: checks.MAX_LINE]
