"""What a snapshot leaves out, and what takes its place in a fork."""

import io
import re
import uuid
import weakref
from collections import Counter
from typing import Any, NoReturn

from agentkernel.core.errors import UsageError
from agentkernel.core.parts import Entry
from agentkernel.core.store.chunks import digest
from agentkernel.world.variables.users_code import is_users_class

_HIDDEN = re.compile(r"_{1,3}|_i{1,3}|_i?\d+|_[iod]h|_exit_code|In|Out|exit|quit|get_ipython|__.+__")
_LIVE_THINGS = {
    "ipywidgets.widgets.widget.Widget": "a widget",
    "comm.base_comm.BaseComm": "a widget",
    "IPython.core.interactiveshell.InteractiveShell": "the IPython shell",
    "builtins.memoryview": "a view of another object's memory",
    "numpy.memmap": "an array that is mapped to a file",
    "weakref.finalize": "a temporary resource",
}
_PROCESS = uuid.uuid4().hex
_marks: dict[int, tuple[weakref.ref[Any], str]] = {}


class Placeholder:
    """Stands for a variable that could not be restored, and says so when it is used."""

    __slots__ = ("_entry", "_message", "_name")
    _entry: Entry
    _message: str
    _name: str

    def __init__(self, name: str, entry: Entry, problem: str) -> None:
        object.__setattr__(self, "_name", name)
        object.__setattr__(self, "_entry", entry)
        object.__setattr__(self, "_message", f"`{name}` was not restored, because it {problem}")

    def __repr__(self) -> str:
        return f"<{self._message}>"

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # IPython and libraries probe for these
            raise AttributeError(name)
        self._explain()

    def _explain(self, *args: object, **kwargs: object) -> NoReturn:
        raise UsageError(f"{self._message}. Create it again before using it.")


_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
_USES = (
    "setattr call bool len iter next contains getitem setitem delitem enter exit lt le gt ge neg invert abs "
    "int float index str format fspath array await"
)
for _use in (*_USES.split(), *(side + name for name in _OPERATORS.split() for side in ("", "r"))):
    setattr(Placeholder, f"__{_use}__", Placeholder._explain)


def is_skipped(name: object, value: object) -> bool:
    """Whether this is no variable of the user's, and gets no entry at all."""
    if not isinstance(name, str) or _HIDDEN.fullmatch(name):
        return True
    if name == "open" and type(value) is type(is_skipped):  # IPython's wrapper; "open" is also a price
        return vars(value).get("__wrapped__") is io.open
    return _is_ours(type(value))


def _is_ours(cls: type) -> bool:
    return cls is not Placeholder and any(
        str(base.__module__).startswith("agentkernel.") for base in cls.__mro__
    )


def refusal(cls: type, ancestry: set[str]) -> str | None:
    """Why objects of this class must not be pickled, even if they could be."""
    if cls is Placeholder:
        return "is or holds a value that was not restored"
    if _is_ours(cls):
        return f"holds agentkernel's own {cls.__name__}"
    if issubclass(cls, io.IOBase) and not issubclass(cls, io.StringIO | io.BytesIO):
        return "is or holds a file"
    if any("__del__" in vars(base) and is_users_class(base) for base in cls.__mro__):
        return "is or holds an object that cleans up in __del__"
    return next((f"is or holds {thing}" for name, thing in _LIVE_THINGS.items() if name in ancestry), None)


class Identities:
    """Digests for values that cannot be read: which object it is, and how often actions have changed it."""

    def __init__(self) -> None:
        self._changes: Counter[str] = Counter()
        self._pins: list[object] = []
        """Objects that take no weak reference. A new one at the address of one could pass for it."""

    def of(self, value: object) -> str:
        address = id(value)
        if address not in _marks:
            try:
                _marks[address] = (weakref.ref(value, lambda _: _marks.pop(address)), uuid.uuid4().hex)
            except TypeError:
                self._pins.append(value)
                return digest(f"{_PROCESS} {address} {type(value).__name__}".encode())
        return _marks[address][1]

    def version_of(self, value: object) -> str:
        which = self.of(value)
        return f"{which} {self._changes[which]}" if self._changes[which] else which

    def count_change(self, value: object) -> None:
        self._changes[self.of(value)] += 1

    def release(self) -> None:
        """Let go of the objects that were seen so far."""
        self._pins = []
