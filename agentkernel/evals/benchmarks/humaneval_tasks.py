"""HumanEval (arXiv 2107.03374): functions to write, checked by tests that the team never sees."""

import ast
import gzip
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.evals.benchmarks.data_files import Overrides, package_folder
from agentkernel.evals.benchmarks.hidden_tests import run_tests
from agentkernel.evals.tasks.task import Task
from agentkernel.grading import Score
from agentkernel.models.base import MalformedReply
from agentkernel.models.parsing import Block, code_blocks
from agentkernel.world.documents.errors import named, parsing

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign)
_UNLABELLED_FENCE = re.compile(r"(?m)^```[ \t]*\n(?=\s*(?:def|from|import) )")
_MAGIC = re.compile(r"(?m)^[%!].*$")


def humaneval(*, prompts: Overrides = None) -> list[Task]:
    """The 164 problems of the `human-eval` package.

    The definition that is tested is the one in the answer, or else in the Coder's latest block that has one.
    Statements that call the function are left out, and one that raises does not undo the others.

    The tests run in a new process with no keys and 4 GB of memory. Under bubblewrap it also has no network,
    none of the user's files and no published solution. Code that waits is ended after 60 seconds.
    """
    path = package_folder("human_eval", "human-eval") / "data" / "HumanEval.jsonl.gz"
    with named(str(path)), parsing("gzip"), gzip.open(path, "rt", encoding="utf-8") as lines:
        problems = [json.loads(line) for line in lines if line.strip()]
    wording = Prompts(prompts)
    return [
        Task(
            problem["task_id"],
            wording.render("humaneval", code=Block("python", problem["prompt"].strip("\n"))),
            scorer=HiddenTests(problem["prompt"], problem["entry_point"], problem["test"]),
        )
        for problem in problems
    ]


@dataclass(frozen=True)
class HiddenTests:
    """Tests the last definition that the team wrote. It is one sample, never the best of several."""

    stub: str = field(repr=False)
    entry_point: str
    tests: str = field(repr=False)

    def __call__(self, run: Run) -> Score:
        texts = [*(step.content for step in run if step.kind == "code"), run.answer or ""]
        blocks = [block for text in texts for block in _blocks(text)]
        defining = [block for block in blocks if any(map(self._defines, block))]
        if not defining:
            return Score(0, details={"outcome": f"{self.entry_point} was not defined"})
        work = [
            ast.unparse(statement)
            for block in blocks
            for statement in block
            if self._is_work(statement, block is defining[-1])
        ]
        return run_tests(self.stub, work, f"{self.tests}\ncheck({self.entry_point})")

    def _defines(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.Assign):
            return any(getattr(target, "id", None) == self.entry_point for target in statement.targets)
        return isinstance(statement, ast.FunctionDef) and statement.name == self.entry_point

    def _is_work(self, statement: ast.stmt, beside_definition: bool) -> bool:
        """Whether the function may need this statement, as opposed to the team's own tests of it."""
        if isinstance(statement, _DEFINITIONS) or self._defines(statement):
            return True
        if any(getattr(node, "id", None) == self.entry_point for node in ast.walk(statement)):
            return False
        return beside_definition or isinstance(statement, _ASSIGNMENTS)


def _blocks(text: str) -> Iterator[list[ast.stmt]]:
    """The statements of each Python block that parses. A text with no fence may be bare code."""
    try:
        blocks = code_blocks(_UNLABELLED_FENCE.sub("```python\n", text))
    except MalformedReply:
        blocks = []
    for code in [block.code for block in blocks if block.language == "python"] or [text]:
        if statements := _parsed(code) or _parsed(_MAGIC.sub("", code)):
            yield statements


def _parsed(code: str) -> list[ast.stmt]:
    with (
        warnings.catch_warnings(action="ignore"),
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
    ):
        return ast.parse(code).body
    return []
