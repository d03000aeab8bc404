"""The Orchestrator's steps: planning, checking progress, rolling back, answering and giving up."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from agentkernel.agents.coder import is_long
from agentkernel.core.errors import ModelError, UsageError
from agentkernel.core.run import Run
from agentkernel.core.step import USER, Step
from agentkernel.core.text import counted, fit, shorten
from agentkernel.engine.actions.rollback import revert
from agentkernel.models.profile import profile_of
from agentkernel.replay.matching import Framer
from agentkernel.replay.recording import Replay
from agentkernel.replay.stale import stale_values
from agentkernel.safety.budget import OverBudget
from agentkernel.team import answer_check, ledgers
from agentkernel.team.context import TeamContext
from agentkernel.team.ledger_text import edit_plan, edit_progress, plan_text, progress_text
from agentkernel.team.ledgers import Fields
from agentkernel.team.state import ORCHESTRATOR, PLANNER, plan_data, plan_of

Maker = Callable[[TeamContext], Step]
Reviser = Callable[[TeamContext, Step, Any], Step]


def plan(run: TeamContext) -> Step:
    cls, why = run.task_ledger_class, run.state.replan
    ledger = run.ask(
        PLANNER,
        "plan",
        run.prompt(PLANNER, "plan", why=why, agents=run.assignable, fields=ledgers.added_hints(cls)),
        lambda text: ledgers.parse_ledger(text, cls, list(run.agents)),
        schema=ledgers.plan_schema(cls, run.assignable, profile_of(run.model(PLANNER))),
        agent=ORCHESTRATOR,
    )
    return _plan_step(ledger, run.driver.review_plan)


def revise_plan(run: TeamContext, step: Step, content: Any) -> Step:
    return _plan_step(edit_plan(plan_of(step), content, run.task_ledger_class, list(run.agents)))


def _plan_step(ledger: Fields, waits: bool = False) -> Step:
    step = Step("plan", ORCHESTRATOR, plan_text(ledger), details=plan_data(ledger))
    return replace(step, status="waiting", reason="The plan waits for your approval.") if waits else step


def check_progress(run: TeamContext) -> Step:
    state, agents = run.state, list(run.agents)
    tripped = state.agents.open(state.rounds) if run.driver.heal else []
    offered = [name for name in run.assignable if name not in tripped] or run.assignable
    if state.limits.ledgers:
        cls, profile = run.progress_ledger_class, profile_of(run.model(ORCHESTRATOR))
        values = {"agents": offered, "benched": tripped, "request": _request(run)}
        prompt = run.prompt(ORCHESTRATOR, "progress", **values, fields=ledgers.added_hints(cls))
        failed = bool(state.round.replies) and not state.round.replies[-1].ok
        schema = ledgers.progress_schema(cls, offered, profile, failed)
        parse = partial(ledgers.parse_ledger, cls=cls, agents=agents)
    else:
        started = bool(state.round.agent)
        prompt = run.prompt(ORCHESTRATOR, "speaker", agents=offered, started=started)
        schema = ledgers.speaker_schema(offered, started)
        parse = partial(ledgers.parse_speaker, agents=agents, started=started)
    return _progress_step(run.ask(ORCHESTRATOR, "progress", prompt, parse, schema=schema))


def revise_progress(run: TeamContext, step: Step, content: Any) -> Step:
    ledger = edit_progress(step.details["ledger"], content, run.progress_ledger_class, list(run.agents))
    return _progress_step(ledger)


def _progress_step(ledger: Fields) -> Step:
    return Step("progress", ORCHESTRATOR, progress_text(ledger), details={"ledger": ledger})


def roll_back_to_verified(run: TeamContext) -> Step:
    """Revert the actions since the last round that the ledger saw as progress."""
    steps = run.state.unverified
    with run.journal.action("execute", ORCHESTRATOR) as before:
        report, left = revert(run, steps)
    run.journal.disown_all_but(before, ((c.what, c.name) for step in steps for c in step.changes))
    content = f"The retries failed, so the work from step {steps[0].index} on is set aside. {report}"
    return Step("execute", ORCHESTRATOR, content.strip(), details={"not_reverted": left} if left else {})


def answer(run: TeamContext) -> Step:
    text, unsupported = _grounded_answer(run, limit=None)
    if complaint := _verify(run, text):
        data = {"rejected": complaint, "agent": run.assignable[0]}
        return Step("answer", ORCHESTRATOR, text, ok=False, reason=f"verify: {complaint}", details=data)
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
    return replace(step, reason=reason, details={"unsupported": unsupported})


def _grounded_answer(run: TeamContext, limit: str | None) -> tuple[str, list[str]]:
    long = is_long(run.state.task)
    task = {"request": _request(run), "long": long, "closing": _closing(run.state.task) if long else ""}
    stop = profile_of(run.model(ORCHESTRATOR)).long_answer_stop if long else ()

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
        if step.agent == USER or (is_output and not step.details.get("question")):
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
