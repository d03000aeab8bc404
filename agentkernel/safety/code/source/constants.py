"""Evaluating an expression over plain data and file listings, without running any of the code."""

import ast
import builtins
import copy
import glob
import os
from collections.abc import Callable, Iterator
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path, PosixPath, WindowsPath
from types import CodeType
from typing import Any

MAX_ITEMS = 10_000
_MAX_VALUES = 5 * MAX_ITEMS

_SCALARS = (int, float, bool, type(None), PosixPath, WindowsPath)
_FORBIDDEN = (
    ast.Lambda | ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom | ast.Pow | ast.Mult | ast.LShift
)
_BUILTINS = "all any dict enumerate int len list max min range reversed set sorted str tuple zip"
_PATH_FUNCTIONS = "abspath basename dirname exists expanduser getsize isdir isfile join realpath splitext"
_FUNCTIONS = [
    *(getattr(builtins, name) for name in _BUILTINS.split()),
    *(getattr(os.path, name) for name in _PATH_FUNCTIONS.split()),
    *(glob.glob, glob.iglob, os.fspath, os.getcwd, os.listdir, os.walk, Path),
]
_PATH_MEMBERS = """absolute cwd exists expanduser glob home is_dir is_file iterdir joinpath match name
parent parts resolve rglob stem suffix with_name with_stem with_suffix"""
_TEXT_MEMBERS = """endswith format join lower removeprefix removesuffix replace rsplit rstrip split splitlines
startswith strip upper"""
_MEMBERS = {Path: _PATH_MEMBERS.split(), str: _TEXT_MEMBERS.split(), dict: ["get", "items", "keys", "values"]}


class Unknown(Exception):
    """Only running the code would tell."""


@dataclass(frozen=True, eq=False)
class Opaque:
    """An object of which only the attributes may be read, since any other use could run its code."""

    value: Any

    def _refuse(self, *_: object) -> Any:
        raise Unknown

    __bool__ = __eq__ = __repr__ = _refuse


def evaluate(node: ast.expr, lookup: Callable[[str], Any], folder: str) -> Any:
    """The value of `node` with `folder` as the working directory. Raises `Unknown`."""
    try:
        code, names = _compiled(node)
        scope = {name: lookup(name) for name in names} | {"__builtins__": {}, "<attribute>": _attribute}
        with nullcontext() if folder == os.getcwd() else chdir(folder):  # noqa: PTH109
            return _listed(eval(code, scope))
    except Exception as error:
        raise Unknown from error


@lru_cache(maxsize=256)
def _compiled(node: ast.expr) -> tuple[CodeType, set[str]]:
    """Code in which every attribute is checked, and the names that it needs."""
    if any(isinstance(inner, _FORBIDDEN) for inner in ast.walk(node)):
        raise Unknown
    tree = ast.fix_missing_locations(ast.Expression(_Guard().visit(copy.deepcopy(node))))
    used = [inner for inner in ast.walk(node) if isinstance(inner, ast.Name)]
    local = {name.id for name in used if isinstance(name.ctx, ast.Store)}
    return compile(tree, "<constant>", "eval"), {name.id for name in used} - local


def guarded(value: Any) -> Any:
    """`value` in a form that an expression may use freely."""
    if is_plain(value):
        return value
    if any(value is function for function in _FUNCTIONS):
        return _Function(value)
    return Opaque(value)


def is_plain(value: Any) -> bool:
    """Whether `value` is a modest amount of text, numbers and paths, in Python's own containers."""
    pending, room = [value], _MAX_VALUES
    while pending and room > 0:
        kind = type(value := pending.pop())
        if kind in (list, tuple, set, frozenset, dict, range):
            if (room := room - len(value)) > 0:
                pending += [*value, *value.values()] if kind is dict else value
        elif kind is str:
            room -= len(value) // 100
        elif kind not in _SCALARS:
            return False
    return room > 0


@dataclass(frozen=True)
class _Function:
    function: Any

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        result = _listed(self.function(*arguments, **keywords))
        if isinstance(result, range) and len(result) > MAX_ITEMS:
            raise Unknown
        return result


class _Guard(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        function = ast.Name("<attribute>", ast.Load())
        return ast.Call(function, [self.visit(node.value), ast.Constant(node.attr)], [])


def _attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, Opaque):
        return guarded(object.__getattribute__(owner.value, "__dict__")[name])
    if isinstance(owner, _Function) and owner.function is Path and name in ("cwd", "home"):
        return _Function(getattr(Path, name))
    if not any(isinstance(owner, kind) and name in names for kind, names in _MEMBERS.items()):
        raise Unknown
    member = getattr(owner, name)
    return _Function(member) if callable(member) else member


def _listed(value: Any) -> Any:
    if isinstance(value, Iterator) and len(value := list(islice(value, MAX_ITEMS + 1))) > MAX_ITEMS:
        raise Unknown
    return value
