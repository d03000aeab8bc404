"""Projects and their tickets."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, get_args

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.records import EVERYONE, Priority, Project, Status, Ticket
from agentkernel.workplace.company.services.base import Service, operation


class Tracker(Service):
    name = "tracker"

    @operation
    def projects(self) -> list[Project]:
        return [project for project in self._state.all(Project) if self._me.is_among(project.members)]

    @operation
    def project(self, key: str) -> Project:
        """Find a project by its key or its name."""
        wanted, projects = checks.line(key, "Project").casefold(), self.projects()
        for project in projects:
            if wanted in (project.key.casefold(), project.name.casefold()):
                return project
        raise checks.missing("project", key, (project.key for project in projects))

    @operation
    def create_project(self, key: str, name: str, members: Iterable[str] = (EVERYONE,)) -> Project:
        key = checks.word(key, "Key").upper()
        if not key.isalnum():
            raise ServiceError("A project's key is letters and digits, such as OPS.")
        if self._state.get(Project, key):
            raise ServiceError(f"The key {key} is taken.", 409)
        return self._state.put(
            Project(key=key, name=checks.line(name, "Name"), members=self._audience(members))
        )

    @operation
    def get(self, key: str) -> Ticket:
        ticket = self._state.get(Ticket, checks.line(key, "Key"))
        if ticket is None or ticket.project not in [project.key for project in self.projects()]:
            raise checks.missing("ticket", key)
        return ticket

    @operation
    def create(self, /, project: str, title: str, **fields: Any) -> Ticket:
        key = self.project(project).key
        number = self._state.next_number(Ticket, f"{key}-")
        checked = self._checked({"title": title, **fields})
        return self._state.put(Ticket(project=key, number=number, reporter=self._me.login, **checked))

    @operation
    def update(self, /, key: str, **fields: Any) -> Ticket:
        return self._state.put(self.get(key), **self._checked(fields))

    @operation
    def comment(self, key: str, text: str) -> Ticket:
        ticket = self.get(key)
        return self._state.put(ticket, comments=(*ticket.comments, self._comment(text)))

    @operation
    def list(self, project: str = "", status: str = "", assignee: str = "", sprint: str = "") -> list[Ticket]:
        given = {"status": status, "assignee": assignee, "sprint": sprint}
        wanted = self._checked({field: value for field, value in given.items() if value})
        return [
            ticket
            for each in ([self.project(project)] if project else self.projects())
            for ticket in self._state.all(Ticket, f"{each.key}-")
            if all(getattr(ticket, field).casefold() == value.casefold() for field, value in wanted.items())
        ]

    def _checked(self, fields: dict[str, Any]) -> dict[str, Any]:
        checkers: dict[str, Callable[[Any, str], Any]] = {
            "title": checks.line,
            "description": checks.text,
            "status": partial(checks.choice, options=get_args(Status)),
            "priority": partial(checks.choice, options=get_args(Priority)),
            "assignee": lambda name, _: self._login_or_nobody(name),
            "sprint": partial(checks.line, required=False),
            "due": checks.day,
            "points": checks.count,
            "labels": checks.several,
        }
        if unknown := sorted(fields.keys() - checkers.keys()):
            raise ServiceError(f"A ticket has no {', '.join(unknown)}. Its fields: {', '.join(checkers)}.")
        return {field: checkers[field](value, field.capitalize()) for field, value in fields.items()}
