"""The steps of a bridged run. In each, the agent works up to its next call, and the model replies to that."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from agentkernel.core.errors import Error, StoreError, UsageError
from agentkernel.core.journal import Activity, Journal
from agentkernel.core.prompts import Prompts
from agentkernel.core.step import Step, with_details
from agentkernel.core.text import counted, shorten
from agentkernel.engine.actions.attribution import files_to_keep
from agentkernel.engine.engine import DriverError
from agentkernel.engine.functions.answers import answer_step
from agentkernel.engine.options import Options
from agentkernel.engine.run_context import RunContext, as_usage_error, checked_text, user_step
from agentkernel.engine.step_request import Program, StepRequest
from agentkernel.engine.tool_use import calls_given
from agentkernel.interop.bridge import queries
from agentkernel.interop.bridge.agent import AgentFunction, Ending
from agentkernel.interop.bridge.approvals import Approvals, repeated_effects
from agentkernel.interop.bridge.chat import ChatRequest
from agentkernel.interop.bridge.guard import HeldEffect
from agentkernel.interop.bridge.queries import PURPOSE
from agentkernel.interop.bridge.server import HeldCall
from agentkernel.interop.bridge.session import Session, users_globals
from agentkernel.interop.bridge.state import BridgeDetails, BridgeState, bridge_details
from agentkernel.interop.bridge.worlds import AgentPart
from agentkernel.models.base import Message, message_text
from agentkernel.models.caller import REQUEST_KEYS
from agentkernel.models.sampling import Sampling
from agentkernel.replay.matching import news_digest
from agentkernel.safety.approval import Policy
from agentkernel.safety.budget import OverBudget
from agentkernel.safety.risk import Action

_MAX_SHOWN = 2_000


class BridgeOptions(Options):
    function: AgentFunction
    name: str
    ask: Policy
    timeout: float | None
    prompts: Prompts


class BridgeContext(RunContext):
    state_type = BridgeState
    state: BridgeState
    driver: BridgeOptions
    replays_program = False  # the agent is run again only when it is to go on, and not to read its run

    def __init__(self, driver: BridgeOptions, journal: Journal) -> None:
        super().__init__(driver, journal)
        self.speaker = driver.name
        self._approvals = Approvals(driver.ask, driver.name, journal)
        self._session: Session | None = None
        self._agents_sampling = Sampling()
        self._wrote: Mapping[str, Any] = {}
        self._diverged = ""

    def program(self) -> Program[None]:
        while True:
            yield StepRequest(PURPOSE, self.speaker, self._next_step)

    def sampling(self, role: str) -> Sampling:
        """The agent's own settings, where the driver has none."""
        return replace(self._agents_sampling, **super().sampling(role).given())

    def _next_step(self) -> Step:
        journal, approvals = self.journal, self._approvals
        if self._session and self._session.task_number != self.state.task_number:
            self._stop_agent()
        self.check_budget()
        approvals.note_decision(self.state)
        if self._session is None and (action := approvals.before_repeating(self.state)):
            return self._waiting(action)
        if self._session is None and approvals.forbids_repeating:
            approvals.forget_decisions()
            raise UsageError(f"The run can go on only if {self.speaker} is run again, which was denied.")
        repeated = {"repeated": True} if self._session is None and self.state.actions else {}
        with journal.action("tool", self.speaker) as before:
            step = self._attempt()
            step = with_details(replace(step, before=before), self._work_done() | repeated)
        journal.disowned |= files_to_keep(journal, with_details(step, self._wrote))
        return step

    def _attempt(self) -> Step:
        """A step for whatever came of it, since the agent may have changed the world on the way."""
        try:
            return self._step_of_next_event()
        except KeyboardInterrupt:
            if not (self._session and self._session.agent.calls and not self._session.due):
                self._stop_agent()
            text = "The user interrupted this before it finished."
            return Step("tool", self.speaker, text, ok=False, details={"interrupted": True})
        except StoreError:
            self._stop_agent()
            raise
        except Error as error:
            self._stop_unless_costly()
            return self.over_budget(error) if isinstance(error, OverBudget) else self._failed(str(error))

    def _step_of_next_event(self) -> Step:
        session = self._session or self._start_agent()
        self.journal.emit(Activity(self.speaker, "act"))
        event = session.next_event(
            self._seconds_left, lambda effect: self._approvals.decide(effect, session.is_repeating)
        )
        if isinstance(event, HeldEffect):
            return self._waiting(self._approvals.action_for(event))
        if isinstance(event, HeldCall):
            session.is_repeating = False
            self._approvals.forget_decisions()
            return self._reply(session, event)
        missing = session.due
        self._stop_agent()
        if not isinstance(event, Ending):
            self.check_budget()
            waited = f"made no call for {self.driver.timeout or 0:g} s, and was stopped{event.position}"
            raise DriverError(f"The agent {self.speaker} {waited}. If it needs longer, raise timeout=.")
        if event.error:
            return self._failed(f"The agent {self.speaker} {event.error}", event.trace)
        if missing:
            raise DriverError(
                f"Run again, the agent {self.speaker} ended before it made the call of step {missing.index}. "
                "What it asks may depend only on its task, its variables and files, and its replies."
            )
        has_unheard = any(hint.after is None for hint in self.state.hints)
        return answer_step(self.speaker, event.answer, has_unheard)

    def _reply(self, session: Session, call: HeldCall) -> Step:
        request, digests = call.request, session.digests(call)
        hinted = replace(request, messages=self._with_hints(request.messages, digests))
        query = queries.query_for(hinted, self.speaker, self.driver.prompts, self.state.reasoning)
        if (seed := self.journal.record.seed) is not None:
            query = replace(query, seed=seed, position=self.position())
        self._agents_sampling = request.sampling
        news = _news(request)
        self.reuse.news = news_mark = self._digest_of(news)
        reply = self.caller.relay(self.models(self.speaker), query)
        completion = queries.completion_of(reply, request, query.schema, self.state.reasoning)
        session.keep(call, completion)
        details = BridgeDetails(completion=completion, request=" ".join(digests), offered=request.tool_names)
        if session.agent.calls:
            details["concurrent"] = True
        if news_mark:
            details["news"] = news_mark
        outputs = ({"text/plain": news},) if news else ()
        return Step(PURPOSE, self.speaker, queries.readable(completion), details=details, outputs=outputs)

    def _digest_of(self, news: str) -> str | None:
        """By this, a recording notices that a tool's result has changed."""
        work = Step(PURPOSE, self.speaker, news, started=self.started, seconds=time.time() - self.started)
        return news_digest(self.journal.store, self.journal.record, work) if news else None

    def _with_hints(self, messages: list[Message], digests: list[str]) -> list[Message]:
        """Each of the user's messages stays where it was first added, in requests that go on from there."""
        hinted = list(messages)
        for hint in reversed(self.state.hints):
            end = len(hint.after or digests) - 1
            if hint.after is None or digests[end : end + 1] == hint.after[end:]:
                hinted.insert(end, {"role": "user", "content": hint.text})
        return hinted

    def _waiting(self, action: Action) -> Step:
        reason = f"An action waits for your approval: it {action.risk.reason}."
        text = f"Waiting for approval:\n{action}"
        return Step("tool", self.speaker, text, False, "waiting", reason, {"waiting": asdict(action)})

    def _failed(self, reason: str, trace: str = "") -> Step:
        return Step(PURPOSE, self.speaker, f"{reason}\n{trace}".strip(), False, "failed", reason)

    def _work_done(self) -> dict[str, Any]:
        if self._session:
            self._note_work(self._session)
        moved_in = {"moved_in": self._wrote.get("moved_in")}
        details = {"effects": self._approvals.take_done(), "diverged": self._diverged, **moved_in}
        self._diverged = ""
        return {"worked": True} | {key: value for key, value in details.items() if value}

    def _note_work(self, session: Session) -> None:
        self._wrote = session.agent.guard.files.data(())
        self._diverged = "" if session.diverged == self.state.diverged else session.diverged

    def completed(self, step: Step) -> Step:
        """A difference from the stored requests is said for the rest of the task."""
        diverged = bridge_details(step).get("diverged") or self.state.diverged
        return replace(super().completed(step), reason=f"{step.reason} {diverged}".strip())

    def after(self, step: Step) -> None:
        if step.status in ("failed", "gave_up") and "worked" not in step.details:
            self._stop_unless_costly()
        super().after(step)
        if diverged := bridge_details(step).get("diverged"):
            warnings.warn(f"{diverged} It was given the stored reply all the same.", stacklevel=5)

    # The agent

    def _start_agent(self) -> Session:
        self._session = Session(self.driver.function, self.driver.model.name, self.journal, self.state)
        AgentPart.of(self.journal.world).on_close = self._stop_agent
        return self._session

    def _stop_agent(self) -> None:
        if session := self._session:
            self._session = None
            session.close(self._approvals.may_clean_up(session.is_repeating))
            self._note_work(session)
            self._approvals.forget_decisions()

    def _stop_unless_costly(self) -> None:
        """An agent stays held if, to go on without it, the run would repeat what cannot be undone."""
        if not (repeated_effects(self.state, self.journal) or self._approvals.has_done_any):
            self._stop_agent()

    def _seconds_left(self) -> float:
        limits = [self.driver.timeout or float("inf")]
        if (budget := self.state.budget.seconds) is not None:
            limits.append(budget - self.state.spent.seconds - (time.time() - self.started))
        return min(limits)

    # The user's input

    def start(self, task: str) -> Step:
        is_shared = self.journal.home is users_globals(self.driver.function)
        return with_details(super().start(task), BridgeDetails(shares_globals=is_shared))

    def say(self, text: str, new_request: bool = False) -> Step:
        return user_step("say", text, **({"new_request": True} if new_request else {}))

    def approve(self, text: str, edit: Any) -> Step:
        if self.state.pending is None:
            return super().approve(text, edit)
        if edit is not None:
            raise UsageError("What a bridged agent does cannot be edited. Fork, and replace its reply.")
        return user_step("approve", "Approved.", action=asdict(self.state.pending))

    def deny(self, reason: str) -> Step:
        if self.state.pending is None:
            return super().deny(reason)
        return user_step("deny", f"I do not allow that action. {reason}".strip())

    def extend(self, text: str, rounds: Any, budget: Any) -> Step:
        if rounds is not None:
            raise UsageError("A bridged agent counts its own rounds. extend(budget=...) adds to its budget.")
        return super().extend(text, rounds, budget)

    def revise(self, step: Step, content: Any, request: StepRequest | None) -> Step:
        """A reply is replaced with a text, which may end with calls as its step shows them, or with calls."""
        details = bridge_details(step)
        if "completion" not in details:
            return super().revise(step, content, request)
        if isinstance(content, str):
            text, calls = queries.split_calls(checked_text(step, content), details["offered"])
        else:
            with as_usage_error():
                text, calls = "", calls_given(content)
        if unknown := [call.name for call in calls if call.name not in details["offered"]]:
            offered = ", ".join(details["offered"]) or "none"
            raise UsageError(f"At step {step.index}, there was no tool {unknown[0]}. The tools: {offered}.")
        completion = queries.completion(text, calls, details["completion"]["usage"], self.state.reasoning)
        kept = {key: value for key, value in step.details.items() if key != REQUEST_KEYS}
        edited = kept | {"completion": completion, "edited": True}
        return replace(step, content=queries.readable(completion), details=edited, calls=(), seconds=0.0)


def _news(request: ChatRequest) -> str:
    """For readers of the run, what the agent has added since the last reply: mostly its tools' results."""
    roles = [message["role"] for message in request.messages]
    if "assistant" not in roles:
        return ""
    added = request.messages[len(roles) - roles[::-1].index("assistant") :]
    lines = [f"{message['role']}: {message_text(message)}" for message in added]
    heading = f"In reply to {counted(len(lines), 'new message')}:"
    return shorten("\n".join([heading, *lines]), _MAX_SHOWN) if lines else ""
