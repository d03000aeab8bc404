"""Writes to a notebook cell's output from any thread, also after the cell has ended."""

import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from agentkernel.world.kernel.notebook import current_shell


class CellOutput:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.marker = uuid.uuid4().hex[:12]
        """Ties a widget to the saved copy that it hides."""
        self._request = shell.get_parent()
        self._publisher = shell.display_pub
        self.is_interactive = bool(self._request.get("content", {}).get("allow_stdin"))
        """False under nbclient and papermill."""
        self.id: str | None = self._request.get("metadata", {}).get("cellId")
        self.execution: str | None = self._request.get("header", {}).get("msg_id")
        sys.stdout.flush()  # what the cell has printed comes first

    def show(self, bundle: Mapping[str, Any], display_id: str | None = None, update: bool = False) -> None:
        # Not `publish`, which is swapped out while the team's code runs, and writes to the latest cell.
        publisher = self._publisher
        content = {
            "data": bundle,
            "metadata": {},
            "transient": {"display_id": display_id} if display_id else {},
        }
        kind = "update_display_data" if update else "display_data"
        message = publisher.session.msg(kind, content, parent=self._request)
        for hook in getattr(publisher, "_hooks", ()):  # Colab's says how to draw a widget
            if (message := hook(message)) is None:
                return
        publisher.session.send(publisher.pub_socket, message, ident=publisher.topic)

    @contextmanager
    def resumed(self) -> Iterator[None]:
        """Send warnings and other prints here, though the cell may have ended."""
        latest = self.shell.get_parent()
        self.shell.set_parent(self._request)
        try:
            yield
        finally:
            self.shell.set_parent(latest)


def current_cell() -> CellOutput | None:
    """Return the running cell, or `None` in a terminal and under `%%capture`."""
    shell = current_shell()
    return CellOutput(shell) if hasattr(getattr(shell, "display_pub", None), "pub_socket") else None
