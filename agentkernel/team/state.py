"""Where a team's run stands: a fold over its steps, with no model and no world."""

from dataclasses import dataclass, field
from typing import Any, Literal

from agentkernel.core.step import Step
from agentkernel.core.store.chunks import digest
from agentkernel.engine.conversation import Conversation
from agentkernel.engine.history import History
from agentkernel.engine.tool_batch import has_tool_calls
from agentkernel.memory import Record
from agentkernel.safety.breaker import Breaker
from agentkernel.safety.risk import Action
from agentkernel.team.details import details_of
from agentkernel.team.ledgers import Fields, added

ORCHESTRATOR = "Orchestrator"
PLANNER = "planner"
"""The role of the Orchestrator while it plans."""
TURNS_PER_ROUND = 10
"""So many turns with no progress ledger between count as a round, or handoffs could pass every limit."""


@dataclass(frozen=True)
class Limits:
    """Kept in a run's first step, so that its steps alone say how it goes on."""

    max_rounds: int = 20
    max_stalls: int = 3
    max_replans: int = 3
    ledgers: bool = True


@dataclass
class Round:
    """One assignment, and the replies to it."""

    agent: str = ""
    instruction: str = ""
    is_first: bool = False
    """The assignment is the first of a plan."""
    replies: list[Step] = field(default_factory=list)
    failures: list[Step] = field(default_factory=list)
    """One for each try that failed."""

    def signature(self) -> str:
        parts = [self.agent, self.instruction, *(step.content for step in self.replies)]
        return digest("\0".join(parts).encode())


def plan_data(ledger: Fields) -> dict[str, Any]:
    """A task ledger as a step's data. A user's fields are kept apart from the engine's keys."""
    own = added(ledger)
    return {"facts": ledger["facts"], "plan": ledger["plan"], **({"ledger_fields": own} if own else {})}


def plan_of(step: Step) -> Fields:
    return {
        "facts": details_of(step)["facts"],
        "plan": details_of(step)["plan"],
        **details_of(step).get("ledger_fields", {}),
    }


class TeamState(Conversation):
    def __init__(self) -> None:
        super().__init__()
        self.replan: Literal["start", "message", "stalled"] | None = None
        """Why a new task ledger is needed, if one is."""
        self.speaker: str | None = None
        """The agent whose turn it is, while a round is under way."""
        self.conclusion: str | None = None
        """The progress ledger's reason for ending, until the answer is given."""
        self.carried_answer = ""
        """The answer, if the last progress ledger gave it."""
        self.doubt = ""
        """Why the last progress ledger's result may be wrong, if a rule found a reason."""
        self.sets_aside = False
        """Whether the last progress ledger wants its round's work rolled back."""
        self.to_restore: list[str] = []
        """The user's tables that were changed on the way to answering a question."""
        self.is_plan_by_rule = False
        self.limits = Limits()
        self.recalled: list[Record] = []
        """From memory, for the current request."""
        self.ledger: Fields | None = None
        self.round = Round()
        self.rounds = self.first_round = self.stalls = self.replans = 0
        self._forget_failures()
        self.unverified: list[Step] = []
        """Actions since the last round that the ledger saw as progress."""
        self.task_rows: list[dict[str, Any]] = []
        self.progress_rows: list[dict[str, Any]] = []
        self._seen: set[str] = set()

    @property
    def last_round(self) -> int:
        return self.first_round + self.limits.max_rounds + self.added_rounds

    @property
    def retries_spent(self) -> bool:
        return bool(self.round.replies and details_of(self.round.replies[-1]).get("exhausted"))

    # The user

    def _on_start(self, step: Step) -> None:
        self.limits = Limits(**details_of(step)["limits"])
        super()._on_start(step)
        self._plan_again()

    def _on_say(self, step: Step) -> None:
        waited = self.pending.kind if self.pending else None
        super()._on_say(step)
        self.unverified, self.sets_aside = [], False
        if waited == "human":
            self.speaker = None
        elif self.speaker and not self.has_ended and waited != "plan":
            # Code that has yet to run is out of date, unless the user wrote it.
            if waited or not (self.round.replies and details_of(self.round.replies[-1]).get("edited")):
                self._assign(self.round.agent, self.round.instruction)
        else:
            self._plan_again()

    def _on_approve(self, step: Step) -> None:
        super()._on_approve(step)
        if "plan" in step.details:
            self._adopt(step)

    def _on_deny(self, step: Step) -> None:
        if self.pending and self.pending.kind == "plan":
            self._plan_again()
        super()._on_deny(step)
        self.speaker = None

    def _on_extend(self, step: Step) -> None:
        super()._on_extend(step)
        if details_of(step)["rounds"]:
            self.replans = 0 if self.limits.max_replans else -1  # a stalled team needs one to go on

    def _take_request(self, step: Step) -> None:
        super()._take_request(step)
        self.recalled = [Record(**record) for record in details_of(step).get("recalled", ())]
        self.first_round, self.stalls, self.replans = self.rounds, 0, 0
        self.round = Round()
        self._seen.clear()
        self._forget_failures()

    def _plan_again(self) -> None:
        self.speaker = self.conclusion = None
        self.doubt, self.to_restore = "", []
        if self.limits.ledgers:
            self.replan = "message" if self.ledger else "start"

    def _forget_failures(self) -> None:
        """An agent or a tool that kept failing at one request still gets its turn at the next."""
        self.agents, self.tools = Breaker(failures=3, pause=3), Breaker(failures=3, pause=5)

    def _on_step(self, step: Step) -> None:
        super()._on_step(step)
        if step.agent == ORCHESTRATOR:
            getattr(self, f"_on_{step.kind}")(step)
        else:
            self._on_turn(step)

    # The Orchestrator

    def _on_plan(self, step: Step) -> None:
        if self.replan == "stalled":
            self.replans += 1
            self.history, self.steps = History(), [step]
            # An example that was followed into a stall would be followed again.
            self.recalled = [record for record in self.recalled if record.kind != "experience"]
        self.replan, self.stalls, self.unverified = None, 0, []
        self._adopt(step)
        if step.status == "waiting":
            self.pending = Action("plan", "plan", {}, step.content)

    def _adopt(self, step: Step) -> None:
        self.ledger = ledger = plan_of(step)
        shared = {"version": self.task_rows[-1]["version"] + 1 if self.task_rows else 1, "step": step.index}
        shared |= added(ledger)
        self.task_rows += [
            shared | {"kind": "recalled", "agent": None, "text": r.text} for r in self.recalled
        ]
        self.task_rows += [shared | {"agent": None, **fact} for fact in ledger["facts"]]
        self.task_rows += [
            shared | {"kind": "plan", "text": item["goal"], "agent": item["agent"]} for item in ledger["plan"]
        ]
        self._assign(ledger["plan"][0]["agent"], ledger["plan"][0]["goal"])
        self.round.is_first, self.is_plan_by_rule = True, "by_rule" in step.details

    def _on_progress(self, step: Step) -> None:
        ledger, self.carried_answer = details_of(step)["ledger"], details_of(step).get("answer", "")
        work = [reply for reply in self.round.replies if reply.changes]
        if self.round.agent:
            self._close_round(ledger)
        self.doubt, self.sets_aside = (
            details_of(step).get("doubt", ""),
            bool(work) and "set_aside" in step.details,
        )
        self.to_restore = details_of(step).get("restore", [])
        if self.sets_aside:
            self.unverified = work
        if self.limits.ledgers:
            shared = {"round": self.rounds, "step": step.index, "stalls": self.stalls}
            self.progress_rows.append(shared | ledger)
        if ledger["done"]:
            self.conclusion = ledger["reason"]
        elif self.limits.ledgers and (self.retries_spent or self.stalls >= self.limits.max_stalls):
            self.replan = "stalled"
        else:
            self._assign(ledger["next_agent"] or "", ledger["instruction"] or self.task)

    def _close_round(self, ledger: Fields) -> None:
        self.rounds += 1
        signature, replies = self.round.signature(), self.round.replies
        # A blank round, or one that repeats an earlier one, is a stall whatever the ledger says.
        repeated = signature in self._seen or not any(step.content.strip() for step in replies)
        self._seen.add(signature)
        stalled = repeated or ledger["looping"] or not ledger["progressing"]
        self.stalls = self.stalls + 1 if stalled else max(self.stalls - 1, 0)
        if not stalled and replies[-1].ok:
            self.unverified = []
        if replies and not details_of(replies[-1]).get("benched"):
            self.agents.note(self.round.agent, failed="error" in replies[-1].details, now=self.rounds)

    def _on_execute(self, step: Step) -> None:
        """The Orchestrator's one action is to roll back."""
        self.to_restore = []
        self.unverified, self.sets_aside = [], False

    def _on_answer(self, step: Step) -> None:
        if step.status != "gave_up":
            self.conclusion = None
        if "rejected" in step.details:
            self._assign(self.round.agent or details_of(step)["agent"], details_of(step)["rejected"])

    # The others

    def _on_turn(self, step: Step) -> None:
        if step.changes:
            self.unverified.append(step)
        if "waiting" in step.details or has_tool_calls(step):
            self.speaker = step.agent
            return
        self.round.replies.append(step)
        if self.next_call:
            self.speaker = step.agent
            return
        results = self.batch.results if self.batch else []
        self._note_failures(results if results and results[-1] is step else [step])
        self.speaker = details_of(step).get("handoff")
        if self.speaker and len(self.round.replies) % TURNS_PER_ROUND == 0:
            self.rounds += 1

    def _note_failures(self, one_try: list[Step]) -> None:
        """The calls of one reply count once. A tool has failed if all its calls did."""
        self.round.failures += [step for step in one_try if "error" in step.details][:1]
        worked = {details_of(step).get("tool") for step in one_try if "error" not in step.details}
        for tool in dict.fromkeys(details_of(step)["tool"] for step in one_try if "tool" in step.details):
            self.tools.note(tool, failed=tool not in worked, now=self.rounds)

    def _assign(self, agent: str, instruction: str) -> None:
        self.round, self.speaker = Round(agent, instruction), agent
