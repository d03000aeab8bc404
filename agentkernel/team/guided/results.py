"""What a try at a request came to: whether it falls short, and whether two tries agree."""

import ast
import calendar
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from agentkernel.agents.coder import is_long
from agentkernel.agents.details import NO_OUTPUT
from agentkernel.core.figures import figures
from agentkernel.core.step import Change, Step
from agentkernel.models.parsing import code_blocks
from agentkernel.team.context import TeamContext
from agentkernel.team.guided import hints
from agentkernel.team.guided.intent import Intent
from agentkernel.world.kernel import Kernel
from agentkernel.world.kernel.python import parse
from agentkernel.world.kernel.values import mentions

_EMPTY = re.compile(
    r"(?i)^Empty DataFrame|^Series\(\[\]|\A[^\n]*(?:\b(?:nan|nat|inf|none)\b%?|\[\])\W*\Z", re.MULTILINE
)
_VALUE = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?|[^\W\d]\w*")
_PANDAS_FOOTER = re.compile(r"(?m)^(?:Name|Freq|Length|dtype): .*|np\.\w+")
_WARNING = re.compile(r"(?m)^\S+:\d+: \w*(?:Warning|Error): .*\n?(?:See http.*\n?)?(?:  \S.*\n?)?")
_GIVEN_NUMBER = re.compile(
    r"(?<![\w.,/:-])-?(\d{2,}(?:\.\d+)?|\d\.\d+|(?<=-)\d)(?![\w%/:-]|[.,]\d| ?percent)"
)
_TWICE_A_PERCENTAGE = re.compile(
    r"\{[^{}]*\b100\b[^{}]*:[\d.,]*%\}|(\w+) = .*\* ?100\b(?s:.*)\{\1:[\d.,]*%\}"
)
_MAX_VALUES = 400
_MAX_LINES_OF_A_NUMBER = 4


@dataclass(frozen=True)
class Result:
    code: str
    """The Coder's reply."""
    output: str
    products: dict[str, str | None]
    """A fingerprint of each variable and file that the request is for, `None` if it was deleted."""
    has_figure: bool = False

    @classmethod
    def of(cls, run: TeamContext, code: str, step: Step, kernel: Kernel) -> "Result":
        """`step` ran `code` in `kernel`."""
        variables = {name: kernel.fingerprint(name) for name in _products(run, code, step.changes)}
        files = {change.name: change.new for change in step.changes if change.what == "file" and change.new}
        output = "" if step.content == NO_OUTPUT else _WARNING.sub("", step.content).strip("\n")
        return cls(code, output, variables | files, bool(figures(step.outputs)))

    @property
    def is_empty(self) -> bool:
        return not self.products and bool(_EMPTY.search(self.output))

    @property
    def month(self) -> str | None:
        """The month's name, if the output is one, be it as 7, 2024-07 or July."""
        found = re.fullmatch(r"(?:\d{4}-)?(0?[1-9]|1[0-2])", self.output)
        if found and re.search(r"month|'M'", self.code):
            return calendar.month_name[int(found[1])]
        return self.output if self.output in calendar.month_name[1:] else None

    def agrees_with(self, other: "Result") -> bool:
        """Rounding, labels, a share as a percentage and more detail around the same values do not count."""
        if self.products or other.products:
            return self.products == other.products
        if self.month and self.month == other.month:
            return self.output == other.output or not all("-" in each.output for each in (self, other))
        few, many = sorted((self.values, other.values), key=len)
        if len(many) > 4 * len(few) + 4:  # a whole table holds any answer
            return False
        rest = iter(many)
        return bool(few) and all(any(is_same(value, each) for each in rest) for value in few)

    @property
    def values(self) -> list[str]:
        """The output's words and numbers, in lower case and without the labels that the code gave them."""
        found = _VALUE.findall(_PANDAS_FOOTER.sub("", self.output).lower())[:_MAX_VALUES]
        labels = set(_VALUE.findall(_labels(self.code).lower()))
        return [value for value in found if value not in labels] or found


def shortfall(run: TeamContext, intent: Intent, result: Result) -> str:
    """What is plainly missing, as an instruction to the Coder, or nothing."""
    if intent.figure and not result.has_figure:
        return "No figure was drawn. Draw it."
    for name in intent.names:
        if name not in result.products and not run.kernel.holds(name):
            return f"There is no variable {name} yet. Assign the result to {name}."
        if name not in result.products and not (intent.fix or mentions(result.code, name)):
            return f"The variable {name} is unchanged. Assign the result to {name}."
    if intent.edit and not result.products:
        return (
            "The table is unchanged. Assign the result back to the table or its column, without inplace=True."
        )
    if result.is_empty and not intent.fix:
        return "The result is empty. Check the spelling and the types of the values, and drop missing ones."
    if _TWICE_A_PERCENTAGE.search(result.code):
        return "A percentage is multiplied by 100 twice. Print it with round(), and no % format."
    given = [] if intent.fix or is_long(run.state.task) else _GIVEN_NUMBER.finditer(run.state.task)
    if unused := [found[0] for found in given if found[1] not in result.code]:
        return f"The code does not use the task's {unused[0]}. Take it into account."
    if not (result.output or result.products or intent.fix) and (intent.form or "?" in run.state.task):
        return "Nothing was printed. Print the result."
    if intent.number and not result.products and result.output.count("\n") > _MAX_LINES_OF_A_NUMBER:
        return "The result is a table, and the task asks for one number. Print that number."
    is_checked = not (intent.fix or is_long(run.state.task))
    return hints.for_result(run, result.code, result.output) if is_checked else ""


def normalized(reply: str) -> str:
    """A reply's code without its comments and layout."""
    trees = _trees(reply)
    return "\n".join(map(ast.dump, trees)) if trees else reply.strip()


def _products(run: TeamContext, code: str, changes: Sequence[Change]) -> Iterable[str]:
    intent, said = Intent.of(run), "\n".join(run.state.requests[-2:])
    changed = [
        change
        for change in changes
        if change.what == "variable" and change.new and change.name.isidentifier()
    ]
    if intent.names:
        return [change.name for change in changed if change.name in intent.names]
    if intent.edit:
        edited = [change.name for change in changed if change.old or _is_target(said, change.name)]
        return edited + [change.name for change in changes if not change.new and mentions(said, change.name)]
    if intent.form or _shows_something(code) or "?" in run.state.task:
        return []
    tables = [change for change in changed if run.kernel.is_table(change.name)]
    return [each.name for each in tables if mentions(said, each.name) or (each.old and not intent.question)]


def _is_target(request: str, name: str) -> bool:
    return bool(re.search(rf"\b(?:as|in|into|to) \W?{name}\b", request))


def _shows_something(reply: str) -> bool:
    return any(tree.body and isinstance(tree.body[-1], ast.Expr) for tree in _trees(reply))


def _labels(reply: str) -> str:
    """The fixed text in the code's `print` calls."""
    texts = []
    for node in (node for tree in _trees(reply) for node in ast.walk(tree)):
        match node:
            case ast.Call(ast.Name("print"), arguments):
                parts = [part for each in arguments for part in getattr(each, "values", [each])]
                texts += [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    return " ".join(texts)


def _trees(reply: str) -> list[ast.Module]:
    with suppress(SyntaxError, ValueError, RecursionError):
        return [parse(block.code) for block in code_blocks(reply) if block.language == "python"]
    return []


def is_same(first: str, second: str) -> bool:
    """Whether two words, or two numbers up to rounding and a percentage's factor, are the same."""
    with suppress(ArithmeticError):
        a, b = (Decimal(value.replace(",", "")) for value in (first, second))
        if a.is_finite() and b.is_finite():
            pairs = [(a, b), (a.scaleb(2), b), (a, b.scaleb(2))] if "." in first + second else [(a, b)]
            return any(abs(x - y) <= min(max(_half_step(x), _half_step(y)), abs(x) / 50) for x, y in pairs)
    return first == second


def _half_step(number: Decimal) -> Decimal:
    return Decimal("0.51").scaleb(max(int(number.as_tuple().exponent), number.adjusted() - 8))
