"""Reading a shell script for its effects. Nothing watches a command as it runs, so what is unclear asks."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from agentkernel.safety.code.effects import Effect, Touch, absolute, irreversible
from agentkernel.safety.code.shell import commands, git
from agentkernel.safety.code.shell.words import Command, Word, unwrapped

if TYPE_CHECKING:
    from tree_sitter import Node, Tree

_MAX_COMMANDS = 5_000
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution", "pipeline")
_BRANCHES = (
    "if_statement",
    "while_statement",
    "case_statement",
    "c_style_for_statement",
    "function_definition",
)
_SHELLS = ("sh", "bash", "dash", "zsh")


def read(
    script: str, folder: str | None, environment: Mapping[str, str] | None = None, *, stops: bool = False
) -> list[Effect]:
    """With `stops`, the shell ends at a command that fails, as `sh -e` does."""
    reader = _Reader(folder, environment)
    reader.script(script, stops)
    return reader.effects


def read_words(
    words: Sequence[Word], folder: str, environment: Mapping[str, str] | None = None
) -> list[Effect]:
    """The effects of a program that is started without a shell."""
    reader = _Reader(folder, environment)
    reader.run(words)
    return reader.effects


@lru_cache(maxsize=32)
def _parse(script: str) -> "Tree":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language())).parse(script.encode(errors="replace"))


class _Reader:
    def __init__(self, folder: str | None, environment: Mapping[str, str] | None) -> None:
        self.effects: list[Effect] = []
        self._environment = os.environ if environment is None else environment
        self._variables: dict[str, Word] = {"PWD": folder, "IFS": None}
        self._commands = 0
        self._stops = False
        self._clones: list[Path] = []
        self._knows_repository = not git.STEERING.search(" ".join(map(os.fsdecode, self._environment)))
        """After a `cd` or a clone that may have failed, git could be in the user's own repository."""
        self._doubt_after: set[int] = set()

    @property
    def _folder(self) -> str | None:
        return self._variables["PWD"]

    def script(self, script: str, stops: bool) -> None:
        root, self._stops = _parse(script).root_node, stops and "set +" not in script
        self._knows_repository &= not git.STEERING.search(script)
        if root.has_error:
            self.effects.append(irreversible("runs a shell script that could not be read"))
        try:
            self._visit(root)
        except RecursionError:
            self.effects.append(irreversible("runs a shell script that is nested too deeply to be checked"))

    def run(self, words: Sequence[Word]) -> None:
        self._commands += 1
        self._knows_repository &= not git.STEERING.search(" ".join(filter(None, words)))
        command = unwrapped(Command(list(words), self._folder))
        match command.name, command.arguments:
            case name, [str(options), str(script), *_] if name in _SHELLS and re.fullmatch(r"-\w*c", options):
                outer = dict(self._variables), list(self._clones), self._stops
                self.script(script, stops="e" in options)
                self._variables, self._clones, self._stops = outer
            case "cd" | "pushd" | "popd", arguments:
                self._enter(arguments[-1] if arguments else None)
            case "read" | "unset", arguments:
                self._variables |= dict.fromkeys(filter(None, arguments))
            case "git", _ if self._knows_repository and (work := git.in_clone(command, self._clones)):
                self.effects.append(work)
                if work.is_new and not os.path.lexists(work.folder / ".git"):
                    self._clones.append(work.folder)
            case _:
                self.effects += commands.effects(command)

    def _enter(self, target: Word) -> None:
        path = absolute(target, self._folder)
        is_there = path and (Path(path).is_dir() or Touch("creates", path) in self.effects)
        self._variables["PWD"] = (
            os.path.normpath(path) if path and (is_there or self._is_cloned(path)) else None
        )

    def _is_cloned(self, path: str) -> bool:
        return Path(os.path.realpath(path)) in self._clones

    def _command(self, node: "Node") -> None:
        folder, clones = self._folder, len(self._clones)
        self.run(self._words(_parts(node)))
        if (self._folder, len(self._clones)) == (folder, clones):
            return
        chain, is_alone = _chain(node)
        cannot_fail = len(self._clones) == clones and self._folder and Path(self._folder).is_dir()
        is_sure = (self._stops and is_alone) or (cannot_fail and chain.start_byte == node.start_byte)
        is_waited_for = not (chain.next_sibling and chain.next_sibling.type == "&")
        if not (is_sure and is_waited_for and chain.parent and chain.parent.type == "program"):
            self._doubt_after.add(chain.id)

    def _doubt(self) -> None:
        if self._folder and self._is_cloned(self._folder):
            self._variables["PWD"] = None
        self._clones, self._knows_repository = [], False

    def _visit(self, node: "Node") -> None:
        name, before = _text(node.child_by_field_name("name")), self._variables
        if node.type == "function_definition" and name in ("pip", "pip3"):
            return  # the terminal's own, whose calls are read as pip's
        if node.type == "for_statement":
            self._loop(node)
            return
        is_branch = node.type in _BRANCHES or any(child.type in ("||", "&") for child in node.children)
        if is_branch or node.type in _SUBSHELLS:
            self._variables = dict(before)
        for child in node.named_children:
            self._visit(child)
        if node.type == "command":
            self._command(node)
        elif node.type == "variable_assignment" and node.parent and node.parent.type != "command":
            value = node.child_by_field_name("value")
            is_plain = value and "+=" not in (child.type for child in node.children)
            self._variables[name] = self._expand(value, pattern=False) if value and is_plain else None
        elif node.type == "file_redirect":
            self._redirect(node)
        if node.id in self._doubt_after:
            self._doubt()
        if is_branch:
            self._forget_changes(before)
        elif node.type in _SUBSHELLS:
            self._variables = before

    def _loop(self, node: "Node") -> None:
        before = dict(self._variables)
        values = self._words(node.children_by_field_name("value"))
        if not values or self._commands + len(values) > _MAX_COMMANDS:
            values = [None]
        for value in values:
            self._variables[_text(node.child_by_field_name("variable"))] = value
            for child in node.named_children:
                self._visit(child)
        self._forget_changes(before)

    def _forget_changes(self, before: Mapping[str, Word]) -> None:
        self._variables = {name: v if before.get(name) == v else None for name, v in self._variables.items()}

    def _redirect(self, node: "Node") -> None:
        operator = next(child.type for child in node.children if not child.is_named)
        for target in self._words(node.children_by_field_name("destination")[:1]):
            if ">" in operator and not (operator == ">&" and target and re.fullmatch(r"\d+|-", target)):
                self.effects.append(Touch("writes to", absolute(target, self._folder)))

    def _words(self, nodes: Sequence["Node"]) -> list[Word]:
        words: list[Word] = []
        for node in nodes:
            pattern = self._expand(node, pattern=True)
            if pattern and re.search(r"[*?[]", pattern) and (self._folder or Path(pattern).is_absolute()):
                matches = sorted(glob.glob(pattern, root_dir=self._folder))  # noqa: PTH207
                words += matches or [self._expand(node, pattern=False)]
            else:
                words.append(self._expand(node, pattern=False))
        return words

    def _expand(self, node: "Node", *, pattern: bool, quoted: bool = False) -> Word:
        """A word's text, or with `pattern`, its glob. `None` if only running the script would tell."""
        source = _text(node)
        literal = glob.escape if pattern else str
        match node.type:
            case "word" | "number" if source not in ("{", "}") and not re.search(r"\{.*(,|\.\.)", source):
                return re.sub(r"\\(.)", lambda found: literal(found[1]), os.path.expanduser(source))  # noqa: PTH111
            case "raw_string":
                return literal(source[1:-1])
            case "string_content":
                return literal(re.sub(r'\\([$`"\\])', r"\1", source))
            case "simple_expansion" | "expansion" if found := re.fullmatch(r"(\s*)\$\{?(\w+)\}?", source):
                value = self._variables.get(found[2], self._environment.get(found[2]))
                if value is None or (not quoted and re.search(r"\s|^$", value)):
                    return None
                return found[1] + (literal(value) if quoted else value)
            case "concatenation" if source == "{}":
                return source
            case "string" | "concatenation" | "command_name":
                quoted = node.type == "string"
                parts = [self._expand(part, pattern=pattern, quoted=quoted) for part in node.named_children]
                return None if None in parts else "".join(filter(None, parts))
        return None


def _parts(command: "Node") -> list["Node"]:
    """A command's name and arguments. The parser gives those that follow a redirection to the redirection."""
    return [
        *command.children_by_field_name("name"),
        *command.children_by_field_name("argument"),
        *_strays(command),
    ]


def _chain(command: "Node") -> tuple["Node", bool]:
    """The list of `&&` around a command, whose rest runs only if it succeeds, and whether it is alone."""
    node, is_alone = command, True
    while (parent := node.parent) and (
        parent.type == "redirected_statement"
        or (parent.type == "list" and any(child.type == "&&" for child in parent.children))
    ):
        node, is_alone = parent, is_alone and parent.type != "list"
    return node, is_alone


def _strays(node: "Node") -> Iterator["Node"]:
    while (parent := node.parent) and parent.type in ("list", "pipeline") and not node.next_named_sibling:
        node = parent
    if parent and parent.type == "redirected_statement":
        for redirect in parent.children_by_field_name("redirect"):
            yield from redirect.children_by_field_name("destination")[1:]
            yield from redirect.children_by_field_name("argument")


def _text(node: "Node | None") -> str:
    return node.text.decode(errors="replace") if node and node.text else ""
