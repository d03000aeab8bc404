"""Running code that calls the run's tools as functions.

The code stops at each new call and is rolled back. The Tools agent makes the call, as a step that passes
approval like any other, and the code runs again with the result.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from agentkernel.agents.base import Report, Turn
from agentkernel.agents.details import TurnDetails, details_of
from agentkernel.core.step import Step
from agentkernel.models.parsing import Block
from agentkernel.world.kernel import Kernel

_STUBS = "__import__('agentkernel.world.kernel.tool_stubs', fromlist=[''])"
_SETUP_SECONDS = 30
MAX_RESULT = 100_000
"""Characters of JSON. Code gets a larger result as the text that a model would."""


def needed_call(steps: Sequence[Step]) -> dict[str, Any] | None:
    """The name and arguments of the call that code is waiting for, if it is."""
    for step in reversed(steps):
        if "waiting" not in step.details and step.details.get("verb") not in ("approve", "extend"):
            return details_of(step).get("needs_call")
    return None


def returned(value: object) -> TurnDetails:
    """The details that hand a tool's result to code, if JSON can hold it."""
    with suppress(TypeError, ValueError, RecursionError):
        if len(text := json.dumps(value, default=_number)) <= MAX_RESULT:
            return {"returned": json.loads(text)}
    return {}


def with_tools(turn: Turn, tools: dict[str, list[str]], run: Callable[[], Report]) -> Report:
    """The report of `run`, during which `tools`, given with their parameters, are functions."""
    kernel = cast(Kernel, turn.part("kernel"))

    def call(code: str) -> str:
        return kernel.run([Block("python", f"{_STUBS}.{code}")], _SETUP_SECONDS, lambda text: None).text

    known = [
        (step.details["tool"], step.details["arguments"], step.details.get("returned", _text(step)))
        for step in getattr(turn, "calls_from_code", ())
    ]
    call(f"install(globals(), {json.dumps([tools, known])!r})")
    try:
        report = run()
    finally:
        ending = call("remove(globals())")
    if report.details.keys() & {"held", "next", "interrupted"} or ending == "null":
        return report
    needed = None
    with suppress(ValueError):
        needed = json.loads(ending)
    if needed is None or "done" in report.details:  # running it again would repeat what cannot be undone
        error = "A tool was not called. Call tools first, with short arguments, and then do the rest."
        content = f"{report.content}\n{error}"
        return replace(report, content=content, ok=False, details={**report.details, "error": error})
    details = report.details.copy()
    details.pop("error", None)
    content = f"The code calls {needed['name']}, and runs again once that has a result."
    return Report(content, ok=False, details=details | {"needs_call": needed}, handoff="Tools")


def _text(step: Step) -> str:
    return step.content.partition("\n")[2]  # its first line is the call


def _number(value: Any) -> Any:
    if getattr(value, "ndim", None) == 0:
        return value.item()
    raise TypeError
