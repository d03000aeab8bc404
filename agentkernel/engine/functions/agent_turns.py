"""`ctx.act` and `ctx.execute`: an agent's turn, through its approvals and handoffs, to one report."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.coder import fenced
from agentkernel.agents.overwrites import invented
from agentkernel.agents.terminal import ComputerTerminal
from agentkernel.core.step import USER, Step, with_details
from agentkernel.engine.actions import approval
from agentkernel.engine.details import EngineDetails, details_of
from agentkernel.engine.functions.giving_up import give_up
from agentkernel.engine.functions.operation import with_each
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.step_request import Program, StepRequest, key_of
from agentkernel.models.parsing import code_blocks

MAX_HANDOFFS = 100
"""In one `act`. Then the run gives up, and `extend(rounds=...)` allows as many more."""
_RECENT_STEPS = 50


def act(run: FunctionRun, agent: str, instruction: str) -> Program[Report]:
    handoffs, limit = 0, MAX_HANDOFFS
    while True:
        run.mark_messages_read()
        report = yield from turn(run, agent, instruction)
        if "tool_calls" in report.details:
            report = yield from _queued_calls(run, agent, instruction)
        if report.handoff is None:
            return report
        if handoffs == limit:
            limit += yield from give_up(run, f"the agents handed off {handoffs} times in one turn")
        agent, handoffs = report.handoff, handoffs + 1


def execute(run: FunctionRun, code: str) -> Program[Report]:
    def propose(turn: Turn) -> Any:
        terminal: Any = run.agent(ComputerTerminal.name)
        blocks = code_blocks(fenced(code))
        replies = [step.content for step in turn.steps[-_RECENT_STEPS:] if step.own_calls]
        is_models = any(block.code.strip() in reply for block in blocks for reply in replies)
        return terminal.propose(blocks, turn, invented(blocks, turn) if is_models else [])

    def with_code(request: StepRequest) -> StepRequest:
        """Views and exports need the code, unless the reply or the approval just before has it."""

        def make() -> Step:
            step = request.make()
            return with_details(step, EngineDetails(code=fenced(code)))

        last = run.state.steps[-1]
        is_stored = run.state.approval or (last.kind, last.content) == ("code", fenced(code))
        return request if is_stored else replace(request, make=make)

    return with_each(turn(run, ComputerTerminal.name, code, propose, "execute"), with_code)


def turn(
    run: FunctionRun,
    agent: str,
    instruction: str,
    propose: Callable[[Turn], Any] | None = None,
    kind: str | None = None,
) -> Program[Report]:
    """One agent's turn, through its approvals. `propose` takes the place of its `act`."""
    while True:
        request = approval.turn_request(run, agent, instruction, propose)
        step = yield replace(request, kind=kind or request.kind, key=key_of(agent, instruction))
        if step.status != "waiting":
            return _report(step)
        if not run.state.approval:
            run.mark_messages_read()
            later = [each for each in run.state.steps if each.index > step.index and each.agent == USER]
            said = [each.content for each in later if details_of(each)["verb"] in ("say", "deny")]
            return Report("\n".join(said), ok="waiting" not in step.details, kind=step.kind)


def _queued_calls(run: FunctionRun, agent: str, instruction: str) -> Program[Report]:
    """Run the calls of the reply just given. One report has all their results."""
    batch = run.state.batch
    assert batch
    while batch.next_call:
        yield from turn(run, agent, instruction)
    reports = [_report(step) for step in batch.results] or [Report("")]
    return replace(
        reports[-1],
        content="\n\n".join(filter(None, [*(each.content for each in reports), batch.not_run])),
        ok=all(each.ok for each in reports) and not batch.not_run,
        outputs=[output for each in reports for output in each.outputs],
    )


def _report(step: Step) -> Report:
    return Report(
        step.content,
        step.ok,
        step.kind,
        step.outputs,
        copy.deepcopy(step.user_data),  # the function may change it
        details_of(step).get("handoff"),
        details=details_of(step),
    )
