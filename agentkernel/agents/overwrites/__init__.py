"""The overwrite guard: finding code that would replace the user's data with values that a model made up.

It reads the code and the values. It never interprets the task, in which it only looks values up.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from types import FunctionType
from typing import Any

from agentkernel.agents.base import Turn
from agentkernel.agents.overwrites import values
from agentkernel.agents.overwrites.origins import Origin, Source, joined
from agentkernel.agents.overwrites.tracer import Tracer, Write
from agentkernel.agents.overwrites.values import Kind
from agentkernel.models.parsing import Block
from agentkernel.world.kernel.python import parse
from agentkernel.world.kernel.values import mentions

_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e-?\d+)?|\.\d+)( ?%)?")
_SCRATCH = re.compile(r"(?i)(?:^|_)(?:tmp|scratch|mask|idx|toy|demo)\d*(?:_|$)")
_REUSED = re.compile(r"(?i)[a-z]s?|res|results?|out|summary|values|vals|arr|labels|counts|samples?|subset")
"""Names that one cell after another takes for its own work, but that can also hold the data."""
_MIN_DRAWS = 200  # a smaller number in a task is more often a cut-off or a count of rows
_UNREADABLE = (SyntaxError, ValueError, RecursionError)


def invented(blocks: Sequence[Block], turn: Turn) -> list[str]:
    """The variables of the user's whose data the blocks would replace with made-up values."""
    tracer = Tracer(turn.namespace)
    with suppress(*_UNREADABLE):  # running it will say so
        for block in blocks:
            if block.language == "python":
                tracer.visit(parse(block.code))
    given = _Given(turn.task, turn.namespace)
    names = {
        write.name
        for write in tracer.writes
        if write.name in turn.namespace
        and _is_invented(write, turn.namespace[write.name], write.name in tracer.summarised, given)
        and not _is_scratch(write, tracer, turn)
        and not _repeats_a_cell(write, turn, given)
    }
    return sorted(filter(turn.is_users, names))


def _is_scratch(write: Write, tracer: Tracer, turn: Turn) -> bool:
    """Whether it is a temporary, or noise to add to real values. The task's subject never is."""
    name, is_drawn = write.name, Source.RANDOM in write.origin.sources
    if mentions(turn.task, name):
        return False
    if _SCRATCH.search(name):
        return True
    is_table = values.kind_of(turn.namespace[name]) is Kind.TABLE
    if is_drawn and not is_table and name in tracer.added - tracer.summarised:
        return True
    return bool(_REUSED.fullmatch(name)) and _serves_real_work(write, tracer, turn, is_drawn or is_table)


def _serves_real_work(write: Write, tracer: Tracer, turn: Turn, may_be_data: bool) -> bool:
    """Whether the code that takes a much-used name also works with the user's data or functions.

    A model makes data up when it cannot find any. One that works with the user's has found it.
    """
    read = [turn.namespace[each] for each in tracer.read - {each.name for each in tracer.writes}]
    uses_data = any(values.kind_of(each) in (Kind.TABLE, Kind.VALUES) for each in read)
    uses_function = any(type(each) is FunctionType and each.__module__ == "__main__" for each in read)
    if len(write.name) > 1:
        return uses_data or uses_function
    # X and y are what a model is fitted on. Only a range or a function's test input is harmless there.
    is_range = bool(write.origin.sources & (Source.GENERATED | Source.AXIS))
    return not may_be_data and (uses_function or (uses_data and is_range))


def _repeats_a_cell(write: Write, turn: Turn, given: "_Given") -> bool:
    """Whether the nearest cell that sets the variable makes these values, as when it is rewritten."""
    new = write.origin
    for code in getattr(turn, "code_above", list)():
        if not mentions(code, write.name):
            continue
        tracer = Tracer(turn.namespace)
        try:
            tracer.visit(parse(code))
        except _UNREADABLE:
            typed = _Given(f"{turn.task} {code}", turn.namespace)
            return bool(new.literals) and all(each in typed for each in new.literals)
        if writes := [
            each for each in tracer.writes if (each.name, each.column) == (write.name, write.column)
        ]:
            old = joined(each.origin for each in writes)
            return (
                Source.REAL not in old.sources
                and (Source.RANDOM in old.sources) == (Source.RANDOM in new.sources)
                and all(each in given for each in new.literals - old.literals)
                and all(each in given for each in old.literals - new.literals)
            )
    return False


class _Given:
    """The values that a model need not have made up: those in the task, and the tables' column names."""

    def __init__(self, task: str, namespace: dict[str, Any]) -> None:
        self._task, self._namespace = task.casefold(), namespace

    def __contains__(self, value: object) -> bool:
        if isinstance(value, int | float):
            return abs(value) in self._numbers
        words = re.findall(r"\w+", str(value).casefold())
        return value in self._columns or self._words.issuperset(words)

    @cached_property
    def _numbers(self) -> set[float]:
        found = _NUMBER.findall(f"{self._task} {re.sub(r'(?<=[0-9]),(?=[0-9]{3})', '', self._task)}")
        shares = {float(number) / 100 for number, percent in found if percent}
        return {float(number) for number, _ in found} | shares

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self._task))

    @cached_property
    def _columns(self) -> set[str]:
        return {name for value in list(self._namespace.values()) for name in values.columns(value)}


def _is_invented(write: Write, old: object, is_summarised: bool, given: _Given) -> bool:
    new = write.origin
    if Source.REAL in new.sources:
        return False
    kind, is_drawn = values.kind_of(old), Source.RANDOM in new.sources
    if Source.GIVEN in new.sources and not is_drawn and kind is not Kind.TABLE:
        return False
    if kind is Kind.OTHER or (kind is Kind.SHORT and not (is_summarised or (is_drawn and type(old) is list))):
        return False
    if write.column is not None and write.column not in values.columns(old):
        return False
    if kind is Kind.TEXT:
        return not all(each in given for each in new.literals) and not _keeps_most_words(str(old), new)
    if is_drawn:
        return kind is Kind.TABLE or not _has_given_parameters(new, old, given)
    if not new.depth:  # a bare number in place of a table, as `df = 9` for degrees of freedom is
        return (
            kind is Kind.TABLE
            and write.is_number
            and not new.sources
            and not all(each in given for each in new.literals)
        )
    if new.sources & (Source.GENERATED | Source.AXIS):
        is_scaffold = new.depth == 1 and bool(new.sources & (Source.AXIS | Source.SIZE))
        return not is_scaffold or (write.column is None and (kind is Kind.TABLE or is_summarised))
    unknown = {each for each in new.literals if each not in given}
    is_labels = new.depth == 1 and not (write.column or is_summarised or values.are_sentences(old))
    if is_labels or new.sources & (Source.SIZE | Source.GIVEN):  # a plot or a summary needs labels
        unknown = {each for each in unknown if not isinstance(each, str)}
    kept = values.items(old)
    # A short table may be typed out again with an edit, but not from the few rows that a model was shown.
    is_edit = kind is not Kind.TABLE or len(kept & new.literals) > len(kept) * 2 / 3
    return bool(unknown - kept if is_edit else unknown)


def _keeps_most_words(old: str, new: Origin) -> bool:
    words = set(old.split())
    return len(words.intersection(" ".join(map(str, new.literals)).split())) > len(words) / 2


def _has_given_parameters(draw: Origin, old: object, given: _Given) -> bool:
    """Whether the task gives a random draw's numbers, or its size, as one that asks for a simulation does."""
    parameters = {each for each in draw.literals if not isinstance(each, str)} - {0, 1, values.length(old)}
    sizes = (each for each in parameters if type(each) is int and each >= _MIN_DRAWS)
    return any(each in given for each in sizes) or (
        bool(parameters) and all(each in given for each in parameters)
    )
