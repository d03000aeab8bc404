"""A shell command as a list of words, with its options and operands."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from agentkernel.safety.code.effects import Effect, Touch, Verb, absolute

Word = str | None
"""`None` where only running the script would tell."""

_WRAPPERS = ("env", "time", "timeout", "nice", "nohup", "command", "xargs")
_SYSTEM_FOLDERS = (".", "/bin", "/usr/bin", "/usr/local/bin", str(Path(sys.executable).parent))


@dataclass(frozen=True)
class Command:
    words: list[Word]
    folder: str | None

    @property
    def name(self) -> str | None:
        """A program outside the system's folders keeps its path: `./ls` is not `ls`."""
        if not self.words or not (program := self.words[0]) or program.startswith("./"):
            return next(iter(self.words), None)
        return Path(program).name if str(Path(program).parent) in _SYSTEM_FOLDERS else program

    @property
    def arguments(self) -> list[Word]:
        return self.words[1:]

    def parse(self, valued: str = "") -> tuple[dict[str, Word], list[Word]]:
        """Options and operands. `valued` lists the options that take a value."""
        options: dict[str, Word] = {}
        operands: list[Word] = []
        words = iter(self.arguments)
        for word in words:
            if word == "--":
                operands += words
            elif not word or word == "-" or not word.startswith("-"):
                operands.append(word)
            elif word.startswith("--"):
                option, _, value = word.partition("=")
                options[option] = value or (next(words, None) if option in valued.split() else "")
            else:
                for position, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in valued.split():
                        options[f"-{letter}"] = word[position:] or next(words, None)
                        break
                    options[f"-{letter}"] = ""
        return options, operands

    def touch(self, verb: Verb, paths: Iterable[Word]) -> list[Effect]:
        return [Touch(verb, absolute(path, self.folder)) for path in paths if path != "-"]


def unwrapped(command: Command) -> Command:
    """The command that `time`, `xargs` and the like would run."""
    while command.name in _WRAPPERS:
        words = command.arguments
        while words and re.fullmatch(r"\w+=.*|[\d.]+[smh]?|-[0nprv]\d*", words[0] or ""):
            words = words[1:]
        if command.name == "command" and "-v" in command.arguments:
            words = []
        from_input = [None] if command.name == "xargs" else []
        command = Command([*(words or ["true"]), *from_input], command.folder)
    return command
