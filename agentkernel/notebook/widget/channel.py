"""The kernel's end of frontend/channel.js: a widget whose requests are handled while a cell runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import anywidget

from agentkernel.core.errors import Error
from agentkernel.notebook.render import assets
from agentkernel.notebook.widget import message_pump

Responder = Callable[..., None]
"""Takes a result, or `error=`."""


class WidgetChannel(anywidget.AnyWidget):
    _css = assets.styles("run.css", "live.css")

    _first_page: str | None = None

    def listen(self, owner: object) -> None:
        """Send each request `x` to `owner._on_x(reply, **details)`, on whichever thread it arrives."""

        def receive(message: dict[str, Any]) -> None:
            data = message["content"]["data"]
            if data.get("method") != "custom":
                self._handle_msg(message)
                return
            request = data["content"]

            def reply(result: object = None, **failure: str) -> None:
                self.send({"ticket": request.get("ticket"), "result": result, **failure})

            with reporting(reply):
                handler = self if request["ask"] == "is_new_page" else owner
                getattr(handler, f"_on_{request['ask']}")(reply, **request["with"])

        # Past the comm's own handler, which fires IPython's end-of-cell events and so flushes figures.
        self.comm.handle_msg = message_pump.receivers[self.model_id] = receive

    def _on_is_new_page(self, reply: Responder, page: str) -> None:
        """Whether a browser page was loaded after the widget was made, so that it may lack its output."""
        self._first_page = self._first_page or page
        reply(page != self._first_page)

    def disconnect(self) -> None:
        del message_pump.receivers[self.model_id]
        self.layout.close()
        self.close()

    def bundle(self, text: str = "") -> dict[str, Any]:
        """Return the MIME bundle to display. `text` is for a front end that has neither widgets nor HTML."""
        view = {"version_major": 2, "version_minor": 1, "model_id": self.model_id}
        return {
            "application/vnd.jupyter.widget-view+json": view,
            "text/html": "<span></span>",
            "text/plain": text,
        }


@contextmanager
def reporting(report: Responder) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001 - no cell is there to show it, and the front end waits
        report(error=str(error) if isinstance(error, Error) else repr(error))
