"""Lays out a run as the cells of a notebook, or as an HTML page."""

import ast
from typing import Any

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from agentkernel.core.run import Run
from agentkernel.core.step import Step
from agentkernel.core.text import one_line
from agentkernel.notebook.export.effective_steps import (
    comment,
    effective_steps,
    is_sandboxed,
    python_source,
)
from agentkernel.notebook.export.inputs import Inputs
from agentkernel.notebook.export.markdown import escaped, fenced, safe_markdown
from agentkernel.notebook.export.outputs import outputs_of
from agentkernel.notebook.render import markup, wording
from agentkernel.notebook.render.frames import FRAME_CLASS
from agentkernel.notebook.render.static import static_html
from agentkernel.team.committed_actions import CommittedAction

PAGE_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# A frame inherits the page's policy, and sets a stricter one of its own.
_POLICY_WITH_FRAMES = "object-src 'none'; base-uri 'none'; form-action 'none'"

_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


def html_page(run: Run) -> str:
    body = static_html(run)
    policy = _POLICY_WITH_FRAMES if f'<iframe class="{FRAME_CLASS}"' in body else PAGE_POLICY
    return (
        '<!doctype html>\n<html lang="en" class="ak-page"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{markup.text(one_line(run.task, 80))}</title>"
        '<body style="max-width: 900px; margin: 24px auto; font-family: system-ui, sans-serif">'
        f'<h1 style="margin: 0 12px; font-size: 20px">{markup.text(one_line(run.task, 200))}</h1>'
        f"{body}</body></html>\n"
    )


def why_no_notebook(run: Run) -> str | None:
    return wording.presentation_of(run).no_notebook


def notebook_of(run: Run, full: bool, folder: str | None) -> tuple[Any, Inputs]:
    """Build the notebook. `folder` is where it finds `inputs.files`; with none, no variable is restored."""
    inputs, cells = Inputs(run, folder), []
    kept = {work.step.index: work for work in effective_steps(run)}
    written = _code_steps_behind(run, kept)
    last_plans = _last_plans(run)
    for step in list(run)[1:]:
        if work := kept.get(step.index):
            cells += [_narrated(step, with_content=not work.blocks)] if full else []
            cells += _code_cells(run, work, inputs.before(work))
        elif full:
            cells.append(_narrated(step, with_content=step.index not in written))
        elif step.index in last_plans:
            items = (
                f"1. **{escaped(item['agent'])}:** {escaped(item['goal'])}" for item in step.details["plan"]
            )
            cells.append(_section("Plan", "\n".join(items)))
        elif step.details.get("verb") == "say":
            cells.append(_section("Message", safe_markdown(step.content)))
        elif step.kind == "answer" and step.status in ("done", "gave_up"):
            cells.append(_section("Answer", safe_markdown(step.content)))
    if run.status != "done" or "unsupported" in run[-1].details:
        cells.append(new_markdown_cell(f"*The run's status is {escaped(run.status)}.* {escaped(run.reason)}"))

    opening = [new_code_cell(code)] if (code := inputs.opening()) else []
    cells = [new_markdown_cell(_introduction(run, inputs)), *opening, *cells]
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"  # not random, so that an export that is made again shows no difference
    return new_notebook(cells=cells, metadata=_METADATA | {"agentkernel": {"run": run.id}}), inputs


def _introduction(run: Run, inputs: Inputs) -> str:
    needs = [
        *(
            f"- **{escaped(name)}** {escaped(why)}. **Set it yourself.**"
            for name, why in inputs.missing.items()
        ),
        *(
            f"- **{escaped(name)}** ({escaped(what)}) is loaded below."
            for name, what in inputs.loaded.items()
        ),
        *(_file_line(name, name in inputs.written_files) for name in sorted(inputs.workspace_files)),
    ]
    cautions = [
        "The code ran in a sandbox. Here it runs with all your rights." * is_sandboxed(run),
        "A model wrote the code: read it before you run it.",
    ]
    parts = [
        "# Task",
        safe_markdown(run[0].content),
        "## Inputs",
        "\n".join(needs) or "The code reads none of your variables.",
        f"*Run {escaped(run.id)} · {escaped(wording.totals(run))}. {' '.join(filter(None, cautions))}*",
    ]
    return "\n\n".join(parts)


def _file_line(name: str, is_written: bool) -> str:
    caution = " **The code changes it, so another run of this code can give other values.**" * is_written
    return f"- **{escaped(name)}** is read from the working folder.{caution}"


def _section(title: str, body: str) -> Any:
    return new_markdown_cell(f"## {title}\n\n{body}")


def _narrated(step: Step, with_content: bool) -> Any:
    """Render a step that the notebook describes and does not run again."""
    title = f"**{escaped(f'{step.index} · {step.agent} · {step.kind}')}{'' if step.ok else ' · not ok'}**"
    is_prose = step.kind in ("code", "answer", "human", "ask") and step.status != "failed"
    body = (
        (safe_markdown if is_prose else fenced)(step.content) if with_content and step.content.strip() else ""
    )
    return new_markdown_cell(f"{title}\n\n{body}".strip())


def _code_cells(run: Run, work: CommittedAction, loading: list[str]) -> list[Any]:
    step = work.step
    if not work.blocks:
        source = comment(f"From {step.agent}: {one_line(str(step.details.get('action', step.content)), 200)}")
        return [new_code_cell("\n".join([source, *loading]))]
    preface = [new_code_cell("\n".join(["# As the next cell found them", *loading]))] if loading else []
    cells = [
        new_code_cell(f"%%bash -e\n{block.code}" if block.language == "sh" else python_source(block))
        for block in work.blocks
    ]
    cells[-1].outputs = outputs = outputs_of(step, run)
    if any("image/png" not in output.get("data", {}) for output in outputs):
        cells[-1].source = _showing_result(cells[-1].source)
    return [*preface, *cells]


def _showing_result(code: str) -> str:
    """Make a cell display its last assignment, as the terminal does when nothing was printed."""
    try:
        last = ast.parse(code).body[-1:]
    except (SyntaxError, ValueError):
        return code
    match last:
        case [ast.Assign(targets=[ast.Name(name), *_])] if "print(" not in code and "display(" not in code:
            return f"{code}\n{name}"
    return code


def _code_steps_behind(run: Run, kept: dict[int, CommittedAction]) -> set[int]:
    """The Coder's steps that hold nothing but the code that the very next step ran."""
    return {
        index - 1
        for index, work in kept.items()
        if run[index - 1].kind == "code"
        and run[index - 1].content.strip() == "\n".join(map(str, work.blocks))
    }


def _last_plans(run: Run) -> set[int]:
    """For the task and for each follow-up, the step with the plan that stood at its end."""
    last: dict[int, int] = {}
    answers = 0
    for step in run:
        answers += step.kind == "answer" and step.status in ("done", "gave_up")
        if step.kind in ("plan", "human") and "plan" in step.details:
            last[answers] = step.index
    return set(last.values())
