"""Healing: taking back a failed action, trying again, and leaving alone what keeps failing."""

from dataclasses import replace

from agentkernel.core import transfer
from agentkernel.core.parts import NO_ROOM
from agentkernel.core.step import Step
from agentkernel.core.world import listing
from agentkernel.safety.risk import Action
from agentkernel.team.desk import Desk
from agentkernel.team.state import ORCHESTRATOR


def roll_back_action(desk: Desk, step: Step, *, keep_new: bool) -> Step:
    """Revert what the action that has just failed did, and say so in its step.

    With `keep_new`, the new variables that its finished statements made stay, as they may have been costly.
    """
    changed = desk.journal.changes_since(step.before)
    new = [c for c in changed if keep_new and c.what == "variable" and c.change == "created"]
    finished = {c.name for c in new if c.name.isidentifier()} - set(step.data.get("unfinished", ()))
    namespace = desk.journal.world.namespace
    finished -= {
        name for name in finished if hasattr(type(namespace.get(name)), "__next__")
    }  # may be half read
    to_revert = tuple(c for c in changed if c.what != "variable" or c.name not in finished)
    report, left = _revert(desk, [replace(step, changes=to_revert)]) if to_revert else ("", [])
    if usable := [name for name in sorted(finished) if desk.kernel.holds(name)]:
        report += f" Kept from the statements that finished: {listing(('variable', n) for n in usable)}."
    data = {**step.data, "not_reverted": left} if left else step.data
    return replace(step, content=f"{step.content}\n{report.strip()}".strip(), data=data)


def roll_back_to_verified(desk: Desk) -> Step:
    """Revert the actions since the last round that the ledger saw as progress."""
    steps = desk.state.unverified
    with desk.journal.action("execute", ORCHESTRATOR):
        report, left = _revert(desk, steps)
    content = f"The retries failed, so the work from step {steps[0].index} on is set aside. {report}"
    return Step("execute", ORCHESTRATOR, content.strip(), data={"not_reverted": left} if left else {})


def with_retry(desk: Desk, step: Step) -> Step:
    """Send a failure straight back to whoever had the assignment, while it has tries left."""
    if not desk.team.heal or "error" not in step.data or step.kind not in ("execute", "tool"):
        return step
    current = desk.state.round
    errors = [failure.data["error"] for failure in current.failures]
    if len(errors) >= desk.team.max_retries:
        return replace(step, data={**step.data, "exhausted": True})
    note = step.data.get("note", "")
    if errors:
        earlier = " | ".join(dict.fromkeys(errors))
        note = f"{note}\nEarlier tries failed with: {earlier}\nTry another way.".strip()
    return replace(step, data={**step.data, "handoff": current.agent, **({"note": note} if note else {})})


def with_caution(desk: Desk, action: Action) -> Action:
    """The action, marked to wait for a person if it uses a variable that no rollback can restore."""
    variables, code = desk.variables, python_of(action)
    if not (variables and code):
        return action
    unstored = [name for name, entry in variables.latest.items() if entry.problem == NO_ROOM]
    reasons = []
    if used := desk.state.not_reverted and variables.used_by(code, sorted(desk.state.not_reverted)):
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


def benched(desk: Desk, agent: str) -> Step | None:
    state = desk.state
    if desk.team.heal and not state.round.replies and agent in state.agents.open(state.rounds):
        content = f"{agent} was not called, because it failed {state.agents.failures} rounds in a row."
        return Step("tool", agent, content, ok=False, data={"benched": True})
    return None


def _revert(desk: Desk, steps: list[Step]) -> tuple[str, list[str]]:
    """A report for the user and the model, and the variables that stay changed."""
    journal = desk.journal
    now, overwritten = journal.snapshot, journal.snapshot_key
    # What an agent does not say that it wrote may be the work of the user's editor.
    silent = [step for step in steps if "wrote" not in step.data]
    unsure = {("file", change.name) for step in silent for change in step.changes if change.what == "file"}
    moves = {
        name: move for name, move in transfer.reversal(steps, at_once=True).items() if name not in unsure
    }
    needed, conflicts, problems = transfer.sort_out(journal.store, moves, now)
    moves = transfer.without(journal.store, needed, conflicts)
    problems |= transfer.apply(journal.store, journal.world, moves, now)
    journal.look()
    reverted = sorted(moves.keys() - problems.keys())
    kept = sorted({*unsure, *needed, *problems}.difference(reverted))
    left = [name for what, name in kept if what == "variable"]
    report = [
        f"Rolled back: {listing(reverted)}." if reverted else "",
        f"Not rolled back: {listing(kept)}." if kept else "",
        f"So {', '.join(left)} may be half used or half changed." if left else "",
    ]
    if reverted and not journal.record.in_copy:
        transfer.note(journal, "rollback", overwritten, journal.snapshot_key)
    return " ".join(filter(None, report)), left
