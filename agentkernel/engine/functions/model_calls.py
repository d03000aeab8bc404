"""`ctx.ask`: one model call, with the prompt as the driver wrote it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from agentkernel.agents.toolbox import Toolbox
from agentkernel.core.errors import ModelError, UsageError
from agentkernel.core.secrets import redact
from agentkernel.core.step import TOOL_CALLS, Step, ToolCall
from agentkernel.core.text import well_formed
from agentkernel.engine import request_layout, tool_use
from agentkernel.engine.details import EngineDetails
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.parallel import Job
from agentkernel.engine.run_context import checked_text
from agentkernel.engine.step_request import Program, StepRequest, key_of
from agentkernel.models.base import Message, Model, Reply, ToolSpec
from agentkernel.models.caller import Caller
from agentkernel.models.parsing import closing_object
from agentkernel.models.query import NativeTools, Query
from agentkernel.models.structured import parse_reply, schema_of, validate
from agentkernel.models.tool_calls import calls_in


@dataclass(frozen=True)
class ToolOffer:
    """The tools of a model call, whose own messages offer them as text."""

    toolbox: Callable[[], Toolbox[Any]]
    """It may connect to servers, so a replay does not call it."""
    messages: list[Message]
    turns: list[Message]
    """A model that calls tools natively is sent `messages`, and then these."""
    takes_batches: bool
    """Whether a text that ends with `{"calls": [...]}` is several calls, and not the reply itself."""


@dataclass(frozen=True)
class ModelCall:
    run: FunctionRun
    agent: str
    purpose: str
    messages: list[Message]
    output: Any
    """A pydantic class, or `None` for a text."""
    images: Sequence[str]
    prefill: str
    tools: ToolOffer | None = None

    def program(self) -> Program[Any]:
        step = yield from self.step()
        return parse_reply(step.content, self.output) if self.output else step.content

    def step(self) -> Program[Step]:
        return (yield StepRequest(self.purpose, self.agent, self._make, self._key, self._revise))

    def job(self, position: int) -> Job:
        """This call as one of a batch that starts with the current request."""
        number = self.run.request_number + position
        ask = partial(self._ask, self.run.seed_for(number))
        # With the key in its name, a buffered reply is not taken for another prompt's.
        return Job(f"{number} {self._key}", self.purpose, self.agent, position, ask)

    @cached_property
    def _key(self) -> str:
        return key_of(self.agent, self.purpose, self.messages, self._schema, self.images)

    @cached_property
    def _schema(self) -> dict[str, Any] | None:
        return schema_of(self.output) if self.output else None

    def _make(self) -> Step:
        return self._ask(self.run.seed(self.agent), self.run.caller, self.run.models(self.agent))

    def _ask(self, seed: int | None, caller: Caller, models: Sequence[Model]) -> Step:
        sent = partial(self._sent, self.messages, [])
        query = Query(self.purpose, self.agent, sent, self._parse, self._schema, self.prefill, seed=seed)
        if tools := self.tools:
            sent = partial(self._sent, tools.messages, tools.turns)
            query = replace(query, tools=NativeTools(self._specs, "auto", self._parse_calls, sent))
        return caller.ask(models, query)

    def _parse(self, text: str) -> Step:
        if self.tools and self.tools.takes_batches and (calls := closing_object(text, _batch)):
            return self._parse_calls(Reply(None, tool_calls=tuple(calls)))
        return Step(self.purpose, self.agent, self._checked(text))

    def _specs(self, room: int) -> Sequence[ToolSpec]:
        return self.tools.toolbox().specs(room) if self.tools else ()

    def _parse_calls(self, reply: Reply) -> Step:
        assert self.tools
        report = tool_use.queued(reply.tool_calls, self.tools.toolbox(), self._native_prompt)
        return Step(TOOL_CALLS, self.agent, report.content, details=report.details)

    @property
    def _native_prompt(self) -> str:
        """The prompt that the history has to keep before this call's reply."""
        return ""

    def _checked(self, text: str) -> str:
        if self.output:
            parse_reply(text, self.output)
        return text

    def _revise(self, step: Step, content: Any) -> Step:
        if self.tools and (not isinstance(content, str) or closing_object(content, _batch)):
            return tool_use.with_calls(step, content)
        if self.output and isinstance(content, Mapping):
            content = validate(content, self.output)
        if self.output and isinstance(content, self.output):
            content = content.model_dump_json(by_alias=True)
        return Step(
            self.purpose,
            step.agent,
            self._checked(checked_text(step, content)),
            details=EngineDetails(edited=True),
        )

    def _with_schema(self, prompt: str) -> str:
        if not self._schema:
            return prompt
        rule = self.run.driver.prompts.render("structured", schema=json.dumps(self._schema))
        return f"{prompt}\n\n{rule}"

    def _sent(self, given: list[Message], turns: list[Message], model: Model, room: int) -> list[Message]:
        messages = [{**each, "content": well_formed(redact(each["content"]))} for each in given]
        last = messages[-1]
        vision = getattr(model, "vision", False)
        prompt = request_layout.with_unseen_note(last["content"], self.images, vision)
        last["content"], images = self._with_schema(prompt), self.images if vision else ()
        size = request_layout.size([*messages, *turns], images)
        if size > room:
            raise ModelError(
                f"The prompt for {self.agent} does not fit in the window of {model.name}: it is about "
                f"{size - room:,} tokens over. Shorten it, or use a larger model: run.fork(model=...)."
            )
        last["content"] = request_layout.with_images(last["content"], images)
        return [*messages, *turns]


def _batch(found: dict[str, Any]) -> list[ToolCall]:
    return calls_in({"calls": None if "action" in found else found.get("calls")})


def chat_messages(prompt: Any) -> list[Message]:
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    if not (isinstance(messages, Sequence) and messages and all(map(_is_message, messages))):
        raise UsageError(
            'A prompt is a text, or a list of chat messages such as {"role": "user", "content": "..."}.'
        )
    return [{"role": each["role"], "content": each["content"]} for each in messages]


def _is_message(message: Any) -> bool:
    is_known = isinstance(message, Mapping) and message.get("role") in ("system", "user", "assistant")
    return is_known and isinstance(message.get("content"), str)
