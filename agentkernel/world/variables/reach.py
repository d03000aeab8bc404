"""Which variables and objects some code, or another thread, can get at."""

import gc
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from agentkernel.models.parsing import Block
from agentkernel.world.kernel.bindings import bindings
from agentkernel.world.variables.left_out import is_skipped
from agentkernel.world.variables.recipe import ATOMS
from agentkernel.world.variables.users_code import is_users_class, is_users_module

_CONTAINERS = frozenset({list, tuple, set, frozenset})
_ANY_NAME = frozenset({"globals", "locals", "vars", "eval", "exec", "get_ipython", "__main__", "f_globals"})
_MAGIC_OR_STAR = re.compile(r"^\s*%|import\s+\*", re.MULTILINE)
# These lead to the whole namespace, and change none of it.
_INFRASTRUCTURE = (
    "agentkernel",
    "ipykernel",
    "IPython",
    "jupyter_client",
    "debugpy",
    "_pydev",
    "pydevd",
    "zmq",
)


class Reach:
    """The names and objects that can be got at from some roots. It errs on the side of too many."""

    def __init__(self, namespace: dict[str, Any], roots: Iterable[object], names: Iterable[str] = ()) -> None:
        self._namespace = namespace
        self.names: set[str] = set()
        self.objects: dict[int, object] = {}
        """By id."""
        self.modules: set[str] = set()
        """The user's modules whose attributes, or whose classes' attributes, it can set."""
        self.is_everything = False
        self._walk([*roots, *self._named(names)])

    @classmethod
    def of_code(cls, namespace: dict[str, Any], code: str | None, roots: Iterable[object] = ()) -> "Reach":
        """`None` is unknown code. `roots` count as reached, but not the modules that they lead to."""
        # Every word counts, since SQL, formulas and `query` find variables by names in strings.
        words = set(re.findall(r"\w+", code or ""))
        reach = cls(namespace, filter(is_users_module, map(sys.modules.get, words)), words)
        modules = set(reach.modules)
        reach._walk(list(roots))
        reach.modules = modules
        if reach.is_everything or code is None or _MAGIC_OR_STAR.search(code):
            reach.is_everything = True
            reach._walk(reach._named(name for name in list(namespace) if not is_skipped(name, None)))
        return reach

    @classmethod
    def read_by(cls, namespace: dict[str, Any], code: str) -> "Reach":
        """Only what the code plainly reads, for when too many would mean a false alarm."""
        names = bindings([Block("python", code)]).read
        reach = cls(namespace, (), names)
        reach.is_everything = False
        return reach

    def includes(self, name: str, value: object, inside: set[int] | None = None) -> bool:
        """`inside` has the ids of the mutable objects in the value."""
        if self.is_everything or name in self.names or id(value) in self.objects:
            return True
        return inside is not None and not self.objects.keys().isdisjoint(inside)

    def includes_owner(self, detail: Mapping[str, Any]) -> bool:
        """Whether it gets at the module or variable of a member's entry, and so can replace the member."""
        if "owner" not in detail:
            return False
        root = detail["path"][0]
        if detail.get("in_module"):  # code can import any module that it names
            return root in self.modules or root.rpartition(".")[2] in self.names
        return self.includes(root, self._namespace.get(root))

    def _walk(self, level: list[Any]) -> None:
        while level:
            fresh = {id(obj): obj for obj in level if type(obj) not in ATOMS and id(obj) not in self.objects}
            self.objects.update(fresh)
            level, opened = [], []
            for obj in fresh.values():
                if type(obj) in _CONTAINERS or (inner := self._special(obj)) is None:
                    opened.append(obj)
                else:
                    level += inner
            level += gc.get_referents(*opened)

    def _special(self, obj: Any) -> list[Any] | None:
        """What an object leads to, if that is not simply all that it refers to."""
        cls = type(obj)
        if cls is dict:
            return [] if obj is self._namespace or "__builtins__" in obj else None
        if cls is FunctionType:
            held = [obj.__closure__, obj.__defaults__, obj.__kwdefaults__, vars(obj)]
            return held + self._globals_used(obj.__code__, obj.__globals__)
        if cls is FrameType:
            return [*gc.get_referents(obj), *self._globals_used(obj.f_code, obj.f_globals)]
        if issubclass(cls, ModuleType):
            if not is_users_module(obj):
                return []
            self.modules.add(obj.__name__)
            return [item for key, item in list(vars(obj).items()) if key[:2] != "__"]
        if issubclass(cls, type):
            if not is_users_class(obj):
                return []
            self.modules.add(str(obj.__module__))
            return [*vars(obj).values(), *obj.__bases__]
        return [] if str(cls.__module__).startswith(_INFRASTRUCTURE) else None

    def _globals_used(self, code: CodeType, scope: dict[str, Any]) -> list[Any]:
        if scope is self._namespace:
            return self._named(_names_in(code))
        if scope.get("__name__") == "__main__" or is_users_module(sys.modules.get(scope.get("__name__", ""))):
            self.modules.add(scope["__name__"])
            return [scope[name] for name in _names_in(code) if name in scope]
        return []

    def _named(self, names: Iterable[str]) -> list[Any]:
        new = set(names) - self.names
        self.names |= new
        self.is_everything |= not new.isdisjoint(_ANY_NAME)
        return [self._namespace.get(name) for name in new]


class Contents(Reach):
    """The objects that some values hold, without the globals that their functions use."""

    def _globals_used(self, code: CodeType, scope: dict[str, Any]) -> list[Any]:
        return []


class OtherThreads:
    """The threads that were running when this was made, apart from the kernel's and our own."""

    def __init__(self) -> None:
        current = threading.current_thread()
        threads = [t for t in threading.enumerate() if t is not current and not _is_infrastructure(t)]
        self._clocks = {thread: _processor_time(thread) for thread in threads}
        self._roots = {thread: _roots_of(thread) for thread in threads}  # one that ends drops its arguments

    def __bool__(self) -> bool:
        return bool(self._clocks)

    def reach(self, namespace: dict[str, Any]) -> Reach:
        return self._reach_of(self._clocks, namespace)

    def reach_of_busy(self, namespace: dict[str, Any]) -> Reach | None:
        """What those that have run since can get at. `None` if none has."""
        ran = [t for t, clock in self._clocks.items() if clock is None or clock != _processor_time(t)]
        return self._reach_of(ran, namespace) if ran else None

    def _reach_of(self, threads: Iterable[threading.Thread], namespace: dict[str, Any]) -> Reach:
        return Reach(namespace, [root for t in threads for root in (*self._roots[t], *_roots_of(t))])


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _names_in(constant)


def _roots_of(thread: threading.Thread) -> list[object]:
    if thread is threading.main_thread():  # it made the namespace, and so holds all of it
        return []
    roots: list[object] = [*vars(thread).values(), thread]
    frame = sys._current_frames().get(thread.ident or 0)
    while frame:
        roots += [frame, *([] if frame.f_locals is frame.f_globals else frame.f_locals.values())]
        frame = frame.f_back
    return roots


def _is_infrastructure(thread: threading.Thread) -> bool:
    if thread.name.startswith("agentkernel-"):  # some of ours run a library's loop
        return True
    makers = (type(thread), getattr(thread, "_target", None), getattr(thread, "function", None))  # a Timer's
    modules = (*_INFRASTRUCTURE, "tqdm", "asyncio.unix_events")  # the last only waits for a process to end
    return any(str(getattr(maker, "__module__", "")).startswith(modules) for maker in makers)


def _processor_time(thread: threading.Thread) -> int | None:
    """`None` where it cannot be told."""
    if sys.platform == "linux" and thread.is_alive() and thread.native_id:
        # The id that pthread_getcpuclockid gives, which would crash on a thread that has just ended.
        with suppress(OSError):
            return time.clock_gettime_ns(~thread.native_id << 3 | 6)
    return None
