"""`agentkernel runs`."""

from argparse import Namespace

from agentkernel import stored
from agentkernel.cli import choices
from agentkernel.cli.outcome import CommandResult, Exit, rows
from agentkernel.core.text import one_line
from agentkernel.notebook.render import wording


def execute(flags: Namespace) -> CommandResult:
    if flags.id:
        run = choices.stored_run(flags.id, flags.workspace)
        about = {name: getattr(run, name) for name in ("id", "status", "answer", "reason")}
        text = "\n\n".join([*map(wording.step_text, run), f"{run.status} · {wording.totals(run)}"])
        return CommandResult(Exit.OK, about | {"steps": rows(run.steps.reset_index())}, text)
    table = stored.runs(flags.workspace)
    lines = [
        f"{row['id']}  {row['started']:%Y-%m-%d %H:%M}  {row['status']:<7}  {row['steps']:>5}  "
        + one_line(f"[{row['name']}] {row['task']}" if row["name"] else row["task"], 70)
        for row in table.to_dict("records")
    ]
    heading = [f"{'id':<10}  {'started (UTC)':<16}  {'status':<7}  steps  task"] if lines else []
    note = "" if lines else "No runs are stored here. --workspace names the folder where they began."
    return CommandResult(Exit.OK, {"runs": rows(table)}, "\n".join([*heading, *lines]), note)
