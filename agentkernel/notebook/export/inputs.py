"""What an exported notebook must load for each piece of code to see what it saw in the run.

The snapshots say what each variable held when the code began. Where that is not what the notebook's own
cells would have left in it, someone else set it: the user, another agent, or an action that failed.
"""

import ast
import builtins
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from agentkernel.core.errors import StoreError
from agentkernel.core.parts import Entry, Manifest
from agentkernel.core.run import Run, journal_of
from agentkernel.core.store.snapshots import digest_of
from agentkernel.models.parsing import Block
from agentkernel.notebook.export.effective_steps import comment, variables_set
from agentkernel.notebook.export.values import NotExportable, Writer
from agentkernel.team.committed_actions import CommittedAction
from agentkernel.world.kernel.bindings import bindings
from agentkernel.world.variables import Variables, new_namespace, randomness

_ALWAYS_THERE = {*vars(builtins), "display", "get_ipython", "exit", "quit"}
_IN_QUERY = re.compile(r"@(\w+)")  # df.query("mass > @limit")
_QUOTED = re.compile(r"""["'](?:\./)?([^"'\n]+)["']""")
_DOTTED = re.compile(r"(?<![\w.])\w+(?:\.\w+)+")
_MODULE = re.compile(r"module (\w+(?:\.\w+)*)")


class Inputs:
    """Collects a notebook's inputs.

    Call `before` for each step in order. With no `folder` for files, nothing is unpickled.
    """

    def __init__(self, run: Run, folder: str | None) -> None:
        self.loaded: dict[str, str] = {}
        self.missing: dict[str, str] = {}
        """Both describe variables by name."""
        self.workspace_files: set[str] = set()
        self.written_files: set[str] = set()
        self._journal = journal_of(run)
        self._refusal = _refusal(run, folder)
        self._first = self._manifest(run[0].after)
        self._writer = Writer(folder or "", self._is_taken)
        self._opening: list[str] = []
        self._held: dict[str, str | None] = {}
        """The digest of what the notebook has in each variable so far."""
        self._computed: set[str] = set()

    @property
    def files(self) -> dict[str, bytes]:
        return self._writer.files

    def opening(self) -> str:
        """The code that loads what was there when the run began, and imports what any loading needs."""
        lines = dict.fromkeys([*self._writer.imports, *self._opening])
        imports = sorted(line for line in lines if _is_import(line))
        rest = [line for line in lines if not _is_import(line)]
        return "\n\n".join(filter(None, ["\n".join(imports), "\n".join(rest)]))

    def before(self, work: CommittedAction) -> list[str]:
        """The lines that must run just before this work, or in its place if it has no code."""
        step = work.step
        if not work.blocks:
            # So that they are loaded here, and not at the top.
            self._held |= dict.fromkeys(variables_set(step), "")
            return self._load(variables_set(step), self._manifest(step.after))
        was, now = self._manifest(step.before), self._manifest(step.after)
        names, source = bindings(work.blocks), "\n".join(block.code for block in work.blocks)
        read = names.read | (set(_IN_QUERY.findall(source)) & was.keys()) | (was.keys() - now.keys())
        if "seed(" not in source:
            read |= {name for name in randomness.NAMES if name in was and was[name] != now.get(name)}
        lines = self._load(read if was else read - _ALWAYS_THERE, was)
        self._opening += self._submodule_imports(source, read)

        self._computed |= names.replaced | (now.keys() - was.keys())
        for name in read | self._computed:
            if name in names.replaced or self._held.get(name) == digest_of(was.get(name)):
                self._held[name] = digest_of(now.get(name))
        files = self._journal.store.snapshots.load(step.before).get("file", {})
        commands = " ".join(block.code for block in work.blocks if block.language == "sh")
        named = {*_QUOTED.findall(source), *commands.split()} & files.keys()
        self.workspace_files |= named - self.written_files
        self.written_files |= {change.name for change in step.changes if change.what == "file"}
        return lines

    def _submodule_imports(self, source: str, read: set[str]) -> Iterator[str]:
        """The submodules to import.

        `import urllib.request` binds `urllib`, yet `import urllib` does not load it.
        """
        for dotted in _DOTTED.findall(source):
            package = dotted.partition(".")[0]
            entry = self._first.get(package)
            if package in read and entry and entry.detail.get("summary") == f"module {package}":
                while "." in dotted and getattr(sys.modules.get(dotted), "__name__", None) != dotted:
                    dotted = dotted.rpartition(".")[0]
                yield f"import {dotted}"

    def _load(self, names: Iterable[str], manifest: Manifest) -> list[str]:
        lines: list[str] = []
        namespace, waiting, given = new_namespace(), sorted(names), dict[int, str]()
        variables = Variables(namespace, self._journal.store.chunks, isolated=True)
        while waiting:
            name = waiting.pop(0)
            entry = manifest.get(name)
            if (manifest and not entry) or (name in self._held and self._held[name] == digest_of(entry)):
                continue
            is_original = name not in self._held and digest_of(self._first.get(name)) == digest_of(entry)
            self._held[name] = digest_of(entry)
            self._computed.discard(name)
            summary = str(entry.detail.get("summary", "")) if entry else ""
            try:
                line = self._line(name, manifest, variables, namespace, given)
                if line.startswith("def "):
                    waiting += sorted(bindings([Block("python", line)]).read)
                if name not in randomness.NAMES and not _is_import(line):
                    self.loaded[name] = summary
            except NotExportable as why:
                if name in randomness.NAMES:
                    continue
                self.missing[name] = f"{summary and f'({summary}) '}{why}"
                line = comment(f"Set {name} here. It {why}.")
            # Random draws by an import or an earlier cell would move a state that was set at the top.
            (self._opening if is_original and name not in randomness.NAMES else lines).append(line)
        return lines

    def _line(
        self,
        name: str,
        manifest: Manifest,
        variables: Variables,
        namespace: dict[str, Any],
        given: dict[int, str],
    ) -> str:
        if name not in manifest:
            raise NotExportable("was not kept, because the run took no snapshots")
        entry = manifest[name]
        if not name.isidentifier() and name not in randomness.NAMES:
            raise NotExportable("has a name that code cannot set")
        if module := _MODULE.fullmatch(str(entry.detail.get("summary"))):
            return f"import {module[1]}" + f" as {name}" * (name != module[1])
        if entry.problem:
            raise NotExportable(entry.problem)
        if entry.digest.startswith("sandbox "):
            raise NotExportable("stayed in the sandbox")
        if self._refusal:
            return f"{name} = {_scalar(entry, self._refusal)!r}"
        if name not in namespace:  # else it came with a variable that shares an object with it
            try:
                problems = variables.restore(manifest, [name])
            except StoreError:
                raise NotExportable("is missing or corrupt in the store") from None
            if name in problems:
                raise NotExportable(problems[name])
        if name in randomness.NAMES:
            with variables.active():
                return self._writer.random_state(randomness.NAMES[name])
        value = namespace[name]
        if entry.detail.get("shares") and id(value) in given:
            return f"{name} = {given[id(value)]}"
        line = self._writer.assignment(name, value)
        given[id(value)] = name
        return line

    def _is_taken(self, alias: str, module: str) -> bool:
        """Whether the name means anything but that module at some point of the run."""
        steps = self._journal.steps
        entries = (self._manifest(key).get(alias) for key in dict.fromkeys(step.after for step in steps))
        return any(entry and entry.detail.get("summary") != f"module {module}" for entry in entries)

    def _manifest(self, snapshot: str | None) -> Manifest:
        return self._journal.store.snapshots.load(snapshot).get("variable", {})


def _refusal(run: Run, folder: str | None) -> str | None:
    if folder is None:
        return "is not in this download; ak.to_notebook in a kernel saves variables too"
    if not journal_of(run).trusted:
        return "was stored elsewhere; ak.load(id, trust=True) lets an export read it"
    return None


def _scalar(entry: Entry, refusal: str) -> object:
    """Read a number or a short text from its summary, which holds it in full."""
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(str(entry.detail.get("summary")))
    raise NotExportable(refusal)


def _is_import(line: str) -> bool:
    return line.startswith(("import ", "from "))
