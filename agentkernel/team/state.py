"""Where a team's run stands: a fold over its steps, with no model and no world."""

from dataclasses import dataclass, field
from typing import Any

from agentkernel.core.chunks import digest
from agentkernel.core.step import USER, Step
from agentkernel.memory import Record
from agentkernel.safety.breaker import Breaker
from agentkernel.safety.budget import Budget, Spent
from agentkernel.safety.risk import Action
from agentkernel.team.history import History
from agentkernel.team.ledgers import ProgressLedger, TaskLedger

ORCHESTRATOR = "Orchestrator"


@dataclass(frozen=True)
class Limits:
    """Kept in a run's first step, so that its steps alone say how it goes on."""

    max_rounds: int = 20
    max_stalls: int = 3
    max_replans: int = 3
    ledgers: bool = True


@dataclass(frozen=True)
class Plan:
    why: str = "start"
    """`start`, `message` or `stalled`."""


@dataclass(frozen=True)
class Work:
    agent: str
    approved: Action | None = None
    approved_at: int = 0


@dataclass(frozen=True)
class Check:
    pass


@dataclass(frozen=True)
class Answer:
    reason: str


@dataclass
class Round:
    """One assignment, and the replies to it."""

    agent: str = ""
    instruction: str = ""
    replies: list[Step] = field(default_factory=list)

    @property
    def failures(self) -> list[Step]:
        return [step for step in self.replies if "error" in step.data]

    def signature(self) -> str:
        parts = [self.agent, self.instruction, *(step.content for step in self.replies)]
        return digest("\0".join(parts).encode())


class State:
    def __init__(self) -> None:
        self.next: Plan | Work | Check | Answer = Plan()
        self.limits = Limits()
        self.requests: list[str] = []
        """The task, then all that the user has said."""
        self.current = 0
        """Which of `requests` is being worked on: the task, or the last follow-up."""
        self.recalled: list[Record] = []
        """From memory, for that request."""
        self.ledger: TaskLedger | None = None
        self.history = History()
        self.steps: list[Step] = []
        """Since the last fresh start."""
        self.round = Round()
        self.rounds = self.first_round = self.last_round = self.stalls = self.replans = 0
        self.pending: Action | None = None
        self.answer: str | None = None
        self.budget, self.spent = Budget(), Spent()
        self.models = Breaker(failures=2, pause=20)
        self._forget_failures()
        self.unverified: list[Step] = []
        """Actions since the last round that the ledger saw as progress."""
        self.must_roll_back = False
        self.not_reverted: set[str] = set()
        """Variables that a failed action changed for good, and about which nobody has been asked."""
        self.task_rows: list[dict[str, Any]] = []
        self.progress_rows: list[dict[str, Any]] = []
        self._seen: set[str] = set()
        self._ended = False

    @property
    def task(self) -> str:
        return "\n".join(self.requests[self.current :])

    def add(self, step: Step) -> None:
        self.spent = self.spent.plus(step.calls, step.seconds)
        for call in step.calls:
            self.models.note(call.model, failed=call.reply is None, now=step.index)
        if step.status == "failed":
            return
        self.steps.append(step)
        self.not_reverted.update(step.data.get("not_reverted", ()))
        if step.agent == USER:
            getattr(self, f"_on_{step.data['verb']}")(step)
        elif step.agent == ORCHESTRATOR:
            getattr(self, f"_on_{step.kind}")(step)
        else:
            self._on_work(step)
        self._ended = step.status in ("done", "gave_up")

    # The person

    def _on_start(self, step: Step) -> None:
        self.limits, self.budget = Limits(**step.data["limits"]), Budget(**step.data["budget"])
        self._take_request(step)
        self.next = Plan() if self.limits.ledgers else Check()

    def _on_say(self, step: Step) -> None:
        pending, self.pending = self.pending, None
        if self._ended:
            self._take_request(step)
        else:
            self.requests.append(step.content)
        self.history.add(step)
        self.unverified, self.must_roll_back = [], False
        if pending and pending.kind == "human":
            self.next = Check()
        elif isinstance(self.next, Work) and not self._ended and not (pending and pending.kind == "plan"):
            # Code that has yet to run is out of date, unless the user wrote it.
            if pending or not (self.round.replies and self.round.replies[-1].data.get("edited")):
                self._assign(self.round.agent, self.round.instruction)
        elif self.limits.ledgers:
            self.next = Plan("message" if self.ledger else "start")
        else:
            self.next = Check()

    def _on_approve(self, step: Step) -> None:
        self.pending = None
        if "plan" in step.data:
            self._adopt(step)
        elif "action" in step.data and isinstance(self.next, Work):
            self.next = Work(self.next.agent, Action.from_data(step.data["action"]), step.index)
            self.not_reverted.clear()
            if step.data.get("edited"):
                self.history.add(step)

    def _on_deny(self, step: Step) -> None:
        pending, self.pending = self.pending, None
        self.history.add(step)
        self.next = Plan("message") if pending and pending.kind == "plan" else Check()

    def _on_extend(self, step: Step) -> None:
        self.answer = None if self._ended else self.answer
        self.budget = Budget(**step.data["budget"])
        if rounds := step.data["rounds"]:
            self.last_round += rounds
            self.replans = 0 if self.limits.max_replans else -1  # a stalled team needs one to go on

    def _take_request(self, step: Step) -> None:
        self.current = len(self.requests)
        self.requests.append(step.content)
        self.recalled = [Record(**record) for record in step.data.get("recalled", ())]
        self.answer = None
        self.first_round, self.last_round = self.rounds, self.rounds + self.limits.max_rounds
        self.stalls = self.replans = 0
        self.round = Round()
        self._seen.clear()
        self.not_reverted.clear()
        self._forget_failures()

    def _forget_failures(self) -> None:
        """An agent or a tool that kept failing at one request still gets its turn at the next."""
        self.agents, self.tools = Breaker(failures=3, pause=3), Breaker(failures=3, pause=5)

    # The Orchestrator

    def _on_plan(self, step: Step) -> None:
        if self.next == Plan("stalled"):
            self.replans += 1
            self.history, self.steps = History(), [step]
            # An example that was followed into a stall would be followed again.
            self.recalled = [record for record in self.recalled if record.kind != "experience"]
        self.stalls, self.unverified, self.must_roll_back = 0, [], False
        self._adopt(step)
        if step.status == "waiting":
            self.pending = Action("plan", "plan", {}, step.content)

    def _adopt(self, step: Step) -> None:
        self.ledger = ledger = TaskLedger(step.data["facts"], step.data["plan"])
        shared = {"version": self.task_rows[-1]["version"] + 1 if self.task_rows else 1, "step": step.index}
        self.task_rows += [
            shared | {"kind": "recalled", "agent": None, "text": r.text} for r in self.recalled
        ]
        self.task_rows += [shared | {"agent": None, **fact} for fact in ledger.facts]
        self.task_rows += [shared | {"kind": "plan", "text": item["goal"], **item} for item in ledger.plan]
        self._assign(ledger.plan[0]["agent"], ledger.plan[0]["goal"])

    def _on_progress(self, step: Step) -> None:
        ledger = ProgressLedger(**step.data["ledger"])
        exhausted = bool(self.round.replies and self.round.replies[-1].data.get("exhausted"))
        if self.round.agent:
            self._close_round(ledger)
        if self.limits.ledgers:
            shared = {"round": self.rounds, "step": step.index, "stalls": self.stalls}
            self.progress_rows.append(shared | vars(ledger))
        if ledger.done:
            self.next = Answer(ledger.reason)
        elif self.limits.ledgers and (exhausted or self.stalls >= self.limits.max_stalls):
            self.next, self.must_roll_back = Plan("stalled"), exhausted
        else:
            self._assign(ledger.next_agent or "", ledger.instruction or self.task)

    def _close_round(self, ledger: ProgressLedger) -> None:
        self.rounds += 1
        signature, replies = self.round.signature(), self.round.replies
        repeated = signature in self._seen or not any(step.content.strip() for step in replies)
        self._seen.add(signature)
        stalled = repeated or ledger.looping or not ledger.progressing
        self.stalls = self.stalls + 1 if stalled else max(self.stalls - 1, 0)
        if not stalled and replies[-1].ok:
            self.unverified = []
        if replies and not replies[-1].data.get("benched"):
            self.agents.note(self.round.agent, failed="error" in replies[-1].data, now=self.rounds)

    def _on_execute(self, step: Step) -> None:
        """The Orchestrator's one action is to roll back."""
        self.unverified, self.must_roll_back = [], False
        self.history.add(step)

    def _on_answer(self, step: Step) -> None:
        if "rejected" in step.data:
            self.history.add(step)
            self._assign(self.round.agent or step.data["agent"], step.data["rejected"])
            return
        self.answer = step.content
        if step.status == "done":
            self.history.add(step)

    # The others

    def _on_work(self, step: Step) -> None:
        self.history.add(step)
        if step.changes:
            self.unverified.append(step)
        if "waiting" in step.data:
            self.pending = Action.from_data(step.data["waiting"])
            self.next = Work(step.agent)
            return
        self.round.replies.append(step)
        if "tool" in step.data:
            self.tools.note(step.data["tool"], failed="error" in step.data, now=self.rounds)
        if step.data.get("question"):
            self.pending = Action("human", "question", {}, step.content)
        self.next = Work(step.data["handoff"]) if "handoff" in step.data else Check()

    def _assign(self, agent: str, instruction: str) -> None:
        self.round = Round(agent, instruction)
        self.next = Work(agent)
