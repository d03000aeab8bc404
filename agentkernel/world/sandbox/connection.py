"""A second Jupyter kernel, and requests to the guest in it."""

import atexit
import shutil
import tempfile
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Protocol

import psutil

from agentkernel.core.errors import SetupError
from agentkernel.core.store.chunks import Buffer
from agentkernel.core.text import one_line
from agentkernel.world.sandbox import codec
from agentkernel.world.sandbox.messages import TARGET, SandboxLost, pack, unpack
from agentkernel.world.sandbox.settings import Sandbox

START_SECONDS = 120
GRACE_SECONDS = 2.0
MAX_PROCESSES = 256
_TICK_SECONDS = 0.2

_BOOT = """
import sys
if sys.version_info < (3, 11):
    raise RuntimeError("agentkernel needs Python 3.11 or later")
{find_package}
from agentkernel.world.sandbox.guest import serve
serve(get_ipython().user_ns, {workspace!r}, {sandbox.megabytes!r}, {sandbox.seed!r})
"""


class Launcher(Protocol):
    is_local: ClassVar[bool]
    """Whether this process can see, and so pause and kill, all of the kernel's."""

    def manager(self, folder: Path) -> tuple[Any, dict[str, str]]:
        """A kernel manager that keeps its connection in `folder`, and the environment to start it in."""

    def find_package(self) -> str:
        """Code that makes agentkernel importable in the kernel."""

    def advice(self, problem: str) -> str:
        """What to tell the user when the kernel does not start."""


class KernelConnection:
    def __init__(self, launcher: Launcher, workspace: Path, sandbox: Sandbox) -> None:
        import zmq

        self.interrupted = False
        self._is_local = launcher.is_local
        self._megabytes = sandbox.megabytes
        self._comm = uuid.uuid4().hex
        self._stop = threading.Event()
        self._processes: list[psutil.Process] = []
        folder = Path(tempfile.mkdtemp(prefix="ak-"))
        self._manager, environment = launcher.manager(folder)
        self._manager.context.setsockopt(zmq.MAXMSGSIZE, codec.MAX_BYTES)
        self._manager.context.setsockopt(zmq.RECONNECT_IVL, 10)
        started: Future[None] = Future()
        with tempfile.TemporaryFile() as log:
            start_in = "/" if self._is_local else str(workspace)
            options = {"env": environment, "cwd": start_in, "stdout": log, "stderr": log}
            self._keeper = threading.Thread(
                target=_own_process, args=(self._manager, options, folder, started, self._stop), daemon=True
            )
            self._keeper.start()
            weakref.finalize(self, self._stop.set)
            _open.add(self)
            try:
                started.result()
                self._boot(
                    _BOOT.format(
                        find_package=launcher.find_package(), workspace=str(workspace), sandbox=sandbox
                    )
                )
            except (SandboxLost, OSError) as error:
                self.close()
                log.seek(0)
                last_words = log.read(1 << 16).decode(errors="replace").strip().rpartition("\n")[2]
                problem = str(error) if isinstance(error, _GuestUnavailable) else f"{error}. {last_words}"
                raise SetupError(launcher.advice(one_line(problem, 400))) from None
            except BaseException:
                self.close()
                raise
        if self._is_local:
            shutil.rmtree(folder)  # so that nothing the kernel puts there is ever connected to

    def call(
        self,
        request: Mapping[str, Any],
        seconds: float,
        buffers: Iterable[Buffer] = (),
        on_text: Callable[[str], None] | None = None,
    ) -> tuple[Any, Sequence[Buffer]]:
        """Send a request and wait for its reply.

        With `on_text`, an interrupt is passed on to the kernel, and `interrupted` is set.
        """
        self._send("comm_msg", {"comm_id": self._comm, "data": {}}, pack(request, buffers))
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self._reply(deadline, on_text)
            except KeyboardInterrupt:
                if self.interrupted or on_text is None:
                    raise
                self.interrupted, deadline = True, time.monotonic() + GRACE_SECONDS
                self._manager.interrupt_kernel()

    def is_alive(self) -> bool:
        return not self._stop.is_set() and self._manager.is_alive()

    def pause(self) -> None:
        """Stop every process of the kernel, so that none works on the files between actions."""
        paused: set[psutil.Process] = set()
        while self._is_local and (
            running := set(self._find_processes()) - paused
        ):  # one may have forked meanwhile
            _each(running, psutil.Process.suspend)
            paused |= running

    def resume(self) -> None:
        _each(self._processes, psutil.Process.resume)

    def close(self) -> None:
        """Stop the kernel. For a local one, this returns only when none of its processes can act any more."""
        if self._is_local:
            self.pause()
            _each(self._processes, psutil.Process.kill)
            while any(_each(self._processes, _is_running)):
                time.sleep(0.005)
        self._stop.set()
        self._keeper.join()

    def _boot(self, code: str) -> None:
        self._shell, self._news = self._manager.connect_shell(), self._manager.connect_iopub()
        deadline = time.monotonic() + START_SECONDS
        while not self._news.poll(20):  # what is published before we are subscribed is lost
            self._send("kernel_info_request", {})
            next(self._messages(self._shell, deadline))
        sent = self._send(
            "execute_request", {"code": f"exec({code!r}, {{'get_ipython': get_ipython}})", "silent": True}
        )
        for message in self._messages(self._shell, deadline):
            if message["parent_header"].get("msg_id") == sent:
                if (content := message["content"])["status"] != "ok":
                    raise _GuestUnavailable(f"{content.get('ename')}: {content.get('evalue')}")
                break
        self._send("comm_open", {"comm_id": self._comm, "target_name": TARGET, "data": {}})

    def _reply(self, deadline: float, on_text: Callable[[str], None] | None) -> tuple[Any, Sequence[Buffer]]:
        messages = self._messages(self._news, deadline)
        while True:
            message = next(messages)
            try:
                if message["msg_type"] != "comm_msg" or message["content"]["comm_id"] != self._comm:
                    continue
                content, buffers = unpack(message["buffers"])
                if "reply" in content:
                    return content["reply"], buffers
                if "failure" in content:
                    raise SandboxLost(f"failed ({one_line(str(content['failure']), 300)})")
                text = str(content["text"])
            except (LookupError, TypeError, ValueError, RecursionError):
                raise SandboxLost("sent a malformed reply") from None
            if on_text:
                on_text(text)

    def _send(self, kind: str, content: dict[str, Any], buffers: Sequence[Buffer] = ()) -> str:
        return str(self._manager.session.send(self._shell, kind, content, buffers=list(buffers))["msg_id"])

    def _messages(self, socket: Any, deadline: float) -> Iterator[dict[str, Any]]:
        due = time.monotonic() + _TICK_SECONDS
        while True:
            if time.monotonic() > due:
                self._check(deadline)
                due = time.monotonic() + _TICK_SECONDS
            if socket.poll(_TICK_SECONDS * 1000):
                try:
                    message = self._manager.session.recv(socket)[1]
                except Exception:  # noqa: BLE001 - the bytes are the sandbox's, and may be anything
                    raise SandboxLost("sent a malformed reply") from None
                yield message

    def _check(self, deadline: float) -> None:
        if not self.is_alive():
            raise SandboxLost("crashed or was killed")
        if time.monotonic() > deadline:
            raise KernelTimeout("did not answer in time, and was stopped")
        family = self._find_processes()
        if len(family) > MAX_PROCESSES:
            raise SandboxLost(f"was stopped at its limit of {MAX_PROCESSES} processes")
        # The kernel limits each process. This is their sum, in which shared pages are costly to count once.
        limit = self._megabytes << 20
        resident = sum(_each(family, lambda process: process.memory_info().rss))
        if resident > limit and sum(_each(family, _share)) > limit:
            raise SandboxLost(f"was stopped at its memory limit of {self._megabytes:,} MB")

    def _find_processes(self) -> list[psutil.Process]:
        """The kernel's processes on this machine."""
        if self.is_alive() and (pid := getattr(self._manager.provisioner, "pid", None)):
            with suppress(psutil.Error):
                first = psutil.Process(pid)
                self._processes = [first, *first.children(recursive=True)]
        return self._processes


class KernelTimeout(SandboxLost):
    pass


class _GuestUnavailable(SandboxLost):
    """The kernel is there, but the guest cannot run in it."""


_open: "weakref.WeakSet[KernelConnection]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for connection in list(_open):
        connection.close()


def _own_process(
    manager: Any, options: Any, folder: Path, started: "Future[None]", stop: threading.Event
) -> None:
    """Start the process, and outlive it: Linux ends a sandbox with the thread that started it."""
    try:
        manager.start_kernel(**options)
    except Exception as error:  # noqa: BLE001 - raised again on the calling thread
        started.set_exception(SandboxLost(f"could not be started ({error})"))
    else:
        started.set_result(None)
        stop.wait()
        with suppress(OSError):
            manager.shutdown_kernel(now=manager.transport == "ipc")
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _each(processes: Iterable[psutil.Process], do: Callable[[psutil.Process], Any]) -> list[Any]:
    results = []
    for process in processes:
        with suppress(psutil.Error):  # it has ended
            results.append(do(process))
    return results


def _is_running(process: psutil.Process) -> bool:
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def _share(process: psutil.Process) -> int:
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.uss)
