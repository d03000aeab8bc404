"""The script that `hidden_tests` gives to `run_job`. It imports nothing of the package."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any


def run(stub: str, statements: list[str], tests: str, seconds: float, passed: str) -> Iterator[str]:
    """Yields `passed` if the tests reach their end in time, or else what happened."""
    started = time.process_time()
    variables: dict[str, Any] = {}
    try:
        exec(stub, variables)
        for statement in statements:
            with suppress(Exception):  # as in a notebook, an error does not undo what is already defined
                exec(statement, variables)
        exec(tests, variables)
        outcome = passed if time.process_time() - started <= seconds else "timed out"
    except SystemExit:
        outcome = "exited early"
    except BaseException as error:  # noqa: BLE001
        outcome = f"raised {type(error).__name__}"  # its message may quote the tests
    yield outcome
