"""The Orchestrator's steps: planning, checking progress, rolling back, answering and giving up."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from agentkernel.core.errors import ModelError, UsageError
from agentkernel.core.run import Run
from agentkernel.core.step import TOOL_CALLS, USER, Step
from agentkernel.core.text import counted, fit, shorten
from agentkernel.engine.actions.rollback import revert
from agentkernel.models.profile import profile_of
from agentkernel.safety.budget import OverBudget
from agentkernel.team import final_answer, ledgers
from agentkernel.team.context import TeamContext
from agentkernel.team.details import TeamDetails, details_of
from agentkernel.team.guided import answers, rules
from agentkernel.team.ledger_text import edit_plan, edit_progress, plan_text, progress_text
from agentkernel.team.ledgers import Fields
from agentkernel.team.state import ORCHESTRATOR, PLANNER, plan_data, plan_of

Maker = Callable[[TeamContext], Step]
Reviser = Callable[[TeamContext, Step, Any], Step]


def plan(run: TeamContext) -> Step:
    if step := rules.plan(run):
        return step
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
    if step := rules.progress(run):
        return step
    state, agents = run.state, list(run.agents)
    tripped = state.agents.open(state.rounds) if run.driver.heal else []
    offered = [name for name in run.assignable if name not in tripped] or run.assignable
    if state.limits.ledgers:
        cls, profile = run.progress_ledger_class, profile_of(run.model(ORCHESTRATOR))
        fields, request = ledgers.added_hints(cls), fit(state.task, 200)
        # A user's own field of that name, or their own prompt for the answer, is not to be passed over.
        may_answer = ledgers.ANSWER not in fields and "answer" not in run.driver.prompts.overrides
        asks_answer = may_answer and profile.answer_in_ledger
        values = {"agents": offered, "benched": tripped, "request": request, "asks_answer": asks_answer}
        prompt = run.prompt(ORCHESTRATOR, "progress", **values, fields=fields)
        failed = bool(state.round.replies) and not state.round.replies[-1].ok
        schema = ledgers.progress_schema(cls, offered, profile, failed, asks_answer)
        parse = partial(ledgers.parse_progress, cls=cls, agents=agents, may_answer=may_answer)
    else:
        started = bool(state.round.agent)
        prompt = run.prompt(ORCHESTRATOR, "speaker", agents=offered, started=started)
        schema = ledgers.speaker_schema(offered, started)
        parse = partial(ledgers.parse_speaker, agents=agents, started=started)
    ledger, carried = run.ask(ORCHESTRATOR, "progress", prompt, parse, schema=schema)
    step = _progress_step(ledger)
    return final_answer.carried_by(run, step, carried) if carried else step


def revise_progress(run: TeamContext, step: Step, content: Any) -> Step:
    ledger = edit_progress(details_of(step)["ledger"], content, run.progress_ledger_class, list(run.agents))
    return _progress_step(ledger)


def _progress_step(ledger: Fields) -> Step:
    return Step("progress", ORCHESTRATOR, progress_text(ledger), details=TeamDetails(ledger=ledger))


def roll_back_to_verified(run: TeamContext) -> Step:
    """Revert the actions since the last round that the ledger saw as progress."""
    steps = run.state.unverified
    with run.journal.action("execute", ORCHESTRATOR) as before:
        report, left = revert(run, steps)
    run.journal.disown_all_but(before, ((c.what, c.name) for step in steps for c in step.changes))
    why = "The result is not kept" if run.state.sets_aside else "The retries failed"
    content = f"{why}, so the work from step {steps[0].index} on is set aside. {report}"
    return Step("execute", ORCHESTRATOR, content.strip(), details={"not_reverted": left} if left else {})


def restore_tables(run: TeamContext) -> Step:
    """Revert what the round's code did to the user's data, and keep the rest of its work."""
    work, names = run.state.round.replies[-1], run.state.to_restore
    changes = tuple(change for change in work.changes if change.what == "variable" and change.name in names)
    with run.journal.action("execute", ORCHESTRATOR) as before:
        report, _ = revert(run, [replace(work, changes=changes)])
    run.journal.disown_all_but(before, (("variable", name) for name in names))
    content = f"By rule: a question does not change your data. {report}"
    return Step("execute", ORCHESTRATOR, content.strip(), details=TeamDetails(by_rule=True))


def answer(run: TeamContext) -> Step:
    guided = answers.write(run)
    text, doubts = (guided[0], final_answer.Doubts()) if guided else final_answer.write(run, limit=None)
    by_rule = bool(guided and guided[1])
    if not guided and final_answer.is_no_answer(run, text) and (found := _last_finding(run)):
        text, doubts, by_rule = answers.quoted(found), final_answer.Doubts(), True
    if complaint := _verify(run, text):
        data = {"rejected": complaint, "agent": run.assignable[0]}
        return Step("answer", ORCHESTRATOR, text, ok=False, reason=f"verify: {complaint}", details=data)
    step = Step("answer", ORCHESTRATOR, text, True, "done", run.state.conclusion or "")
    if by_rule:
        step = replace(
            step, reason=f"{step.reason} A rule worded the answer.", details=TeamDetails(by_rule=True)
        )
    return replace(doubts, other=run.state.doubt).added_to(step)


def limit_hit(run: TeamContext) -> str | None:
    state = run.state
    if state.rounds >= state.last_round and state.conclusion is None:
        return f"the limit of {counted(state.last_round - state.first_round, 'round')} was hit"
    if state.replan == "stalled" and state.replans >= state.limits.max_replans:
        return f"the team stalled, and the limit of {counted(state.limits.max_replans, 'replan')} was hit"
    return None


def give_up(run: TeamContext, limit: str, ask: bool = True) -> Step:
    found, doubts = _last_finding(run), final_answer.Doubts()
    if ask and not run.mark_if_guided(ORCHESTRATOR, "answer"):  # which would make up what it had not found
        with suppress(ModelError, OverBudget):
            found, doubts = final_answer.write(run, limit)
    return doubts.added_to(run.gave_up(limit, found))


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
    found = (step.content for step in outputs if step.ok and step.kind not in ("code", TOOL_CALLS))
    return shorten(next(found, ""), 2000)
