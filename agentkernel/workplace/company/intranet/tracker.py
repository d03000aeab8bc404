"""The tracker's pages."""

from typing import get_args

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from agentkernel.workplace.company.intranet.forms import BOTH, action, done, field, fields, me
from agentkernel.workplace.company.records import Priority, Status, Ticket

pages = Blueprint("tracker", __name__, url_prefix="/tracker")

_FIELDS = ("title", "description", "status", "priority", "assignee", "sprint", "due", "points", "labels")


@pages.get("")
def index() -> ResponseReturnValue:
    mine = me.tracker.list(assignee=me.login)
    return render_template("tracker.html", title="Tracker", projects=me.tracker.projects(), tickets=mine)


@pages.get("/<key>")
def project(key: str) -> ResponseReturnValue:
    found = me.tracker.project(key)
    return render_template("tracker.html", title=found.name, project=found, tickets=me.tracker.list(key))


@pages.route("/<key>/new", methods=BOTH)
def create(key: str) -> ResponseReturnValue:
    found = me.tracker.project(key)
    if action("save"):
        made = me.tracker.create(key, **fields(*_FIELDS))
        return done(f"Created {made.key}.", url_for(".ticket", key=made.key))
    return _ticket_page(
        f"New ticket in {found.key}", Ticket(project=found.key, number=0, reporter="", title="")
    )


@pages.route("/ticket/<key>", methods=BOTH)
def ticket(key: str) -> ResponseReturnValue:
    match action("save", "comment"):
        case "save":
            me.tracker.update(key, **fields(*_FIELDS))
            return done("Ticket saved.")
        case "comment":
            me.tracker.comment(key, field("comment"))
            return done("Comment added.")
    found = me.tracker.get(key)
    return _ticket_page(f"{found.key} {found.title}", found)


def _ticket_page(title: str, shown: Ticket) -> ResponseReturnValue:
    choices = {"statuses": get_args(Status), "priorities": get_args(Priority)}
    return render_template("ticket.html", title=title, ticket=shown, **choices)
