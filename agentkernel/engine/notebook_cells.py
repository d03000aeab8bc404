"""The cells around a task, as a model is shown them: what fits, nearest first, in the notebook's order."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from agentkernel.core.errors import UsageError
from agentkernel.core.text import fit, tokens
from agentkernel.engine.place import Exchange, key_of
from agentkernel.models.parsing import Block
from agentkernel.world.executions import is_agent_cell
from agentkernel.world.kernel import Share, cell_text
from agentkernel.world.kernel.document import Cell, Document

_OURS = ("%agent", "%load_ext", "%reload_ext")
_ORIGINS = {
    "open": "from the open document",
    "saved": "from the saved file, with what has run since",
    "history": "from the kernel's history, which has no Markdown and no cell that has not run",
}
_CITED = re.compile(
    r"(?i)(?:\bcells?|\b(?:in|out) ?(?=\[))\s*#?\[?"
    r"(\d{1,6}(?:(?:\]?\s*(?:[,\u2013-]|and|to)\s*\[?){1,2}\d{1,6})*)"
)
_RANGE = re.compile(r"(\d+)(?:\]?\s*(?:[\u2013-]|to)\s*\[?(\d+))?")
_CUT = "characters left out"
_COUNT = re.compile(r"^(Cell \d+) \(In \[\d+\]\)")
_MAX_RANGE = 1000
_MIN_CELL = 40  # tokens, below which a shortened cell says nothing
_SMALL_ROOM = 600  # tokens, below which cells under the task are sent only if it cites them
_FAR_OUTPUT = 400


class NotebookCells:
    """`is_private(names)` says whether printing one of those variables could show a credential."""

    def __init__(
        self,
        document: Document,
        conversation: Sequence[Exchange],
        share: Share,
        task: str,
        is_private: Callable[[set[str]], bool],
        with_below: bool,
    ) -> None:
        self.document = document
        self._share = share
        self._task = task
        self._is_private = is_private
        self._with_below = with_below and share.max_cells is None
        self._position = len(document.cells) if document.position is None else document.position
        self.conversation = conversation if share.cells else ()

    @cached_property
    def above(self) -> list[int]:
        """The indexes of the user's own cells above the task that may be sent, nearest first."""
        return self._users(reversed(range(self._position)))[: self._share.max_cells]

    @cached_property
    def below(self) -> list[int]:
        return self._users(range(self._position + 1, len(self.document.cells))) if self._with_below else []

    @cached_property
    def cited(self) -> list[int]:
        """Those that the task gives a number of, which may be a position or an execution count."""
        wanted = {number for found in _CITED.findall(self._task) for number in numbers_in(found)}
        cells, numbers = self.document.cells, self.document.numbers
        return [i for i in (*self.above, *self.below) if wanted & {numbers[i], cells[i].count}]

    def text(self, limit: int, failed: int | None = None) -> str:
        """The cell at the index `failed` is shown elsewhere, with its traceback."""
        if not (self.above or self.below or self.conversation):
            return ""
        title = f"The notebook's cells, {_ORIGINS[self.document.origin]}:" if self.document.cells else ""
        room = limit - tokens(title) - 60
        shown: dict[int, str] = {}

        def cell(index: int, most: int) -> str:
            if index == failed:
                return f"{self.label(index)} failed, and is shown further on."
            is_near = index in self.cited or index in self.above[:2]
            return self._cell(index, most, most // 2 if is_near else min(most // 2, _FAR_OUTPUT))

        def take(indexes: Iterable[int], render: Callable[..., str], total: int, first: int) -> None:
            nonlocal room
            most = first
            for index in (index for index in indexes if index not in shown):
                if (left := min(total, room)) < _MIN_CELL:
                    break
                text = render(index, min(most, left))
                if shown and left < _MIN_CELL * 3 and _CUT in text:
                    break
                shown[index] = text
                size = tokens(shown[index]) + 2
                total, room, most = total - size, room - size, max(first // 2, _MIN_CELL * 2)

        share = max(room, 0)
        take(self.cited, cell, share * 2 // 3, share * 2 // 3)
        take(reversed(self.exchanges), self._exchange, share * 2 // 3, share // 2)
        take(self.above[:1], cell, room, room * 3 // 4 if self.above[1:] else room)
        take(self.below if share > _SMALL_ROOM else (), cell, min(room // 6, _SMALL_ROOM), _SMALL_ROOM // 2)
        take(self.above, cell, room, share // 2)
        take(reversed(self.exchanges), self._exchange, room, share // 2)
        take(self.below if share > _SMALL_ROOM else (), cell, room, share // 2)
        if self.document.position is not None:
            shown[self._position] = f"{self.label(self._position)} holds the task."
        is_partial = any(index not in shown for index in (*self.above, *self.below, *self.exchanges))
        can_read = self._share.max_cells is None and self.document.cells
        is_cut = any(_CUT in text for text in shown.values())
        hint = "Not all is shown. A python block with the line `%agent cell 2 5-7` prints those cells."
        parts = [
            title,
            *(shown[i] for i in sorted(shown)),
            hint if can_read and (is_partial or is_cut) else "",
        ]
        return "\n\n".join(filter(None, parts))

    def read(self, numbers: str, limit: int) -> str:
        """The cells with these numbers, such as `2 5-7`."""
        if not (wanted := numbers_in(numbers)):
            raise UsageError("Give the numbers of the cells, as in %agent cell 2 5-7.")
        allowed = {*self.above, *self.below}
        texts = []
        for index in (index for index, number in enumerate(self.document.numbers) if number in wanted):
            if index in allowed:
                texts.append(self._cell(index, limit, limit // 2))
            elif index in self.exchanges:
                texts.append(self._exchange(index, limit))
            else:
                texts.append(f"{self.label(index)} is empty, or is not shared.")
        last = max(self.document.numbers, default=0)
        # An execution count would make the output differ each time that the notebook is run.
        return (
            "\n\n".join(_COUNT.sub(r"\1", text) for text in texts)
            or f"There is no cell {numbers.strip()}. The last is {last}."
        )

    def label(self, index: int) -> str:
        cell = self.document.cells[index]
        count = f"In [{cell.count}]" if cell.count else ""
        if self.document.origin == "history":
            return count or "A cell"
        return f"Cell {index + 1}" + (f" ({count})" if count else "")

    def shows_output(self, cell: Cell, output: str) -> bool:
        if not self._share.outputs or cell_text.is_about_credentials(cell.source, output):
            return False
        return not self._is_private(cell_text.words(cell.source))

    def _users(self, indexes: Iterable[int]) -> list[int]:
        return [index for index in indexes if is_users(self.document.cells[index])]

    @cached_property
    def exchanges(self) -> dict[int, Exchange]:
        """By the index of their cells, in order. One whose cell is not at hand comes before all."""
        cells = self.document.cells
        free = [(i, key_of(cells[i])) for i in range(self._position) if is_agent_cell(cells[i].source)]
        found: dict[int, Exchange] = {}
        for back, exchange in enumerate(reversed(self.conversation), 1):
            index = next((i for i, key in reversed(free) if key == exchange.cell and i not in found), -back)
            found[index] = exchange
        return dict(sorted(found.items()))

    def _exchange(self, index: int, limit: int) -> str:
        exchange = self.exchanges[index]
        asked = f"{self.label(index)} asked" if index >= 0 else "Earlier, the user asked"
        task = f"{asked}: {fit(exchange.task, limit // 3)}"
        answer = f"The answer was: {fit(exchange.answer, limit // 3)}" * bool(
            exchange.answer and self._share.outputs
        )
        room = limit - tokens(task + answer + exchange.note) - 16
        code = f"This code ran for it:\n{Block('python', fit(exchange.code, room))}" if exchange.code else ""
        return "\n".join(filter(None, [task, code, answer, exchange.note]))

    def _cell(self, index: int, limit: int, output_limit: int) -> str:
        cell = self.document.cells[index]
        head = ", ".join(filter(None, [self.label(index), self._remark(cell)])) + ":"
        output = cell_text.output_text(cell.outputs, self._share.error and not _failure(cell))
        if self._share.error and (failure := _failure(cell)):
            output = f"{output}\n{failure}".strip()
        source = cell_text.source_text(cell)
        if output and self.shows_output(cell, output):
            output_limit = min(output_limit, max(limit - tokens(head + source) - 20, limit // 4))
            output = f"Its output:\n{fit(cell_text.prose_text(output, cell.source), output_limit)}"
        elif output:
            output = "Its output is withheld."
        source = fit(source, limit - tokens(head + output) - 10)
        body = str(Block("python" if cell.kind == "code" else cell.kind, source))
        return "\n".join(filter(None, [head, body, output]))

    def _remark(self, cell: Cell) -> str:
        """What keeps a copy that is behind or ahead of the kernel from misleading."""
        if cell.kind != "code":
            return ""
        if not cell.is_placed:
            return "not saved yet, so its number is a guess"
        if cell.execution is None:
            return "not run in this kernel" + ", so its output is an old one" * bool(cell.outputs)
        return "edited since it ran" if cell.execution.source != cell.source.strip() else ""


def is_users(cell: Cell) -> bool:
    """Whether it holds something other than our own magics."""
    lines = cell.source.strip().splitlines()
    return not is_agent_cell(cell.source) and not all(line.startswith(_OURS) for line in lines)


def numbers_in(text: str) -> set[int]:
    spans = ((int(first[:9]), int((last or first)[:9])) for first, last in _RANGE.findall(text))
    return {number for first, last in spans for number in range(first, min(last, first + _MAX_RANGE) + 1)}


def _failure(cell: Cell) -> str:
    return cell.execution.failure.error if cell.execution and cell.execution.failure else ""
