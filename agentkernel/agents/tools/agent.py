"""The agent that chooses tools and their arguments, and calls each once that is allowed."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.toolbox import Toolbox
from agentkernel.agents.tools import schemas
from agentkernel.agents.tools.functions import Tool
from agentkernel.agents.tools.offer import Arguments, Offer
from agentkernel.agents.tools.servers import MCP
from agentkernel.core.errors import UsageError
from agentkernel.core.parts import Part
from agentkernel.core.secrets import HIDDEN, redact
from agentkernel.core.store.chunks import Chunks
from agentkernel.core.text import one_line, tokens
from agentkernel.models.base import MalformedReply, ToolSpec, json_tokens
from agentkernel.models.structured import object_schema
from agentkernel.models.tool_calls import tool_spec
from agentkernel.safety.risk import Action

Given = Callable[..., Any] | Tool | MCP

MAX_DESCRIPTION = 800
"""Characters, since the description is in every request."""
MAX_NATIVE = 127
"""Tools in a native request. With `no_tool`, that is as many as OpenAI takes."""
_MAX_PROBLEMS = 5
_PROMPT_TOKENS = 150

# Without a way out, a model that is held to a schema would have to call something.
_DECLINE = "no_tool"
_DECLINE_SCHEMA = object_schema(
    {"action": {"type": "string", "enum": [_DECLINE]}, "reason": {"type": "string", "maxLength": 300}}
)
_DECLINE_SPEC = tool_spec(
    _DECLINE, "Say why none of the other tools can do it.", object_schema({"reason": {"type": "string"}})
)


class Tools:
    name = "Tools"

    def __init__(self, tools: Sequence[Given]) -> None:
        if not isinstance(tools, list | tuple):
            raise UsageError("tools takes a list of functions and ak.MCP servers.")
        self.sources = [tool if isinstance(tool, Tool | MCP) else Tool(tool) for tool in tools]
        _by_name([source for source in self.sources if isinstance(source, Tool)])

    @property
    def description(self) -> str:
        """Reading it connects to the servers."""
        offers = _by_name(self.sources).values()
        listed = "; ".join(f"{offer.name} ({offer.summary})".removesuffix(" ()") for offer in offers)
        if len(listed) > MAX_DESCRIPTION:
            listed = one_line(f"{len(offers)} in all: {', '.join(o.name for o in offers)}", MAX_DESCRIPTION)
        return f"Calls one of these tools, which no other agent has: {listed}"

    def parts(self, chunks: Chunks, workspace: Path) -> dict[str, Part]:
        """A tool that needs a part of the world has `brings`, which makes it as an agent's `parts` does."""
        makers = dict.fromkeys(getattr(source, "brings", None) for source in self.sources)
        return {name: part for make in makers if make for name, part in make(chunks, workspace).items()}

    def act(self, turn: Turn) -> Action | Report:
        offers = _by_name(self.sources)
        tripped = [name for name in getattr(turn, "tripped_tools", ()) if offers.pop(name, None)]
        if not offers:
            why = f"{', '.join(tripped)} kept failing" if tripped else "the servers have none"
            return Report(f"No tool is on offer, because {why}. Find another way.", ok=False)
        shown = _listed(offers, turn)
        values = {
            "tools": [*map(schemas.signature, shown)],
            "resting": tripped,
            "instruction": turn.instruction,
        }
        return turn._choose(
            _toolbox(offers, turn.instruction, may_decline=True),
            lambda native: turn.prompt("tools", native=native, **values),
            purpose="tool",
            schema={"anyOf": [*map(schemas.reply_schema, shown), _DECLINE_SCHEMA]},
        )

    def signatures(self, turn: Turn) -> list[str]:
        """The tools as a prompt lists them, as far as it has room."""
        return [schemas.signature(offer) for offer in _listed(_by_name(self.sources), turn)]

    def parameters(self) -> dict[str, list[str]]:
        """The names of each tool's parameters, in order."""
        return {name: [*offer.schema.get("properties", ())] for name, offer in _by_name(self.sources).items()}

    def toolbox(self, instruction: str) -> Toolbox[Action | Report]:
        """The tools for a model that may also reply with no call."""
        return _toolbox(_by_name(self.sources), instruction, may_decline=False)

    def revise(self, action: Action, edit: object) -> Action:
        if not isinstance(edit, Mapping):
            raise UsageError(f"The edit must be a dict of the arguments to change in {action.text}.")
        from pydantic_core import to_json

        try:
            changed = json.loads(to_json(edit))
        except ValueError as error:
            raise UsageError(f"The edit must hold only values that JSON can: {error}") from None
        return _action(self._offer(action), action.arguments | changed)

    def perform(self, action: Action, turn: Turn) -> Report:
        report = self._offer(action).call(action.arguments, turn)
        return replace(
            report,
            content=f"{one_line(action.text, 300)}\n{report.content or 'It ran, and returned nothing.'}",
            details={"tool": action.name, "arguments": dict(action.arguments), **report.details},
        )

    def _offer(self, action: Action) -> Offer:
        if offer := _by_name(self.sources).get(action.name):
            return offer
        raise UsageError(f"This run needs the tool {action.name}, which its team does not have.")


def _by_name(sources: Sequence[Tool | MCP]) -> dict[str, Offer]:
    offers: dict[str, Offer] = {}
    for offer in (offer for source in sources for offer in source._offers()):
        if offer.name in offers or offer.name == _DECLINE:
            raise UsageError(
                f"The tool name {offer.name!r} is taken. Use ak.Tool(..., name=) or ak.MCP(..., prefix=)."
            )
        offers[offer.name] = offer
    return offers


def _toolbox(offers: Mapping[str, Offer], instruction: str, may_decline: bool) -> Toolbox[Action | Report]:
    def specs(room: int) -> list[ToolSpec]:
        extra = [_DECLINE_SPEC] * may_decline
        room -= json_tokens(extra)
        shown = _most_relevant(
            offers, instruction, room, lambda offer: json_tokens(schemas.spec(offer)), MAX_NATIVE
        )
        return [*map(schemas.spec, shown), *extra]

    def check(name: str, arguments: Arguments) -> Action | Report:
        return _declined(arguments) if name == _DECLINE else _action(offers[name], arguments)

    def read(reply: dict[str, Any]) -> Action | Report:
        name = reply.get("action")
        if name == _DECLINE:
            return _declined(reply)
        if not isinstance(name, str) or name not in offers:
            raise MalformedReply(f'"action" must be one of: {one_line(", ".join(offers), 400)}.')
        offer = offers[name]
        return _action(offer, schemas.arguments_in(offer, reply), lambda key: schemas.in_reply(offer, key))

    return Toolbox([*offers, *[_DECLINE] * may_decline], specs, check, read)


def _listed(offers: Mapping[str, Offer], turn: Turn) -> list[Offer]:
    room = turn.room - _PROMPT_TOKENS - tokens(turn.instruction)
    return _most_relevant(offers, turn.instruction, room, lambda offer: tokens(schemas.signature(offer)))


def _most_relevant(
    offers: Mapping[str, Offer],
    instruction: str,
    room: int,
    size: Callable[[Offer], int],
    most: int | None = None,
) -> list[Offer]:
    """As many as fit in `room` tokens, in their own order. Those that the instruction names come first."""
    named, wanted = set(re.findall(r"[\w.-]*\w", instruction)), _words(instruction)

    def relevance(offer: Offer) -> tuple[bool, int]:
        return offer.name in named, 3 * len(wanted & _words(offer.name)) + len(wanted & _words(offer.summary))

    kept: set[str] = set()
    for offer in sorted(offers.values(), key=relevance, reverse=True):
        if len(kept) != most and ((needed := size(offer) + 1) <= room or not kept):
            kept.add(offer.name)
            room -= needed
    return [offer for offer in offers.values() if offer.name in kept]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.casefold()))


def _declined(arguments: Arguments) -> Report:
    return Report(f"No tool was called. {arguments.get('reason', '')}".strip(), ok=False)


def _action(offer: Offer, arguments: Arguments, spelling: Callable[[str], str] = str) -> Action:
    complaints = [
        one_line(f"{'.'.join([spelling(str(path[0])), *map(str, path[1:])])}: {why}" if path else why, 200)
        for path, why in offer.problems(arguments)
    ]
    if HIDDEN in str(redact(arguments)):  # a call that waits is stored, and would go out with the stand-in
        complaints.append(f"A key, or {HIDDEN} in its place, cannot be passed to a tool")
    if complaints:
        raise MalformedReply(f"Wrong arguments for {offer.name}. {'; '.join(complaints[:_MAX_PROBLEMS])}.")
    text = f"{offer.name}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"
    return Action("tool", offer.name, arguments, text, offer.risk)
