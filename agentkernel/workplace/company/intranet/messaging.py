"""The home page, the directory, chat and mail."""

from collections import Counter
from contextlib import suppress

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from agentkernel.workplace.company.errors import Unavailable
from agentkernel.workplace.company.intranet.forms import BOTH, action, as_download, done, field, me, uploads
from agentkernel.workplace.company.services.mail import reply_subject

pages = Blueprint("talk", __name__)


@pages.get("/")
def home() -> ResponseReturnValue:
    waiting = {}
    with suppress(Unavailable):
        waiting["mail"] = len(me.mail.unread())
    with suppress(Unavailable):
        waiting["chat"] = len(me.chat.unread())
    with suppress(Unavailable):
        mine = me.tracker.list(assignee=me.login)
        waiting["tracker"] = sum(ticket.status not in ("done", "cancelled") for ticket in mine)
    return render_template("home.html", title=f"Hello, {me.person.name}", waiting=waiting)


@pages.get("/people")
def people() -> ResponseReturnValue:
    return render_template("people.html", title="People", people=me.people.list())


@pages.get("/people/<login>")
def person(login: str) -> ResponseReturnValue:
    found = me.people.get(login)
    return render_template("person.html", title=found.name, person=found)


@pages.route("/chat", methods=BOTH)
def chats() -> ResponseReturnValue:
    if action("create"):
        channel = me.chat.create_channel(field("name"), members=field("members"))
        return done("Channel created.", url_for(".channel", name=channel.name))
    # A direct message that is unread is the other person's, so its sender names the chat.
    unread = Counter(m.conversation if m.conversation[0] == "#" else m.sender for m in me.chat.unread())
    return render_template("chats.html", title="Chat", channels=me.chat.channels(), unread=unread)


@pages.route("/chat/channel/<name>", methods=BOTH)
def channel(name: str) -> ResponseReturnValue:
    found = me.chat.channel(name)
    if action("send", "invite") == "invite":
        me.chat.invite(name, field("person"))
        return done("Added to the channel.")
    return _conversation(f"#{found.name}", title=f"#{found.name}", channel=found)


@pages.route("/chat/with/<login>", methods=BOTH)
def direct(login: str) -> ResponseReturnValue:
    other = me.company.login(login).person
    return _conversation(other.login, title=f"Chat with {other.name}", channel=None)


def _conversation(name: str, **values: object) -> ResponseReturnValue:
    if action("send"):
        me.chat.send(name, field("message"))
        return done("Message sent.")
    return render_template("chat.html", messages=me.chat.read(name), **values)


@pages.get("/mail")
def inbox() -> ResponseReturnValue:
    return render_template("mails.html", title="Inbox", mails=me.mail.inbox(), unread=me.mail.unread())


@pages.get("/mail/sent")
def sent() -> ResponseReturnValue:
    return render_template("mails.html", title="Sent", mails=me.mail.sent(), unread=[])


@pages.get("/mail/<int:number>")
def mail(number: int) -> ResponseReturnValue:
    found = me.mail.read(number)
    reply = url_for(".compose", to=found.sender, subject=reply_subject(found))
    return render_template("mail.html", title=found.subject, mail=found, reply=reply)


@pages.get("/mail/<int:number>/attachment/<name>")
def attachment(number: int, name: str) -> ResponseReturnValue:
    return as_download(name, me.mail.attachment(number, name))


@pages.route("/mail/new", methods=BOTH)
def compose() -> ResponseReturnValue:
    if action("send"):
        me.mail.send(field("to"), field("subject"), field("body"), field("cc"), uploads("attachment"))
        return done("Mail sent.", url_for(".inbox"))
    return render_template("compose.html", title="New mail", draft=request.args)
