"""What a step printed and showed, as the outputs of a notebook's cell."""

from collections.abc import Mapping
from typing import Any

from nbformat.v4 import new_output

from agentkernel.agents.details import NO_OUTPUT
from agentkernel.core.run import Run
from agentkernel.core.step import Step
from agentkernel.core.text import well_formed
from agentkernel.notebook.render import markup
from agentkernel.notebook.render.frames import WIDGET, Frames


def outputs_of(step: Step, run: Run) -> list[Any]:
    """Return a step's cell outputs. Each display replaces its text in the step's content."""
    outputs, rest = [], "" if step.content == NO_OUTPUT else step.content
    frames = Frames()
    for bundle in step.outputs:
        text = well_formed(str(bundle.get("text/plain", "")))
        if text.strip() and text.strip() in rest:
            printed, _, rest = rest.partition(text.strip())
            outputs += _stream(printed)
        forms = frames.output(bundle, run) or _sanitized(bundle)
        forms.pop(WIDGET, None)  # it lives in this kernel
        outputs.append(new_output("display_data", {**forms, "text/plain": text}))
    return outputs + _stream(rest)


def _stream(text: str) -> list[Any]:
    return [new_output("stream", text=text.strip("\n") + "\n")] if text.strip() else []


def _sanitized(bundle: Mapping[str, Any]) -> dict[str, str]:
    """The richest form that runs no script and loads nothing."""
    if picture := markup.picture(bundle):
        return {picture[0]: picture[1]}
    if isinstance(drawing := bundle.get("image/svg+xml"), str):
        return {"text/html": markup.drawing(drawing)}
    if isinstance(html := bundle.get("text/html"), str):
        return {"text/html": markup.sanitised(html)}
    if isinstance(markdown := bundle.get("text/markdown"), str):
        return {"text/html": markup.markdown(markdown)}
    return {}
