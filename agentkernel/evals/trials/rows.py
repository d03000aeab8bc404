"""A trial's row in the results."""

from collections.abc import Sequence

from agentkernel.core.step import Step, total_cost
from agentkernel.evals.results.table import ERRORS
from agentkernel.evals.trials.job import Row

BLANK: Row = {
    **dict.fromkeys(["score", "answer", "steps", "calls", "tokens_in", "tokens_out", "tokens", "cost"]),
    **dict.fromkeys(["seconds", "interventions", "run_id", "model", "error"]),
    "sandboxed": False,
    "details": {},
}


def usage(steps: Sequence[Step]) -> Row:
    """Tokens and cost include the calls that the world made. The other figures are the driver's own."""
    calls = [call for step in steps for call in step.own_calls]
    tokens_in, tokens_out = sum(step.tokens_in for step in steps), sum(step.tokens_out for step in steps)
    return {
        "steps": len(steps),
        "calls": len(calls),
        "tokens_in": tokens_in,
        "tokens_out": tokens_out,
        "tokens": tokens_in + tokens_out,
        "cost": total_cost(call for step in steps for call in step.calls),
        "interventions": sum(step.status == "waiting" for step in steps),
        "model": ", ".join(dict.fromkeys(call.model for call in calls)) or None,
        "replies": sum(call.reply is not None and (call.reply != "" or not call.error) for call in calls),
    }


def is_final(row: Row) -> bool:
    """Whether a resumed evaluation keeps this row.

    A trial that left no run, or failed before any reply, is run again.
    """
    is_false_start = row["status"] in ("failed", "crashed") and not row.get("replies")
    return bool(row["run_id"]) and row["status"] != "skipped" and not is_false_start


def is_valid_under(row: Row, timeout: float | None) -> bool:
    """Whether the trial would have ended in the same way with this timeout."""
    is_over = timeout is not None and (row["seconds"] or 0) >= timeout
    return bool(is_over == (row["status"] == "timeout"))


def with_score(row: Row, scored: Row) -> Row:
    """`row` with the outcome of scoring its run again. A run that failed keeps its own error."""
    error = row["error"] if row["status"] == "failed" else scored.get("error")
    return row | {"score": scored.get("score"), "details": scored.get("details", {}), "error": error}


def has_error(row: Row) -> bool:
    return row["score"] is None or row["status"] in ERRORS
