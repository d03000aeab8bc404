"""Reading blocks of code for their effects, before they run."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentkernel.models.parsing import Block
from agentkernel.safety.code import shell
from agentkernel.safety.code.effects import Alter, Effect, Possible, Request, Touch, irreversible
from agentkernel.safety.code.source import calls
from agentkernel.safety.code.source.constants import MAX_ITEMS, Unknown, is_plain
from agentkernel.safety.code.source.values import Thing, Value, Values
from agentkernel.safety.risk import Risk
from agentkernel.world.kernel.bindings import Comprehension, Scope
from agentkernel.world.kernel.python import parse

_Branch = ast.If | ast.IfExp | ast.BoolOp | ast.Match | ast.ExceptHandler


def read(blocks: Sequence[Block], namespace: Mapping[str, Any], folder: Path) -> list[Effect]:
    """What the blocks would do, run in `namespace` with `folder` as the working directory."""
    effects = _read(blocks, Values(namespace, str(folder)))
    if any(map(_is_vague, effects)):
        return _read(blocks, Values(namespace, str(folder), evaluates=True))
    return effects


def _is_vague(effect: Effect) -> bool:
    return isinstance(effect, Possible) or (isinstance(effect, Request) and effect.path is None)


def _read(blocks: Sequence[Block], values: Values) -> list[Effect]:
    reader = _Reader(values)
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
        self._passes = 0
        """How many passes of loops have been read."""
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
                self._forget_constant(owner)
            case ast.Call():
                self._call(node)
            case ast.For():
                self._loop(node, node, node.body)
            case ast.ListComp(item, [only]) | ast.SetComp(item, [only]) | ast.GeneratorExp(item, [only]):
                with self._local_names():
                    self._loop(node, only, [_as_statement(item, only.ifs)])
            case ast.While() | ast.AsyncFor():
                with self._repeated(), self._branch():
                    self._visit_children(node)
            case ast.Try() if any(map(_has_fallback, node.handlers)):
                with self._branch():
                    self._visit_children(node)
            case _ if isinstance(node, Scope | Comprehension):
                with self._repeated():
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
        value, constant = self.values.of(source), Unknown
        with suppress(Unknown):
            constant = self.values.constant(source)
        for target in targets:
            if isinstance(target, ast.Name):
                self._bind(target.id, value)
                if is_plain(constant):
                    self.values.constants[target.id] = constant
            else:
                self.visit(target)

    def _loop(self, node: ast.AST, loop: ast.For | ast.comprehension, body: Sequence[ast.stmt]) -> None:
        """Read the body once for each item if the items are known, and otherwise once for them all."""
        self.visit(loop.iter)
        items, start, passes = self._items(loop.iter), len(self.effects), self._passes
        before = dict(self.values.bound), dict(self.values.constants)
        with self._repeated(), self._branch():
            for part in (loop.target, *body):
                self.visit(part)
        if items is not None and any(map(_is_vague, self.effects[start:])):
            after = self.values.bound, self.values.constants
            self.effects[start:] = [effect for effect in self.effects[start:] if isinstance(effect, Alter)]
            (self.values.bound, self.values.constants), self._passes = before, passes + len(items)
            with self._branch(), self._possible(any(isinstance(each, ast.Break) for each in ast.walk(node))):
                for item in items:
                    self._unpack(loop.target, item)
                    self._pass(body)
            self.values.bound, self.values.constants = after
        with self._branch():
            for statement in getattr(node, "orelse", ()):
                self.visit(statement)

    def _items(self, source: ast.expr) -> list[Any] | None:
        with suppress(Unknown, TypeError):
            items = list(self.values.constant(source))
            return items if self._passes + len(items) <= MAX_ITEMS and is_plain(items) else None
        return None

    def _unpack(self, target: ast.expr, item: Any) -> None:
        if isinstance(target, ast.Name):
            self.values.bound[target.id] = item if isinstance(item, str | Path) else Thing()
            self.values.constants[target.id] = item
        elif (
            isinstance(target, ast.Tuple) and isinstance(item, list | tuple) and len(item) == len(target.elts)
        ):
            for inner, part in zip(target.elts, item, strict=True):
                self._unpack(inner, part)
        else:
            self.visit(target)

    def _pass(self, body: Sequence[ast.stmt]) -> bool:
        """Read one pass of a loop, taking only the branches that it would. False after a `continue`."""
        for position, statement in enumerate(body):
            if isinstance(statement, ast.Continue | ast.Break):
                return False
            if isinstance(statement, ast.If):
                with suppress(Unknown):
                    if self._pass(
                        statement.body if self.values.constant(statement.test) else statement.orelse
                    ):
                        continue
                    return False
            inner = list(ast.walk(statement))
            with self._possible(any(isinstance(each, ast.If | ast.IfExp | ast.Match) for each in inner)):
                self.visit(statement)
            if any(isinstance(each, ast.Continue) for each in inner):
                with self._possible(True):
                    return self._pass(body[position + 1 :])
        return True

    @contextmanager
    def _possible(self, applies: bool) -> Iterator[None]:
        """Code that runs for only some of a loop's items. The watch will tell for which."""
        start = len(self.effects)
        yield
        if applies:
            self.effects[start:] = [
                Possible(effect) if isinstance(effect, Touch) and not effect.unseen else effect
                for effect in self.effects[start:]
            ]

    @contextmanager
    def _repeated(self) -> Iterator[None]:
        """Code that may run any number of times."""
        start = len(self.effects)
        yield
        self.effects += [Possible(each) for each in self.effects[start:] if isinstance(each, Request | Risk)]

    def _forget_constant(self, changed: ast.expr) -> None:
        while isinstance(changed, ast.Attribute | ast.Subscript):
            changed = changed.value
        if isinstance(changed, ast.Name):
            self.values.constants[changed.id] = Unknown

    def _bind(self, name: str, value: Value, *, deleting: bool = False) -> None:
        if self._is_global and name in self.values.namespace and name not in self.values.bound:
            self.effects.append(Alter("deletes" if deleting else "replaces", name))
        self.values.bound[name] = value
        self.values.constants.pop(name, None)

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
        if isinstance(node.func, ast.Attribute) and calls.MUTATOR.fullmatch(node.func.attr):  # noqa: SIM102
            if function.library != "os":
                self._forget_constant(node.func.value)
        call = calls.Call(node, function, self.values)
        for effect in calls.effects(call):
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
        with self._local_names():
            for inner in ast.walk(node):
                match inner:
                    case ast.arg(name) | ast.Name(name, ast.Store()):
                        self._bind(name, given.get(name, Thing()))
            with self._branch():
                self._visit_children(node)

    @contextmanager
    def _local_names(self) -> Iterator[None]:
        outer = dict(self.values.bound), dict(self.values.constants), self._is_global
        self._is_global = False
        yield
        self.values.bound, self.values.constants, self._is_global = outer

    @contextmanager
    def _branch(self) -> Iterator[None]:
        """Code that may not run. A path that it sets is unknown afterwards."""
        values, was_certain = self.values, self._is_certain
        bound, constants, folder = dict(values.bound), dict(values.constants), values.folder
        self._is_certain = False
        yield
        self._is_certain = was_certain
        for name, value in values.bound.items():
            if not isinstance(value, Thing) and bound.get(name) != value:
                values.bound[name] = Thing()
        for name, constant in values.constants.items():
            if constants.get(name, Unknown) is not constant:
                values.constants[name] = Unknown
        if values.folder != folder:
            values.folder = None


def _as_statement(item: ast.expr, conditions: Sequence[ast.expr]) -> ast.stmt:
    """A comprehension's item, as the body of the loop that would do the same."""
    return ast.If(conditions[0], [_as_statement(item, conditions[1:])], []) if conditions else ast.Expr(item)


def _has_fallback(handler: ast.ExceptHandler) -> bool:
    """Whether it may get the work done in another way, rather than only report the error."""
    called = (ast.unparse(node.func) for node in ast.walk(handler) if isinstance(node, ast.Call))
    return any(word in name for name in called for word in (".to_", "save", "write", "open", "dump"))
