"""What `!command` and `%magic` do in generated code, in a notebook, a fork or a script alike."""

import os
import re
from pathlib import Path
from typing import Any

from agentkernel.world.kernel import shell
from agentkernel.world.kernel.notebook import current_shell

VARIABLE = re.compile(r"(?<!\$)\{(\w+)\}|\$(\w+)")
"""A Python variable in a command: `{name}` or `$name`."""
_SHELL_MAGICS = ("ls", "cat", "cp", "mv", "rm", "mkdir", "rmdir")
_NO_EFFECT = ("matplotlib", "config")  # figures are captured whatever the back end


class Escapes:
    """Stands in for `get_ipython()`, whose magics would act on the notebook's variables even from a fork."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace

    def system(self, command: str) -> None:
        shell.run(self._expand(command))

    def getoutput(self, command: str) -> list[str]:
        return shell.run(self._expand(command), capture=True).splitlines()

    def run_line_magic(self, name: str, line: str) -> Any:
        if name == "pip" or name in _SHELL_MAGICS:
            return self.system(f"{name} {line}")
        if name == "cd":
            return os.chdir(Path(self._expand(line).strip("'\" ")).expanduser())
        if name == "pwd":
            return str(Path.cwd())
        return None if name in _NO_EFFECT else self._notebook(name).run_line_magic(name, line)

    def run_cell_magic(self, name: str, line: str, cell: str) -> Any:
        if name in ("bash", "sh"):
            return shell.run(cell) or None
        return self._notebook(name).run_cell_magic(name, line, cell)

    def _notebook(self, magic: str) -> Any:
        notebook = current_shell()
        if notebook is None or notebook.user_ns is not self._namespace or magic == "agent":
            raise RuntimeError(f"The magic %{magic} is not available here. Use plain Python.")
        return notebook

    def _expand(self, command: str) -> str:
        return VARIABLE.sub(lambda found: str(self._namespace.get(found[1] or found[2], found[0])), command)
