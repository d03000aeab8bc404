"""The members of objects that cannot be stored whole, as entries of their own.

`app.df` is then snapshotted, compared and restored like any variable.
"""

from collections.abc import Sequence
from typing import Any

from agentkernel.world.variables.users_code import has_only_users_bases, own_dict

MAX_MEMBERS = 200
MAX_DEPTH = 3


def members_of(holder: object) -> dict[str, Any] | None:
    """The live dict of a small dict's items or a plain object's attributes. `None` for anything else."""
    members = holder if type(holder) is dict else _attributes(holder)
    if members is None or len(members) > MAX_MEMBERS or "__builtins__" in members:
        return None
    return members if all(type(key) is str for key in list(members)) else None


def member_name(holder_name: str, holder: object, key: str) -> str:
    return f"{holder_name}[{key!r}]" if type(holder) is dict else f"{holder_name}.{key}"


def find_members(namespace: dict[str, Any], path: Sequence[str]) -> dict[str, Any] | None:
    """The members of the object at `path`, which is a variable's name and then keys."""
    members: dict[str, Any] | None = namespace
    for key in path:
        members = members_of(members.get(key)) if members is not None else None
    return members


def _attributes(holder: object) -> dict[str, Any] | None:
    cls = type(holder)
    return own_dict(holder) if cls.__dictoffset__ and has_only_users_bases(cls) else None
