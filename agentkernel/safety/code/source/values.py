"""What an expression stands for, as far as that can be told without running any of the code."""

import ast
import builtins
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path, PosixPath, WindowsPath
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from agentkernel.safety.code.source.constants import Unknown, evaluate, guarded

_LONGEST_TEXT = 100_000
_COMPUTED = ast.Attribute | ast.BinOp | ast.Call | ast.IfExp | ast.JoinedStr | ast.Subscript
_SAME_MODULE = {"posix": "os", "nt": "os", "posixpath": "os.path", "ntpath": "os.path", "_io": "io"}


@dataclass(frozen=True)
class Thing:
    """Something known only by where it came from: `os.remove`, `requests.Session().post`."""

    name: str = "?"
    source: str | None = None
    """The first text that went into making it, such as a server's address."""
    variable: str | None = None
    """The variable that it is, or is part of."""

    @property
    def library(self) -> str:
        return self.name.partition(".")[0]


Value = str | Path | Thing | list["Value"]


def text(value: Value | None) -> str | None:
    return str(value) if isinstance(value, str | Path) else None


class Values:
    def __init__(self, namespace: Mapping[str, Any], folder: str, *, evaluates: bool = False) -> None:
        self.namespace = namespace
        self.folder: str | None = folder
        """The working directory, while it is known."""
        self.bound: dict[str, Value] = {}
        self.constants: dict[str, Any] = {}
        """The plain data that the code has bound to names. `Unknown` marks what it has changed in place."""
        self._live_constants: dict[str, Any] = {}
        self.evaluates = evaluates
        """Whether to work out lists and list folders, which is slower."""

    def constant(self, node: ast.expr) -> Any:
        """The plain data that `node` stands for. Raises `Unknown`."""
        if not self.evaluates or self.folder is None:
            raise Unknown
        return evaluate(node, self._lookup, self.folder)

    def of(self, node: ast.AST | None) -> Value:
        value = self._traced(node)
        if self.evaluates and isinstance(value, Thing) and isinstance(node, _COMPUTED):
            with suppress(Unknown):
                if isinstance(constant := self.constant(node), str | Path):
                    return constant
        return value

    def _lookup(self, name: str) -> Any:
        if name in self.constants:
            if self.constants[name] is Unknown:
                raise Unknown
            return self.constants[name]
        if name not in self.bound:
            if name not in self._live_constants:
                live = self.namespace[name] if name in self.namespace else getattr(builtins, name)
                self._live_constants[name] = guarded(live)
            return self._live_constants[name]
        if isinstance(bound := self.bound[name], str | Path):
            return bound
        if not isinstance(bound, Thing) or bound.library not in ("os", "glob", "pathlib"):
            raise Unknown
        library, *members = bound.name.split(".")
        return guarded(reduce(getattr, members, sys.modules[library]))

    def _traced(self, node: ast.AST | None) -> Value:
        match node:
            case ast.Constant(str(constant)):
                return constant
            case ast.Name(name):
                return self.bound[name] if name in self.bound else self._live(name)
            case ast.List(items) | ast.Tuple(items):
                return [self.of(item) for item in items]
            case ast.JoinedStr(parts):
                return _joined([self.of(part) for part in parts])
            case ast.FormattedValue(inner, -1, None):
                return self.of(inner)
            case ast.BinOp(left, ast.Add(), right):
                return _joined([self.of(left), self.of(right)])
            case ast.BinOp(left, ast.Div(), right):
                folder, base = self.of(left), text(self.of(right))
                return folder / base if isinstance(folder, Path) and base else Thing()
            case ast.Attribute(owner, attribute):
                return _attribute(self.of(owner), attribute)
            case ast.Subscript(owner) if isinstance(whole := self.of(owner), Thing):
                return replace(whole, name=f"{whole.name}[]")
            case ast.Call():
                return self._result(node)
        return Thing()

    def _live(self, name: str) -> Value:
        if name not in self.namespace:
            return Thing(name)  # a builtin, or a module that the code forgot to import
        value = self.namespace[name]
        kind = type(value)
        if kind in (str, PosixPath, WindowsPath):
            return value  # type: ignore[no-any-return]
        if kind is ModuleType:
            return Thing(_module(vars(value).get("__name__")))
        if kind in (FunctionType, BuiltinFunctionType, type):
            return Thing(f"{_module(value.__module__)}.{value.__name__}")
        return Thing(f"{_module(kind.__module__)}.{kind.__name__}()", variable=name)

    def _result(self, call: ast.Call) -> Value:
        function = self.of(call.func)
        if not isinstance(function, Thing):
            return Thing()
        given = [text(self.of(argument)) for argument in call.args]
        known = [argument for argument in given if argument is not None]
        if len(known) == len(given) and (result := self._computed(function, known)) is not None:
            return result
        if function.name == "getattr" and len(given) > 1 and given[1]:
            return _attribute(self.of(call.args[0]), given[1])
        return Thing(f"{function.name}()", function.source or next(iter(given), None))

    def _computed(self, function: Thing, arguments: list[str]) -> Value | None:
        path = function.source or ""
        match function.name, arguments:
            case "pathlib.Path", _:
                return Path(*arguments)
            case "os.path.join", [_, *_]:
                return os.path.join(*arguments)  # noqa: PTH118
            case "str" | "os.fspath", [only]:
                return only
            case "os.path.expanduser", [only]:
                return os.path.expanduser(only)  # noqa: PTH111
            case "os.getcwd", []:
                return self.folder
            case "pathlib.Path.cwd", [] if self.folder:
                return Path(self.folder)
            case "pathlib.Path.home", []:
                return Path.home()
            case "pathlib.Path().expanduser", [] if path:
                return Path(os.path.expanduser(path))  # noqa: PTH111
            case "pathlib.Path().joinpath", _ if path:
                return Path(path, *arguments)
            case "__import__" | "importlib.import_module", [module]:
                return Thing(module)
        return None


def _attribute(owner: Value, attribute: str) -> Value:
    if isinstance(owner, Path):
        return Thing(f"pathlib.Path().{attribute}", str(owner))
    if not isinstance(owner, Thing):
        return Thing(f"?.{attribute}")
    return replace(owner, name=f"{owner.name}.{attribute}")


def _joined(parts: list[Value]) -> Value:
    """Text with a gap in it keeps its beginning, which is enough to tell a host."""
    whole = ""
    for part in parts:
        if (piece := text(part)) is None or len(whole) > _LONGEST_TEXT:
            return Thing("str()", whole or (part.source if isinstance(part, Thing) else None))
        whole += piece
    return whole


def _module(name: object) -> str:
    return "pathlib" if name == "pathlib._local" else _SAME_MODULE.get(str(name), str(name))
