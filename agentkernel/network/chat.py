"""A node's request: a chat that only grows at its end, so that prompt caches hit."""

from dataclasses import dataclass
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.core.text import fit, tokens
from agentkernel.models.base import Message, Model
from agentkernel.models.profile import profile_of
from agentkernel.models.structured import schema_of
from agentkernel.network.node import Node, Turn
from agentkernel.network.replies import MARKER, Decision, messages_schema

MAX_TOKENS = 32_000
MAX_TURNS = 32

_DROPPED_AT_ONCE = 4  # so that the prefix holds in between
_PER_MESSAGE = 8  # tokens for the chat template


@dataclass(frozen=True)
class Chat:
    prompts: Prompts
    reasoning: bool
    message_length: int | None

    def messages(self, node: Node, turn: Turn, model: Model, room: int) -> list[Message]:
        room = min(room, MAX_TOKENS)
        system = self.prompts.render(
            "network_system",
            **vars(node.rules),
            **{name: getattr(node, name) for name in ("name", "choices", "private", "lies")},
            neighbours=node.first_neighbours,
            length=self._length(model),
            **self._style(model),
        )
        # A power of two, so that a retry, which has a little less room, shortens nothing differently.
        share = 2 ** (max(room // 2, 1).bit_length() - 1)
        latest = self._shown(node, turn, model, share)
        room -= _size(system, latest)
        if room < 0:
            raise UsageError(
                f"The instructions for {node.name}, who has {len(turn.neighbours):,} neighbours, do not fit "
                f"in the window of {model.name}. Use a model with a larger one: fork(model=...)."
            )
        history: list[Message] = []
        for asked, replied in self._history(node, model, share, room):
            history += [{"role": "user", "content": asked}, {"role": "assistant", "content": replied}]
        return [{"role": "system", "content": system}, *history, {"role": "user", "content": latest}]

    def schema(self, node: Node, turn: Turn, model: Model) -> dict[str, Any] | None:
        """None where the reply begins with reasoning."""
        if self._style(model)["reasoning"]:
            return None
        if turn.purpose == "decide":
            return schema_of(Decision, {"choices": node.choices})
        return messages_schema(turn.neighbours, self._length(model))

    def _history(self, node: Node, model: Model, share: int, room: int) -> list[tuple[str, str]]:
        """The latest turns that fit."""
        kept: list[tuple[str, str]] = []
        for turn in reversed(node.turns[-MAX_TURNS:]):
            pair = self._shown(node, turn, model, share), fit(turn.reply, share // 2)
            if (room := room - _size(*pair)) < 0:
                break
            kept.append(pair)
        kept.reverse()
        dropped = len(node.turns) - len(kept)
        further = -dropped % _DROPPED_AT_ONCE if len(kept) > _DROPPED_AT_ONCE else 0
        return kept[further:]

    def _shown(self, node: Node, turn: Turn, model: Model, share: int) -> str:
        if (key := (profile_of(model).terse_prompts, share)) not in turn.shown:
            each = share // 2 // max(len(turn.inbox) + len(turn.news), 1)
            whole = _size(*(letter.text for letter in turn.inbox), *turn.news) <= share // 2
            senders = {letter.sender for letter in turn.inbox}
            turn.shown[key] = self.prompts.render(
                "network_turn",
                round=turn.round,
                left=turn.left,
                neighbours=turn.neighbours,
                inbox=[
                    {
                        "sender": letter.sender,
                        # On one line, so that no message can pose as another node's.
                        "text": " ".join((letter.text if whole else fit(letter.text, each)).split()),
                        "sent_in": letter.round,
                    }
                    for letter in turn.inbox
                ],
                silent=[name for name in turn.neighbours if name not in senders and turn.round > 1],
                news=[words if whole else fit(words, each) for words in turn.news],
                question=node.rules.question,
                choices=node.choices,
                marker=MARKER,
                **self._style(model),
            )
        return turn.shown[key]

    def _style(self, model: Model) -> dict[str, Any]:
        profile = profile_of(model)
        return {**profile.prompt_values, "reasoning": self.reasoning and profile.free_reasoning}

    def _length(self, model: Model) -> int | None:
        return self.message_length or profile_of(model).message_length


def _size(*texts: str) -> int:
    return sum(tokens(text) + _PER_MESSAGE for text in texts)
