import sys

import pytest

from agentkernel.world.variables import Variables

POINTS = """
class Point:
    made = []
    def __init__(self, x):
        self.x = x
p, q = Point(1), Point(2)
"""


def test_a_fork_has_its_own_classes(world):
    parent = world(POINTS)
    fork = parent.fork()
    fork.run("Point.made.append(1); Point.colour = 'red'")
    assert fork["type(p) is type(q) is Point"]
    assert parent["Point.made, hasattr(Point, 'colour')"] == ([], False)


def test_restoring_an_instance_keeps_the_live_class_and_the_other_instances(world, chunks):
    live = world(POINTS)
    manifest, (point, q) = live.snapshot(), live["Point, q"]
    live.run("p.x = 9")
    Variables(live.namespace, chunks).restore(manifest, ["p"])
    assert manifest["p"].detail["shares"] == []
    assert live["p.x"] == 1
    assert live["Point"] is live["type(p)"] is point
    assert live["q"] is q


@pytest.mark.parametrize(
    "step",
    [
        "class Point: pass",
        POINTS.partition("p, q")[0] + "p.x = 5",
        "del Point",
        "Point.made.append(1)",
        "Point.new = 1",
    ],
)
def test_rolling_back_a_class_keeps_it_the_class_of_its_instances(world, step):
    live = world(POINTS)
    live.roll_back(step)
    assert live["type(p) is type(q) is Point and Point.made == [] and not hasattr(Point, 'new')"]


def test_a_class_defined_twice_stays_two_classes(world):
    fork = world(POINTS + "old = p\n" + POINTS).fork()
    assert fork["isinstance(p, Point), isinstance(old, Point)"] == (True, False)


def test_a_variable_can_share_a_class_attribute(world):
    live = world(POINTS + "made = Point.made\nholder = [made]")
    live.roll_back("holder.append(1)")
    assert live["made is holder[0] is Point.made is p.made"]
    assert live.fork()["made is Point.made is q.made"]


@pytest.mark.parametrize("namespace", [None, {}], ids=["module", "plain dict"])
def test_functions_use_the_globals_of_the_namespace_that_they_are_restored_into(world, namespace):
    parent = world("n = 1\ndef bump():\n    global n\n    n += step\nstep = 1", namespace)
    fork = parent.fork()
    fork.run("step = 10; bump()")
    assert (parent["n"], fork["n"]) == (1, 11)


def test_functions_from_another_namespace_bring_the_globals_that_they_use(world):
    other = {}
    exec("n = 0\ndef bump():\n    global n\n    n += 1\ndef read():\n    return n", other)
    fork = world(namespace={"bump": other["bump"], "read": other["read"]}).fork()
    assert fork["bump(), read(), 'n' in globals()"] == (None, 1, False)
    assert other["n"] == 0


CASES = {
    "closures that share a cell": """
        def make():
            n = 0
            def add():
                nonlocal n
                n += 1
            def down(k):
                return k and down(k - 1)
            return add, lambda: n, down
        add, read, down = make()
        ---
        add()
        assert read() == 1 and down(3) == 0
    """,
    "lru_cache": """
        @functools.lru_cache(maxsize=7, typed=True)
        def scaled(n):
            "Doc."
            return n * factor
        factor = 2
        ---
        factor = 3
        assert scaled(2) == 6 and scaled.cache_info().maxsize == 7 and scaled.__doc__ == "Doc."
    """,
    "dataclasses": """
        @dataclasses.dataclass(order=True)
        class Base:
            tags: list[str] = dataclasses.field(default_factory=list)
        @dataclasses.dataclass
        class Row(Base):
            n: int | None = 0
        @dataclasses.dataclass(frozen=True, slots=True)
        class Key:
            n: int
        row, keys = Row(["a"]), {Key(1): 1}
        ---
        assert dataclasses.asdict(dataclasses.replace(row, n=1)) == {"tags": ["a"], "n": 1}
        assert Row().tags == [] and isinstance(row, Base) and keys[Key(1)] == 1
        assert dataclasses.fields(Row)[0].default is dataclasses.MISSING
    """,
    "enums": """
        class Planet(enum.Enum):
            EARTH = (6, 1)
            HOME = (6, 1)
            def __init__(self, mass, moons):
                self.moons = moons
        Access = enum.IntFlag("Access", "READ WRITE")
        home, both = Planet.HOME, Access.READ | Access.WRITE
        ---
        assert home is Planet.EARTH is Planet.HOME is Planet((6, 1)) and home.moons == 1
        assert both is Access(3) and ~Access.READ is Access.WRITE
    """,
    "named tuples and typing": """
        Pair = collections.namedtuple("Pair", "a b", defaults=[2])
        T = typing.TypeVar("T")
        class Row(typing.NamedTuple):
            n: int = 1
        class Options(typing.TypedDict):
            n: int
        class Box(typing.Generic[T]): ...
        pair, row, box = Pair(1), Row(), Box[int]()
        ---
        assert type(pair._replace(a=5)) is Pair and Pair(0).b == 2 and row == Row()
        assert Options(n=1) == {"n": 1}
        assert isinstance(box, Box) and Box[str]
    """,
    "inheritance": """
        class Shape(abc.ABC):
            kinds = []
            def __init_subclass__(cls, sides):
                Shape.kinds.append((cls, sides))
            @abc.abstractmethod
            def area(self): return 1
        class Square(Shape, sides=4):
            __slots__ = ("__side",)
            def __init__(self): self.__side = 2
            def area(self): return super().area() * self.side
            @property
            def side(self): return self.__side
            @classmethod
            def unit(cls): return cls()
        Shape.register(int)
        area = Square().area
        ---
        assert Shape.kinds == [(Square, 4)] and area() == Square.unit().area() == 2 and isinstance(1, Shape)
        assert Shape.__abstractmethods__ == {"area"}
        class Line(Shape, sides=1): ...
        assert len(Shape.kinds) == 2
    """,
    "what plain pickle gets wrong": """
        class Failure(Exception):
            def __init__(self, code, text): super().__init__(f"{code}: {text}")
        class Proxy:
            def __init__(self, target): self.target = target
            def __getattr__(self, name): return getattr(self.target, name)
        class Bunch(dict):
            def __init__(self): self.__dict__ = self
        failure, proxy, bunch = Failure(1, "bad"), Proxy("a"), Bunch()
        bunch.a = 1
        ---
        bunch.b = 2
        assert str(failure) == "1: bad" and proxy.upper() == "A" and bunch == {"a": 1, "b": 2}
    """,
    "unpickling code that needs globals": """
        class Table:
            def __setstate__(self, state): self.rows = clean(state["rows"])
        table = Table()
        table.rows = [1]
        def clean(rows): return rows
        ---
        assert table.rows == [1]
    """,
    "cycles through sets": """
        class Node: ...
        a, b = Node(), Node()
        a.name, b.name, a.near, b.near = "a", "b", {a, b}, {a}
        ---
        assert a.near == {a, b} and b.near == {a}
    """,
    "an attribute that is a variable too": """
        class Box: ...
        items, box = [1], Box()
        box.items = items
        ---
        assert box.items is items
    """,
    "constant slices": """
        def middle(values): return values[1:-1], values[:2]
        ---
        assert middle([1, 2, 3]) == ([2], [1, 2])
    """,
    "imports": """
        import os.path as path
        from os import environ
        from math import sqrt
        ---
        import os
        assert path is os.path and environ is os.environ and sqrt(4) == 2
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_it_works_in_a_fork(world, case):
    setup, check = CASES[case].split("---")
    parent = world("import abc, collections, dataclasses, enum, functools, typing")
    parent.run(setup)
    manifest = parent.snapshot()
    fork = parent.fork(manifest)
    assert fork.problems == {}
    assert {name: entry.digest for name, entry in fork.snapshot().items()} == {
        name: entry.digest for name, entry in manifest.items()
    }
    fork.run(check)
    assert parent.snapshot() == manifest


@pytest.mark.parametrize("namespace", [None, {"__name__": "__main__"}], ids=["module", "plain dict"])
def test_an_isolated_world_is_main_only_while_it_is_active(world, namespace):
    main = sys.modules["__main__"]
    live = world(POINTS + "import pickle", namespace)
    assert live["type(pickle.loads(pickle.dumps(p))) is Point"]
    with pytest.raises(ZeroDivisionError):
        live.run("1 / 0")
    assert sys.modules["__main__"] is main
