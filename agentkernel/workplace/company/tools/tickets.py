"""Tools for the tracker."""

from collections.abc import Callable, Sequence
from typing import Literal

from agentkernel.workplace.company.records import Priority, Status, Ticket
from agentkernel.workplace.company.session import state_of
from agentkernel.workplace.company.tools.context import ToolContext
from agentkernel.workplace.company.tools.formatting import details, given, lines, thread


def list_tickets(
    project: str = "", status: Literal[Status, ""] = "", assignee: str = "", *, context: ToolContext
) -> str:
    """List tracker tickets."""
    return lines(map(_heading, context.me.tracker.list(project, status, assignee)), "No ticket matches.")


def read_ticket(key: str, *, context: ToolContext) -> str:
    """Read a ticket, such as OPS-1."""
    ticket = context.me.tracker.get(key)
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
    context: ToolContext,
) -> str:
    """Add a ticket. due: YYYY-MM-DD."""
    fields = given(description=description, assignee=assignee, priority=priority, sprint=sprint, due=due)
    return f"Created {_heading(context.me.tracker.create(project, title, **fields))}"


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
    context: ToolContext,
) -> str:
    """Change a ticket, or comment on it."""
    tracker = context.me.tracker
    fields = given(
        status=status,
        assignee=assignee,
        priority=priority,
        sprint=sprint,
        due=due,
        points=points,
        labels=labels,
    )
    with state_of(context.me.company).transaction():
        ticket = tracker.update(key, **fields)
        return f"Updated {_heading(tracker.comment(key, comment) if comment else ticket)}"


def _heading(ticket: Ticket) -> str:
    fields = details(ticket, "status", "priority", "assignee", "sprint", "due", "points", "labels")
    return f"{ticket.key} {ticket.title} ({fields})"


TOOLS: dict[str, list[Callable[..., str]]] = {
    "tracker": [list_tickets, read_ticket, create_ticket, update_ticket]
}
