from contextlib import chdir
from types import SimpleNamespace

import pandas as pd
import pytest

from agentkernel.agents.overwrites import invented
from agentkernel.models.parsing import Block
from benchmarks.overwrites import EVERYDAY, INVENTED, NOTEBOOK


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    namespace = {"__name__": "__main__"}
    with chdir(tmp_path_factory.mktemp("notebook")):
        exec(NOTEBOOK, namespace)

    def check(task, code, cells=(), **more):
        turn = SimpleNamespace(
            task=task, namespace=namespace | more, is_users=lambda name: True, code_above=lambda: cells
        )
        return invented([Block("python", code)], turn)

    yield check
    namespace["conn"].close()


@pytest.mark.parametrize(("task", "code"), EVERYDAY)
def test_everyday_code_passes(guard, task, code):
    assert guard(task, code) == []


@pytest.mark.parametrize("code", INVENTED)
def test_invented_data_is_found(guard, code):
    assert guard("What are the mean sales?", code)


@pytest.mark.parametrize(
    ("task", "code", "names"),
    [
        ("Split at random", "mask = rng.random(len(df)) < 0.8", []),
        ("Number the rows", "df['price'] = range(len(df))", []),
        ("Tabulate", "summary = pd.DataFrame({'what': ['cut-off'], 'value': [threshold]})", []),
        ("Add Pune: 7", "rates = pd.DataFrame({'city': ['Oslo', 'Lima', 'Pune'], 'rate': [4, 6, 7]})", []),
        ("Mean rate", "rates = pd.DataFrame({'city': ['Oslo'], 'rate': [4]})", ["rates"]),
        (
            "Load the iris data",
            "from sklearn import datasets\nX, y = datasets.load_iris(return_X_y=True)",
            [],
        ),
        ("Mean of tmp", "tmp = pd.DataFrame({'sales': [1, 2]})", ["tmp"]),
        ("Spread", "noise = rng.normal(size=30)\nprint(noise.std(), df.price + noise)", ["noise"]),
        ("Residuals", "y = rng.normal(size=30)\nprint(df.price - y)", ["y"]),
        ("Count those over 100", "results = rng.uniform(5, 150, 100)", ["results"]),
        ("Try it out", "tmp = pd.DataFrame({'sales': [1, 2]})", []),
        ("Jitter the prices", "noise = rng.normal(size=30)\nprint(df.price + noise)", []),
        ("Band them", "results = ['low', 'high']", []),
        ("Optimise", "import scipy.optimize as so\nsummary = so.minimize(abs, x0=[4.0])", []),
        ("Stack the files", "df = pd.concat(map(pd.read_csv, ['a.csv', 'b.csv']))", []),
        ("Plot", "df = pd.DataFrame({c: [1, 2] for c in cols})", ["df"]),
        ("Plot", "results = list(range(10))", ["results"]),
        ("Plot", "df = pd.DataFrame({'city': df.city, 'sales': rng.random(n)})", ["df"]),
    ],
)
def test_close_calls(guard, task, code, names):
    assert guard(task, code, rates=pd.DataFrame({"city": ["Oslo", "Lima"], "rate": [4, 6]})) == names


TYPED = "df = pd.DataFrame({'sales': [14, 9, 31, 6]})"
DRAWN = "df = pd.DataFrame({'sales': rng.normal(50, 5, 200)})"


@pytest.mark.parametrize(
    ("cells", "code", "names"),
    [
        (["print(df)", TYPED], "sales = [14, 9, 31, 6]\ndf = pd.DataFrame({'sales': sales})", []),
        ([TYPED.replace("9,", "9")], TYPED, []),
        ([DRAWN], DRAWN, []),
        ([TYPED], "df = pd.DataFrame({'sales': [14, 9, 31]})", ["df"]),
        ([TYPED], "df = pd.DataFrame({'sales': [14, 9, 31, 6, 20]})", ["df"]),
        ([DRAWN], "df = pd.DataFrame({'sales': [50, 5, 200]})", ["df"]),
        (["df = load()", TYPED], TYPED, ["df"]),
        (["df = pd.read_csv('missing.csv')"], TYPED, ["df"]),
    ],
)
def test_the_values_in_the_users_own_cell_are_not_invented(guard, cells, code, names):
    assert guard("Tidy this up", code, cells) == names


def test_only_the_variables_that_get_invented_data_are_named(guard):
    assert guard("Fit", "n, y, tmp = 3, [4, 1, 7], df.head()\nX = rng.random((n, 2))") == ["X", "y"]


def test_the_guard_runs_none_of_a_values_own_code(guard):
    class Touchy(list):
        def __iter__(self):
            raise AssertionError

        __len__ = __getattribute__ = __iter__

    assert guard("Sum", "odd = [odd2, 5]\nodd2 = [3, 4]", odd=Touchy([1]), odd2=Touchy([5, 1, 9, 2])) == [
        "odd2"
    ]
