"""Telling an action's own changes from those that other threads and programs made meanwhile."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from agentkernel.core.step import Change, Step
from agentkernel.core.world import Name
from agentkernel.world.variables import Variables
from agentkernel.world.variables.tracking import ActionTracker

_UNSEEN = "was not seen to be written by the action, and may be another program's work"
_MOVED_IN = "was moved here from where no snapshot reaches, and may be the only copy"
_CONTESTED = "was in use by another thread as well"


def files_to_keep(changes: Iterable[Change], step: Step, is_users_folder: bool) -> dict[Name, str | None]:
    """The changed files that must not be taken back, each with the reason.

    An agent of the user's that does not say what it wrote is taken to have written them all.
    """
    wrote = step.data.get("wrote", ["."] if step.kind == "tool" else [])
    kept: dict[Name, str | None] = {}
    for name in (change.name for change in changes if change.what == "file"):
        if is_among(name, step.data.get("moved_in", ())):
            kept["file", name] = _MOVED_IN
        elif is_users_folder and not is_among(name, wrote):
            kept["file", name] = _UNSEEN
    return kept


def variables_to_keep(
    changes: Iterable[Change], variables: Variables, tracker: ActionTracker
) -> dict[Name, str | None]:
    """As `files_to_keep`. A change that only another thread can have made gets `None`."""
    kept: dict[Name, str | None] = {}
    for change in (change for change in changes if change.what == "variable" and tracker.threads):
        value, inside = (
            (variables.value_of(change.name), variables.ids_in(change.name)) if change.old else (None, None)
        )
        author = tracker.author(change.name, value, inside)
        if author != "action":
            kept["variable", change.name] = _CONTESTED if author == "either" else None
    return kept


def is_among(name: str, paths: Sequence[str]) -> bool:
    """A path accounts for the folders above it and for all that is under it."""
    changed = PurePosixPath(name)
    return any(
        changed.is_relative_to(path) or path.is_relative_to(changed) for path in map(PurePosixPath, paths)
    )
