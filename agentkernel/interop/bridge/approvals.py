"""Which of an agent's irreversible effects go ahead.

In the user's own run, their agent does as it would without the bridge. In a fork, and whenever it is run
again, each such effect needs the run's policy or the user's approval.
"""

import math
from collections import Counter
from collections.abc import Mapping

from agentkernel.core.journal import Journal
from agentkernel.interop.bridge.guard import HeldEffect
from agentkernel.interop.bridge.state import BridgeState, bridge_details
from agentkernel.safety.approval import Policy, Verdict, verdict
from agentkernel.safety.code.permit import MAX_LISTED
from agentkernel.safety.risk import Action, Risk

_UNKNOWN = "repeats whatever it did in the step that was cut off"
_NO_SNAPSHOTS = "repeats all that its tools did, which no snapshot can take back"

Effects = Mapping[str, int | None]
"""How often each may be done. `None` is for the pieces of one thing, such as the writes to a file."""


class Approvals:
    """A decision covers the effects that were shown, until the agent's next new call."""

    def __init__(self, policy: Policy, name: str, journal: Journal) -> None:
        self._policy, self._name, self._journal = policy, name, journal
        self._decided: dict[str, tuple[bool, float]] = {}
        """For each effect, whether it is allowed, and for how many more times."""
        self._done: Counter[str] = Counter()
        self._noted: int | None = None

    def note_decision(self, state: BridgeState) -> None:
        """An approval that a fork has inherited was given once, and to its parent."""
        step = state.decision
        if step and step.index > (self._journal.record.forked_at or 0) and step.index != self._noted:
            self._noted = step.index
            self._settle(state.decided, step.details["verb"] == "approve")

    def forget_decisions(self) -> None:
        self._decided = {}

    def before_repeating(self, state: BridgeState) -> Action | None:
        """What the user must decide before the agent is run again, if anything."""
        effects = repeated_effects(state, self._journal)
        if effects.keys() <= self._decided.keys():
            return None
        action = self._action(effects, f"Run {self._name} again from its start, over the stored replies.")
        if (decision := verdict(self._policy, action)) == "ask":
            return action
        if callable(self._policy):
            self._settle(effects, decision == "allow")
        return None

    @property
    def forbids_repeating(self) -> bool:
        """Whether the user has denied something that cannot be left out of a replay."""
        return any(not self._decided[each][0] for each in self._decided.keys() & {_UNKNOWN, _NO_SNAPSHOTS})

    def decide(self, effect: HeldEffect, is_repeating: bool) -> bool | None:
        """Whether it may go ahead, or `None` if the user must say."""
        is_allowed, left = self._decided.get(effect.reason, (False, 0))
        if left:
            self._decided[effect.reason] = is_allowed, left - 1
        elif (decision := self._verdict(effect, is_repeating)) == "ask":
            return None
        else:
            is_allowed = decision == "allow"
        if is_allowed:
            self._done[effect.reason] += 1
        return is_allowed

    def may_clean_up(self, is_repeating: bool) -> bool:
        """Whether an agent that is being stopped may do what cannot be undone."""
        return self._policy in ("risky", "never") and not (is_repeating or self._journal.record.in_copy)

    @property
    def has_done_any(self) -> bool:
        return bool(self._done)

    def take_done(self) -> dict[str, int]:
        done, self._done = dict(self._done), Counter()
        return done

    def action_for(self, effect: HeldEffect) -> Action:
        return self._action({effect.reason: None if effect.is_piece else 1}, f"Let {self._name} go on.")

    def _settle(self, effects: Effects, is_allowed: bool) -> None:
        self._decided |= {reason: (is_allowed, count or math.inf) for reason, count in effects.items()}

    def _verdict(self, effect: HeldEffect, is_repeating: bool) -> Verdict:
        if self.may_clean_up(is_repeating):
            return "allow"
        decision = verdict(self._policy, self.action_for(effect))
        return "ask" if decision == "allow" and effect.changes_users_files else decision

    def _action(self, effects: Effects, text: str) -> Action:
        clauses = [f"{each} ({n:,} times)" if n and n > 1 else each for each, n in effects.items()]
        if len(clauses) > MAX_LISTED:
            clauses[MAX_LISTED:] = [f"does {len(clauses) - MAX_LISTED:,} more things that cannot be undone"]
        risk = Risk("irreversible", "; ".join(clauses))
        return Action("tool", self._name, {"effects": dict(effects)}, text, risk)


def repeated_effects(state: BridgeState, journal: Journal) -> Counter[str]:
    """What running the agent again would do a second time, and nothing could take back."""
    effects: Counter[str] = Counter()
    for step in state.actions:
        # The agent's earlier work is in every step that ran it again, and is done once more, not twice.
        done = Counter(bridge_details(step).get("effects", {}))
        effects = effects | done if "repeated" in step.details else effects + done
    if any("cut_off" in step.details for step in state.actions):
        effects[_UNKNOWN] = 1
    if state.replies and not journal.driver.worlds.snapshots:
        effects[_NO_SNAPSHOTS] = 1
    return effects
