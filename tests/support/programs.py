"""Random programs, and a description of a namespace that owes nothing to the snapshot code.

A program is a list of cells. The first is `SETUP`, and no cell raises, in whatever order they come.
"""

import enum
import random
import types

import numpy as np
import pandas as pd
from hypothesis import strategies as st

SETUP = """
import collections, dataclasses, enum, functools, random
import numpy as np
import pandas as pd

random.seed(0)
np.random.seed(0)

def counter():
    count = 0
    def add():
        nonlocal count
        count += 1
    return add, lambda: count

def tally():
    global total
    total += 1
    return total

@functools.lru_cache
def square(n):
    return n * n

class Box:
    made = 0
    def __init__(self, items):
        self.items = items
    def fill(self):
        type(self).made += 1
        self.items.append(tally())

@dataclasses.dataclass
class Point:
    x: int
    tags: list = dataclasses.field(default_factory=list)

Pair = collections.namedtuple("Pair", "left right")
Colour = enum.Enum("Colour", "RED GREEN")

total = 0
rng = np.random.default_rng(0)
list0, list1, list2 = [], [1], [2]
dict0, dict1, dict2 = {}, {}, {}
box0, box1, box2 = Box([]), Box([]), Box(list2)
array0, array1, array2 = np.arange(6.0), np.zeros(4), np.ones(5)
frame0, frame1, frame2 = (pd.DataFrame({"n": [1.0, 2.0], "s": ["a", "b"]}) for _ in range(3))
(add0, get0), (add1, get1), (add2, get2) = counter(), counter(), counter()
"""

# {a} and {b} choose among the variables of a kind, and {n} is a small number.
STATEMENTS = (
    "list{a} = list{b}",
    "list{a} = list(list{b})",
    "list{a}.append({n})",
    "list{a}.append(list{b})",
    "list{a}.append(dict{b})",
    "list{a}.clear()",
    "dict{a} = dict{b}",
    "dict{a}[{n}] = box{b}",
    "dict{a}[{n}] = Pair(list{b}, Colour.RED)",
    "dict{a}[{n}] = Point({n}, list{b})",
    "dict{a}[{n}] = {{square({n}), 'word', Colour.GREEN}}",
    "dict{a}[{n}] = array{b}",
    "dict{a}[{n}] = frame{b}",
    "box{a} = box{b}",
    "box{a} = Box(list{b})",
    "box{a}.fill()",
    "list{a} = box{b}.items",
    "Box.made += {n}",
    "Box.shelf = list{a}",
    "class Box(Box):\n    def fill(self):\n        super().fill()\n        self.items.append({n})",
    "list{a}.append((isinstance(box{b}, Box), type(box{a}) is type(box{b})))",
    "add{a}, get{a} = counter()",
    "add{a} = add{b}",
    "add{a}()",
    "list{a}.append(get{b}())",
    "tally()",
    "array{a} = array{b}",
    "array{a} = array{b}[::-2]",
    "array{a} = array{b}.copy()",
    "array{a}[0] += {n}",
    "array{a} += np.random.normal()",
    "frame{a} = frame{b}",
    "frame{a} = frame{b}.copy()",
    "frame{a}.loc[0, 'n'] = {n}",
    "frame{a}.loc[1, 's'] = 'v{n}'",
    "frame{a}['c{n}'] = rng.random(2)",
    "frame{a}.groupby('s').size(), frame{a}.values",
    "list{a}.append(random.gauss(0, 1))",
    "random.seed({n})",
    "extra{a} = {n}",
    "extra{a} = None\ndel extra{a}",
)


def programs(extra=(), max_cells=8):
    """A strategy for programs. `extra` adds templates like those in `STATEMENTS`, such as ones for files."""
    choice = st.integers(0, 2)
    templates = st.sampled_from([*STATEMENTS, *extra])
    statement = st.builds(str.format, templates, a=choice, b=choice, n=st.integers(1, 4))
    cell = st.lists(statement, min_size=1, max_size=5).map("\n".join)
    return st.lists(cell, min_size=2, max_size=max_cells).map(lambda cells: [SETUP, *cells])


def describe(namespace):
    """Plain data that is equal for two namespaces if they hold equal values, aliased in the same way."""
    seen, arrays = {}, []

    def attributes(mapping):
        return {name: walk(mapping[name]) for name in sorted(mapping) if not name.startswith("_")}

    def walk(value):
        if value is None or isinstance(value, int | float | str | np.generic | types.ModuleType):
            return repr(value)
        if isinstance(value, enum.Enum):
            return walk(type(value)), value.name
        if isinstance(value, tuple):
            return walk(type(value)), [walk(item) for item in value]
        if isinstance(value, type) and value.__module__ == "builtins" and value in (object, tuple):
            return value.__name__
        if id(value) in seen:
            return "same as", seen[id(value)][0]
        seen[id(value)] = len(seen), value
        return type(value).__name__, contents(value)

    def contents(value):
        match value:
            case list():
                return [walk(item) for item in value]
            case dict():
                return [(walk(key), walk(item)) for key, item in value.items()]
            case set():
                return [walk(item) for item in sorted(value, key=repr)]
            case np.ndarray():
                arrays.append(value)
                return value.tolist(), [np.shares_memory(value, other) for other in arrays]
            case pd.DataFrame():
                return value.to_dict("split"), [str(dtype) for dtype in value.dtypes]
            case np.random.Generator():
                return value.bit_generator.state
            case types.FunctionType():
                cells = [walk(cell) for cell in value.__closure__ or ()]
                return value.__qualname__, value.__code__.co_code, value.__globals__ is namespace, cells
            case types.CellType():
                return walk(value.cell_contents)
            case enum.EnumType():
                return [(member.name, member.value) for member in value]
            case type():
                return value.__name__, [walk(base) for base in value.__bases__], attributes(vars(value))
        if hasattr(value, "cache_parameters"):
            return walk(value.__wrapped__), value.cache_parameters()
        return walk(type(value)), attributes(getattr(value, "__dict__", {}))

    return attributes(namespace)


def random_states():
    """The process's own; call it while a world is active to see that world's."""
    _, key, *rest = np.random.get_state()
    return random.getstate(), key.tolist(), rest
