"""Finds the steps of a run whose effects lasted, and the code that they ran."""

import ast
import re
from collections.abc import Iterable

from agentkernel.core.errors import UsageError
from agentkernel.core.run import Run, journal_of
from agentkernel.core.step import Step
from agentkernel.engine.children.steps import CHILD, as_childs
from agentkernel.models.parsing import Block
from agentkernel.notebook.render.wording import presentation_of
from agentkernel.team.committed_actions import CommittedAction, committed_actions
from agentkernel.world.kernel.bindings import bindings

_EXITS = {"exit": "from sys import exit", "quit": "from sys import exit as quit"}
_TABLE_LOAD = re.compile(r"Loaded (.+) into the variable `(\w+)`")
_SHEET = re.compile(r"""sheet=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")\)$""")


def effective_steps(run: Run) -> list[CommittedAction]:
    """The steps whose code had a lasting effect, and other agents' actions that set variables."""
    driver = journal_of(run).record.settings.get("driver")
    actions = lasting_actions(list(run)) if driver in ("team", "function") else []
    return [each for each in actions if each.blocks or variables_set(each.step)]


def lasting_actions(steps: list[Step]) -> list[CommittedAction]:
    """A run's own, and those of the children that worked in its world or that it adopted."""
    own = [step for step in steps if CHILD not in step.details]
    children: dict[str, list[Step]] = {}
    for step in steps:
        if CHILD in step.details:
            children.setdefault(step.details[CHILD]["name"], []).append(step)
    adopted = {step.details.get("adopted") for step in own if step.kind == "adopt"}
    is_team = "limits" in own[0].details
    actions = [each for each in committed_actions(own, is_team) if each.step.kind != "adopt"]
    for name, stored in children.items():
        if name in adopted or stored[0].details[CHILD].get("shared"):
            actions += lasting_actions([as_childs(step, CHILD, step.index) for step in stored])
    return sorted(actions, key=lambda each: each.step.index)


def variables_set(step: Step) -> list[str]:
    changed = [c.name for c in step.changes if c.what == "variable" and c.change in ("created", "changed")]
    return changed or list(step.details.get("made", ()))


def is_sandboxed(run: Run) -> bool:
    return "sandbox" in journal_of(run).record.settings


def working_code(run: Run) -> str:
    """Return the run's code as one cell, for the notebook in which it began and which has its inputs."""
    if why := presentation_of(run).no_notebook:
        raise UsageError(f"{why} run.steps has it all.")
    if not (code := as_code(effective_steps(run))):
        raise UsageError(f"Run {run.id} has no code that worked. run.steps shows what it did.")
    warning = ["# This ran in a sandbox. Here it runs with all your rights."] * is_sandboxed(run)
    return "\n\n".join([*warning, code])


def as_code(actions: Iterable[CommittedAction]) -> str:
    effective = (work for work in actions if work.blocks or variables_set(work.step))
    return "\n\n".join("\n\n".join(map(_inline, w.blocks)) or _code_for_action(w.step) for w in effective)


def _inline(block: Block) -> str:
    if block.language == "sh":
        return f"get_ipython().run_cell_magic('bash', '-e', {block.code!r})"
    return python_source(block)


def python_source(block: Block) -> str:
    """Return a step's code without calls to `exit()`, which in a notebook would shut the kernel down."""
    read = bindings([block]).read
    called = (name for name in _EXITS if name in read and re.search(rf"(?<![\w.]){name}\s*\(", block.code))
    guards = [f"{_EXITS[name]}  # ends this cell, and not the kernel" for name in called]
    return "\n".join([*guards, block.code.strip("\n")])


def _code_for_action(step: Step) -> str:
    if step.kind != "read" or not (loaded := _TABLE_LOAD.match(step.content)):
        return comment(f"Here {step.agent} set {', '.join(variables_set(step))}.")
    sheet = _SHEET.search(step.details.get("action", ""))
    option = f", sheet={ast.literal_eval(sheet[1])!r}" if sheet else ""
    return f"import agentkernel as ak\n{loaded[2]} = ak.read_table({loaded[1]!r}{option})"


def comment(text: str) -> str:
    """Return `text` as a one-line comment, so that no part of it becomes code."""
    return f"# {' '.join(text.split())}"
