"""Turning what a driver's function returns into its answer."""

import inspect
from typing import Any

from agentkernel.core.run import Run
from agentkernel.core.step import Step
from agentkernel.engine.functions.context import Answer
from agentkernel.engine.functions.operation import Operation


def mistake_in(answer: Any) -> str | None:
    """What was returned, if its text would be no answer."""
    if isinstance(answer, Answer):
        return mistake_in(answer.value)
    if isinstance(answer, list | tuple):
        return next(filter(None, map(mistake_in, answer)), None)
    if isinstance(answer, Operation):
        return f"{answer!r}, which has no result until it is yielded: result = yield {answer!r}"
    if inspect.isgenerator(answer):
        return f"a generator that has not run: return (yield from {answer.__name__}(...))"
    return "a run. Return its answer" if isinstance(answer, Run) else None


def answer_step(name: str, answer: Any, has_unread_message: bool) -> Step:
    answer, reason = (answer.value, answer.reason) if isinstance(answer, Answer) else (answer, "")
    if has_unread_message:
        reason = f"{reason} The driver {name} ended without reading your last message.".lstrip()
    if hasattr(answer, "model_dump_json"):
        answer = answer.model_dump_json()
    text = getattr(answer, "content", answer)  # a report stands for its text
    return Step("answer", name, "" if text is None else str(text), status="done", reason=reason)
