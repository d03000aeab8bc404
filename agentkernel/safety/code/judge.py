"""How hard an effect is to take back, given what the snapshots hold."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from agentkernel.core.parts import Manifest
from agentkernel.safety.code.effects import (
    Alter,
    Effect,
    InClone,
    Possible,
    Request,
    Touch,
    irreversible,
    underlying,
)
from agentkernel.safety.code.permit import Harm
from agentkernel.safety.risk import LEVELS, Risk
from agentkernel.world.files import Files

_NEW_NAME = "a name that no file has"


class Judge:
    """Serves one reading or one run, since what the code has itself created is its own to change."""

    def __init__(
        self, files: Files, is_users: Callable[[str], bool], variables: Callable[[], Manifest]
    ) -> None:
        self.workspace = files.workspace
        self._files = files
        self._is_users = is_users
        self._latest_variables = variables
        self._made: set[Path] = set()

    def worst(self, effects: Iterable[Effect]) -> Risk:
        return max(map(self.risk, effects), key=lambda risk: LEVELS.index(risk.level), default=Risk())

    def risk(self, effect: Effect) -> Risk:
        if isinstance(effect, Touch):
            return self._of_touch(effect)
        if isinstance(effect, InClone):
            return self._of_clone(effect.folder)
        if isinstance(effect, Request):
            return irreversible(str(effect))
        if isinstance(effect, Possible):
            return Risk()
        return self._of_alter(effect) if isinstance(effect, Alter) else effect

    def harm(self, effect: Effect) -> str | None:
        """The reason, if nothing could take `effect` back."""
        risk = self.risk(effect)
        return risk.reason if risk.level == "irreversible" else None

    def harms(self, effects: Iterable[Effect]) -> list[Harm]:
        """Those of `effects` that nothing could take back, also the ones that are only possible."""
        reasons = ((each, self.harm(underlying(each))) for each in effects)
        return [Harm(effect, reason) for effect, reason in reasons if reason]

    def trespass(self, effect: Effect) -> str | None:
        """The reason, if `effect` may change a file outside the workspace."""
        if isinstance(effect, InClone):
            return self.harm(effect)
        if not isinstance(effect, Touch) or effect.is_idle():
            return None
        if effect.path is None or not effect.real.is_relative_to(self._files.workspace):
            return self.harm(effect)
        # A command that fills a folder follows the links in it.
        return self.harm(effect) if effect.verb == "writes to" and effect.real.is_dir() else None

    def is_held(self, variable: str) -> bool:
        """Whether a snapshot holds its value."""
        entry = self._variables.get(variable) if self.has_snapshots else None
        return entry is not None and not entry.problem

    def _of_touch(self, touch: Touch) -> Risk:
        if touch.path is None:
            return irreversible(f"{touch.verb} a path that cannot be told in advance")
        if touch.is_idle():
            return Risk()
        path, workspace = touch.real, self._files.workspace
        if not path.is_relative_to(workspace):
            return irreversible(f"{touch.verb} {path}, which is outside the workspace")
        name = path.relative_to(workspace).as_posix()
        exists = os.path.lexists(path)
        if "__pycache__" in name.split("/"):
            return Risk()
        if exists and touch.verb in ("writes to", "changes") and path.is_file() and path.stat().st_nlink > 1:
            return irreversible(f"{touch.verb} {name}, which is a hard link to another file")
        if self._covers(path, name):
            return Risk()
        if not self.has_snapshots and not self._files.is_off_limits(name):
            if not exists:
                self._made.add(path)
            if path in self._made:
                return Risk("effort", f"creates {name}, which undo() will not remove")
        if path.is_dir():
            folder = "the workspace" if name == "." else name
            return irreversible(f"{touch.verb} {folder}, which has files that no snapshot holds")
        return irreversible(f"{touch.verb} {name}, which no snapshot {'holds' if exists else 'would hold'}")

    def _of_clone(self, folder: Path) -> Risk:
        if not folder.is_relative_to(self._files.workspace):
            return irreversible(f"runs git in {folder}, which is outside the workspace")
        name = folder.relative_to(self._files.workspace).as_posix()
        if self._files.is_off_limits(name):
            return irreversible(f"runs git in {name}, which no snapshot holds")
        return Risk("effort", f"changes the clone {name}, whose history undo() leaves alone")

    def _covers(self, path: Path, name: str) -> bool:
        if path.is_symlink():  # the link itself is meant, and `covers` would follow it
            return self._files.covers(path.with_name(_NEW_NAME)) and not self._files.is_off_limits(name)
        return self._files.covers(path)

    def _of_alter(self, alter: Alter) -> Risk:
        if not self._is_users(alter.name):
            return Risk()
        what = f"{alter.verb} your variable {alter.name}"
        if alter.verb == "writes to the database in":
            return irreversible(what)
        if not self.has_snapshots:
            # Whoever turns snapshots off still expects the team to work on their data.
            is_work = alter.verb in ("changes", "replaces")
            return Risk("effort" if is_work else "irreversible", f"{what}, which no snapshot holds")
        entry = self._variables.get(alter.name)
        if entry and entry.problem:
            return irreversible(f"{what}, which no snapshot holds because it {entry.problem}")
        return Risk()

    @cached_property
    def has_snapshots(self) -> bool:
        return self._files.covers(self._files.workspace / _NEW_NAME)

    @cached_property
    def _variables(self) -> Manifest:
        return self._latest_variables()
