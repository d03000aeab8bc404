"""The state of a network's run, built by adding its steps one at a time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from agentkernel.core.step import Step
from agentkernel.engine.state import RunState
from agentkernel.network.details import details_of
from agentkernel.network.graphs import Graph, graph_of
from agentkernel.network.node import Node, NodeMessage, Rules, Turn
from agentkernel.network.replies import as_reply
from agentkernel.network.scoring import Verdict


class NetworkState(RunState):
    """Rounds 1 to `last_round` carry messages, and in the one after it the nodes answer."""

    def __init__(self) -> None:
        super().__init__()
        self.round = 0
        self.round_ends = [0]
        """The index of the step that ends each round, from round 0."""
        self.waiting: dict[str, None] = {}
        """The nodes that have yet to reply in this round, in order."""
        self.messages: dict[tuple[int, str, str], NodeMessage] = {}
        """By round, sender and receiver."""
        self.removed: dict[str, int] = {}
        """Each node that the user took out, with the last round that it was in."""
        self.answers: dict[str, str | None] = {}
        self.outcome: Mapping[str, Any] = {}
        self._has_replies = False
        self._inboxes: defaultdict[int, dict[str, list[NodeMessage]]] = defaultdict(dict)
        """By the round of arrival, and then by receiver."""
        self._notices: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    @classmethod
    def after(cls, steps: Iterable[Step]) -> "NetworkState":
        state = cls()
        for step in steps:
            state.add(step)
        return state

    @property
    def is_deciding(self) -> bool:
        return self.round > self.last_round

    @property
    def is_mid_round(self) -> bool:
        """Whether any node has replied in this round."""
        return self._has_replies or bool(self.buffered)

    @property
    def scored_graph(self) -> Graph:
        """The graph of the nodes that are still there, alive and honest."""
        names = [name for name in self.graph if self.is_alive(name, self.round) and not self.nodes[name].lies]
        return self.graph.subgraph(names).copy()

    @property
    def verdict(self) -> Verdict | None:
        if not (stored := self.outcome.get("verdict")):
            return None
        return Verdict(stored["published"], stored["valid"], tuple(map(tuple, stored["conflicts"])))

    def is_alive(self, name: str, round: int) -> bool:
        return round < self.crashed.get(name, round + 1)

    def why_lost(self, message: NodeMessage) -> str | None:
        """Why a message is never read, or `None` if it was read or still can be."""
        if message.arrives is None:
            return "in transit"
        for name in (message.sender, message.receiver):
            if self.removed.get(name, message.arrives) < message.arrives:
                return f"{name} was removed"
        if self.is_deciding and self.is_mid_round and message.arrives > self.round:
            return "too late"
        return None if self.is_alive(message.receiver, message.arrives) else f"{message.receiver} crashed"

    def turns_left(self) -> dict[str, int]:
        """How often each node has yet to be asked."""
        end = self.last_round + 2
        return {
            name: max(min(end, self.crashed.get(name, end)) - self.round - self._has_replied(name), 0)
            for name in self.graph
        }

    def turn(self, name: str) -> Turn:
        """A node's turn in this round. It changes nothing, so any thread may ask for it."""
        arrived = self._inboxes.get(self.round, {}).get(name, ())
        inbox = [message for message in arrived if message.sender in self.graph]
        neighbours = [other for other in self.nodes[name].initial_neighbours if other in self.graph]
        notices = list(self._notices.get((self.round, name), ()))
        return Turn(self.round, self.last_round - self.round, neighbours, inbox, notices)

    def add(self, step: Step) -> None:
        super().add(step)
        # A fork at the end of a round includes what the user did before the next one began.
        if step.kind == "human" and not self.is_mid_round and details_of(step)["verb"] != "decide":
            self.round_ends[-1] = step.index

    def _has_replied(self, name: str) -> bool:
        return name not in self.waiting or name in self.buffered

    def _on_start(self, step: Step) -> None:
        super()._on_start(step)
        setup = details_of(step)
        self.task: str = setup["task"]
        self.initial_graph = graph_of(setup["names"], setup["links"])
        self.graph: Graph = self.initial_graph.copy()
        self.rules = Rules(**setup["rules"])
        self.crashed: Mapping[str, int] = setup["crashed"]
        self.nodes: dict[str, Node] = {
            name: Node(
                name,
                self.rules,
                list(self.initial_graph[name]),
                setup["choices"][setup["choices_of"][position]],
                setup["private"].get(name, ""),
                name in setup["liars"],
            )
            for position, name in enumerate(setup["names"])
        }
        self.last_round: int = self.rules.rounds
        self._until_quiet: bool = setup["until_quiet"]
        self._start_round()

    def _on_step(self, step: Step) -> None:
        """A node's reply."""
        super()._on_step(step)
        name, data = step.agent, details_of(step)
        if step.kind == "decide":
            self.answers[name] = data["answer"]
        else:
            turn = self.turn(name)
            turn.sent = dict(data["sent"])
            turn.reply = step.content if step.ok else as_reply(turn.sent)
            self.nodes[name].turns.append(turn)
            for receiver, text in turn.sent.items():
                arrives = data.get("arrives", {}).get(receiver, self.round + 1)
                self._send(NodeMessage(self.round, name, receiver, text, arrives))
        self._until_quiet &= "baseline" in data
        self._has_replies = True
        del self.waiting[name]
        if not self.waiting:
            self._end_round(step)

    def _start_round(self) -> None:
        self.round += 1
        self._has_replies = False
        self.waiting = dict.fromkeys(name for name in self.graph if self.is_alive(name, self.round))

    def _end_round(self, last: Step) -> None:
        self.round_ends.append(last.index)
        if self.is_deciding:
            self.outcome = details_of(last)["outcome"]
            self.answer = self.outcome.get("answer")
            return
        self._inboxes.pop(self.round, None)
        if self._until_quiet:
            self.last_round = max(self.last_round, self.round + 1) if self._inboxes else self.round
        self._start_round()

    def _send(self, message: NodeMessage) -> None:
        self.messages[message.round, message.sender, message.receiver] = message
        if message.arrives is not None:
            self._inboxes[message.arrives].setdefault(message.receiver, []).append(message)

    # The user's input

    def _on_say(self, step: Step) -> None:
        for name in self.graph:
            self._notices[self.round + self.is_mid_round, name].append(step.content)

    def _on_extend(self, step: Step) -> None:
        super()._on_extend(step)
        self.last_round += details_of(step)["rounds"] or 0
        self._until_quiet &= not details_of(step)["rounds"]

    def _on_decide(self, step: Step) -> None:
        self.last_round = self.round - 1

    def _on_remove(self, step: Step) -> None:
        name = details_of(step)["node"]
        for neighbour in self.graph[name]:
            self._notices[self.round, neighbour].append(f"{name} has left the network.")
        self.graph.remove_node(name)
        self.waiting.pop(name, None)
        self.removed[name] = self.round - 1

    def _on_edit(self, step: Step) -> None:
        """Change a message of the last round, in the sender's history too."""
        edit = details_of(step)
        sender, receiver, text = edit["sender"], edit["receiver"], edit["text"]
        key, turn = (self.round - 1, sender, receiver), self.nodes[sender].turns[-1]
        if text and key in self.messages:
            self.messages[key].text = text
        elif text:
            self._send(NodeMessage(*key, text, self.round))
        elif (message := self.messages.pop(key, None)) and message.arrives is not None:
            self._inboxes[message.arrives][receiver].remove(message)
        turn.sent = {name: words for name, words in (turn.sent | {receiver: text}).items() if words}
        turn.reply = as_reply(turn.sent)
