"""The code cells of a lesson as it is saved, and the names that each defines and uses."""

import ast
import json
import re
import textwrap
from dataclasses import dataclass

from IPython.core.inputtransformer2 import TransformerManager

from course.folders import NOTEBOOKS

_QUOTED_LINES = 4
_AGENT_RESULT = re.compile(r"^\s*%%?agent\b.*--as[ =](\w+)", re.MULTILINE)
_AGENT_INPUT = re.compile(r"--(?:fork|team|run|continue|share)[ =](\w+)")


@dataclass(frozen=True)
class Cell:
    source: str
    id: str | None = None
    heading: str = ""
    is_exercise: bool = False

    @property
    def defines(self) -> set[str]:
        names = set(_AGENT_RESULT.findall(self.source))
        for node in self._nodes():
            match node:
                case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                    names.add(name)
                case ast.alias(name, alias):
                    names.add(alias or name.partition(".")[0])
        return names

    @property
    def uses(self) -> set[str]:
        names = {node.id for node in self._nodes() if isinstance(node, ast.Name)}
        return names | set(_AGENT_INPUT.findall(self.source))

    def asks_for(self, name: str) -> bool:
        """Whether this is a task for the team that mentions `name`, so that the team's code may define it."""
        flags, _, task = self.source.partition("\n")
        return flags.startswith("%%agent") and name in re.findall(r"\w+", task) and name not in self.defines

    def quoted(self) -> str:
        """Where the cell is and how it begins, to end a sentence with."""
        lines = [line for line in self.source.splitlines() if line.strip()]
        beginning = "\n".join(lines[:_QUOTED_LINES] + ["..."] * (len(lines) > _QUOTED_LINES))
        where = f'under "{self.heading}"' if self.heading else "at the top of the lesson"
        return f"this cell, {where}:\n\n{textwrap.indent(beginning, '    ')}"

    def _nodes(self) -> list[ast.AST]:
        try:
            return list(ast.walk(ast.parse(TransformerManager().transform_cell(self.source))))
        except (SyntaxError, ValueError):
            return []


def code_cells(lesson: str) -> list[Cell]:
    cells, heading = [], ""
    for cell in json.loads((NOTEBOOKS / f"{lesson}.ipynb").read_bytes())["cells"]:
        source = "".join(cell["source"]).strip()
        if cell["cell_type"] == "code":
            is_exercise = "exercise" in cell["metadata"].get("tags", ())
            cells.append(Cell(source, cell.get("id"), heading, is_exercise))
        else:
            heading = [heading, *re.findall(r"(?m)^## (.+)", source)][-1]
    return cells
