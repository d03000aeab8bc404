"""Tools for the directory, chat and mail."""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from agentkernel.workplace.company.records import Mail
from agentkernel.workplace.company.tools.seat import Seat
from agentkernel.workplace.company.tools.wording import details, lines, said

MOST_SHOWN = 50


def find_people(query: str = "", *, seat: Seat) -> str:
    """List staff, with their logins and roles."""
    people = seat.me.people.list(query)
    return lines((f"{p.login}: {p.name}; {details(p, 'role', 'duties')}" for p in people), "Nobody matches.")


def list_chats(*, seat: Seat) -> str:
    """List channels and direct chats."""
    chat = seat.me.chat
    unread = chat.unread()
    names = [*(f"#{channel.name}" for channel in chat.channels()), *chat.partners()]
    counts = {name: sum(message in unread for message in chat.history(name)) for name in names}
    return lines((name + f" ({count} unread)" * bool(count) for name, count in counts.items()), "No chats.")


def read_chat(name: str, *, seat: Seat) -> str:
    """Read a #channel, or your chat with a login."""
    return _latest([said(message) for message in seat.me.chat.read(name)], "No messages.")


def send_chat(to: str, text: str, *, seat: Seat) -> str:
    """Message a login or a #channel."""
    chat = seat.me.chat
    sent = chat.send(to, text)
    if replies := [message for message in chat.history(to) if message.number > sent.number]:
        chat.read(to)
    return "\n".join(["Sent.", *(f"{reply.sender} replies: {reply.text}" for reply in replies)])


def create_channel(name: str, members: Sequence[str] = (), *, seat: Seat) -> str:
    """Make a chat channel."""
    channel = seat.me.chat.create_channel(name, members=members)
    return f"Made #{channel.name}; {details(channel, 'members')}."


def invite(channel: str, person: str, *, seat: Seat) -> str:
    """Add a login to a channel."""
    return f"Added; {details(seat.me.chat.invite(channel, person), 'members')}."


def list_mail(sent: bool = False, *, seat: Seat) -> str:
    """List your inbox, or sent mail."""
    box = seat.me.mail
    unread = box.unread()
    mails = box.sent() if sent else box.inbox()
    return _latest([_heading(mail) + " (unread)" * (mail in unread) for mail in mails], "No mail.")


def read_mail(number: int, *, seat: Seat) -> str:
    """Read a mail."""
    mail = seat.me.mail.read(number)
    attached = f"\nAttachments: {', '.join(mail.attachments)}" if mail.attachments else ""
    return f"{_heading(mail)}\n{mail.body}{attached}"


def send_mail(
    to: str, subject: str, body: str, cc: str = "", attach: Sequence[str] = (), *, seat: Seat
) -> str:
    """Mail logins, with commas between. attach: workspace files."""
    box = seat.me.mail
    # The mailbox drops the folders, and refuses two files of one name.
    files = {f"{attach.index(file)}/{PurePath(file).name}": seat.read(file) for file in attach if file}
    sent = box.send(to, subject, body, cc, files)
    replies = [box.read(mail.number) for mail in box.inbox() if mail.number > sent.number]
    return "\n".join(["Sent.", *(f"{reply.sender} replies: {reply.body}" for reply in replies)])


def save_attachment(number: int, name: str, *, seat: Seat) -> str:
    """Save a mail's attachment to the workspace."""
    return seat.save(name, seat.me.mail.attachment(number, name))


def _heading(mail: Mail) -> str:
    return f"{mail.number}. [{mail.time:%Y-%m-%d %H:%M}] {details(mail, 'sender', 'to', 'cc', 'subject')}"


def _latest(items: list[str], otherwise: str) -> str:
    earlier = [f"({len(items) - MOST_SHOWN} earlier ones are not shown)"] * (len(items) > MOST_SHOWN)
    return lines([*earlier, *items[-MOST_SHOWN:]], otherwise)


TOOLS: dict[str, Sequence[Callable[..., str]]] = {
    "people": (find_people,),
    "chat": (list_chats, read_chat, send_chat, create_channel, invite),
    "mail": (list_mail, read_mail, send_mail, save_attachment),
}
