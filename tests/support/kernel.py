"""A real Jupyter kernel, driven as a front end would."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_client.manager import start_new_kernel

ROOT = Path(__file__).parents[2]


@dataclass
class Cell:
    messages: list = field(default_factory=list)
    error: str | None = None

    @property
    def bundles(self):
        return [content["data"] for _, content in self.messages if "text/plain" in content.get("data", {})]

    @property
    def text(self):
        streams = [content["text"] for kind, content in self.messages if kind == "stream"]
        return "\n".join([*streams, *(bundle["text/plain"] for bundle in self.bundles), self.error or ""])


class Kernel:
    def __init__(self, folder, **environment):
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
        environment.pop("MPLBACKEND", None)
        self.manager, self.client = start_new_kernel(cwd=str(folder), env=environment)

    def run(self, code, interrupt_on=None):
        """`interrupt_on` is a text whose appearance in the output makes the user press Stop."""
        cell = Cell()

        def take(message):
            nonlocal interrupt_on
            cell.messages.append((message["msg_type"], message["content"]))
            if message["msg_type"] == "error":
                cell.error = "\n".join(message["content"]["traceback"])
            is_output = message["msg_type"] != "execute_input"
            if interrupt_on and is_output and interrupt_on in json.dumps(message["content"], default=str):
                interrupt_on = None
                self.manager.interrupt_kernel()

        self.client.execute_interactive(
            code, output_hook=take, timeout=90, allow_stdin=False, stop_on_error=False
        )
        return cell

    def value(self, expression):
        """Evaluated without leaving a cell in the history."""
        wanted = {"value": f"__import__('json').dumps({expression})"}
        reply = self.client.execute("", silent=True, user_expressions=wanted, reply=True, timeout=60)
        result = reply["content"]["user_expressions"]["value"]
        assert result["status"] == "ok", result
        return json.loads(eval(result["data"]["text/plain"]))

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
