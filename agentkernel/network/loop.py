"""The network's loop: from where the run stands to the end of its round."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import Error, StoreError, UsageError
from agentkernel.core.journal import Activity, Journal
from agentkernel.core.step import Step
from agentkernel.core.tables import Columns, frame
from agentkernel.core.text import counted
from agentkernel.models.base import MalformedReply
from agentkernel.models.caller import Caller
from agentkernel.network import opening, person, speaking
from agentkernel.network.node import chance
from agentkernel.network.problems import PROBLEMS, Problem
from agentkernel.network.replies import as_reply
from agentkernel.network.rounds import Round
from agentkernel.network.speakers import require_fit
from agentkernel.network.state import State
from agentkernel.replay.reuse import Reuse
from agentkernel.safety.budget import OverBudget

if TYPE_CHECKING:
    import pandas as pd

    from agentkernel.network.network import Network

_MESSAGES: Columns = {"round": int, "sender": str, "receiver": str, "text": str}


class NetworkLoop:
    state: State
    pending = None

    def __init__(self, network: "Network", journal: Journal) -> None:
        self._network = network
        self._journal = journal
        self._since = time.time()
        self._reuse = Reuse(journal)
        self._caller = Caller(
            self._reuse,
            lambda agent, purpose, text: journal.tell(Activity(agent, purpose, text)),
            attempts=2,
        )

    def add(self, step: Step) -> None:
        if step.index == 0:
            self.state = State(step)
        else:
            self.state.add(step)

    def advance(self) -> Iterator[Step]:
        self.require_whole()
        self._since = time.time()
        round = Round(self._network, self._journal, self.state, self._caller, self._reuse)
        try:
            try:
                for name in list(self.state.waiting):
                    yield self._timed(self._placed(round.reply(name)))
                    if self._journal.pausing:
                        break
            except StoreError:
                raise
            except Error as error:
                round.drain()
                if halt := self._halt(round, error):
                    yield halt
        finally:
            # After an interrupt nobody takes a step from here, so it goes straight to the journal.
            if halt := self._halt(round):
                self._journal.append(halt)

    def hear(self, verb: str, text: str, details: Mapping[str, Any]) -> Step:
        if verb == "start":
            return opening.first_step(self._network, self._journal.record.seed)
        if verb in ("approve", "deny"):
            raise UsageError("Nothing is waiting for a decision: a network's nodes only talk.")
        step: Step = getattr(person, verb)(self.state, text, **details)
        return step

    def revise(self, step: Step, content: Any) -> Step:
        if step.kind not in ("message", "decide"):
            raise UsageError(f"Step {step.index} is not a node's reply, so it cannot be replaced.")
        if isinstance(content, Mapping):
            content = as_reply({str(to): "" if text is None else str(text) for to, text in content.items()})
        node, turn = self.state.nodes[step.agent], self.state.turn(step.agent)
        try:
            edited = speaking.step_for(str(content), node, turn)
        except MalformedReply as error:
            raise UsageError(f"That edit cannot be used. {error}") from None
        kept = {key: step.data[key] for key in step.data.keys() & {"baseline"}}
        return self._placed(replace(edited, data={**edited.data, **kept, "edited": True}))

    @property
    def answer(self) -> str | None:
        return self.state.outcome.get("answer")

    def figures(self) -> dict[str, object]:
        verdict = self.state.verdict
        scores = {"score": round(verdict.published, 3), "valid": verdict.valid} if verdict else {}
        return {**scores, "messages": len(self.state.letters)}

    def table(self, name: str) -> "pd.DataFrame | None":
        if name != "messages":
            return None
        rules = self.state.rules
        columns = {**_MESSAGES, "arrives": "Int64"} if rules.delay or rules.loss else _MESSAGES
        return frame(columns, map(vars, self.state.letters.values()))

    def require_whole(self) -> None:
        lacks = [*self._network.lacks, *([] if self._problem else [f"the problem {self.state.task}"])]
        if lacks:
            raise UsageError(
                f"This run cannot go on without {' and '.join(lacks)}. "
                f"Supply its network: ak.load({self._journal.record.id!r}, driver=network)."
            )
        require_fit(map(self._network.speaker, self.state.graph), self.state.task)

    @property
    def _problem(self) -> Problem | None:
        own = self._network.task
        return own if own and own.name == self.state.task else PROBLEMS.get(self.state.task)

    def _placed(self, step: Step) -> Step:
        """A reply with what follows from it: the fate of its messages, or the end of the run."""
        if step.kind == "message":
            fates = {name: self._arrival(step.agent, name) for name in step.data["sent"]}
            unusual = {name: round for name, round in fates.items() if round != self.state.round + 1}
            return replace(step, data={**step.data, "arrives": unusual}) if unusual else step
        if len(self.state.waiting) > 1:
            return step
        outcome, reason = self._outcome(self.state.answers | {step.agent: step.data["answer"]})
        unsolved = {} if outcome.get("verdict", {}).get("valid", True) else {"unsolved": True}
        return replace(step, status="done", reason=reason, data={**step.data, "outcome": outcome, **unsolved})

    def _arrival(self, sender: str, receiver: str) -> int | None:
        round, rules = self.state.round, self.state.rules
        if not rules.delay and not rules.loss:
            return round + 1
        draws = chance("post", self._journal.record.seed, round, sender, receiver)
        return None if draws.random() < rules.loss else round + 1 + int(draws.random() * (rules.delay + 1))

    def _outcome(self, answers: dict[str, str | None]) -> tuple[dict[str, Any], str]:
        state, problem = self.state, self._problem
        listing = "; ".join(f"{name}: {answer or '(no valid answer)'}" for name, answer in answers.items())
        outcome: dict[str, Any] = {"answers": answers, "answer": listing}
        if problem is None:
            return outcome, f"There is no score without the problem {state.task}."
        try:
            if problem.settle:  # a liar's vote counts, since nobody knows that it lies
                settled = problem.settle(dict(answers))
                outcome["answer"] = None if settled is None else str(settled)
            choices = {name: node.choices for name, node in state.nodes.items()}
            verdict = problem.judge(state.judged, answers, choices)
        except Exception as error:  # noqa: BLE001 - the user's function must not cost them the answers
            return outcome, f"The answers could not be judged: {error!r}."
        if verdict is None:
            return outcome, "" if outcome["answer"] else "The answers settle nothing."
        said = "The answers solve the task" if verdict.valid else "The answers do not solve the task"
        return outcome | {"verdict": asdict(verdict)}, f"{said}. The score is {verdict.published:.2f}."

    def _halt(self, round: Round, error: Error | None = None) -> Step | None:
        """A step that holds what is paid for and cannot take its place yet. It says why the round stopped."""
        replies, calls = round.close()
        if not calls and not error:
            return None
        held = {name: {"content": s.content, "ok": s.ok, "data": dict(s.data)} for name, s in replies.items()}
        reason = f"Stopped because {error}." if isinstance(error, OverBudget) else str(error or "")
        note = f"Kept the {'reply' if len(held) == 1 else 'replies'} of {counted(len(held), 'node')}."
        step = Step(
            "halt",
            "Network",
            f"{reason or 'Interrupted.'} {note * bool(held)}".strip(),
            ok=not error,
            status="gave_up" if isinstance(error, OverBudget) else "failed" if error else "ready",
            reason=reason,
            data={"round": self.state.round, "aside": True, "held": held},
            calls=tuple(calls),
        )
        return self._timed(step)

    def _timed(self, step: Step) -> Step:
        """Calls overlap, so a step's seconds are the wait for it. They add up to the time on the clock."""
        started, self._since = self._since, time.time()
        return replace(step, started=started, seconds=self._since - started)
