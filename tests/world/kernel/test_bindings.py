import pytest

from agentkernel.models.parsing import Block
from agentkernel.world.kernel import LocalKernel
from agentkernel.world.kernel.bindings import bindings


@pytest.mark.parametrize(
    "code",
    [
        "df = pd.read_csv('x.csv')\nprint(df)",
        "a, df = 1, 2",
        "df: Frame = make()",
        "for df in frames: pass",
        "with open(f) as df: pass",
        "def df(): pass",
        "import numpy as df",
        "if x:\n    df = 1",
        "def f(df):\n    return df\ndf = make()",
        "def f():\n    global df\n    df = 1",
        "!ls\ndf = 1",
    ],
)
def test_replaced_without_being_read(code):
    assert "df" in bindings([Block("python", code)]).replaced


@pytest.mark.parametrize(
    "code",
    [
        "df = df.dropna()",
        "df += 1",
        "df['y'] = 1",
        "rows = df.head()\ndf = rows",
        "[df for df in frames]",
        "def f():\n    df = 1",
        "def f():\n    return df.dropna()\ndf = f()",
        "df = = 1",
    ],
)
def test_not_replaced(code):
    assert "df" not in bindings([Block("python", code)]).replaced


def test_running_code_does_not_change_how_it_reads():
    blocks = [Block("python", "try:\n    y = 1\nexcept OSError:\n    pass\nx")]
    assert bindings(blocks).read == {"OSError", "x"}
    assert LocalKernel({"x": 2}).run(blocks, 5, print).text == "2"
    assert bindings(blocks).read == {"OSError", "x"}
