"""Taking back a failed action, and asking before code meets what could not be taken back."""

from dataclasses import replace

from agentkernel.core import checkout
from agentkernel.core.parts import NO_ROOM
from agentkernel.core.step import Step
from agentkernel.core.world import listing
from agentkernel.engine.agent_context import AgentContext
from agentkernel.engine.details import details_of
from agentkernel.safety.risk import Action


def roll_back_action(run: AgentContext, step: Step, *, keep_new: bool) -> Step:
    """Revert what the action that has just failed did, and say so in its step.

    With `keep_new`, the new variables that its finished statements made stay, as they may have been costly.
    """
    changed = run.journal.changes_since(step.before)
    new = [c for c in changed if keep_new and c.what == "variable" and c.change == "created"]
    finished = {c.name for c in new if c.name.isidentifier()} - set(details_of(step).get("unfinished", ()))
    namespace = run.journal.world.namespace
    # An iterator may be half read.
    finished -= {name for name in finished if hasattr(type(namespace.get(name)), "__next__")}
    to_revert = tuple(c for c in changed if c.what != "variable" or c.name not in finished)
    report, left = revert(run, [replace(step, changes=to_revert)]) if to_revert else ("", [])
    run.journal.disown_all_but(step.before, ((c.what, c.name) for c in changed))
    if usable := [name for name in sorted(finished) if run.kernel.holds(name)]:
        report += f" Kept from the statements that finished: {listing(('variable', n) for n in usable)}."
    data = {**step.details, "not_reverted": left} if left else step.details
    return replace(step, content=f"{step.content}\n{report.strip()}".strip(), details=data)


def with_caution(run: AgentContext, action: Action) -> Action:
    """The action, marked to wait for a person if it uses a variable that no rollback can restore."""
    variables, code = run.variables, python_of(action)
    if not (variables and code):
        return action
    unstored = [name for name, entry in variables.latest.items() if entry.problem == NO_ROOM]
    reasons = []
    if used := run.state.not_reverted and variables.used_by(code, sorted(run.state.not_reverted)):
        reasons.append(
            f"uses {', '.join(used)}, which a failed try has changed and no rollback could restore"
        )
    if used := unstored and variables.used_by(code, unstored, loosely=True):
        reasons.append(
            f"uses {', '.join(used)}, and a change to that could not be undone, because the store is full "
            "(ak.delete and ak.collect make room)"
        )
    if not reasons:
        return action
    reason = "; it also ".join(filter(None, [action.risk.reason, *reasons]))
    return replace(action, risk=replace(action.risk, reason=reason, confirm=True))


def python_of(action: Action) -> str:
    blocks = action.arguments.get("blocks", ()) if action.kind == "execute" else ()
    return "\n".join(code for language, code in blocks if language == "python")


def revert(run: AgentContext, steps: list[Step]) -> tuple[str, list[str]]:
    """Take back what these steps changed. Returns a report, and the variables that stay changed."""
    journal = run.journal
    now, overwritten = journal.snapshot, journal.snapshot_key
    # What an agent does not say that it wrote may be the work of the user's editor.
    silent = [step for step in steps if "wrote" not in details_of(step)]
    unsure = {("file", change.name) for step in silent for change in step.changes if change.what == "file"}
    moves = {
        name: move for name, move in checkout.reversal(steps, at_once=True).items() if name not in unsure
    }
    needed, conflicts, problems = checkout.classify_moves(journal.store, moves, now)
    moves = checkout.moves_avoiding(journal.store, needed, conflicts)
    problems |= checkout.apply(journal.store, journal.world, moves, now)
    journal.take_snapshot()
    reverted = sorted(moves.keys() - problems.keys())
    kept = sorted({*unsure, *needed, *problems}.difference(reverted))
    left = [name for what, name in kept if what == "variable"]
    report = [
        f"Rolled back: {listing(reverted)}." if reverted else "",
        f"Not rolled back: {listing(kept)}." if kept else "",
        f"So {', '.join(left)} may be half used or half changed." if left else "",
    ]
    if reverted and not journal.record.in_copy:
        checkout.record_transfer(journal, "rollback", overwritten, journal.snapshot_key)
    return " ".join(filter(None, report)), left
