"""Nodes that need no model. They read the same turns as a model's node, and reply in the same form."""

from dataclasses import dataclass

from agentkernel.core.errors import UsageError
from agentkernel.network.algorithms import ALGORITHMS, LocalView
from agentkernel.network.node import Node, Turn, seeded_rng
from agentkernel.network.replies import as_reply

BASELINES = ("random", "classical")


@dataclass(frozen=True)
class Baseline:
    name: str

    @property
    def spec(self) -> str:
        return self.name

    def require_supported(self, task: str) -> None:
        if self.name == "classical" and task not in ALGORITHMS:
            raise UsageError(f"There is no classical algorithm for {task}, only for the built-in tasks.")

    def reply(self, task: str, node: Node, turn: Turn, seed: int | None) -> str:
        rng = seeded_rng("baseline", seed, task, node.name, node.initial_neighbours)
        if self.name == "random":
            return rng.choice(node.choices) if turn.purpose == "decide" else as_reply({})
        received: dict[str, list[str]] = {name: [] for name in turn.neighbours}
        for past in [*node.turns, turn]:
            for message in past.inbox:
                received.get(message.sender, []).append(message.text)
        algorithm, me = ALGORITHMS[task], LocalView(node.name, node.choices, received, rng)
        outgoing, answer = algorithm.move(me)
        if turn.purpose == "decide":
            return answer
        if node.lies:
            outgoing = {name: algorithm.lie(me, text) for name, text in outgoing.items()}
        already_sent = {name: text for past in node.turns for name, text in past.sent.items()}
        return as_reply({name: text for name, text in outgoing.items() if already_sent.get(name) != text})
