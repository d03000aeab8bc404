"""`ctx.act` and `ctx.execute`: an agent's turn, through its approvals and handoffs, to one report."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.coder import fenced
from agentkernel.agents.details import turn_details
from agentkernel.agents.terminal import ComputerTerminal
from agentkernel.core.step import USER, Step
from agentkernel.engine.actions import approval
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.step_request import Program, key_of
from agentkernel.models.parsing import code_blocks

MAX_HANDOFFS = 100
"""In one `act`. Then the run gives up, and `extend(rounds=...)` allows as many more."""
_RECENT_STEPS = 50


def act(run: FunctionRun, agent: str, instruction: str) -> Program[Report]:
    handoffs = 0
    while True:
        report = yield from _turn(run, agent, instruction, handoffs)
        if report.handoff is None:
            return report
        agent, handoffs = report.handoff, handoffs + 1


def execute(run: FunctionRun, code: str) -> Program[Report]:
    def propose(turn: Turn) -> Any:
        terminal: Any = run.agent(ComputerTerminal.name)
        blocks = code_blocks(fenced(code))
        replies = [step.content for step in turn.steps[-_RECENT_STEPS:] if step.calls]
        is_models = any(block.code.strip() in reply for block in blocks for reply in replies)
        return terminal.propose(blocks, turn, guard_variables=is_models)

    return _turn(run, ComputerTerminal.name, code, 0, propose)


def _turn(
    run: FunctionRun,
    agent: str,
    instruction: str,
    handoffs: int,
    propose: Callable[[Turn], Any] | None = None,
) -> Program[Report]:
    def within_limit(make: Callable[[], Step]) -> Step:
        if handoffs > MAX_HANDOFFS + run.state.added_rounds:
            return run.gave_up(f"the agents handed off {handoffs - 1} times in one turn")
        return make()

    while True:
        request = approval.turn_request(run, agent, instruction, propose)
        kind = "execute" if propose else request.kind
        make = partial(within_limit, request.make)
        step = yield replace(request, kind=kind, make=make, key=key_of(agent, instruction))
        if step.status != "waiting":
            return _report(step)
        if not run.state.approval:
            said = [
                each.content for each in run.state.steps if each.index > step.index and each.agent == USER
            ]
            return Report("\n".join(said), ok="waiting" not in step.data, kind=step.kind)


def _report(step: Step) -> Report:
    return Report(
        step.content,
        step.ok,
        step.kind,
        step.outputs,
        step.user_data,
        step.data.get("handoff"),
        details=turn_details(step),
    )
