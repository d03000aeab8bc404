"""The one way to run a trial, on a thread of the starter or of a Dask worker."""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentkernel.core import moving
from agentkernel.core.errors import Error
from agentkernel.core.store import Store, has_store
from agentkernel.evals.trials import rows
from agentkernel.evals.trials.job import Order, Outcome, Row, Rules
from agentkernel.evals.trials.processes import Template
from agentkernel.evals.trials.shared_services import Board, Pace, Servers
from agentkernel.evals.trials.supervisor import Supervisor

IDLE_SECONDS = 60


class Host:
    """This process's part in one evaluation."""

    def __init__(self, rules: Rules, board: Board) -> None:
        self._pace = Pace(board, rules.requests_per_minute)
        self._servers = Servers(rules.id)
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._idle: list[Template] = []
        self._busy: set[Template] = set()
        self._expiry: threading.Timer | None = None
        self._modules: dict[str, None] = {}
        """What trials have had to import, in order."""

    def run_trial(self, order: Order) -> Outcome:
        folder = Path(tempfile.mkdtemp(prefix="ak-")).resolve()
        try:
            with self._template() as template:
                template.start_trial(folder, list(self._modules))
                supervisor = Supervisor(template, order, folder, self._pace, self._servers, self._closed)
                row = supervisor.watch()
            self._modules = self._modules | dict.fromkeys(supervisor.imported)
            return _with_run(row, folder / "store")
        finally:
            _remove(folder)

    def close(self) -> None:
        """End the trials under way, too."""
        with self._lock:
            self._closed.set()
            busy = list(self._busy)
        for template in busy:
            template.kill()
        self._rest()
        self._servers.close()

    @contextmanager
    def _template(self) -> Iterator[Template]:
        with self._lock:
            if self._closed.is_set():
                raise Error("The evaluation ended before this trial began.")
            self._idle = [template for template in self._idle if template.is_alive()]
            self._busy.add(template := self._idle.pop() if self._idle else Template())
        try:
            yield template
        finally:
            with self._lock:
                self._busy.discard(template)
                if template.is_alive() and not self._closed.is_set():
                    self._idle.append(template)
                    self._rest_later()
                else:
                    template.close()

    def _rest_later(self) -> None:
        """A worker is never told that the starter was killed."""
        if self._expiry:
            self._expiry.cancel()
        self._expiry = threading.Timer(IDLE_SECONDS, self._rest)
        self._expiry.daemon = True
        self._expiry.start()

    def _rest(self) -> None:
        with self._lock:
            if self._expiry:
                self._expiry.cancel()
            while self._idle:
                self._idle.pop().close()


def _with_run(row: Row, folder: Path) -> Outcome:
    """The run is read from its store, which has every step however the trial ended."""
    run_id = row.pop("run_id", None)
    if not (run_id and has_store(folder)):
        return Outcome(row)
    try:
        store = Store(folder)
        return Outcome(rows.spending(store.steps(run_id)) | row, moving.pack(store, run_id))
    except Error as error:
        return Outcome(row | {"error": row.get("error") or f"Its run could not be read back. {error}"})


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # a trial may have made a folder that cannot be written to
        _open_up(folder)
        shutil.rmtree(folder, ignore_errors=True)


def _open_up(folder: Path) -> None:
    folders = [folder]
    while folders:
        with suppress(OSError):
            (folder := folders.pop()).chmod(0o700)
            folders += [path for path in folder.iterdir() if path.is_dir() and not path.is_symlink()]
