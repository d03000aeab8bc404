"""An agent's turn in a team: handoffs, retries after a failure, and the agents' circuit breaker."""

from dataclasses import replace
from functools import partial
from typing import Any

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.coder import Coder, code_report, fenced
from agentkernel.agents.terminal import ComputerTerminal
from agentkernel.agents.tool_functions import needed_call
from agentkernel.agents.tools import Tools
from agentkernel.core.step import Step, with_details
from agentkernel.core.text import one_line
from agentkernel.engine.actions import approval
from agentkernel.engine.run_context import checked_text
from agentkernel.engine.step_request import Program, StepRequest
from agentkernel.models.base import MalformedReply
from agentkernel.team.context import TeamContext
from agentkernel.team.details import TeamDetails, details_of
from agentkernel.team.guided import calling, coding


def take_turn(run: TeamContext, agent: str) -> Program[None]:
    def make(request: StepRequest) -> Step:
        return _with_breaker(run, agent) or _with_retry(run, _with_next_call(run, request.make()))

    def revise(step: Step, content: Any) -> Step:
        if step.kind != "code":
            return approval.revised(step, content)
        report = code_report(fenced(checked_text(step, content)))
        handoff = {"handoff": report.handoff} if report.handoff in run.agents else {}
        tools = {"functions": details_of(step)["functions"]} if "functions" in step.details else {}
        return Step("code", step.agent, report.content, details={"edited": True, **handoff, **tools})

    request = approval.turn_request(run, agent, run.state.round.instruction, partial(_propose, run, agent))
    yield replace(request, make=lambda: make(request), revise=revise)


def _propose(run: TeamContext, name: str, turn: Turn) -> Any:
    agent = run.agent(name)
    if isinstance(agent, Tools) and (call := needed_call(turn.steps)):
        try:
            return agent.toolbox("").checked(call["name"], call["arguments"])
        except MalformedReply as error:
            complaint = f"{error} It was given {one_line(str(call['arguments']), 120)}."
            return Report(complaint, ok=False, details={"error": complaint})
    if isinstance(agent, Tools) and not run.state.next_call and run.mark_if_guided(name, "tools"):
        return calling.next_call(run, agent)
    if type(agent) is Coder and run.mark_if_guided(name, "coder"):
        return coding.write(run)
    return agent.act(turn)


def _with_next_call(run: TeamContext, step: Step) -> Step:
    """After a tool call that worked, go back to the code that made it, or let a guided model make another."""
    if step.agent != Tools.name or not step.ok or "tool" not in step.details or run.state.next_call:
        return step
    if needed_call(run.state.steps):
        return with_details(step, TeamDetails(from_code=True, handoff=ComputerTerminal.name))
    goes_on = run.mark_if_guided(step.agent, "tools")
    return with_details(step, TeamDetails(handoff=step.agent)) if goes_on else step


def _with_breaker(run: TeamContext, agent: str) -> Step | None:
    state = run.state
    if run.driver.heal and not state.round.replies and agent in state.agents.open(state.rounds):
        content = f"{agent} was not called, because it failed {state.agents.failures} rounds in a row."
        return Step("tool", agent, content, ok=False, details=TeamDetails(benched=True))
    return None


def _with_retry(run: TeamContext, step: Step) -> Step:
    """Send a failure straight back to whoever had the assignment, while it has tries left.

    The calls of one reply are one try, which ends with the last of them.
    """
    if not run.driver.heal or step.kind not in ("execute", "tool"):
        return step
    results, batch = [step], run.state.batch
    if batch and batch.next_call:
        if step.status != "ready" or "interrupted" in step.details or not batch.ends_with(step):
            return step
        results += batch.results
    if not any("error" in each.details for each in results):
        return step
    current = run.state.round
    errors = [details_of(failure)["error"] for failure in current.failures]
    if len(errors) >= run.driver.max_retries:
        # What worked in the same reply is progress, which a spent retry would roll back.
        is_total = not any(each.ok for each in results)
        return with_details(step, TeamDetails(exhausted=True)) if is_total else step
    note = details_of(step).get("note", "")
    if errors:
        earlier = " | ".join(dict.fromkeys(errors))
        note = f"{note}\nEarlier tries failed with: {earlier}\nTry another way.".strip()
    return replace(
        step, details={**step.details, "handoff": current.agent, **({"note": note} if note else {})}
    )
