"""Recognising, from the kernel's history, that a notebook is being run again from the top."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agentkernel.core.store.chunks import digest
from agentkernel.models.parsing import Block
from agentkernel.world.kernel.bindings import bindings
from agentkernel.world.kernel.notebook import current_shell

_AGENT_MAGICS = ("get_ipython().run_cell_magic('agent'", "get_ipython().run_line_magic('agent'")


@dataclass(frozen=True)
class SecondPass:
    """The cells that led up to an earlier cell have just been run again, after those below it."""

    assigned: set[str]
    """The names that the repeated cells assign."""
    skipped: set[str]
    """The names that only cells which were not repeated had assigned."""


def history() -> list[str]:
    """Every cell that the kernel has run, as Python. The last is the one that is running."""
    shell = current_shell()
    return [cell.strip() for cell in shell.history_manager.input_hist_parsed] if shell else []


def is_magic(cell: str) -> bool:
    """Whether a cell of the history is `%%agent` or `%agent`."""
    return cell.startswith(_AGENT_MAGICS)


def bookmark(cells: Sequence[str]) -> str:
    """A place in the history, which no other history has."""
    return f"{len(cells)}:{digest(repr(cells).encode())[:16]}"


def split(cells: Sequence[str], mark: str) -> tuple[Sequence[str], Sequence[str]] | None:
    """The cells up to the bookmark and those since, or `None` if it is from another history."""
    length = int(mark.partition(":")[0])
    return (cells[:length], cells[length:]) if bookmark(cells[:length]) == mark else None


def second_pass(before: Sequence[str], since: Sequence[str]) -> SecondPass | None:
    """How `since` repeats `before`, if it does. Each ends with a run of the cell in question."""
    if not before or not since or before[-1] != since[-1]:
        return None
    above, between = before[:-1], since[:-1]
    # The first time, a cell may have been run twice or corrected, so a repeat may leave some out.
    start, remaining = len(between), reversed(above)
    while start and between[start - 1] in remaining:
        start -= 1
    below, repeated = between[:start], between[start:]
    if all(map(is_magic, repeated)):
        return None
    if not (set(above) - set(repeated)).isdisjoint(below):
        return None  # the pass began before a cell that is new or edited
    again = assigned(repeated)
    return SecondPass(again, assigned(set(above) - set(repeated)) - again)


def assigned(cells: Iterable[str]) -> set[str]:
    return {name for cell in cells for name in bindings([Block("python", cell)]).replaced}
