"""Where a network's run stands, folded from its steps."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from agentkernel.core.step import Step
from agentkernel.network.graphs import Graph, graph_of
from agentkernel.network.node import Letter, Node, Rules, Turn
from agentkernel.network.replies import as_reply
from agentkernel.network.scoring import Verdict
from agentkernel.safety.budget import Budget, Spent


class State:
    """Rounds 1 to `last_round` carry messages, and in the one after it the nodes answer."""

    def __init__(self, start: Step) -> None:
        setup = start.data
        self.task: str = setup["task"]
        self.first_graph = graph_of(setup["names"], setup["links"])
        self.graph: Graph = self.first_graph.copy()
        self.rules = Rules(**setup["rules"])
        self.crashed: Mapping[str, int] = setup["crashed"]
        self.nodes = {
            name: Node(
                name,
                self.rules,
                list(self.first_graph[name]),
                setup["choices"][setup["choices_of"][position]],
                setup["private"].get(name, ""),
                name in setup["liars"],
            )
            for position, name in enumerate(setup["names"])
        }
        self.budget, self.spent = Budget(**setup["budget"]), Spent()
        self.last_round = self.rules.rounds
        self.ends = [0]
        """The index of the step that ends each round, from round 0."""
        self.letters: dict[tuple[int, str, str], Letter] = {}
        self.removed: dict[str, int] = {}
        """Each node that the user took out, with the last round that it was in."""
        self.answers: dict[str, str | None] = {}
        self.outcome: Mapping[str, Any] = {}
        self.held: dict[str, Mapping[str, Any]] = {}
        """Replies that were paid for before this round was halted, and that wait for their place."""
        self._until_quiet: bool = setup["until_quiet"]
        self._mail: defaultdict[int, defaultdict[str, list[Letter]]] = defaultdict(lambda: defaultdict(list))
        self._news: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self.round = 0
        self._open_round()

    @classmethod
    def after(cls, start: Step, *steps: Step) -> "State":
        state = cls(start)
        for step in steps:
            state.add(step)
        return state

    @property
    def is_deciding(self) -> bool:
        return self.round > self.last_round

    @property
    def has_begun(self) -> bool:
        """Whether any node has replied in this round."""
        return self._has_replies or bool(self.held)

    @property
    def judged(self) -> Graph:
        """The graph of the nodes that are still there, alive and honest."""
        return self.graph.subgraph(self.sound(self.graph)).copy()

    @property
    def verdict(self) -> Verdict | None:
        if not (stored := self.outcome.get("verdict")):
            return None
        return Verdict(stored["published"], stored["valid"], tuple(map(tuple, stored["conflicts"])))

    def sound(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.nodes[name].lies and self.is_alive(name, self.round)]

    def is_alive(self, name: str, round: int) -> bool:
        return round < self.crashed.get(name, round + 1)

    def turns_left(self) -> dict[str, int]:
        """How often each node has yet to be asked."""
        end = self.last_round + 2
        return {
            name: max(min(end, self.crashed.get(name, end)) - self.round - self._has_replied(name), 0)
            for name in self.graph
        }

    def turn(self, name: str) -> Turn:
        inbox = [letter for letter in self._mail[self.round].get(name, ()) if letter.sender in self.graph]
        neighbours = [other for other in self.nodes[name].first_neighbours if other in self.graph]
        news = list(self._news.get((self.round, name), ()))
        return Turn(self.round, self.last_round - self.round, neighbours, inbox, news)

    def add(self, step: Step) -> None:
        self.spent = self.spent.plus(step.calls, step.seconds)
        if step.kind == "halt":
            self.held |= step.data["held"]
        elif step.kind == "human":
            getattr(self, f"_on_{step.data['verb']}")(step)
            if not self.has_begun and step.data["verb"] != "decide":
                self.ends[-1] = step.index
        else:
            self._on_reply(step)

    def _has_replied(self, name: str) -> bool:
        return name not in self.waiting or name in self.held

    def _on_reply(self, step: Step) -> None:
        name, data = step.agent, step.data
        if step.kind == "decide":
            self.answers[name] = data["answer"]
        else:
            turn = self.turn(name)
            turn.sent = dict(data["sent"])
            turn.reply = step.content if step.ok else as_reply(turn.sent)
            self.nodes[name].turns.append(turn)
            for receiver, text in turn.sent.items():
                arrives = data.get("arrives", {}).get(receiver, self.round + 1)
                self._post(Letter(self.round, name, receiver, text, arrives))
        self._until_quiet &= "baseline" in data
        self._has_replies = True
        self.held.pop(name, None)
        del self.waiting[name]
        if self.waiting:
            return
        self.ends.append(step.index)
        if self.is_deciding:
            self.outcome = data["outcome"]
            return
        self._mail.pop(self.round, None)
        if self._until_quiet:
            self.last_round = max(self.last_round, self.round + 1) if self._mail else self.round
        self._open_round()

    def _open_round(self) -> None:
        self.round += 1
        self._has_replies = False
        self.waiting = dict.fromkeys(name for name in self.graph if self.is_alive(name, self.round))
        """The nodes that have yet to reply in this round, in order."""

    def _post(self, letter: Letter) -> None:
        self.letters[letter.round, letter.sender, letter.receiver] = letter
        if letter.arrives is not None:
            self._mail[letter.arrives][letter.receiver].append(letter)

    # What the person does

    def _on_say(self, step: Step) -> None:
        for name in self.graph:
            self._news[self.round + self.has_begun, name].append(step.content)

    def _on_extend(self, step: Step) -> None:
        self.last_round += step.data["rounds"]
        self._until_quiet &= not step.data["rounds"]
        self.budget = Budget(**step.data["budget"])

    def _on_decide(self, step: Step) -> None:
        self.last_round = self.round - 1

    def _on_remove(self, step: Step) -> None:
        name = step.data["node"]
        for neighbour in self.graph[name]:
            self._news[self.round, neighbour].append(f"{name} has left the network.")
        self.graph.remove_node(name)
        self.waiting.pop(name, None)
        self.removed[name] = self.round - 1

    def _on_edit(self, step: Step) -> None:
        """The sender, too, remembers the message as edited."""
        sender, receiver, text = (step.data[key] for key in ("sender", "receiver", "text"))
        key, turn = (self.round - 1, sender, receiver), self.nodes[sender].turns[-1]
        if text and key in self.letters:
            self.letters[key].text = text
        elif text:
            self._post(Letter(*key, text, self.round))
        elif (letter := self.letters.pop(key, None)) and letter.arrives is not None:
            self._mail[letter.arrives][receiver].remove(letter)
        turn.sent = {name: words for name, words in (turn.sent | {receiver: text}).items() if words}
        turn.reply = as_reply(turn.sent)
