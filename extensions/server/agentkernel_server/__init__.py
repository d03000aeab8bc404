"""The jupyter-server extension: stored runs under /agentkernel/api/, and a page that browses them."""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    from agentkernel_server.handlers import routes

    server.web_app.add_handlers(".*$", routes(server.base_url))
