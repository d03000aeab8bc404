"""`ctx.ask`: one model call, with the prompt as the driver wrote it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from agentkernel.core.errors import ModelError, UsageError
from agentkernel.core.secrets import redact
from agentkernel.core.step import Step
from agentkernel.core.text import well_formed
from agentkernel.engine import request_layout
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.parallel import Job
from agentkernel.engine.run_context import checked_text
from agentkernel.engine.step_request import Program, StepRequest, key_of
from agentkernel.models.base import Message, Model
from agentkernel.models.caller import Caller, Query
from agentkernel.models.structured import parse_reply, schema_of, validate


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

    def program(self) -> Program[Any]:
        step = yield StepRequest(self.purpose, self.agent, self._make, self._key, self._revise)
        return parse_reply(step.content, self.output) if self.output else step.content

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
        query = Query(
            self.purpose, self.agent, self._sent_to, self._checked, self._schema, self.prefill, seed=seed
        )
        return Step(self.purpose, self.agent, caller.ask(models, query))

    def _checked(self, text: str) -> str:
        if self.output:
            parse_reply(text, self.output)
        return text

    def _revise(self, step: Step, content: Any) -> Step:
        if self.output and isinstance(content, Mapping):
            content = validate(content, self.output)
        if self.output and isinstance(content, self.output):
            content = content.model_dump_json(by_alias=True)
        return Step(
            step.kind, step.agent, self._checked(checked_text(step, content)), details={"edited": True}
        )

    def _with_schema(self, prompt: str) -> str:
        if not self._schema:
            return prompt
        rule = self.run.driver.prompts.render("structured", schema=json.dumps(self._schema))
        return f"{prompt}\n\n{rule}"

    def _sent_to(self, model: Model, room: int) -> list[Message]:
        messages = [{**each, "content": well_formed(redact(each["content"]))} for each in self.messages]
        last = messages[-1]
        last["content"] = self._with_schema(last["content"])
        images = self.images if getattr(model, "vision", False) else ()
        size = request_layout.size(messages, images)
        if size > room:
            raise ModelError(
                f"The prompt for {self.agent} does not fit in the window of {model.name}: it is about "
                f"{size - room:,} tokens over. Shorten it, or use a larger model: run.fork(model=...)."
            )
        last["content"] = request_layout.with_images(last["content"], images)
        return messages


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
