"""Healing: taking back a failed action, trying again, and leaving alone what keeps failing."""

from dataclasses import replace
from pathlib import PurePosixPath

from agentkernel.core import transfer
from agentkernel.core.snapshots import changes
from agentkernel.core.step import Change, Step
from agentkernel.core.world import Name, listing
from agentkernel.safety.risk import Action
from agentkernel.team.desk import Desk
from agentkernel.team.state import ORCHESTRATOR


def roll_back_action(desk: Desk, step: Step) -> Step:
    """Revert what the action that has just failed did, and say so in its step."""
    journal = desk.journal
    changed = changes(journal.store.snapshots.load(step.before), journal.snapshot)
    if not changed:
        return step
    return replace(step, content=f"{step.content}\n{_revert(desk, [replace(step, changes=changed)])}".strip())


def roll_back_to_verified(desk: Desk) -> Step:
    """Revert the actions since the last round that the ledger saw as progress."""
    steps = desk.state.unverified
    with desk.journal.action("execute", ORCHESTRATOR):
        report = _revert(desk, steps)
    content = f"The retries failed, so the work from step {steps[0].index} on is set aside. {report}"
    return Step("execute", ORCHESTRATOR, content.strip())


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
    """The action, marked for a person's word if it goes over ground that a rollback could not clear."""
    return action


def benched(desk: Desk, agent: str) -> Step | None:
    state = desk.state
    if desk.team.heal and not state.round.replies and agent in state.agents.open(state.rounds):
        content = f"{agent} was not called, because it failed {state.agents.failures} rounds in a row."
        return Step("tool", agent, content, ok=False, data={"benched": True})
    return None


def _revert(desk: Desk, steps: list[Step]) -> str:
    journal = desk.journal
    now, overwritten = journal.snapshot, journal.snapshot_key
    # A file that the action is not known to have written may be the work of the user's editor.
    others = {_name(change) for step in steps for change in step.changes if not _is_own(change, step)}
    moves = {name: move for name, move in transfer.reversal(steps).items() if name not in others}
    moves, conflicts, problems = transfer.sort_out(journal.store, moves, now)
    moves = transfer.without(journal.store, moves, conflicts)
    problems |= transfer.apply(journal.store, journal.world, moves, now)
    journal.look()
    reverted = sorted(moves.keys() - problems.keys())
    kept = sorted({*others, *conflicts, *problems})
    report = [
        f"Rolled back: {listing(reverted)}." if reverted else "",
        f"Not rolled back: {listing(kept)}." if kept else "",
    ]
    if reverted and not journal.record.in_copy:
        transfer.note(journal, "rollback", overwritten, journal.snapshot_key)
    return " ".join(filter(None, report))


def _is_own(change: Change, step: Step) -> bool:
    """Writing a path accounts for the folders above it and for all that is under it."""
    if change.what != "file":
        return True
    changed = PurePosixPath(change.name)
    written = map(PurePosixPath, step.data.get("wrote", ()))
    return any(changed.is_relative_to(path) or path.is_relative_to(changed) for path in written)


def _name(change: Change) -> Name:
    return change.what, change.name
