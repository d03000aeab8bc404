"""Plain-text descriptions of runs and steps, shared by every display."""

from agentkernel.core.journal import Activity
from agentkernel.core.run import Run, journal_of
from agentkernel.core.secrets import redact
from agentkernel.core.step import Step, total_cost, total_tokens
from agentkernel.core.text import counted, shorten, well_formed
from agentkernel.core.views.presentation import Presentation, step_kind
from agentkernel.notebook.render.placement import placement_text
from agentkernel.replay.divergence import has_left

STATUSES = {
    "ready": ("paused", ""),
    "waiting": ("waiting for you", "warn"),
    "done": ("done", "good"),
    "gave_up": ("gave up", "warn"),
    "failed": ("failed", "bad"),
}
"""Each status's label and tone."""

_MAX_CHARACTERS = 4000
_ACTIVITY_CHARACTERS = 1500
_ACTIVITY_LINES = 15
_NEXT = {
    "ready": "Paused. Go on with %agent step or %agent finish.",
    "waiting": "Decide with %agent approve or %agent deny REASON.",
    "done": "",
    "gave_up": "Allow more rounds with %agent extend N, or more budget with run.extend(budget=...).",
    "failed": "Nothing is lost: %agent finish tries again.",
}


def presentation_of(run: Run) -> Presentation:
    return getattr(journal_of(run).driver, "presentation", Presentation())


def is_function(run: Run) -> bool:
    """Whether its driver was made with `@ak.driver`."""
    return journal_of(run).record.settings.get("driver") == "function"


def step_text(step: Step) -> str:
    title = f"{step.index} · {step.agent} · {step_kind(step)}{'' if step.ok else ' · not ok'}"
    # What waits for approval is shown whole.
    return f"{title}\n{step.content if step.status == 'waiting' else shorten(step.content, _MAX_CHARACTERS)}"


def activity(work: Activity) -> tuple[str, str]:
    """A title, and the last lines of the text so far."""
    lines = well_formed(redact(work.text))[-_ACTIVITY_CHARACTERS:].rstrip().split("\n")[-_ACTIVITY_LINES:]
    return f"{work.agent} · {work.purpose} …", "\n".join(lines)


def ending_text(run: Run) -> str:
    """Why the run stopped, what to do next, and what it has spent."""
    asks = run.reason if run.pending is not None and run.pending.kind != "human" else ""
    return "\n".join(filter(None, [asks, *remarks(run), placement_text(run), next_command(run), totals(run)]))


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"


def spent(step: Step) -> str:
    tokens = total_tokens(step.calls)
    parts = [tokens and counted(tokens, "token"), step.seconds >= 0.05 and duration(step.seconds)]
    return " · ".join(part for part in parts if isinstance(part, str))


def totals(run: Run) -> str:
    """The model in use, and what the run has spent."""
    calls = [call for step in run for call in step.calls]
    models = [call.model for call in calls] or [_model(run).get("name", "")]
    is_logged = any(call.tokens_in or call.tokens_out or call.cost for call in calls)
    if presentation_of(run).read_only and not is_logged:
        return " · ".join([*filter(None, dict.fromkeys(models)), counted(len(run), "step")])
    cost = total_cost(calls)
    parts = [
        ", ".join(dict.fromkeys(models)),
        counted(len(calls), "call"),
        counted(total_tokens(calls), "token"),
        "price unknown" if cost is None else f"${cost:.4f}" if cost else "",
        duration(sum(step.seconds for step in run)),
    ]
    return " · ".join(filter(None, parts))


def next_command(run: Run) -> str:
    """Say which magic continues the run."""
    if presentation_of(run).read_only:
        return ""
    if has_left(run):
        return ""  # its reason has the lines, and trying again would not help
    if run.status == "gave_up" and not presentation_of(run).can_continue:
        return "Allow more with run.extend(budget=...)."
    is_question = run.pending is not None and run.pending.kind == "human"
    return "Answer with %%agent --continue." if is_question else _NEXT[run.status]


def remarks(run: Run) -> list[str]:
    """Why the run ended, and where its replies came from."""
    lines = [run.reason] if run.reason and run.status in ("done", "gave_up") else []
    lines += filter(None, [presentation_of(run).read_only])
    journal = journal_of(run)
    steps = journal.steps[(journal.record.forked_at or 0) + 1 :]
    own = [call for step in steps for call in step.calls]
    if reused := sum(call.reused for call in own):
        recorded = str(_model(run).get("spec")).startswith("replay:")
        source = "a recording" if recorded else "an earlier run of this cell (--fresh asks anew)"
        has_run = run.status != "waiting" and any(step.kind == "execute" and step.ok for step in steps)
        ran = " The code really ran again." * (has_run and presentation_of(run).runs_code)
        lines.append(f"Reused {reused} of {len(own)} replies from {source}.{ran}")
    return lines


def _model(run: Run) -> dict[str, str]:
    return dict(journal_of(run).record.settings.get("model") or {})
