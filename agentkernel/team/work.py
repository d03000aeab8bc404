"""An agent's turn: its proposal, the approval gate, the action, and what the step records of it."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, cast

from agentkernel.agents.base import Actor, Agent, Report
from agentkernel.core.errors import Error, UsageError
from agentkernel.core.snapshots import changes
from agentkernel.core.step import Step
from agentkernel.core.text import one_line
from agentkernel.models.parsing import Block
from agentkernel.safety.approval import verdict
from agentkernel.safety.risk import Action, Risk
from agentkernel.team import injection, recovery
from agentkernel.team.desk import Desk
from agentkernel.team.state import Work
from agentkernel.team.turn import TeamTurn
from agentkernel.world.kernel.bindings import bindings

_NOTE_TOKENS = 150
_MOST_TURNS = 10  # in a round, retries aside: handoffs must not go on past every limit


def take_turn(desk: Desk, work: Work) -> Step:
    agent = desk.team.agents.get(work.agent)
    if agent is None:
        raise UsageError(f"This run needs the agent {work.agent}, which its team does not have.")
    if benched := recovery.benched(desk, agent.name):
        return benched
    turn = TeamTurn(desk, agent.name)
    if work.approved and work.approved_at <= (desk.journal.record.forked_at or 0):
        return _gate(desk, cast(Actor, agent), work.approved)  # leave was given once, and to the parent
    if work.approved:
        return _perform(desk, cast(Actor, agent), work.approved, work.approved.risk)
    if not hasattr(agent, "perform") and not getattr(agent, "changes_nothing", False):
        return _acting(desk, agent, "tool", lambda: agent.act(turn))
    outcome = _outcome_of(lambda: agent.act(turn))
    if isinstance(outcome, Action):
        return _gate(desk, cast(Actor, agent), outcome)
    return recovery.with_retry(desk, _step(desk, agent, "tool", outcome))


def _gate(desk: Desk, agent: Actor, action: Action) -> Step:
    decision = verdict(desk.team.ask, action)
    if decision == "deny":
        content = f"The user's rules do not allow this, so it was not done. Find another way.\n{action}"
        return Step(action.kind, agent.name, content, ok=False, data={"denied": True})
    if decision == "ask":
        return _waiting(Step(action.kind, agent.name, ""), action)
    # An action that arrives as irreversible has leave to do anything.
    leave = replace(action.risk, level="irreversible") if desk.team.ask == "never" else action.risk
    allowed = replace(action, risk=leave, fenced=bool(desk.journal.record.in_copy))
    return _perform(desk, agent, allowed, action.risk)


def _waiting(step: Step, action: Action) -> Step:
    why = f": it {action.risk.reason}" if action.risk.reason else ""
    return replace(
        step,
        content=f"Waiting for approval:\n{action}",
        ok=False,
        status="waiting",
        reason=f"An action waits for your approval{why}.",
        data={"waiting": asdict(action)},
    )


def _perform(desk: Desk, agent: Actor, action: Action, assessed: Risk) -> Step:
    inputs = _inputs_read(desk, action)
    turn = TeamTurn(desk, agent.name)
    step = _acting(desk, agent, action.kind, lambda: injection.perform(desk, agent, action, turn))
    if "held" in step.data:
        return _gate_again(desk, agent, action, step)
    noted: dict[str, Any] = {"risk": assessed.level}
    if action.kind != "execute":
        noted["action"] = action.text
    elif inputs:
        noted["inputs"] = inputs
    return replace(step, data=noted | dict(step.data))


def _gate_again(desk: Desk, agent: Actor, action: Action, step: Step) -> Step:
    """For an action that was stopped on the way to something that reading it had not shown."""
    held = replace(action, risk=Risk("irreversible", step.data["held"]))
    decision = verdict(desk.team.ask, held)
    if decision == "allow" and action.risk.level != "irreversible":
        return _perform(desk, agent, held, held.risk)
    if decision == "deny":
        content = f"The user's rules do not allow this, so it was stopped: it {held.risk.reason}."
        return replace(step, content=content, data={"denied": True})
    then = " and rolled back, and runs again whole" if action.kind == "execute" else ", and goes on"
    again = f"{held.risk.reason}. It was stopped there{then} once approved"
    return _waiting(step, replace(held, risk=Risk("irreversible", again)))


def _acting(desk: Desk, agent: Agent, kind: str, do: Callable[[], Any]) -> Step:
    """Do something that may change the world, between two snapshots."""
    journal = desk.journal
    desk.check_budget()
    names = set(desk.kernel.names())
    stopped = None
    with journal.action(kind, agent.name) as before:
        try:
            with journal.world.active():
                report = _outcome_of(do)
            if isinstance(report, Action):
                raise UsageError(f"{agent.name} returned an Action where a Report or a text was due.")
        except KeyboardInterrupt:
            report = Report(
                "The user interrupted this before it finished.", False, data={"interrupted": True}
            )
        except Error as error:
            stopped, report = error, Report("", ok=False)
    step = replace(_step(desk, agent, kind, report), before=before)
    # What was held or stopped will be done again whole.
    if stopped or "held" in step.data or (desk.team.heal and "error" in step.data):
        step = recovery.roll_back_action(desk, step)
    if stopped:
        raise stopped
    made = [name for name in desk.kernel.names() if name not in names]
    noted = {"made": made, "note": _note(desk, step)}
    return recovery.with_retry(
        desk, replace(step, data={k: v for k, v in noted.items() if v} | dict(step.data))
    )


def _outcome_of(do: Callable[[], Any]) -> Report | Action:
    try:
        outcome = do()
    except Error:
        raise
    except Exception as error:  # noqa: BLE001 - an agent's failure is news for the team, like any other
        return Report(f"It raised {error!r}", ok=False, data={"error": one_line(repr(error), 300)})
    if isinstance(outcome, Action):
        return outcome
    report = outcome if isinstance(outcome, Report) else Report(outcome)
    # A user's agent may give a number, or NumPy's False, which the store would read back as true.
    return replace(report, content="" if report.content is None else str(report.content), ok=bool(report.ok))


def _step(desk: Desk, agent: Agent, kind: str, report: Report) -> Step:
    data = dict(report.data)
    has_turns_left = len(desk.state.round.replies) < _MOST_TURNS + 2 * desk.team.max_retries
    if report.handoff in desk.team.agents and has_turns_left:
        data["handoff"] = report.handoff
    if data.get("interrupted"):
        data.pop("error", None)  # so that it is neither rolled back nor tried again
    step = Step(
        report.kind or kind, agent.name, report.content, report.ok, data=data, outputs=tuple(report.outputs)
    )
    if data.get("question"):
        step = replace(step, status="waiting", reason=f"The team asks: {report.content}")
    return step


def _inputs_read(desk: Desk, action: Action) -> dict[str, str | None]:
    """Where the task names no variable, stored replies depend on those that the code reads."""

    def is_input(name: str) -> bool:
        """A task's own result is no input to it, but it is to a follow-up."""
        return desk.state.current > 0 or not desk.ownership.is_result(name)

    if action.kind != "execute" or not desk.team.worlds.snapshots or any(map(is_input, desk.briefing.named)):
        return {}
    read = bindings([Block(*block) for block in action.arguments.get("blocks", ())]).read
    untouched = sorted(filter(is_input, read - desk.ownership.touched))
    return {name: desk.kernel.fingerprint(name) for name in untouched if desk.kernel.holds(name)}


def _note(desk: Desk, step: Step) -> str:
    """What the action changed, for the models. Figures are left to the output."""
    changed = changes(desk.journal.store.snapshots.load(step.before), desk.journal.snapshot)
    names = [change.name for change in changed if change.what == "variable" and change.new]
    tables = desk.briefing.variables([name for name in names if desk.kernel.is_table(name)], _NOTE_TOKENS)
    files = [f"{change.name} ({change.change})" for change in changed if change.what == "file"]
    lines = [f"Now {tables}" if tables else "", one_line(f"Files: {', '.join(files)}", 300) if files else ""]
    return "\n".join(filter(None, lines))
