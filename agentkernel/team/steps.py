"""The Orchestrator's steps: planning, checking progress, rolling back, answering and giving up."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentkernel.agents.coder import is_long
from agentkernel.core.errors import ModelError, UsageError
from agentkernel.core.run import Run
from agentkernel.core.step import USER, Step
from agentkernel.core.text import counted, fit, shorten
from agentkernel.engine.actions.rollback import revert
from agentkernel.models.base import is_small
from agentkernel.models.parsing import json_object
from agentkernel.replay.matching import Framer
from agentkernel.replay.recording import Replay
from agentkernel.replay.stale import stale_values
from agentkernel.safety.budget import OverBudget
from agentkernel.team import answer_check, ledgers
from agentkernel.team.context import TeamContext
from agentkernel.team.ledgers import ProgressLedger, TaskLedger
from agentkernel.team.state import ORCHESTRATOR, PLANNER

Maker = Callable[[TeamContext], Step]
Reviser = Callable[[TeamContext, Step, Any], Step]


def plan(run: TeamContext) -> Step:
    agents = list(run.agents)
    ledger = run.ask(
        PLANNER,
        "plan",
        run.prompt(PLANNER, "plan", why=run.state.replan, agents=run.assignable),
        lambda text: json_object(text, lambda fields: TaskLedger.read(fields, agents)),
        schema=ledgers.plan_schema(run.assignable, is_small(run.model(PLANNER))),
        agent=ORCHESTRATOR,
    )
    return _plan_step(ledger, run.driver.review_plan)


def revise_plan(run: TeamContext, step: Step, content: Any) -> Step:
    return _plan_step(TaskLedger(step.data["facts"], step.data["plan"]).edited(content, list(run.agents)))


def _plan_step(ledger: TaskLedger, waits: bool = False) -> Step:
    if waits:
        reason = "The plan waits for your approval."
        return Step("plan", ORCHESTRATOR, str(ledger), status="waiting", reason=reason, data=vars(ledger))
    return Step("plan", ORCHESTRATOR, str(ledger), data=vars(ledger))


def check_progress(run: TeamContext) -> Step:
    state, agents = run.state, list(run.agents)
    tripped = state.agents.open(state.rounds) if run.driver.heal else []
    offered = [name for name in run.assignable if name not in tripped] or run.assignable
    started = bool(state.round.agent)

    def read(fields: dict[str, Any]) -> ProgressLedger:
        if state.limits.ledgers:
            return ProgressLedger.read(fields, agents)
        return ProgressLedger.read_speaker(fields, agents, started)

    if state.limits.ledgers:
        prompt = run.prompt(ORCHESTRATOR, "progress", agents=offered, benched=tripped, request=_request(run))
        failed = bool(state.round.replies) and not state.round.replies[-1].ok
        schema = ledgers.progress_schema(offered, is_small(run.model(ORCHESTRATOR)), failed)
    else:
        prompt = run.prompt(ORCHESTRATOR, "speaker", agents=offered, started=started)
        schema = ledgers.speaker_schema(offered, started)
    return _progress_step(
        run.ask(ORCHESTRATOR, "progress", prompt, lambda text: json_object(text, read), schema=schema)
    )


def revise_progress(run: TeamContext, step: Step, content: Any) -> Step:
    return _progress_step(ProgressLedger(**step.data["ledger"]).edited(content, list(run.agents)))


def _progress_step(ledger: ProgressLedger) -> Step:
    return Step("progress", ORCHESTRATOR, str(ledger), data={"ledger": vars(ledger)})


def roll_back_to_verified(run: TeamContext) -> Step:
    """Revert the actions since the last round that the ledger saw as progress."""
    steps = run.state.unverified
    with run.journal.action("execute", ORCHESTRATOR):
        report, left = revert(run, steps)
    content = f"The retries failed, so the work from step {steps[0].index} on is set aside. {report}"
    return Step("execute", ORCHESTRATOR, content.strip(), data={"not_reverted": left} if left else {})


def answer(run: TeamContext) -> Step:
    text, unsupported = _grounded_answer(run, limit=None)
    if complaint := _verify(run, text):
        data = {"rejected": complaint, "agent": run.assignable[0]}
        return Step("answer", ORCHESTRATOR, text, ok=False, reason=f"verify: {complaint}", data=data)
    return _flagged(Step("answer", ORCHESTRATOR, text, True, "done", run.state.conclusion or ""), unsupported)


def limit_hit(run: TeamContext) -> str | None:
    state = run.state
    if state.rounds >= state.last_round and state.conclusion is None:
        return f"the limit of {counted(state.last_round - state.first_round, 'round')} was hit"
    if state.replan == "stalled" and state.replans >= state.limits.max_replans:
        return f"the team stalled, and the limit of {counted(state.limits.max_replans, 'replan')} was hit"
    return None


def give_up(run: TeamContext, limit: str, ask: bool = True) -> Step:
    found, unsupported = _last_finding(run), list[str]()
    if ask:
        with suppress(ModelError, OverBudget):
            found, unsupported = _grounded_answer(run, limit)
    return _flagged(run.gave_up(limit, found), unsupported)


def _flagged(step: Step, unsupported: list[str]) -> Step:
    if not unsupported:
        return step
    reason = f"{step.reason} Check the answer: no output shows {', '.join(unsupported)}.".strip()
    return replace(step, reason=reason, data={"unsupported": unsupported})


def _grounded_answer(run: TeamContext, limit: str | None) -> tuple[str, list[str]]:
    long = is_long(run.state.task)
    task = {"request": _request(run), "long": long, "closing": _closing(run.state.task) if long else ""}
    stop = ("\n\n",) if long and is_small(run.model(ORCHESTRATOR)) else ()  # or it writes the code again

    def ask(draft: str, unsupported: list[str]) -> str:
        prompt = run.prompt(ORCHESTRATOR, "answer", limit=limit, draft=draft, unsupported=unsupported, **task)
        return run.ask(ORCHESTRATOR, "answer", prompt, str, stop=stop)

    text = ask("", [])
    if unsupported := answer_check.unsupported(text, _evidence(run)):
        with suppress(ModelError, OverBudget):  # a flagged answer is better than none
            text = ask(fit(text, 300), unsupported)
            unsupported = answer_check.unsupported(text, _evidence(run))
    stale = _stale_values(run, text)
    return text, [*stale, *(number for number in unsupported if not any(number in value for value in stale))]


def _stale_values(run: TeamContext, answer: str) -> list[str]:
    """A recording plays on when an output differs in a UUID, a version, a time or a path."""
    if not isinstance(run.model(ORCHESTRATOR), Replay):
        return []
    journal = run.journal
    return stale_values(answer, journal.steps, Framer.of(journal.store, journal.record).masked)


def _evidence(run: TeamContext) -> Iterator[str]:
    yield from (record.text for record in run.state.recalled if record.kind == "fact")
    for step in run.journal.steps:
        is_output = step.agent != ORCHESTRATOR and step.kind != "code" and step.ok
        if step.agent == USER or (is_output and not step.data.get("question")):
            yield step.content


def _verify(run: TeamContext, text: str) -> str | None:
    if run.driver.verify is None:
        return None
    run.state.answer = text
    try:
        with run.journal.world.active():
            verdict = run.driver.verify(Run(run.journal))
        if not isinstance(verdict, str):
            verdict = bool(verdict)  # a Series or an array raises here
    except AssertionError as error:
        verdict = str(error) or False
    except Exception as error:
        raise UsageError(f"The function given as verify raised {error!r}.") from error
    finally:
        run.state.answer = None
    if isinstance(verdict, str) and verdict:
        return verdict
    return None if verdict else "The outcome did not pass the user's check."


def _last_finding(run: TeamContext) -> str:
    outputs = (step for step in reversed(run.journal.steps) if step.agent not in (USER, ORCHESTRATOR))
    return shorten(next((step.content for step in outputs if step.ok and step.kind != "code"), ""), 2000)


def _request(run: TeamContext) -> str:
    return fit(run.state.task, 200)


def _closing(task: str) -> str:
    """A long task tends to end on the form of its answer, which a small model needs to see last."""
    ending = task.rpartition("\n\n" if "\n\n" in task else "\n")[2]
    return "" if "```" in ending else fit(ending, 200)
