"""`ctx.ask(..., history=True)`: a model call after the notebook, the task and the steps so far."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agentkernel.core.step import Step
from agentkernel.engine.functions.run import FunctionRun
from agentkernel.engine.run_context import checked_text
from agentkernel.engine.step_request import Program, StepRequest, key_of
from agentkernel.models.parsing import code_blocks
from agentkernel.models.structured import parse_reply, schema_of, validate


@dataclass(frozen=True)
class HistoryCall:
    run: FunctionRun
    agent: str
    purpose: str
    prompt: str
    output: Any
    """A pydantic class, or `None` for a text."""
    images: Sequence[str]

    def program(self) -> Program[Any]:
        schema = schema_of(self.output) if self.output else None
        key = key_of(self.agent, self.purpose, self.prompt, schema, self.images)
        step = yield StepRequest(self.purpose, self.agent, lambda: self._make(schema), key, self._revise)
        return parse_reply(step.content, self.output) if self.output else step.content

    def _make(self, schema: dict[str, Any] | None) -> Step:
        prompt = self.prompt
        if schema:
            prompt += f"\n\n{self.run.driver.prompts.render('structured', schema=json.dumps(schema))}"
        text = self.run.ask(
            self.agent, self.purpose, prompt, self._checked, images=self.images, schema=schema
        )
        return Step(self.purpose, self.agent, text)

    def _checked(self, text: str) -> str:
        if self.output:
            parse_reply(text, self.output)
        elif self.purpose == "code":
            code_blocks(text)  # raises if one is not closed
        return text

    def _revise(self, step: Step, content: Any) -> Step:
        if self.output and isinstance(content, dict):
            content = validate(content, self.output)
        if self.output and isinstance(content, self.output):
            content = content.model_dump_json(by_alias=True)
        return Step(step.kind, step.agent, self._checked(checked_text(step, content)), data={"edited": True})
