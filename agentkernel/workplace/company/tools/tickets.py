"""Tools for the tracker."""

from collections.abc import Callable, Sequence
from typing import Literal

from agentkernel.workplace.company.records import Priority, Status, Ticket
from agentkernel.workplace.company.session import state_of
from agentkernel.workplace.company.tools.seat import Seat
from agentkernel.workplace.company.tools.wording import details, given, lines, thread


def list_tickets(
    project: str = "", status: Literal[Status, ""] = "", assignee: str = "", *, seat: Seat
) -> str:
    """List tracker tickets."""
    return lines(map(_heading, seat.me.tracker.list(project, status, assignee)), "No ticket matches.")


def read_ticket(key: str, *, seat: Seat) -> str:
    """Read a ticket, such as OPS-1."""
    ticket = seat.me.tracker.get(key)
    return thread(f"{_heading(ticket)} by {ticket.reporter}", ticket.description, ticket.comments)


def create_ticket(
    project: str,
    title: str,
    description: str = "",
    assignee: str = "",
    priority: Priority = "medium",
    sprint: str = "",
    due: str = "",
    *,
    seat: Seat,
) -> str:
    """Add a ticket. due: YYYY-MM-DD."""
    fields = given(description=description, assignee=assignee, priority=priority, sprint=sprint, due=due)
    return f"Created {_heading(seat.me.tracker.create(project, title, **fields))}"


def update_ticket(
    key: str,
    status: Literal[Status, ""] = "",
    assignee: str = "",
    priority: Literal[Priority, ""] = "",
    sprint: str = "",
    due: str = "",
    points: int | None = None,
    labels: Sequence[str] = (),
    comment: str = "",
    *,
    seat: Seat,
) -> str:
    """Change a ticket, or comment on it."""
    tracker = seat.me.tracker
    fields = given(
        status=status,
        assignee=assignee,
        priority=priority,
        sprint=sprint,
        due=due,
        points=points,
        labels=labels,
    )
    with state_of(seat.me.company).transaction():
        ticket = tracker.update(key, **fields)
        return f"Updated {_heading(tracker.comment(key, comment) if comment else ticket)}"


def _heading(ticket: Ticket) -> str:
    fields = details(ticket, "status", "priority", "assignee", "sprint", "due", "points", "labels")
    return f"{ticket.key} {ticket.title} ({fields})"


TOOLS: dict[str, list[Callable[..., str]]] = {
    "tracker": [list_tickets, read_ticket, create_ticket, update_ticket]
}
