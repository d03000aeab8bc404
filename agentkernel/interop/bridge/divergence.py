"""Compares a request with the stored one, and describes where they differ."""

import json
from collections.abc import Sequence

from agentkernel.core.step import Step
from agentkernel.core.store.chunks import digest
from agentkernel.core.text import one_line
from agentkernel.interop.bridge.chat import ChatRequest
from agentkernel.interop.bridge.state import bridge_details
from agentkernel.models.base import message_text


class Digests:
    """Gives a request one digest for its tools and schema, and then one for each message.

    They leave out the texts in `own`: the run's folder and address, which differ in every fork.
    """

    def __init__(self, own: Sequence[str]) -> None:
        self._own = [json.dumps(each)[1:-1] for each in own]
        self._latest: dict[int, tuple[object, str]] = {}
        """By position, the last part that was seen there, and its digest."""

    def of(self, request: ChatRequest) -> list[str]:
        parts = [[request.tools, request.schema], *request.messages]
        return [self._of_part(position, part) for position, part in enumerate(parts)]

    def _of_part(self, position: int, part: object) -> str:
        if position not in self._latest or self._latest[position][0] != part:
            text = json.dumps(part, sort_keys=True)
            for each in self._own:
                text = text.replace(each, "")
            self._latest[position] = part, digest(text.encode())[:6]
        return self._latest[position][1]


def stored_digests(step: Step) -> list[str]:
    return bridge_details(step)["request"].split()


def difference(step: Step, request: ChatRequest, asked: Sequence[str]) -> str:
    """A sentence on how `request`, whose digests are `asked`, differs from that of `step`."""
    stored = stored_digests(step)
    position = next(
        (n for n, pair in enumerate(zip(stored, asked, strict=False)) if pair[0] != pair[1]), None
    )
    if position is None:
        what = f"it has {len(asked) - 1} messages, and had {len(stored) - 1}"
    elif position == 0:
        what = "its tools or its response format have changed"
    else:
        message = request.messages[position - 1]
        earlier = "\n".join(message_text(each) for call in step.calls for each in call.messages).splitlines()
        lines = message_text(message).splitlines()
        new = next((line for line in lines if line not in earlier), message_text(message))
        what = f"message {position} ({message['role']}) now has {one_line(new, 200)!r}"
    return f"Run again, the agent's request at step {step.index} differed from the stored one: {what}."
