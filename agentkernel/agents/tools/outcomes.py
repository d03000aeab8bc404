"""Failed calls that may have acted all the same."""

import re
from dataclasses import replace

from agentkernel.agents.base import Report

UNKNOWN = "It may have acted all the same, and that was not rolled back."

# Libraries have their own classes for a request whose answer never came, and few derive from Python's.
_NO_ANSWER = re.compile(
    r"Time[dD]?[oO]ut|Deadline|Connect(ion)?(Error|Closed|Reset|Lost|Failure)|Disconnect|URLError$"
    r"|(Transport|Network|Protocol|ChunkedEncoding)Error|IncompleteRead|AutoReconnect"
)


def had_no_answer(error: BaseException | None, depth: int = 10) -> bool:
    """Whether `error`, or one that led to it, leaves open what became of a request."""
    if error is None or depth == 0:
        return False
    names = [kind.__name__ for kind in type(error).__mro__]
    if "HTTPError" in names and "URLError" in names:  # urllib's answer with a status
        names.remove("URLError")
    status = getattr(getattr(error, "response", error), "status_code", getattr(error, "code", None))
    if status in (502, 504) or any(map(_NO_ANSWER.search, names)):
        return True
    causes = [error.__cause__, error.__context__, *getattr(error, "exceptions", ())]
    return any(had_no_answer(cause, depth - 1) for cause in causes if isinstance(cause, BaseException))


def with_doubt(report: Report, what: str = UNKNOWN) -> Report:
    """Say what the failed call may have done. `acted` makes the tool's next call wait for a person."""
    content = f"{report.content}\n{what} Check before calling it again."
    return replace(report, content=content, details={**report.details, "acted": what})
