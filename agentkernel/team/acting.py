"""One action between two snapshots, and the step that records it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentkernel.agents.base import Agent, Report
from agentkernel.core.errors import Error, UsageError
from agentkernel.core.snapshots import changes
from agentkernel.core.step import Step
from agentkernel.core.text import one_line
from agentkernel.safety.risk import Action
from agentkernel.team import recovery
from agentkernel.team.desk import Desk

_NOTE_TOKENS = 150
_MOST_TURNS = 10  # in a round, retries aside: handoffs must not go on past every limit


def act(desk: Desk, agent: Agent, kind: str, do: Callable[[], Any]) -> Step:
    """Do something that may change the world, between two snapshots."""
    journal = desk.journal
    desk.check_budget()
    names = set(desk.kernel.names())
    stopped = None
    with journal.action(kind, agent.name) as before:
        try:
            with journal.world.active():
                report = outcome_of(do)
            if isinstance(report, Action):
                raise UsageError(f"{agent.name} returned an Action where a Report or a text was due.")
        except KeyboardInterrupt:
            report = Report(
                "The user interrupted this before it finished.", False, data={"interrupted": True}
            )
        except Error as error:
            stopped, report = error, Report("", ok=False)
    step = replace(step_of(desk, agent, kind, report), before=before)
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


def outcome_of(do: Callable[[], Any]) -> Report | Action:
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


def step_of(desk: Desk, agent: Agent, kind: str, report: Report) -> Step:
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


def _note(desk: Desk, step: Step) -> str:
    """What the action changed, for the models. Figures are left to the output."""
    changed = changes(desk.journal.store.snapshots.load(step.before), desk.journal.snapshot)
    names = [change.name for change in changed if change.what == "variable" and change.new]
    tables = desk.briefing.variables([name for name in names if desk.kernel.is_table(name)], _NOTE_TOKENS)
    files = [f"{change.name} ({change.change})" for change in changed if change.what == "file"]
    lines = [f"Now {tables}" if tables else "", one_line(f"Files: {', '.join(files)}", 300) if files else ""]
    return "\n".join(filter(None, lines))
