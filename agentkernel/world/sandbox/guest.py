"""The part that runs inside the second kernel. The host trusts nothing that it says."""

import faulthandler
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from agentkernel.core.parts import Manifest
from agentkernel.core.store.chunks import Buffer, Chunks
from agentkernel.models.parsing import Block
from agentkernel.world.kernel import LocalKernel
from agentkernel.world.kernel.notebook import current_shell
from agentkernel.world.sandbox import codec
from agentkernel.world.sandbox.messages import (
    TARGET,
    ChangedVariable,
    MemoryChunks,
    Pickled,
    RunResult,
    VariableInfo,
    VariablesReport,
    pack,
    unpack,
)
from agentkernel.world.sandbox.settings import seed_generators
from agentkernel.world.variables import Variables

_ABOUT_TOKENS = 200
_LAST_RESORT_SECONDS = 10

Reply = tuple[Any, Sequence[Buffer]]


def serve(namespace: dict[str, Any], workspace: str, megabytes: int, seed: int | None) -> None:
    with suppress(ImportError, ValueError, OSError):  # not every system has this limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
    with suppress(OSError):  # a kernel on another machine works in a folder of its own
        os.chdir(workspace)
    if seed is not None:
        seed_generators(seed)
    sys.path.append("")
    comms = current_shell().kernel.comm_manager
    comms.register_target(TARGET, lambda link, _: Guest(link, namespace).listen())


class Guest:
    def __init__(self, link: Any, namespace: dict[str, Any]) -> None:
        self._link = link
        self._namespace = namespace
        self._home = Path.cwd()
        self._chunks = MemoryChunks()
        self._kernel = LocalKernel(namespace)
        self._variables = Variables(namespace, cast(Chunks, self._chunks))
        self._last: Manifest = {}
        self._nowhere = os.open(os.devnull, os.O_WRONLY)

    def listen(self) -> None:
        self._link.on_msg(self._answer)

    def _answer(self, message: dict[str, Any]) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a late interrupt must not cost the variables
        request, buffers = unpack(message["buffers"])
        try:
            reply, buffers = getattr(self, request.pop("verb"))(buffers, **request)
            self._link.send(buffers=pack({"reply": reply}, buffers))
        except BaseException as error:  # noqa: BLE001 - the host is waiting, whatever went wrong
            self._link.send(buffers=pack({"failure": repr(error)}))
        finally:
            self._chunks.data = {}

    def restore(
        self, buffers: Sequence[Buffer], variables: dict[str, Any], names: list[str], chunks: list[str]
    ) -> Reply:
        self._chunks.data = dict(zip(chunks, buffers, strict=True))
        for name in names:
            self._namespace.pop(name, None)
        self._variables.restore({name: Pickled(**item).entry() for name, item in variables.items()}, names)
        self._last = self._variables.snapshot()
        return None, ()

    def run(self, _: Sequence[Buffer], blocks: list[list[str]], timeout: float) -> Reply:
        os.chdir(self._home)
        importlib.invalidate_caches()  # files have come and gone meanwhile
        # The host stops a kernel that overruns, but its signals may not reach one on another machine.
        faulthandler.dump_traceback_later(timeout + _LAST_RESORT_SECONDS, exit=True, file=self._nowhere)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            outcome = self._kernel.run([Block(*block) for block in blocks], timeout, self._show)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            faulthandler.cancel_dump_traceback_later()
        return RunResult(
            outcome.text, outcome.error, list(map(dict, outcome.outputs)), list(outcome.unfinished)
        ), ()

    def report(self, _: Sequence[Buffer], known: list[str]) -> Reply:
        before, self._last = self._last, self._variables.snapshot()
        new_chunks = sorted({key for entry in self._last.values() for key in entry.chunks} - set(known))
        buffers = [self._chunks.data[key] for key in new_chunks]
        changed = {}
        for name, entry in self._last.items():
            if name not in before or before[name].digest != entry.digest:
                start, not_plain = len(buffers), None
                try:
                    buffers += codec.encode(self._namespace.get(name))
                except codec.CodecError as refusal:
                    not_plain = str(refusal)
                except Exception as error:  # noqa: BLE001 - one odd value must not cost the others
                    not_plain = f"could not be copied ({error!r})"
                changed[name] = ChangedVariable(self._about(name), (start, len(buffers)), not_plain)
        variables = {name: Pickled.of(entry) for name, entry in self._last.items()}
        return VariablesReport(variables, changed, new_chunks), buffers

    def _about(self, name: str) -> VariableInfo:
        kernel = self._kernel
        texts = [kernel.describe([name], "", values, _ABOUT_TOKENS) for values in (True, False)]
        return VariableInfo(kernel.holds(name), kernel.is_table(name), kernel.fingerprint(name), *texts)

    def _show(self, text: str) -> None:
        self._link.send(buffers=pack({"text": text}))
