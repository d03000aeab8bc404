"""A reply's blocks as top-level statements, so that code which was stopped can go on from one of them."""

import ast
import linecache
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any

from agentkernel.core.store.chunks import digest
from agentkernel.models.parsing import Block
from agentkernel.safety.code.source.calls import MUTATOR
from agentkernel.safety.code.source.constants import Unknown, is_plain
from agentkernel.safety.code.source.values import Values
from agentkernel.world.kernel.bindings import bindings
from agentkernel.world.kernel.python import FILE_PREFIX, parse


@dataclass(frozen=True)
class _Statement:
    """Statements that share a line count as one."""

    block: int
    nodes: list[ast.stmt]

    @cached_property
    def text(self) -> str:
        return "\n".join(map(ast.unparse, self.nodes))


class Script:
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks

    def running(self) -> str | None:
        """The text of the statement that the calling thread is in, if that tells it from all others."""
        frame: FrameType | None = sys._getframe()
        while frame and not (frame.f_code.co_name == "<module>" and _is_blocks(frame)):
            frame = frame.f_back
        return self._lines.get((_source(frame), frame.f_lineno)) if frame else None

    def split(self, statement: str) -> tuple[list[Block], list[Block]]:
        """The code before `statement`, and the code from it on."""
        found = next(each for each in self._statements if each.text == statement)
        texts = [each.text for each in self._statements if each.block == found.block]
        cut = texts.index(statement)
        head, tail = (Block("python", "\n".join(part)) for part in (texts[:cut], texts[cut:]))
        return [*self.blocks[: found.block], *[head] * bool(cut)], [tail, *self.blocks[found.block + 1 :]]

    def inputs(self, namespace: Mapping[str, Any], workspace: Path) -> list[str]:
        """`NAME DIGEST` for each piece of plain data that the code reads, itself or through a function."""
        values, found = Values(namespace, str(workspace), evaluates=True), set()
        for node in self._reads(namespace):
            with suppress(Unknown):
                if is_plain(value := values.constant(node)):
                    text = repr(value).replace(str(workspace), "")  # a fork's paths are its own
                    # Too short to give away a password.
                    found.add(f"{ast.unparse(node)} {digest(text.encode(errors='replace'))[:5]}")
        return sorted(found)

    def _reads(self, namespace: Mapping[str, Any]) -> Iterator[ast.expr]:
        names = bindings(self.blocks).read & namespace.keys()
        for name in names:
            yield ast.Name(name, ast.Load())
            if isinstance(function := namespace[name], FunctionType) and function.__globals__ is namespace:
                yield from (ast.Name(each, ast.Load()) for each in function.__code__.co_names)
        for node in (node for each in self._statements for top in each.nodes for node in ast.walk(top)):
            if isinstance(node, ast.Attribute) and ast.unparse(node).partition(".")[0] in names:
                yield node

    @cached_property
    def _statements(self) -> list[_Statement]:
        found: list[_Statement] = []
        for number, block in enumerate(self.blocks):
            with suppress(SyntaxError, ValueError, RecursionError):
                for node in parse(block.code).body if block.language == "python" else ():
                    if found and (found[-1].block, found[-1].nodes[-1].end_lineno) == (number, node.lineno):
                        found[-1].nodes.append(node)
                    else:
                        found.append(_Statement(number, [node]))
        return found

    @cached_property
    def _lines(self) -> dict[tuple[str, int], str]:
        texts = [each.text for each in self._statements]
        return {
            (self.blocks[each.block].code.rstrip(), line): each.text
            for each in self._statements
            if texts.count(each.text) == 1
            for line in range(each.nodes[0].lineno, (each.nodes[-1].end_lineno or 0) + 1)
        }


def accumulates(statement: str) -> bool:
    """Whether starting a statement again could count or append something twice."""
    return any(isinstance(node, ast.AugAssign) or _is_mutation(node) for node in ast.walk(parse(statement)))


def has_loop(statement: str) -> bool:
    loops = ast.For | ast.AsyncFor | ast.While | ast.comprehension | ast.Lambda
    return any(isinstance(node, loops) for node in ast.walk(parse(statement)))


def delegates(statement: str, namespace: Mapping[str, Any]) -> bool:
    """Whether a statement uses a function of the namespace, or maps one over items."""
    for node in ast.walk(parse(statement)):
        match node:
            case ast.Name(name) if name == "map" or isinstance(namespace.get(name), FunctionType):
                return True
            case ast.Attribute(_, name) if "map" in name or name == "apply":
                return True
    return False


def _is_mutation(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ast.Name("os"), _):
            return False
        case ast.Attribute(_, name):
            return MUTATOR.fullmatch(name) is not None and name != "write"
        case ast.Constant("a" | "ab" | "a+"):  # a file's mode
            return True
        case ast.Assign([ast.Name(name)], value):
            return any(isinstance(inner, ast.Name) and inner.id == name for inner in ast.walk(value))
    return False


def _is_blocks(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(FILE_PREFIX)


def _source(frame: FrameType) -> str:
    return "".join(linecache.getlines(frame.f_code.co_filename)).rstrip()
