"""What the employees of one run work with: the company, the models, the workers and the memory."""

import time
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from agentkernel.core.driver import Driver
from agentkernel.core.journal import Activity, Journal
from agentkernel.models.base import Model, Request, prompt_tokens
from agentkernel.models.caller import Caller
from agentkernel.replay.recording import Replay
from agentkernel.replay.reuse import Reuse
from agentkernel.safety.budget import OverBudget
from agentkernel.team.team import Team
from agentkernel.team.variants import changed
from agentkernel.workplace.company import Company
from agentkernel.workplace.company import part as company_part
from agentkernel.workplace.day import desks, post
from agentkernel.workplace.day.recall import Recall
from agentkernel.workplace.day.relay import Desk
from agentkernel.workplace.day.sitting import FromTheDay, Sitting
from agentkernel.workplace.day.staff import Letter, Person
from agentkernel.workplace.day.state import State
from agentkernel.world.sandbox import confined

if TYPE_CHECKING:
    from agentkernel.workplace.day.workday import Workday


class Premises:
    state: State
    """There from step 0 on."""

    def __init__(self, workday: "Workday", journal: Journal) -> None:
        self.workday = workday
        self.journal = journal
        self.started = time.time()
        """When work on the coming step began."""
        self.sent: list[Letter] = []
        """By a worker, in the coming step."""
        self.overrun: OverBudget | None = None
        """What has stopped a call of the coming step."""
        self._reuse = Reuse(journal)
        self.caller = Caller(
            self._reuse,
            lambda agent, purpose, text: journal.tell(Activity(agent, purpose, text)),
            self._within_budget,
            lambda request, reply: reply,
        )
        self._workers: dict[str, Driver] = {}
        self._sittings: dict[str, Sitting] = {}

    @property
    def company(self) -> Company:
        part = cast(company_part.CompanyPart, self.journal.world.parts[company_part.NAME])
        return cast(Company, part.company)

    @cached_property
    def recall(self) -> Recall:
        return Recall(self.workday.memory, self.journal.steps[0].started, self.state.records)

    def model(self, person: Person) -> Model:
        return self.workday.models[person.name]

    def sitting(self, person: Person, desk: str) -> Sitting:
        """The worker at `desk`, who has seen its steps so far."""
        if desk not in self._sittings:
            self._sittings[desk] = Sitting(self.journal, desk, self.worker(person))
        self._sittings[desk].catch_up(self.state.desks.get(desk) or Desk())
        return self._sittings[desk]

    def clear_desks(self) -> None:
        """Of the attempts that have ended."""
        self._sittings = {name: each for name, each in self._sittings.items() if name in self.state.desks}
        cast(desks.Desks, self.journal.world.parts[desks.NAME]).keep(self.state.desks.keys())

    def check_budget(self, next_tokens: int = 1) -> None:
        spent = self.state.spent.plus(self.caller.calls, time.time() - self.started)
        self.state.budget.check(spent, next_tokens)

    def worker(self, person: Person) -> Driver:
        if person.name not in self._workers:
            worker = self.workday.workers[person.name]
            if isinstance(worker, Team):
                worker = self._equipped(worker, person)
            if isinstance(model := getattr(worker, "model", None), Replay):
                worker = worker.with_model(FromTheDay(model, self._reuse))
            sandbox = self.workday.sandbox
            if sandbox and not getattr(worker, "sandbox", None):
                worker = confined(worker, sandbox)
            self._workers[person.name] = worker
        return self._workers[person.name]

    def _equipped(self, team: Team, person: Person) -> Team:
        def before_call(request: Request) -> Any:
            self._within_budget(request)
            return team.before_call(request) if team.before_call else None

        services = person.employee.services
        tools = [
            *(team.tools.sources if team.tools else ()),
            *([post.tool(self, person)] if services else ()),
        ]
        ours = changed(team, tools=tools or None, before_call=before_call)
        if services or "WebSurfer" in team.agents:
            return self.workday.company.equip(ours, person.name, services=services)
        return ours

    def _within_budget(self, request: Request) -> Request:
        try:
            self.check_budget(1 if self.state.budget.tokens is None else prompt_tokens(request))
        except OverBudget as limit:
            self.overrun = limit
            raise
        return request
