"""Uses a model to judge a text against a rubric."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any

from agentkernel.core.errors import Error, ModelError, UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.core.secrets import redact
from agentkernel.core.step import total_cost, total_tokens
from agentkernel.core.text import fit, one_line, tokens, well_formed
from agentkernel.grading.score import Score
from agentkernel.models.base import Message, Model
from agentkernel.models.caller import Caller, without_advice
from agentkernel.models.fields import Structured, choice, line
from agentkernel.models.parsing import Block
from agentkernel.models.query import Query
from agentkernel.models.specs import resolve
from agentkernel.models.structured import parse_reply, schema_of

MAX_TOKENS = 12_000
"""Of a request, whatever the model's window. A longer text keeps its head and its tail."""

_judgements: ContextVar[list[dict[str, Any]]] = ContextVar("judgements")


@contextmanager
def judgements() -> Iterator[list[dict[str, Any]]]:
    """Collect the details of every judgement in the block, whatever its caller does with the score."""
    made: list[dict[str, Any]] = []
    token = _judgements.set(made)
    try:
        yield made
    finally:
        _judgements.reset(token)
        _judgements.get([]).extend(made)


class _Verdict(Structured):
    reason: Annotated[str, line(300, keep=500)]  # first, so that the verdict follows from it
    verdict: Annotated[str, choice(["pass", "fail"])]


class Judge:
    """A scorer or a check: 1 if a model finds that the answer meets `rubric`, and 0 if not.

    If the model fails, the score is missing.
    """

    def __init__(
        self,
        rubric: str,
        model: str | Model | None = None,
        *,
        prompts: Mapping[str, str] | str | os.PathLike[str] | None = None,
    ) -> None:
        if not isinstance(rubric, str) or not rubric.strip():
            raise UsageError(f"A judge's rubric says in words what a good answer does. It is not {rubric!r}.")
        self.rubric = rubric.strip()
        self.model = resolve(model)
        self.prompts = Prompts(prompts)

    def __call__(self, answer: Any, expected: Any = None, task: Any = None) -> Score:
        return self.judge(answer, question=getattr(task, "prompt", ""), expected=expected)

    def judge(self, text: Any, question: str = "", expected: Any = None) -> Score:
        """Score a text. `question` is what it replies to, and `expected` is a reference answer."""
        text = "" if text is None else str(text).strip()
        if not text:
            return Score(0, details={"judge_reason": "There is no text to judge."})
        details: dict[str, Any] = {}

        def messages(model: Model, room: int) -> list[Message]:
            reference = "" if expected is None else str(expected)
            prompt, details["judge_shortened"] = self._prompt(
                text, question, reference, min(room, MAX_TOKENS)
            )
            return [{"role": "user", "content": well_formed(redact(prompt))}]

        caller = Caller()
        value, error = None, None
        try:
            asked = Query(
                "judge",
                "Judge",
                messages,
                lambda reply: parse_reply(reply, _Verdict),
                schema_of(_Verdict),
                seed=0,
            )
            said = caller.ask([self.model], asked)
            value, details["judge_reason"] = said.verdict == "pass", said.reason
        except Error as failure:
            error = f"The judge failed: {one_line(redact(without_advice(str(failure))), 400)}"
        details["judge_model"] = self.model.name
        details["judge_tokens"] = total_tokens(caller.calls)
        details["judge_cost"] = total_cost(caller.calls)
        _judgements.get([]).append(details)
        return Score(value, error, details)

    def __repr__(self) -> str:
        return f"Judge({one_line(self.rubric, 60)!r})"

    def _prompt(self, text: str, question: str, expected: str, room: int) -> tuple[str, bool]:
        """The prompt, and whether the text had to be shortened. The rubric never is."""

        def render(text: str) -> str:
            parts = {"question": fit(question, room // 6), "expected": fit(expected, room // 6), "text": text}
            fenced = {name: part and str(Block("text", part)) for name, part in parts.items()}
            return self.prompts.render("judge", rubric=self.rubric, **fenced)

        left = room - tokens(render("."))
        while left > room // 8:
            if tokens(prompt := render(shown := fit(text, left))) <= room:
                return prompt, shown != text
            left = left * 3 // 4  # a fence is longer than any row of backticks inside it
        raise ModelError(
            "Its rubric leaves no room for the text. Shorten it, or use a model with more context."
        )
