"""What a person is told when a run leaves its recording: what differed, and how to go on."""

import os
import sys
from collections.abc import Container, Sequence
from difflib import SequenceMatcher
from itertools import count
from typing import Any

from agentkernel.core.errors import SetupError, UsageError
from agentkernel.core.journal import Journal
from agentkernel.core.run import Run, journal_of, last
from agentkernel.core.step import USER
from agentkernel.core.text import one_line
from agentkernel.models.local import model as embedded
from agentkernel.models.openai.providers import PROVIDERS
from agentkernel.replay.matching import Divergence, Place, RecordedRun

_LEFT = "This run has left the recording"
_MAX_HINTS = 6
_MAX_TASKS = 3
_QUOTED = 160


def has_left(run: Run) -> bool:
    return run.status == "failed" and _LEFT in run.reason


def last_good_step(journal: Journal) -> int:
    return next(step.index for step in reversed(journal.steps) if step.status != "failed")


def free_name(variables: Container[str]) -> str:
    return next(name for n in count(1) if (name := f"fork_{n}") not in variables)


def live_model() -> str:
    """The spec of a model that can be had here. Raises `SetupError`, with the reason, if there is none."""
    if os.environ.get("OPENAI_API_KEY", "").strip():
        return f"openai:{PROVIDERS['openai'].example}"
    if obstacle := embedded.obstacle():
        raise SetupError(f"The embedded model {obstacle}.")
    return "local"


def message(
    journal: Journal, place: Place, divergence: Divergence, runs: Sequence[RecordedRun], file: str
) -> str:
    news = f"{_LEFT} {file}: {_difference(place, divergence)}. Nothing is lost."
    ways_back = (
        _restart_advice(place, divergence),
        _tasks(place, divergence, runs),
        _hints(place, divergence, runs),
    )
    return "\n\n".join(filter(None, [news, *ways_back, _how_to_continue(journal)]))


def _difference(place: Place, divergence: Divergence) -> str:
    if divergence.at < 0:
        seed = place.record.seed
        return "it holds only runs with a seed" if seed is None else f"it holds no run with seed {seed}"
    if divergence.input:
        return f"{divergence.input} is not what it was when the recording was made"
    if divergence.at == len(place.frames):
        return f"the recorded model was never asked for this {place.purpose} reply"
    now, then, step = place.frames[divergence.at], divergence.then, place.steps[divergence.at]
    if now.kind == "task":
        return f"the recorded model was never given the task {_quoted(now.excerpt)}"
    if now.agent == USER:
        return f"the recorded model was never told {_quoted(now.excerpt)} at step {step}"
    if then is None or then.kind != now.kind:
        return f"no recorded run has this {now.kind} step at step {step}"
    what = {"execute": "output", "plan": "plan", "code": "code", "progress": "progress ledger"}
    differs = f"the {what.get(now.kind, 'text')} of step {step} is not the recorded one"
    here, there = _quoted(now.excerpt), _quoted(then.excerpt)
    return differs if here == there else f"{differs}. Here it is {here}, and there it was {there}"


def _restart_advice(place: Place, divergence: Divergence) -> str:
    """For a difference that lies in the notebook's state, which the cell itself does not show."""
    kinds = (
        [frame.kind for frame in place.frames[divergence.at : divergence.at + 1]]
        if divergence.at >= 0
        else []
    )
    if "ipykernel" not in sys.modules or not (divergence.input or kinds in (["execute"], ["read"])):
        return ""
    return (
        "Cells that were edited, or run twice or out of order, can cause this. To get back to the recording, "
        "restart the kernel and run the cells from the top."
    )


def _tasks(place: Place, divergence: Divergence, runs: Sequence[RecordedRun]) -> str:
    """The recorded tasks, the most similar first, if the task is what differs."""
    if divergence.at != 0 or divergence.input or not place.frames or place.frames[0].kind != "task":
        return ""
    asked = place.frames[0].excerpt
    tasks = dict.fromkeys(
        task.excerpt for run in runs if run.seed == place.record.seed for task in run.frames[:1]
    )
    nearest = sorted(tasks, key=lambda task: -SequenceMatcher(None, asked, task).ratio())[:_MAX_TASKS]
    which = "the recorded task" if len(nearest) == 1 else "one of these recorded tasks"
    return "\n".join(
        [f"To go back, ask again in the words of {which}:", *(f"    {task}" for task in nearest)]
    )


def _hints(place: Place, divergence: Divergence, runs: Sequence[RecordedRun]) -> str:
    """Those of the recorded forks that begin on this run's path, the nearest first."""
    hints = {
        (at, frame.excerpt)
        for run in runs
        if (at := run.forked_at) is not None and run in place.agreements and place.agreements[run].frames > at
        for frame in run.frames[at + 1 : at + 2]
        if frame.kind == "human"
    }
    if divergence.input or not hints:
        return ""
    nearest = sorted(hints, key=lambda hint: (abs(hint[0] + 1 - divergence.at), hint))[:_MAX_HINTS]
    lines = (f"    at step {place.steps[at]}: {text}" for at, text in nearest)
    return "\n".join(["To go back, fork with one of these recorded hints:", *lines])


def _how_to_continue(journal: Journal) -> str:
    at, variables = last_good_step(journal), journal.home or {}
    name = next(
        (n for n, value in list(variables.items()) if n[:1] != "_" and _is_run_of(value, journal)), None
    )
    run = name or ("ak.last()" if is_latest(journal) else f"ak.load({journal.record.id!r})")
    has_ak = name or variables.get("ak") is sys.modules["agentkernel"]
    free = free_name(variables)

    def python(spec: str) -> list[str]:
        fork = f'    {free} = {run}.fork(at={at}, model="{spec}").finish()'
        return [fork] if has_ak else ["    import agentkernel as ak", fork]

    lines = ["To go on, write the model's replies yourself:", *python("manual")]
    try:
        spec = live_model()
    except SetupError as error:
        lines.append(f"{error} With a key, a live model can take the place of manual: openai:NAME.")
    else:
        cost = "downloads about 3 GB on first use" if spec == "local" else "is paid for with your key"
        lines += [f"Or ask a live model, which {cost}:", *python(spec)]
    has_magics = "agentkernel.notebook.magics.extension" in sys.modules
    if has_magics and (name or is_latest(journal)):
        fork = f"%agent fork{f' --run {name}' if name else ''} --at {at} --model manual --as {free}"
        lines += ["The same with magics:", f"    {fork}", "    %agent finish"]
    return "\n".join(lines)


def is_latest(journal: Journal) -> bool:
    try:
        return _is_run_of(last(), journal)
    except UsageError:
        return False


def _is_run_of(value: Any, journal: Journal) -> bool:
    # `type`, because `isinstance` would wake lazy proxies among the user's variables.
    return issubclass(type(value), Run) and journal_of(value) is journal


def _quoted(text: str) -> str:
    return f'"{one_line(text, _QUOTED)}"'
