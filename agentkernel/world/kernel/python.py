"""Running a block of Python in a namespace, much as a cell would be."""

import ast
import inspect
import linecache
import traceback
from collections.abc import Callable
from functools import lru_cache
from types import CodeType
from typing import Any

from agentkernel.core.store.chunks import digest
from agentkernel.core.text import one_line, shorten
from agentkernel.world.kernel.awaiting import wait_for
from agentkernel.world.kernel.shell import CommandFailed

FILE_PREFIX = "<agent-"
_ESCAPES = "__import__('agentkernel.world.kernel.escapes', fromlist=['']).Escapes(globals())"
_MAX_FRAMES = 5


@lru_cache(maxsize=32)
def parse(code: str) -> ast.Module:
    """The syntax tree of `code`, in which `!command` and `%magic` have become calls on `get_ipython()`.

    All who read the same code share one tree, so it must not be changed.
    """
    return _fresh_tree(code, "<code>")


def _fresh_tree(code: str, filename: str) -> ast.Module:
    try:
        return ast.parse(code, filename)
    except SyntaxError:
        if "!" not in code and "%" not in code:
            raise
    from IPython.core.inputtransformer2 import TransformerManager

    return ast.parse(TransformerManager().transform_cell(code), filename)


def run(code: str, namespace: dict[str, Any], is_silent: Callable[[], bool]) -> object:
    """Returns the value to show: the last expression's, or the last assignment's if nothing was printed."""
    filename = f"{FILE_PREFIX}{digest(code.encode())[:8]}>"
    linecache.cache[filename] = (len(code), None, (code + "\n").splitlines(keepends=True), filename)
    tree = _fresh_tree(code, filename)
    if any(word in code for word in ("except", "exit", "quit", "!", "%", "get_ipython")):
        tree = ast.fix_missing_locations(_Safeguards().visit(tree))
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
        statements, expression = _compile(tree, filename), _compile(ast.Expression(last.value), filename)
        _evaluate(statements, namespace)
        value = _evaluate(expression, namespace)
        return None if code.rstrip().endswith(";") else value
    _evaluate(_compile(tree, filename), namespace)
    # Small models often compute the answer and forget to print it.
    if isinstance(last, ast.Assign) and isinstance(last.targets[0], ast.Name) and is_silent():
        return namespace.get(last.targets[0].id)
    return None


def failed_at(error: BaseException) -> int | None:
    """The line of the block's own top level at which it stopped."""
    frames = traceback.walk_tb(error.__traceback__)
    return next((line for frame, line in frames if frame.f_code.co_filename.startswith(FILE_PREFIX)), None)


def explain(error: BaseException) -> tuple[str, str]:
    """The error in a line, and a traceback of the code's own frames."""
    if isinstance(error, CommandFailed):
        return str(error), str(error)
    ending = "".join(traceback.format_exception_only(error)).rstrip()
    frames = [
        f"  line {frame.lineno}{'' if frame.name == '<module>' else ', in ' + frame.name}: {frame.line}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(FILE_PREFIX)
    ]
    if isinstance(error, SyntaxError) and (error.filename or "").startswith(FILE_PREFIX):
        frames.append(
            f"  line {error.lineno}: {linecache.getline(error.filename or '', error.lineno or 0).strip()}"
        )
        ending = f"{type(error).__name__}: {error.msg}"
    lines = ["Traceback:", *frames[-_MAX_FRAMES:], shorten(ending, 2000)]
    return one_line(ending, 300), "\n".join(lines)


class _Safeguards(ast.NodeTransformer):
    """Keeps code from ending the kernel, swallowing an interrupt, or leaving its namespace by a magic."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node.func:
            case ast.Name("exit" | "quit"):
                node.func = _expression("__import__('sys').exit", node)
            case ast.Name("get_ipython"):
                return _expression(_ESCAPES, node)
        return node

    def visit_Try(self, node: ast.Try) -> ast.AST:
        self.generic_visit(node)
        if node.handlers:
            node.handlers.insert(
                0, ast.ExceptHandler(_expression("KeyboardInterrupt", node), body=[ast.Raise()])
            )
        return node


def _expression(source: str, place: ast.AST) -> ast.expr:
    expression = ast.parse(source, mode="eval").body
    for node in ast.walk(expression):
        ast.copy_location(node, place)
    return expression


def _compile(tree: ast.Module | ast.Expression, filename: str) -> CodeType:
    mode = "exec" if isinstance(tree, ast.Module) else "eval"
    code: CodeType = compile(tree, filename, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code


def _evaluate(code: CodeType, namespace: dict[str, Any]) -> object:
    value = eval(code, namespace)
    return wait_for(value) if code.co_flags & inspect.CO_COROUTINE else value
