"""`ctx.ask(..., tools=...)`: model calls and tool calls in turn, until the model gives its reply."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.tools import Tools
from agentkernel.core.text import counted, fit
from agentkernel.engine.actions.turn import AgentTurn
from agentkernel.engine.functions import agent_turns
from agentkernel.engine.functions.giving_up import give_up
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.step_request import Program
from agentkernel.models.base import MalformedReply, Message
from agentkernel.models.parsing import code_blocks, json_object
from agentkernel.models.structured import parse_reply
from agentkernel.safety.risk import Action

MAX_TOOL_CALLS = 20
"""In one `ask`. Then the run gives up, and `extend(rounds=...)` allows as many more."""
MAX_RESULT_TOKENS = 2_000


@dataclass(frozen=True)
class ToolLoop:
    run: FunctionRun
    agent: str
    tools: Tools
    messages: list[Message]
    output: Any
    ask: Callable[[list[Message], Any], Program[Any]]
    """One model call, given its messages and its `output`."""
    has_history: bool
    """The engine then shows the model its calls and their results."""

    def program(self) -> Program[Any]:
        *earlier, last = self.messages
        # Stored with the run, so that a replay connects to no server.
        names = [source.name for source in self.tools.sources]
        signatures = self.run.observe(f"tools of {self.agent}: {', '.join(names)}", self._signatures)
        offer = self.run.driver.prompts.render("tool_offer", tools=signatures)
        messages = [*earlier, {**last, "content": f"{last['content']}\n\n{offer}"}]
        exchanges: list[Message] = []
        calls, limit = 0, MAX_TOOL_CALLS
        while self._is_call(reply := (yield from self.ask([*messages, *exchanges], None)), signatures):
            if calls == limit:
                limit += yield from give_up(self.run, f"{self.agent} made {counted(calls, 'tool call')}")
            result = yield from self._call(reply)
            calls += 1
            if not self.has_history:
                exchanges.append({"role": "assistant", "content": reply})
                exchanges.append({"role": "user", "content": fit(result.content, MAX_RESULT_TOKENS)})
        if self.output is None:
            return reply
        with suppress(MalformedReply):
            return parse_reply(reply, self.output)
        return (yield from self.ask([*self.messages, *exchanges], self.output))

    def _signatures(self) -> list[str]:
        wanted = self.run.state.task if self.has_history else self.messages[-1]["content"]
        return self.tools.signatures(AgentTurn(self.run, self.agent, fit(wanted, 200)))

    def _is_call(self, reply: str, signatures: list[str]) -> bool:
        name = _tool_named(reply)
        if self.output and "action" in self.output.model_fields:  # the reply itself looks like a call
            return any(each.startswith(f"{name}(") for each in signatures)
        return name is not None

    def _call(self, reply: str) -> Program[Report]:
        def propose(turn: Turn) -> Action | Report:
            try:
                return self.tools.action_in(reply)
            except MalformedReply as error:
                return Report(f"No tool was called. {error}", ok=False)

        self.tools.name = f"{self.agent}'s tools"
        self.run.agents[self.tools.name] = self.tools
        return agent_turns.turn(self.run, self.tools.name, reply, propose, "tool")


def _tool_named(reply: str) -> str | None:
    """The tool whose call ends the reply. A call that is only quoted in a sentence must not be made."""

    def name_in(found: dict[str, Any]) -> str:
        if not isinstance(name := found.get("action"), str):
            raise MalformedReply("It names no tool.")
        return name

    with suppress(MalformedReply):
        if reply.rstrip().rstrip("`").rstrip().endswith("}") and not code_blocks(reply):
            return json_object(reply, name_in)
    return None
