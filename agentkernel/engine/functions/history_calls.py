"""`ctx.ask(..., history=True)`: a model call after the notebook, the task and the steps so far."""

from agentkernel.core.step import Step
from agentkernel.engine.agent_context import ToolPrompt
from agentkernel.engine.functions.model_calls import ModelCall
from agentkernel.engine.step_request import Program
from agentkernel.models.parsing import checked_blocks


class HistoryCall(ModelCall):
    """Its prompt is one message. It reads the steps before it, so it is never part of a batch."""

    def step(self) -> Program[Step]:
        self.run.mark_messages_read()
        return super().step()

    def _make(self) -> Step:
        native = ToolPrompt(self._native_prompt, self._specs, "auto", self._parse_calls)
        return self.run.ask(
            self.agent,
            self.purpose,
            self._with_schema(self.messages[-1]["content"]),
            self._parse,
            images=self.images,
            tools=native if self.tools else None,
            schema=self._schema,
            prefill=self.prefill,
        )

    @property
    def _native_prompt(self) -> str:
        return self.tools.messages[-1]["content"] if self.tools else ""

    def _checked(self, text: str) -> str:
        if self.purpose == "code" and not self.output:
            checked_blocks(text)
        return super()._checked(text)
