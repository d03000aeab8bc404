import base64
import logging
import os
import re
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

from agentkernel.models.parsing import Block
from agentkernel.world.kernel import LocalKernel


def run(code, language="python", timeout=60, namespace=None):
    kernel = LocalKernel({} if namespace is None else namespace)
    return kernel.run([Block(language, code)], timeout, lambda text: None)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("1 + 1", "2"),
        ("1 + 1;", ""),
        ("answer = 6 * 7", "42"),
        ("print('said')\nanswer = 42", "said"),
        ("import numpy as np\nnp.float64(2.5)", "2.5"),
        (
            "import os, sys\nprint(1)\nos.write(2, b'2\\n')\nos.system('echo 3')\nprint(4, file=sys.stderr)",
            "1\n2\n3\n4",
        ),
        ("import ctypes\nctypes.CDLL(None).puts(b'from C');", "from C"),
        ("word = 'hi'\n!echo {word}", "hi"),
        ("lines = !echo a; echo b\nlines", "['a', 'b']"),
        ("%matplotlib inline\n3", "3"),
        ("import asyncio\nawait asyncio.sleep(0, 'awaited')", "awaited"),
        ("print('bye')\nexit()\nprint('never')", "bye"),
        ("print('\\x1b[31m10%\\r100%')", "100%"),
    ],
)
def test_output(code, text):
    outcome = run(code)
    assert (outcome.text, outcome.error) == (text, None)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import sys; sys.exit(3)", "exit(3)"),
        ("input('Name?')", "Nobody can type"),
        ("!exit 2", "exit status 2"),
        ("%timeit 1", "not available here"),
        ("x = (", "SyntaxError"),
        ("raise BaseException('odd')", "odd"),
    ],
)
def test_errors(code, error):
    assert error in run(code).error


def test_a_traceback_shows_the_codes_own_lines_only():
    outcome = run("def get(df):\n    return df['nope']\nget(df)", namespace={"df": pd.DataFrame()})
    assert (
        outcome.text == "Traceback:\n  line 3: get(df)\n  line 2, in get: return df['nope']\nKeyError: 'nope'"
    )


def test_a_syntax_error_has_no_earlier_output():
    run("print(42)")
    assert run("print(").text == "Traceback:\n  line 1: print(\nSyntaxError: '(' was never closed"


@pytest.mark.parametrize("megabytes", [1, 30])
def test_long_output_keeps_its_head_its_tail_and_a_count(megabytes):
    text = run(
        f"import time\nprint('first')\nprint('x' * {megabytes} * 10**6)\ntime.sleep(0.3)\nprint('last')"
    ).text
    assert text.startswith("first")
    assert text.endswith("last")
    left_out = int(re.search(r"([\d,]+) bytes left out", text)[1].replace(",", ""))
    assert left_out == pytest.approx(megabytes * 10**6 - 20_000, rel=0.001)
    assert len(text) < 21_000


@pytest.mark.parametrize(
    "forever",
    [
        "while True: pass",
        "while True:\n    try:\n        time.sleep(0.01)\n    except:\n        pass",
        "import asyncio\nawait asyncio.sleep(999)",
        "!sleep 999",
    ],
)
@pytest.mark.parametrize("on_thread", [False, True])
def test_a_timeout_keeps_the_partial_output(forever, on_thread):
    run("!true")  # IPython's import is not what is being timed
    arguments = (f"import time\nprint('begun')\n{forever}", "python", 0.5)
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(run, *arguments).result() if on_thread else run(*arguments)
    assert outcome.text == "begun\nTimeoutError: the code was stopped at its time limit of 0.5 s."


def test_a_timeout_ends_the_commands_children():
    pid = int(run("sleep 999 &\necho $!\nwait", "sh", timeout=1).text.split()[0])
    for _ in range(100):
        if not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
            return
        time.sleep(0.05)
    pytest.fail("the child is still running")


def test_shell_stops_at_the_first_failure():
    outcome = run("echo one\nfalse\necho two", "sh")
    assert outcome.text == "one\nThe command failed with exit status 1."


def test_an_installed_package_can_be_imported_at_once(tmp_path, monkeypatch):
    with zipfile.ZipFile("tiny_ak-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny_ak.py", "VALUE = 7")
        wheel.writestr("tiny_ak-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny_ak\nVersion: 1\n")
        wheel.writestr("tiny_ak-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny_ak-1.dist-info/RECORD", "")
    monkeypatch.syspath_prepend(tmp_path)
    install = f"%pip install -q --no-index --target {tmp_path} tiny_ak-1-py3-none-any.whl"
    assert run(f"{install}\nimport tiny_ak\ntiny_ak.VALUE").text.endswith("7")


def test_figures_and_tables_are_kept_and_the_users_figure_is_left_alone():
    from matplotlib import pyplot

    mine = pyplot.figure()
    code = "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.title('Up')\nplt.show()\ndisplay(df)"
    outcome = run(code, namespace={"df": pd.DataFrame({"x": [1]})})
    figure, table = outcome.outputs
    assert base64.b64decode(figure["image/png"]).startswith(b"\x89PNG")
    assert "<table" in table["text/html"]
    assert outcome.text.startswith("[A figure was shown: Up]")
    assert pyplot.get_fignums() == [mine.number]
    pyplot.close(mine)


def test_plotting_does_not_draw_on_the_users_open_figure():
    from matplotlib import pyplot

    mine = pyplot.figure()
    outcome = run("import matplotlib.pyplot as plt\nplt.plot([1])")
    assert (len(outcome.outputs), mine.axes) == (1, [])
    assert pyplot.gcf() is mine
    pyplot.close(mine)


def test_streams_go_back_afterwards(capfd):
    run("import logging\nlogging.getLogger('kept').addHandler(logging.StreamHandler())")
    logging.getLogger("kept").warning("later")
    logging.getLogger("kept").handlers.clear()
    os.write(1, b"direct")
    assert tuple(capfd.readouterr()) == ("direct", "later\n")


def test_the_address_in_a_default_repr_is_left_out():
    code = "print([object()], 'found at 0x00007f12', hex(1 << 40))"
    outcome = LocalKernel({}).run([Block("python", code)], 5, lambda _: None)
    assert outcome.text == "[<object object at <address>>] found at 0x00007f12 0x10000000000"
