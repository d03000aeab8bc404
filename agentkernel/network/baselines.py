"""Nodes that need no model. They read the same turns as a model's node, and reply in the same form."""

from dataclasses import dataclass

from agentkernel.core.errors import UsageError
from agentkernel.network.algorithms import ALGORITHMS, Knowledge
from agentkernel.network.node import Node, Turn, chance
from agentkernel.network.replies import as_reply

BASELINES = ("random", "classical")


@dataclass(frozen=True)
class Baseline:
    name: str

    @property
    def spec(self) -> str:
        return self.name

    def require_fit(self, task: str) -> None:
        if self.name == "classical" and task not in ALGORITHMS:
            raise UsageError(f"There is no classical algorithm for {task}, only for the built-in tasks.")

    def reply(self, task: str, node: Node, turn: Turn, seed: int | None) -> str:
        draws = chance("baseline", seed, task, node.name, node.first_neighbours)
        if self.name == "random":
            return draws.choice(node.choices) if turn.purpose == "decide" else as_reply({})
        heard: dict[str, list[str]] = {name: [] for name in turn.neighbours}
        for past in [*node.turns, turn]:
            for letter in past.inbox:
                heard.get(letter.sender, []).append(letter.text)
        algorithm, me = ALGORITHMS[task], Knowledge(node.name, node.choices, heard, draws)
        to_tell, answer = algorithm.position(me)
        if turn.purpose == "decide":
            return answer
        if node.lies:
            to_tell = {name: algorithm.lie(me, text) for name, text in to_tell.items()}
        told = {name: text for past in node.turns for name, text in past.sent.items()}
        return as_reply({name: text for name, text in to_tell.items() if told.get(name) != text})
