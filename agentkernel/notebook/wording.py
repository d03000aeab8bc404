"""A run in words, for every kind of display."""

from agentkernel.core.run import Run, journal_of
from agentkernel.core.step import Step, total_cost
from agentkernel.core.text import counted

_NEXT = {
    "ready": "Paused. Go on with %agent step or %agent finish.",
    "waiting": "Decide with %agent approve or %agent deny REASON.",
    "gave_up": "Allow more rounds with %agent extend N, or more budget with run.extend(budget=...).",
    "failed": "Nothing is lost: %agent finish tries again.",
}


def title(step: Step) -> str:
    return f"{step.index} · {step.agent} · {step.kind}{'' if step.ok else ' · not ok'}"


def totals(run: Run) -> str:
    """The model in use, and what the run has spent."""
    calls = [call for step in run for call in step.calls]
    models = list(dict.fromkeys(call.model for call in calls)) or [
        journal_of(run).record.settings["model"]["name"]
    ]
    cost = total_cost(calls)
    parts = [
        ", ".join(models),
        counted(len(calls), "call"),
        counted(sum(step.tokens_in + step.tokens_out for step in run), "token"),
        "price unknown" if cost is None else f"${cost:.4f}" if cost else "",
        f"{sum(step.seconds for step in run):.1f} s",
    ]
    return " · ".join(filter(None, parts))


def notices(run: Run) -> list[str]:
    """Why the run stopped, what to do next, and what the user should know."""
    lines = []
    if run.status == "done":
        lines.append(run.reason)
    elif run.pending is not None and run.pending.kind == "human":
        lines.append("Answer with %%agent --continue.")
    else:
        lines.append(f"{run.reason if run.status != 'failed' else ''} {_NEXT[run.status]}".strip())
    journal = journal_of(run)
    own = [call for step in journal.steps[(journal.record.forked_at or 0) + 1 :] for call in step.calls]
    if reused := sum(call.reused for call in own):
        recorded = str(journal.record.settings["model"]["spec"]).startswith("replay:")
        source = "a recording" if recorded else "an earlier run of this cell (--fresh asks anew)"
        lines.append(f"Reused {reused} of {len(own)} replies from {source}. The code really ran again.")
    return list(filter(None, lines))
