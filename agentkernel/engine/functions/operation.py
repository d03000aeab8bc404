"""What a driver's function yields, and running that function as a program."""

import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

from agentkernel.core.errors import Error, UsageError
from agentkernel.core.text import one_line
from agentkernel.engine.engine import DriverError
from agentkernel.engine.parallel import Job
from agentkernel.engine.step_request import Program, StepRequest

T = TypeVar("T")

_MAX_NESTED_BLOCKS = 20


@dataclass(frozen=True, repr=False)
class Operation(Generic[T]):
    """Something for the engine to do. `yield` it to get its result."""

    name: str
    program: Callable[[], Program[T]]
    job: Callable[[int], Job] | None = None
    """If it is one model call and nothing else, what lets it overlap with others."""
    parts: Sequence["Operation[Any]"] | None = None
    """Those that `ctx.parallel` was given."""

    def __repr__(self) -> str:
        return f"ctx.{self.name}(...)"

    def __str__(self) -> NoReturn:
        raise UsageError(f"{self!r} has no result until it is yielded: result = yield {self!r}")

    def __iter__(self) -> NoReturn:
        raise UsageError(f"{self!r} takes yield, not yield from, and has no result until then.")


def with_each(program: Program[T], change: Callable[[StepRequest], StepRequest]) -> Program[T]:
    """`program` with each of its requests changed."""
    try:
        request = next(program)
        while True:
            request = program.send((yield change(request)))
    except StopIteration as end:
        result: T = end.value
        return result


def as_program(name: str, call: Callable[[], Any], next_index: Callable[[], int]) -> Program[Any]:
    """Run a driver's function: carry out each operation that it yields, and send it the result."""
    try:
        function = call()
    except (Exception, SystemExit) as error:
        raise _raised(name, error, next_index()) from error
    if not isinstance(function, Generator):
        return function
    try:
        return (yield from _carry_out(name, function, next_index))
    finally:
        _close(function)


def _carry_out(name: str, function: Generator[Any, Any, Any], next_index: Callable[[], int]) -> Program[Any]:
    result = None
    while True:
        try:
            operation = function.send(result)
        except StopIteration as end:
            return end.value
        except (Exception, SystemExit) as error:
            raise _raised(name, error, next_index()) from error
        origin = _suspended_at(function)
        if not isinstance(operation, Operation):
            hint = " Put several in ctx.parallel([...])." if isinstance(operation, list | tuple) else ""
            hint = " Call a helper with yield from." if isinstance(operation, Generator) else hint
            raise DriverError(
                f"At step {next_index()}, the driver {name} yielded {one_line(repr(operation), 80)} "
                f"({origin}). It may yield only what ctx.ask, execute, act, parallel or child gives.{hint}"
            )
        result = yield from with_each(operation.program(), lambda each: replace(each, origin=origin))  # noqa: B023


def _close(function: Generator[Any, Any, Any]) -> None:
    """Drop a function that is to be run again. What its `finally` blocks yield or raise has no effect."""
    for _ in range(_MAX_NESTED_BLOCKS):
        with suppress(Exception):
            function.close()
            return


def _raised(name: str, error: BaseException, index: int) -> DriverError:
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(__file__).parents[1])
    own = [frame for frame in frames if not frame.filename.startswith(package)] or frames
    frame = [each for each in own if each.filename == own[0].filename][-1]
    cause = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    code = f": {frame.line}" if frame.line else ""
    where = f"line {frame.lineno} of {frame.name}{code}"
    return DriverError(f"At step {index}, the driver {name} failed ({where}). {one_line(cause, 1000)}")


def _suspended_at(function: Any) -> str:
    while isinstance(function.gi_yieldfrom, Generator):
        function = function.gi_yieldfrom
    return f"line {function.gi_frame.f_lineno} of {function.__name__}"
