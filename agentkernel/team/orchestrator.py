"""The Orchestrator's steps: planning, checking progress, and answering."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agentkernel.agents.coder import is_long
from agentkernel.core.errors import ModelError, UsageError
from agentkernel.core.run import Run
from agentkernel.core.step import USER, Status, Step
from agentkernel.core.text import fit, shorten
from agentkernel.models.base import is_small
from agentkernel.models.parsing import json_object
from agentkernel.replay.matching import Framer
from agentkernel.replay.recording import Replay
from agentkernel.replay.stale import stale_values
from agentkernel.safety.budget import OverBudget
from agentkernel.team import ledgers, numbers
from agentkernel.team.desk import Desk
from agentkernel.team.ledgers import ProgressLedger, TaskLedger
from agentkernel.team.roster import PLANNER
from agentkernel.team.state import ORCHESTRATOR


def plan(desk: Desk, why: str) -> Step:
    agents = list(desk.team.agents)
    ledger = desk.ask(
        PLANNER,
        "plan",
        desk.prompt(PLANNER, "plan", why=why, agents=desk.assignable),
        lambda text: json_object(text, lambda fields: TaskLedger.read(fields, agents)),
        schema=ledgers.plan_schema(desk.assignable, is_small(desk.model(PLANNER))),
    )
    return plan_step(ledger, desk.team.review_plan)


def plan_step(ledger: TaskLedger, waits: bool = False) -> Step:
    if waits:
        reason = "The plan waits for your approval."
        return Step("plan", ORCHESTRATOR, str(ledger), status="waiting", reason=reason, data=vars(ledger))
    return Step("plan", ORCHESTRATOR, str(ledger), data=vars(ledger))


def check(desk: Desk) -> Step:
    state, agents = desk.state, list(desk.team.agents)
    benched = state.agents.open(state.rounds) if desk.team.heal else []
    offered = [name for name in desk.assignable if name not in benched] or desk.assignable
    started = bool(state.round.agent)

    def read(fields: dict[str, Any]) -> ProgressLedger:
        if state.limits.ledgers:
            return ProgressLedger.read(fields, agents)
        return ProgressLedger.read_speaker(fields, agents, started)

    if state.limits.ledgers:
        prompt = desk.prompt(
            ORCHESTRATOR, "progress", agents=offered, benched=benched, request=_request(desk)
        )
        failed = bool(state.round.replies) and not state.round.replies[-1].ok
        schema = ledgers.progress_schema(offered, is_small(desk.model(ORCHESTRATOR)), failed)
    else:
        prompt = desk.prompt(ORCHESTRATOR, "speaker", agents=offered, started=started)
        schema = ledgers.speaker_schema(offered, started)
    return progress_step(
        desk.ask(ORCHESTRATOR, "progress", prompt, lambda text: json_object(text, read), schema=schema)
    )


def progress_step(ledger: ProgressLedger) -> Step:
    return Step("progress", ORCHESTRATOR, str(ledger), data={"ledger": vars(ledger)})


def answer(desk: Desk, reason: str) -> Step:
    text, unsupported = _grounded_answer(desk, limit=None)
    if complaint := _verify(desk, text):
        data = {"rejected": complaint, "agent": desk.assignable[0]}
        return Step("answer", ORCHESTRATOR, text, ok=False, reason=f"verify: {complaint}", data=data)
    return _ending("done", text, reason, unsupported)


def give_up(desk: Desk, limit: str, ask: bool = True) -> Step:
    """The closing words are ours, so that no model can turn a limit into a success."""
    found, unsupported = _last_finding(desk), list[str]()
    if ask:
        with suppress(ModelError, OverBudget):
            found, unsupported = _grounded_answer(desk, limit)
    text = f"The work is unfinished: {limit}."
    text = f"{text} Found so far:\n\n{found}" if found else text
    return _ending("gave_up", text, f"Stopped because {limit}.", unsupported)


def _ending(status: Status, text: str, reason: str, unsupported: list[str]) -> Step:
    if unsupported:
        reason = f"{reason} Check the answer: no output shows {', '.join(unsupported)}.".strip()
    data = {"unsupported": unsupported} if unsupported else {}
    return Step("answer", ORCHESTRATOR, text, status == "done", status, reason, data)


def _grounded_answer(desk: Desk, limit: str | None) -> tuple[str, list[str]]:
    long = is_long(desk.state.task)
    task = {"request": _request(desk), "long": long, "closing": _closing(desk.state.task) if long else ""}
    stop = ("\n\n",) if long and is_small(desk.model(ORCHESTRATOR)) else ()  # or it writes the code again

    def ask(draft: str, unsupported: list[str]) -> str:
        prompt = desk.prompt(
            ORCHESTRATOR, "answer", limit=limit, draft=draft, unsupported=unsupported, **task
        )
        return desk.ask(ORCHESTRATOR, "answer", prompt, str, stop=stop)

    text = ask("", [])
    if unsupported := numbers.unsupported(text, _evidence(desk)):
        with suppress(ModelError, OverBudget):  # a flagged answer is better than none
            text = ask(fit(text, 300), unsupported)
            unsupported = numbers.unsupported(text, _evidence(desk))
    stale = _stale_values(desk, text)
    return text, [*stale, *(number for number in unsupported if not any(number in value for value in stale))]


def _stale_values(desk: Desk, answer: str) -> list[str]:
    """A recording plays on when an output differs in a UUID, a version, a time or a path."""
    if not isinstance(desk.model(ORCHESTRATOR), Replay):
        return []
    journal = desk.journal
    return stale_values(answer, journal.steps, Framer.of(journal.store, journal.record).masked)


def _evidence(desk: Desk) -> Iterator[str]:
    yield from (record.text for record in desk.state.recalled if record.kind == "fact")
    for step in desk.journal.steps:
        is_output = step.agent != ORCHESTRATOR and step.kind != "code" and step.ok
        if step.agent == USER or (is_output and not step.data.get("question")):
            yield step.content


def _verify(desk: Desk, text: str) -> str | None:
    if desk.team.verify is None:
        return None
    desk.state.answer = text
    try:
        with desk.journal.world.active():
            verdict = desk.team.verify(Run(desk.journal))
        if not isinstance(verdict, str):
            verdict = bool(verdict)  # a Series or an array raises here
    except AssertionError as error:
        verdict = str(error) or False
    except Exception as error:
        raise UsageError(f"The function given as verify raised {error!r}.") from error
    finally:
        desk.state.answer = None
    if isinstance(verdict, str) and verdict:
        return verdict
    return None if verdict else "The outcome did not pass the user's check."


def _last_finding(desk: Desk) -> str:
    outputs = (step for step in reversed(desk.journal.steps) if step.agent not in (USER, ORCHESTRATOR))
    return shorten(next((step.content for step in outputs if step.ok and step.kind != "code"), ""), 2000)


def _request(desk: Desk) -> str:
    return fit(desk.state.task, 200)


def _closing(task: str) -> str:
    """A long task tends to end on the form of its answer, which a small model needs to see last."""
    ending = task.rpartition("\n\n" if "\n\n" in task else "\n")[2]
    return "" if "```" in ending else fit(ending, 200)
