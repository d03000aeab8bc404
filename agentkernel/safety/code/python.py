"""Reading blocks of code for their effects, before they run."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentkernel.models.parsing import Block
from agentkernel.safety.code import calls, shell, sql_calls
from agentkernel.safety.code.effects import Alter, Effect, Touch, irreversible
from agentkernel.safety.code.values import Thing, Value, Values
from agentkernel.safety.risk import Risk
from agentkernel.world.kernel.bindings import Comprehension, Scope
from agentkernel.world.kernel.python import parse

_Branch = ast.If | ast.IfExp | ast.BoolOp | ast.For | ast.AsyncFor | ast.While | ast.Match | ast.ExceptHandler


def read(blocks: Sequence[Block], namespace: Mapping[str, Any], folder: Path) -> list[Effect]:
    """What the blocks would do, run in `namespace` with `folder` as the working directory."""
    reader = _Reader(Values(namespace, str(folder)))
    try:
        for block in blocks:
            if block.language == "sh":
                reader.effects += shell.read(block.code, reader.values.folder, stops=True)
            else:
                reader.visit(parse(block.code))
    except (SyntaxError, ValueError):
        pass  # running it will say so, and stop there
    except RecursionError:
        reader.effects.append(irreversible("is nested too deeply to be checked"))
    return reader.effects


class _Reader:
    """Visits in the order of evaluation, so that a name has the value that it was last given."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self.effects: list[Effect] = []
        self._is_certain = True
        self._is_global = True
        self._may_have_left = False
        self._functions: dict[str, ast.FunctionDef] = {}

    def visit(self, node: ast.AST) -> None:
        match node:
            case ast.Constant() | ast.Name(ctx=ast.Load()) | ast.Load() | ast.AnnAssign(value=None):
                pass
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Assign(targets, value):
                self._assign(targets, value)
            case ast.AnnAssign(target, value=value) | ast.NamedExpr(target, value) if value:
                self._assign([target], value)
            case ast.withitem(value, target) if target:
                self._assign([target], value)
            case ast.Name(name, context):
                self._bind(name, Thing(), deleting=isinstance(context, ast.Del))
            case ast.Attribute(owner, ctx=ast.Store() | ast.Del()) | ast.Subscript(
                owner, ctx=ast.Store() | ast.Del()
            ):
                self._visit_children(node)
                self._change(self.values.of(owner))
            case ast.Call():
                self._call(node)
            case ast.Try() if any(map(_has_fallback, node.handlers)):
                with self._branch():
                    self._visit_children(node)
            case _ if isinstance(node, Scope | Comprehension):
                self._scope(node, {})
                if name := getattr(node, "name", ""):
                    self._bind(name, Thing())
                if isinstance(node, ast.FunctionDef):
                    self._functions[name] = node
            case _ if isinstance(node, _Branch):
                with self._branch():
                    self._visit_children(node)
            case _:
                self._visit_children(node)

    def _visit_children(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            self.visit(child)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                self.values.bound[alias.asname or alias.name] = Thing(f"{node.module}.{alias.name}")
            else:
                package = alias.name.partition(".")[0]
                self.values.bound[alias.asname or package] = Thing(alias.name if alias.asname else package)

    def _assign(self, targets: Sequence[ast.expr], source: ast.expr) -> None:
        self.visit(source)
        value = self.values.of(source)
        for target in targets:
            if isinstance(target, ast.Name):
                self._bind(target.id, value)
            else:
                self.visit(target)

    def _bind(self, name: str, value: Value, *, deleting: bool = False) -> None:
        if self._is_global and name in self.values.namespace and name not in self.values.bound:
            self.effects.append(Alter("deletes" if deleting else "replaces", name))
        self.values.bound[name] = value

    def _change(self, owner: Value) -> None:
        if isinstance(owner, Thing) and owner.variable:
            self.effects.append(Alter("changes", owner.variable))
        elif owner == Thing("os.environ"):
            self.effects.append(Risk("effort", "changes the environment's variables"))

    def _call(self, node: ast.Call) -> None:
        self._visit_children(node)
        if isinstance(node.func, ast.Name) and node.func.id in self._functions:
            self._follow(node, self._functions.pop(node.func.id))
        if not isinstance(function := self.values.of(node.func), Thing):
            return
        self._may_have_left |= function.name in ("exit", "quit", "sys.exit", "SystemExit")
        call = calls.Call(node, function, self.values)
        for effect in [*calls.effects(call), *sql_calls.effects(call)]:
            if isinstance(effect, Touch) and (self._may_have_left or not self._is_certain):
                effect = replace(effect, expected=False)
            self.effects.append(effect)

    def _follow(self, call: ast.Call, function: ast.FunctionDef) -> None:
        """Read the code's own function again if it is given one of the user's variables."""
        names = [parameter.arg for parameter in function.args.args]
        given = dict(zip(names, call.args, strict=False)) | {
            str(item.arg): item.value for item in call.keywords
        }
        values = {name: self.values.of(node) for name, node in given.items()}
        if any(isinstance(value, Thing) and value.variable for value in values.values()):
            self._scope(function, values)
        self._functions[function.name] = function  # only now, or recursion would be followed for ever

    def _scope(self, node: ast.AST, given: Mapping[str, Value]) -> None:
        outer, was_global = dict(self.values.bound), self._is_global
        self._is_global = False
        for inner in ast.walk(node):
            match inner:
                case ast.arg(name) | ast.Name(name, ast.Store()):
                    self.values.bound[name] = given.get(name, Thing())
        with self._branch():
            self._visit_children(node)
        self.values.bound, self._is_global = outer, was_global

    @contextmanager
    def _branch(self) -> Iterator[None]:
        """Code that may not run. A path that it sets is unknown afterwards."""
        values, was_certain = self.values, self._is_certain
        bound, folder = dict(values.bound), values.folder
        self._is_certain = False
        yield
        self._is_certain = was_certain
        for name, value in values.bound.items():
            if not isinstance(value, Thing) and bound.get(name) != value:
                values.bound[name] = Thing()
        if values.folder != folder:
            values.folder = None


def _has_fallback(handler: ast.ExceptHandler) -> bool:
    """Whether it may get the work done in another way, rather than only report the error."""
    called = (ast.unparse(node.func) for node in ast.walk(handler) if isinstance(node, ast.Call))
    return any(word in name for name in called for word in (".to_", "save", "write", "open", "dump"))
