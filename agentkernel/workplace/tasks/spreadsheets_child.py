"""The process in which `spreadsheets` has formulas calculated. It imports nothing of the package."""

import pickle
import signal
import sys
from contextlib import suppress
from typing import Any

_MEMORY_BYTES = 2 << 30
_CELL_CHARACTERS = 32_767


def main() -> None:
    import formualizer

    data, sheet, cells, seconds = pickle.load(sys.stdin.buffer)
    _report("started")
    _limit(seconds)
    settings = formualizer.EvaluationConfig()
    settings.enable_parallel = False
    book = formualizer.Workbook.from_bytes(data, config=formualizer.WorkbookConfig(eval_config=settings))
    for down, across in cells:
        try:
            result = book.evaluate_cell(sheet, down + 1, across + 1)
        except Exception:  # noqa: BLE001 - it spoils only its cell
            result = "#ERROR"
        if isinstance(result, dict | list):
            result = "#ERROR"
        _report("" if result is None else result[:_CELL_CHARACTERS] if isinstance(result, str) else result)


def _report(value: Any) -> None:
    pickle.dump(value, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _limit(seconds: float) -> None:
    if sys.platform != "win32":
        import resource

        for kind, most in ((resource.RLIMIT_AS, _MEMORY_BYTES), (resource.RLIMIT_CORE, 0)):
            with suppress(ValueError, OSError):  # it may be lower already
                resource.setrlimit(kind, (most, most))
        signal.setitimer(signal.ITIMER_PROF, seconds)


if __name__ == "__main__":
    main()
