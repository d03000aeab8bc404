"""Which names a block of Python reads, and which it overwrites without reading."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field

from agentkernel.models.parsing import Block
from agentkernel.world.kernel.python import parse

Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef
Loop = ast.For | ast.AsyncFor | ast.While
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass
class Bindings:
    read: set[str] = field(default_factory=set)
    """Read before the code bound them."""
    replaced: set[str] = field(default_factory=set)
    """Bound before the code read them."""


def bindings(blocks: Sequence[Block]) -> Bindings:
    found = Bindings()
    for block in blocks:
        try:
            if block.language == "python":
                _walk(parse(block.code), found, frozenset())
        except (SyntaxError, ValueError, RecursionError):
            break  # running it will say so
    return found


def unfinished(code: str, line: int) -> set[str]:
    """The names that the statement at `line` was to bind or fill. A loop counts as one statement."""
    statement: ast.AST = parse(code)
    while not isinstance(statement, Loop) and (inner := _statement_at(statement, line)):
        statement = inner
    if not isinstance(statement, Loop) and hasattr(statement, "body"):
        return set()  # its condition failed, or the end of a `with`
    names = set()
    for node in ast.walk(statement):
        match node:
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                names.add(_root(node))
            case ast.Expr(ast.Call(ast.Attribute(owner))) if isinstance(statement, Loop):
                names.add(_root(owner))
    return names - {""}


def _statement_at(parent: ast.AST, line: int) -> ast.AST | None:
    children = (
        child for child in ast.iter_child_nodes(parent) if isinstance(child, ast.stmt | ast.ExceptHandler)
    )
    within = [child for child in children if child.lineno <= line <= (child.end_lineno or line)]
    return within[-1] if within else None


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _walk(node: ast.AST, found: Bindings, local: frozenset[str]) -> None:
    """Visits in the order of evaluation."""
    # Names and constants are most of a tree, and have nothing below them to visit.
    children = [] if isinstance(node, ast.Name | ast.Constant) else list(ast.iter_child_nodes(node))
    match node:
        case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)):
            if name not in local and name not in found.replaced:
                found.read.add(name)
        case ast.Name(name, ast.Store()):
            _bind(name, found, local)
        case ast.alias(name, asname):
            _bind(asname or name.split(".")[0], found, local)
        case ast.AnnAssign(value=None):
            return
        case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.NamedExpr(value=value):
            children.sort(key=lambda child: child is not value)
        case ast.For(iter=source) | ast.AsyncFor(iter=source):
            children.sort(key=lambda child: child is not source)
    if isinstance(node, Comprehension):
        _walk(node.generators[0].iter, found, local)
    if isinstance(node, Scope | Comprehension):
        if name := getattr(node, "name", ""):
            _bind(name, found, local)
        local |= _own_names(node)
    for child in children:
        _walk(child, found, local)


def _bind(name: str, found: Bindings, local: frozenset[str]) -> None:
    if name not in local and name not in found.read:
        found.replaced.add(name)


def _own_names(scope: ast.AST) -> set[str]:
    own, shared = set(), set()
    for node in ast.walk(scope):
        match node:
            case ast.arg(name) | ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                own.add(name)
            case ast.alias(name, asname):
                own.add(asname or name)
            case ast.Global(names):
                shared.update(names)
    return own - shared
