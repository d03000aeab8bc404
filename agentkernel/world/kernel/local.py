"""Running code in this process, on a live namespace."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from agentkernel.core.parts import StatelessPart
from agentkernel.models.parsing import Block
from agentkernel.world.kernel import describing, python, shell, tables
from agentkernel.world.kernel.base import Outcome
from agentkernel.world.kernel.bindings import unfinished
from agentkernel.world.kernel.deadline import TimedOut, deadline
from agentkernel.world.kernel.displays import Displays
from agentkernel.world.kernel.fingerprints import fingerprint
from agentkernel.world.kernel.names import users_names
from agentkernel.world.kernel.streams import Streams

# In a default repr. It tells a model nothing, and would make each run of a cell a new request.
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{8,16}(?=>)")


class LocalKernel(StatelessPart):
    """Its state is the namespace, which the world's `variable` part looks after."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace

    def run(self, blocks: Sequence[Block], timeout: float, on_text: Callable[[str], None]) -> Outcome:
        error = trace = None
        interrupted, half_made = False, set[str]()
        with Streams(on_text) as streams, Displays(streams.write) as displays:
            try:
                with deadline(timeout):
                    for block in blocks:
                        if block.language == "sh":
                            shell.run(block.code)
                        else:
                            displays.expect(block.code)
                            with _noting_unfinished(block.code, half_made):
                                displays.show(python.run(block.code, self._namespace, streams.is_empty))
            except TimedOut:
                error = f"TimeoutError: the code was stopped at its time limit of {timeout:g} s."
            except KeyboardInterrupt:
                error, interrupted = "The user interrupted the code before it finished.", True
            except SystemExit as ending:
                if ending.code not in (None, 0):
                    error = f"SystemExit: the code called exit({ending.code!r})."
            except BaseException as raised:  # noqa: BLE001 - whatever the code raises is its outcome
                error, trace = python.explain(raised)
        text = "\n".join(filter(None, [streams.text.strip("\n").rstrip(), trace or error]))
        text = _ADDRESS.sub("<address>", text)
        return Outcome(text, error, displays.bundles, interrupted, sorted(half_made) if error else ())

    def names(self) -> list[str]:
        return users_names(self._namespace)

    def holds(self, name: str) -> bool:
        return name in self._namespace and bool(users_names({name: self._namespace[name]}))

    def is_table(self, name: str) -> bool:
        return tables.is_table(self._namespace.get(name))

    def columns(self, name: str) -> list[str]:
        return tables.column_names(self._namespace.get(name))

    def describe(self, names: Sequence[str], task: str, values: bool, limit: int) -> str:
        return describing.describe(self._namespace, names, task, values, limit)

    def fingerprint(self, name: str) -> str | None:
        return fingerprint(self._namespace[name]) if name in self._namespace else None


@contextmanager
def _noting_unfinished(code: str, names: set[str]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if line := python.failed_at(error):
            names.update(unfinished(code, line))
        raise
