"""What a network adds to the engine's context: its nodes' steps, message delivery and the final score."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from agentkernel.core.errors import Error, UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.step import Step, with_details
from agentkernel.core.views.tables import Columns, frame
from agentkernel.engine.run_context import RunContext, as_usage_error
from agentkernel.engine.state import HALT
from agentkernel.engine.step_request import StepRequest
from agentkernel.models.base import Model
from agentkernel.models.caller import Caller
from agentkernel.network.baselines import Baseline
from agentkernel.network.details import NetworkDetails, details_of
from agentkernel.network.node import seeded_rng
from agentkernel.network.node_models import require_supported
from agentkernel.network.options import NetworkOptions
from agentkernel.network.problems import PROBLEMS, Problem
from agentkernel.network.replies import as_reply
from agentkernel.network.setup import first_step
from agentkernel.network.state import NetworkState
from agentkernel.network.turns import ask_model, step_for
from agentkernel.network.user_input import INTERVENTIONS, require_extendable, with_round
from agentkernel.safety.budget import OverBudget

if TYPE_CHECKING:
    import pandas as pd

_MESSAGES: Columns = {"round": int, "sender": str, "receiver": str, "text": str}
_DELIVERY: Columns = {"arrives": "Int64", "lost": object}


class NetworkContext(RunContext):
    state_type = NetworkState
    state: NetworkState
    driver: NetworkOptions
    speaker = "Network"

    def __init__(self, driver: NetworkOptions, journal: Journal) -> None:
        super().__init__(driver, journal)
        self.caller.attempts = 2  # the benchmark allows one corrective retry

    def table(self, name: str) -> "pd.DataFrame | None":
        if name != "messages":
            return None
        state = self.state
        if not (state.rules.delay or state.rules.loss or state.crashed or state.removed):
            return frame(_MESSAGES, map(vars, state.messages.values()))
        rows = []
        for message in state.messages.values():
            lost = state.why_lost(message)
            rows.append(vars(message) | {"arrives": None if lost else message.arrives, "lost": lost})
        return frame({**_MESSAGES, **_DELIVERY}, rows)

    def figures(self) -> dict[str, object]:
        verdict = self.state.verdict
        scores = {"score": round(verdict.published, 3), "valid": verdict.valid} if verdict else {}
        return {**scores, "messages": len(self.state.messages)}

    @property
    def lacks(self) -> list[str]:
        return [*super().lacks, *([] if self._problem else [f"the problem {self.state.task}"])]

    def require_whole(self) -> None:
        super().require_whole()
        require_supported(map(self.driver.model_for, self.state.graph), self.state.task)

    @property
    def _problem(self) -> Problem | None:
        own = self.driver.task
        return own if own and own.name == self.state.task else PROBLEMS.get(self.state.task)

    # A node's step

    def model_step(self, name: str, caller: Caller, models: Sequence[Model]) -> Step:
        node, turn = self.state.nodes[name], self.state.turn(name)
        return ask_model(caller, models[0], self.driver.chat, node, turn, self.journal.record.seed)

    def baseline_step(self, name: str) -> Step:
        baseline, node, turn = self.driver.model_for(name), self.state.nodes[name], self.state.turn(name)
        assert isinstance(baseline, Baseline)
        step = step_for(baseline.reply(self.state.task, node, turn, self.journal.record.seed), node, turn)
        return with_details(step, NetworkDetails(baseline=baseline.name))

    def revise(self, step: Step, content: Any, request: StepRequest | None) -> Step:
        if step.kind not in ("message", "decide"):
            raise UsageError(f"Step {step.index} is not a node's reply, so it cannot be replaced.")
        if isinstance(content, Mapping):
            content = as_reply({str(to): "" if text is None else str(text) for to, text in content.items()})
        with as_usage_error():
            edited = step_for(str(content), self.state.nodes[step.agent], self.state.turn(step.agent))
        details = NetworkDetails(edited=True)
        if baseline := details_of(step).get("baseline"):
            details["baseline"] = baseline
        return with_details(edited, details)

    def with_request(self, step: Step, request: StepRequest) -> Step:
        """A reply with its consequences: when its messages arrive or, for the last answer, the outcome."""
        if step.kind == "message":
            arrivals = {name: self._arrival(step.agent, name) for name in details_of(step)["sent"]}
            unusual = {name: round for name, round in arrivals.items() if round != self.state.round + 1}
            return with_details(step, NetworkDetails(arrives=unusual)) if unusual else step
        if len(self.state.waiting) > 1:
            return step
        outcome, reason = self._outcome(self.state.answers | {step.agent: details_of(step)["answer"]})
        details = NetworkDetails(outcome=outcome)
        if not outcome.get("verdict", {}).get("valid", True):
            details["unsolved"] = True
        return replace(with_details(step, details), status="done", reason=reason)

    def _arrival(self, sender: str, receiver: str) -> int | None:
        """The round in which a message of this round is read, or `None` if it is lost."""
        round, rules = self.state.round, self.state.rules
        if not rules.delay and not rules.loss:
            return round + 1
        rng = seeded_rng("post", self.journal.record.seed, round, sender, receiver)
        return None if rng.random() < rules.loss else round + 1 + int(rng.random() * (rules.delay + 1))

    def _outcome(self, answers: dict[str, str | None]) -> tuple[dict[str, Any], str]:
        """The answers with their verdict, as stored, and the run's closing reason."""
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
            verdict = problem.judge(state.scored_graph, answers, choices)
        except Exception as error:  # noqa: BLE001 - the user's function must not cost them the answers
            return outcome, f"The answers could not be judged: {error!r}."
        if verdict is None:
            return outcome, "" if outcome["answer"] else "The answers settle nothing."
        said = "The answers solve the task" if verdict.valid else "The answers do not solve the task"
        return outcome | {"verdict": asdict(verdict)}, f"{said}. The score is {verdict.published:.2f}."

    # A round that stops early ends in one `halt` step, which is neither a node's reply nor an answer

    def halt(self) -> Step | None:
        step = super().halt()
        return step and with_details(step, NetworkDetails(round=self.state.round))

    def failure(self, error: Error, request: StepRequest | None) -> Step:
        return self._as_halt(super().failure(error, request))

    def over_budget(self, limit: OverBudget) -> Step:
        return self._as_halt(super().over_budget(limit))

    def _as_halt(self, stop: Step) -> Step:
        data = {"round": self.state.round, "aside": True, "held": {}}
        step = self.halt() or Step(HALT, self.speaker, "", details=data)
        content = f"{stop.reason} {step.content}".strip()
        return replace(step, content=content, ok=False, status=stop.status, reason=stop.reason)

    # The user's input

    def on_user_input(self, verb: str, text: str, details: Mapping[str, Any]) -> Step:
        if verb in INTERVENTIONS:
            return INTERVENTIONS[verb](self.state, text, **details)
        return super().on_user_input(verb, text, details)

    def start(self, task: str) -> Step:
        return first_step(self.driver, self.journal.record.seed)

    def extend(self, text: str, rounds: Any, budget: Any) -> Step:
        require_extendable(self.state, adds_rounds=rounds is not None)
        step = with_round(self.state, super().extend(text, rounds, budget))
        # A recording costs nothing, so it never meets the budget.
        return with_details(step, NetworkDetails(aside=not rounds))
