"""A table of what an agent can do, from which come its reply's schema, its prompt and its validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentkernel.core.text import one_line
from agentkernel.models.base import MalformedReply

_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}
_CHOICES_NAMED = 20


@dataclass(frozen=True)
class Argument:
    kind: type[str] | type[int] | type[bool] = str
    length: int = 200
    """Stops a small model that would ramble on. It is in the schema only: a longer text is still accepted."""
    choices: Sequence[str] = ()
    """The only values allowed, if any are given."""
    default: Any = None
    """The value when the reply has none. Without a default, the argument is required."""

    def schema(self) -> dict[str, Any]:
        if self.choices:
            return {"type": "string", "enum": list(self.choices)}
        return {"type": _JSON_TYPES[self.kind]} | ({"maxLength": self.length} if self.kind is str else {})

    def read(self, name: str, value: Any) -> Any:
        """`value` as this argument's type. Models write 3 for "3", and "true" for true."""
        if value is None:
            if self.default is None:
                raise MalformedReply(f'"{name}" is missing.')
            return self.default
        if self.kind is str and type(value) in (int, float):
            value = str(value)
        elif self.kind is int and isinstance(value, str) and value.isdecimal() and len(value) < 19:
            value = int(value)
        elif self.kind is bool and value in ("true", "false"):
            value = value == "true"
        if type(value) is not self.kind:
            raise MalformedReply(f'"{name}" must be a JSON {_JSON_TYPES[self.kind]}.')
        if self.choices and value not in self.choices:
            more = ", ..." if len(self.choices) > _CHOICES_NAMED else "."
            named = ", ".join(self.choices[:_CHOICES_NAMED]) + more
            raise MalformedReply(f'"{name}" cannot be "{one_line(str(value), 60)}". Use one of: {named}')
        return value


@dataclass(frozen=True)
class Command:
    name: str
    help: str = ""
    arguments: Mapping[str, Argument] = field(default_factory=dict)


@dataclass(frozen=True)
class Commands:
    """The commands on offer. A reply chooses one as `{"action": NAME, ARGUMENT: VALUE, ...}`."""

    offered: Sequence[Command]

    def schema(self) -> dict[str, Any]:
        return {"anyOf": [_schema(command) for command in self.offered]}

    def lines(self) -> str:
        """A line for each command: `find(text): look for words`."""
        return "\n".join(
            f"{command.name}({', '.join(command.arguments)})" + (f": {command.help}" if command.help else "")
            for command in self.offered
        )

    def check(self, reply: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """The chosen command's name and all its arguments. Keys that it does not take are ignored."""
        names = Argument(choices=[command.name for command in self.offered])
        name = names.read("action", reply.get("action"))
        arguments = next(command.arguments for command in self.offered if command.name == name)
        return name, {key: argument.read(key, reply.get(key)) for key, argument in arguments.items()}


def _schema(command: Command) -> dict[str, Any]:
    properties = {"action": Argument(choices=[command.name]), **command.arguments}
    return {
        "type": "object",
        "properties": {name: argument.schema() for name, argument in properties.items()},
        "required": [name for name, argument in properties.items() if argument.default is None],
        "additionalProperties": False,
    }
