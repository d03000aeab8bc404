"""Watching a bridged agent's threads for what cannot be undone."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, cast

from agentkernel.core.secrets import redact
from agentkernel.core.world import World
from agentkernel.interop.bridge.server import open_hosts
from agentkernel.safety.code import Harm, Judge, Parents, Permit, Rules, Touch, Watch
from agentkernel.safety.code.effects import Request
from agentkernel.safety.code.watch import audit_patches, hook, origins
from agentkernel.world.files import Files

_SENT_IN_PIECES = ("sends data", "sends mail")


class HeldEffect:
    """Something that cannot be undone, at which a thread of the agent's waits."""

    def __init__(self, harm: Harm, users_folder: Path | None) -> None:
        self.reason = redact(harm.reason)
        """Worded to follow "it"."""
        effect = harm.effect
        self.changes_users_files = bool(
            users_folder
            and isinstance(effect, Touch)
            and effect.path
            and effect.real.is_relative_to(users_folder)
        )
        self.is_piece = isinstance(effect, Touch) or self.reason.startswith(_SENT_IN_PIECES)
        self.is_allowed = False
        self.decided = threading.Event()

    def decide(self, is_allowed: bool) -> None:
        self.is_allowed = is_allowed
        self.decided.set()


class _HoldingPermit(Permit):
    def __init__(
        self, workspace: Path, users_folder: Path | None, hold: Callable[[HeldEffect], None]
    ) -> None:
        super().__init__(workspace)
        self._users_folder, self._hold = users_folder, hold

    def covers(self, harm: Harm) -> bool:
        """A refusal is an ordinary error, which the agent can pass on to its model."""
        if isinstance(harm.effect, Request) and harm.effect.host in open_hosts:
            return True
        self._hold(effect := HeldEffect(harm, self._users_folder))
        if not effect.is_allowed:
            raise PermissionError(f"The user does not allow this, so it was not done: it {effect.reason}.")
        return True


class Guard(Watch):
    """Gives each irreversible effect to `hold`, which returns once it is decided.

    `users_folder` is the user's workspace, if the world is a copy of it. `wait_for_turn` returns when the
    world is the process's own: until then, a relative path would lead into another's.
    """

    def __init__(
        self,
        world: World,
        users_folder: Path | None,
        hold: Callable[[HeldEffect], None],
        wait_for_turn: Callable[[], None],
    ) -> None:
        files, variables = cast(Files, world.parts["file"]), cast(Any, world.parts["variable"])
        parents = Parents(files, [users_folder]) if users_folder else None
        rules = Rules(_HoldingPermit(files.workspace, users_folder, hold), parents=parents)
        super().__init__(Judge(files, lambda name: True, lambda: variables.latest), rules, world.namespace)
        self._wait_for_turn = wait_for_turn

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Enclose the agent's work. Only then are the user's names for a library's functions wrapped."""
        with hook.listening(None), super()._aliases():
            yield

    @contextmanager
    def _aliases(self) -> Iterator[None]:
        """The watch lasts across steps, whose snapshots must not see its wrappers: see `turn`."""
        yield

    def on_event(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        # Importing and logging hold locks that other threads need.
        may_wait = event != audit_patches.SEND and not origins.is_housekeeping(Touch("creates", None), frame)
        if may_wait and threading.current_thread() in (self._owner, *self.threads.at_work()):
            self._wait_for_turn()
        super().on_event(event, arguments, frame)

    @property
    def processes(self) -> list[Any]:
        """The `Popen` of each program that the agent has started."""
        return self._children
