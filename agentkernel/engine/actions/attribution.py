"""Telling an action's own changes from those that other threads and programs made meanwhile."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from agentkernel.core.checkout import MOVED_IN
from agentkernel.core.journal import Journal
from agentkernel.core.step import NAVIGATION_KINDS, Change, Step
from agentkernel.core.store.snapshots import changes
from agentkernel.core.world import Name
from agentkernel.engine.agent_context import AgentContext
from agentkernel.engine.details import details_of
from agentkernel.world.variables import Variables
from agentkernel.world.variables.tracking import ActionTracker

_UNSEEN = "was not seen to be written by the action, and may be another program's work"
_CONTESTED = "was in use by another thread as well"


def changes_to_keep(run: AgentContext, step: Step, tracker: ActionTracker | None) -> dict[Name, str | None]:
    """What changed during the step's action but must not be taken back, with the reason.

    A change that only another thread can have made gets `None`, as it is no part of the run.
    """
    journal = run.journal
    changed = changes(journal.store.snapshots.load(step.before), journal.snapshot)
    kept = _files(changed, step, is_users_folder=not journal.record.in_copy)
    return kept | (_variables(changed, run.variables, tracker) if tracker and run.variables else {})


def files_to_keep(journal: Journal, step: Step) -> dict[Name, str | None]:
    """As `changes_to_keep`, for an action whose variables are not tracked."""
    changed = changes(journal.store.snapshots.load(step.before), journal.snapshot)
    return _files(changed, step, is_users_folder=not journal.record.in_copy)


def _files(changed: Iterable[Change], step: Step, is_users_folder: bool) -> dict[Name, str | None]:
    """An agent of the user's that does not say what it wrote is taken to have written them all."""
    details = details_of(step)
    wrote = details.get("wrote", details.get("downloaded", []) if step.kind in NAVIGATION_KINDS else ["."])
    kept: dict[Name, str | None] = {}
    for name in (change.name for change in changed if change.what == "file"):
        if _is_among(name, details.get("moved_in", ())):
            kept["file", name] = MOVED_IN
        elif is_users_folder and not _is_among(name, wrote):
            kept["file", name] = _UNSEEN
    return kept


def _variables(
    changed: Iterable[Change], variables: Variables, tracker: ActionTracker
) -> dict[Name, str | None]:
    kept: dict[Name, str | None] = {}
    for change in (change for change in changed if change.what == "variable" and tracker.threads):
        value, inside = (
            (variables.value_of(change.name), variables.ids_in(change.name)) if change.old else (None, None)
        )
        author = tracker.author(change.name, value, inside, variables.latest)
        if author != "action":
            kept["variable", change.name] = _CONTESTED if author == "either" else None
    return kept


def _is_among(name: str, paths: Sequence[str]) -> bool:
    """A path accounts for the folders above it and for all that is under it."""
    changed = PurePosixPath(name)
    return any(
        changed.is_relative_to(path) or path.is_relative_to(changed) for path in map(PurePosixPath, paths)
    )
