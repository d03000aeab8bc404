"""What an `%%agent` cell knows of the notebook and of the cells above it, through a real IPython shell."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell

import agentkernel as ak
from agentkernel.core.text import tokens
from agentkernel.models.specs import set_default
from agentkernel.world.kernel import document
from agentkernel.world.sandbox import bubblewrap
from tests.support.keys import RANDOM, no_keys  # noqa: F401
from tests.support.scripts import Script, block, text_of
from tests.support.shell import start_shell

TOP = "%load_ext agentkernel\nimport pandas as pd"
DATA = "df = pd.DataFrame({'month': [1, 1, 2], 'x': [1, 2, 9]})"
FIRST, SECOND = "%%agent\nTotal x without outliers", "%%agent\nNow by month"
CODE = {
    "Total x without outliers": ["print(df.nonsense)", "kept = df[df.x < 9]\nprint(kept.x.sum())"],
    "Now by month": ["print(df.groupby('month').size())"],
    "Read far": ["%agent cell 2"],
}


class Paid(ak.Scripted):
    name, reusable = "paid", True


class Notebook:
    """Cells are given as `id=source`, or without an id as some front ends send them."""

    def __init__(self):
        self.requests, self.answer = [], "It comes to three."
        self.use_window(128_000)
        self.restart()

    def use_window(self, window):
        set_default(Paid(self._reply, window))

    def _reply(self, request):
        self.requests.append(text := text_of(request))
        tries = CODE.get(re.findall(r"(?m)^Task: (.*)", text)[-1], ["print('seen')"])
        code = block(tries[min(text.count("\nError:"), len(tries) - 1)])
        return Script(code=code, answer=self.answer)(request)

    def restart(self):
        InteractiveShell.clear_instance()
        document.supply(None)
        self.shell = start_shell()

    def run(self, *sources, **by_id):
        """For each `%%agent` cell, its first request, or nothing if its replies were reused."""
        sent = []
        for cell_id, source in [*((None, source) for source in sources), *by_id.items()]:
            self.requests.clear()
            result = self.shell.run_cell(source, store_history=True, cell_id=cell_id)
            if "fails" not in source:
                result.raise_error()
            if source.startswith("%%agent"):
                sent.append("".join(self.requests[:1]))
        return sent

    def save(self, monkeypatch, *cells):
        Path("book.ipynb").write_text(json.dumps({"cells": cells}))
        monkeypatch.setenv("JPY_SESSION_NAME", str(Path("book.ipynb").resolve()))


@pytest.fixture
def notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    yield Notebook()
    InteractiveShell.clear_instance()
    document.supply(None)
    set_default(None)


def code(cell_id, source, printed=None):
    outputs = [{"output_type": "stream", "name": "stdout", "text": [printed]}] if printed else []
    return {"id": cell_id, "cell_type": "code", "source": source, "outputs": outputs}


def markdown(source):
    return {"id": source[:8], "cell_type": "markdown", "source": source.splitlines(keepends=True)}


@pytest.mark.parametrize("flags", ["", "--solo", "--best-of 2"])
def test_a_follow_up_knows_the_task_the_code_that_worked_and_the_answer(notebook, flags):
    _, sent = notebook.run(TOP, DATA, FIRST, f"%%agent {flags}\nNow by month")
    for known in ("In [3] asked: Total x without outliers", "kept = df[df.x < 9]", "It comes to three."):
        assert known in sent
    assert "nonsense" not in sent


@pytest.mark.parametrize(
    ("task", "is_needed"),
    [("Refactor the cell above", False), ("Now by month", False), ("Top wages?", True), ("Show staff", True)],
)
def test_a_task_that_names_no_table_is_not_sent_the_values_of_an_unrelated_one(notebook, task, is_needed):
    staff = "staff = pd.DataFrame({'Wage_2024': [81000 + 234, 5], 'age': [30, 40]})"
    _, sent = notebook.run(TOP, DATA, staff, "df.x.sum()", FIRST, f"%%agent\n{task}")
    assert "Wage_2024: " in sent
    assert ("81234" in sent) == is_needed


def test_fixing_a_failed_load_does_not_let_invented_data_replace_the_table(notebook, monkeypatch):
    monkeypatch.setitem(CODE, "Fix the error above", ["df = pd.DataFrame({'x': [10, 20]})"])
    notebook.run(TOP, DATA, "df = pd.read_csv('fails.csv')", "%%agent --step\nFix the error above")
    run = ak.last()
    run.step(2)
    assert run[3].data["sent_back"] == ["df"]
    assert notebook.shell.user_ns["df"].x.tolist() == [1, 2, 9]


def test_a_cell_that_types_out_a_table_can_be_rewritten(notebook, monkeypatch):
    monkeypatch.setitem(CODE, "Make x float", [DATA.replace("9]", "9.0]")])
    notebook.run(TOP, DATA, "%%agent\nMake x float")
    assert notebook.shell.user_ns["df"].x.dtype == float


@pytest.mark.parametrize(
    ("cell", "follows"),
    [
        ("%%agent\nNow by month", True),
        ("%%agent\nUse the median instead", True),
        ("%%agent\nHow many months are there?", False),
        ("%%agent --alone\nNow by month", False),
        ("%%agent --share df\nNow by month", False),
    ],
)
def test_a_small_model_is_told_to_adapt_the_code_that_a_cell_follows_up(notebook, cell, follows):
    notebook.run(TOP, DATA, FIRST)
    model = ak.Scripted(script := Script(code=block("print(3)")))
    model.guided = True
    set_default(model)
    notebook.run(cell)
    told = 'follows up on "Total x without outliers", so adapt that code.\n```python\nkept = df[df.x < 9]'
    assert (told in script.asked("code")[0]) == follows


def test_alone_leaves_them_out_and_keeps_the_users_cells(notebook):
    _, sent = notebook.run(TOP, DATA, FIRST, "%%agent --alone\nNow by month")
    assert DATA in sent
    assert not any(word in sent for word in ("outliers", "df.x < 9", "three"))


def test_a_fork_and_a_reopened_run_keep_their_conversation(notebook):
    notebook.run(TOP, DATA, FIRST, "%%agent --as second --step\nNow by month")
    run = ak.last()
    for fork in (run.fork(1), run.fork(0, replace="Now by week")):
        assert "df.x < 9" in str(fork.step().calls[0].messages)
    notebook.restart()
    assert "df.x < 9" in str(ak.load(run.id, driver=ak.Team()).step().calls[0].messages)


def test_runs_from_python_and_trials_know_no_conversation(notebook):
    notebook.run(TOP, DATA, FIRST, "import agentkernel as ak\nak.Team().start('Now by month').step()")
    assert DATA in notebook.requests[0] and "outliers" not in notebook.requests[0]
    notebook.run("ak.Team().start('Now by month', namespace={'df': df}).step()")
    assert "pd.DataFrame" not in notebook.requests[0]


def test_cells_below_and_the_cells_own_past_are_not_above(notebook):
    notebook.run(a=TOP, b=DATA, c=FIRST, d=SECOND)
    [sent] = notebook.run(c="%%agent\nMedian x")
    assert "outliers" not in sent and "by month" not in sent
    [sent] = notebook.run(d=SECOND)
    assert "Median x" in sent and "outliers" not in sent and sent.count("Now by month") == sent.count("Task:")


def test_a_continued_run_counts_once_for_each_cell(notebook):
    *_, sent = notebook.run(TOP, DATA, FIRST, "%%agent --continue\nNow by month", "%%agent\nAnd then?")
    assert sent.count("df.x < 9") == sent.count("groupby") == 1
    assert sent.index("df.x < 9") < sent.index("asked: Now by month") < sent.index("groupby")


@pytest.mark.parametrize("with_ids", [False, True])
def test_run_all_is_free_until_an_earlier_turn_changes(notebook, with_ids):
    def run_all(**edits):
        cells = {"a": TOP, "b": DATA, "c": FIRST, "d": "print(df.x.max())", "e": SECOND} | edits
        return [bool(sent) for sent in (notebook.run(**cells) if with_ids else notebook.run(*cells.values()))]

    assert [run_all(), run_all()] == [[True, True], [False, False]]
    notebook.restart()
    assert run_all() == [False, False]
    notebook.answer = "It is three, without the nine."
    assert run_all(c="%%agent --fresh\nTotal x without outliers") == [True, True]


def test_a_changed_output_asks_anew_unless_it_is_chance_that_no_reply_drew_on(notebook):
    cells = {"a": TOP, "b": DATA, "c": "print(open('in.txt').read())"}
    cells |= {"d": "import random\nprint(random.random())", "e": "x = 1", "f": SECOND}
    asked = []
    for text in ("north", "north", "south"):
        Path("in.txt").write_text(text)
        asked += map(bool, notebook.run(**cells))
    assert asked == [True, False, True]


def test_an_answer_that_quotes_a_chance_output_is_not_reused(notebook):
    cells = {"a": TOP, "b": "import time\nprint(open('in.txt').read())", "c": "x = 1", "d": "%%agent\nWhen?"}
    for text in ("10:41", "10:52"):
        Path("in.txt").write_text(text)
        notebook.answer = f"At {text}."
        notebook.run(**cells)
        assert ak.last().answer.startswith(f"At {text}.")


def test_after_a_restart_the_store_has_the_turns_of_this_notebook(notebook, monkeypatch):
    more = "%%agent --continue\nAnd the median?"
    notebook.run(a=TOP, b=DATA, c=FIRST, d=more)
    notebook.restart()
    notebook.answer = "Another notebook's answer."
    notebook.run(x=TOP, y=DATA, z="%%agent --fresh\nTotal x without outliers")
    notebook.save(monkeypatch, code("a", TOP), code("b", DATA), code("c", FIRST), code("d", more))
    notebook.restart()
    [sent] = notebook.run(a=TOP, b=DATA, new=SECOND)
    assert "Cell 3 asked: Total x" in sent and "df.x < 9" in sent and "has not run in this kernel" in sent
    assert sent.count("It comes to three.") == 2 and "Another" not in sent


def test_the_open_document_is_numbered_as_the_user_sees_it(notebook, monkeypatch):
    notebook.save(monkeypatch, markdown("Saved long ago"), code("a", TOP))
    notebook.run(a=TOP, b="print(6 * 7)")
    cells = [markdown("# Prices\nIn euros."), code("a", TOP), code("b", "print(6 * 7)"), code("c", SECOND)]
    document.supply([*cells, markdown("Closing words"), code("e", "%%agent\nA later task")])
    [sent] = notebook.run(c="%%agent\nSummarise")
    for shown in ("from the open document", "Cell 1:\n```markdown\n# Prices\nIn euros.", "Closing words"):
        assert shown in sent
    assert "Cell 3 (In [2]):\n```python\nprint(6 * 7)\n```\nIts output:\n42" in sent
    assert "Cell 4 (In [3]) holds the task" in sent
    assert "long ago" not in sent and "later task" not in sent


def test_a_stale_file_gives_way_to_what_has_run(notebook, monkeypatch):
    saved = [code("a", TOP), code("b", "print('old rate')", "old rate"), code("c", "print(total)", "1234")]
    notebook.save(monkeypatch, markdown("Notes"), *saved)
    os.utime("book.ipynb", (1, 1))
    [sent] = notebook.run(a=TOP, b="print('new' + ' rate')", added="extra = 5", task="%%agent\nExplain")
    assert "from the saved file" in sent and "Notes" in sent
    assert "new rate" in sent and "old rate" not in sent
    assert "Cell 4, not run in this kernel, so its output is an old one" in sent
    assert re.search(r"not saved yet.*\n```python\nextra = 5", sent)


@pytest.mark.parametrize(
    "content", ["{", "[]", '{"cells": [3]}', json.dumps({"cells": [code("z", "other")]})]
)
def test_a_broken_file_or_another_notebooks_is_passed_over(notebook, monkeypatch, content):
    notebook.save(monkeypatch)
    Path("book.ipynb").write_text(content)
    [sent] = notebook.run(a=TOP, b=DATA, c=SECOND)
    assert "from the kernel's history" in sent and DATA in sent


def test_the_nearest_and_the_cited_cells_fit_and_the_team_can_read_the_rest(notebook):
    notebook.use_window(20_000)
    notebook.run(TOP, *(f"print('line', {n})  # {'filler ' * 60}" for n in range(100, 160)))
    [sent] = notebook.run("%%agent\nCompare with cell 5")
    assert "line 159" in sent and "line 103" in sent and "line 100" not in sent
    assert "%agent cell" in sent and tokens(sent) < 5000
    notebook.run("%%agent\nRead far")
    assert "In [2]:" in ak.last()[3].content and "line 100" in ak.last()[3].content
    notebook.run("%%agent --share none\nRead far")
    assert "not shared" in ak.last()[3].content


def test_an_error_comes_with_its_traceback_and_functions_but_no_local_values(notebook):
    Path("cleaning.py").write_text("def pick(table):\n    label = 'no' + 'such'\n    return table[label]\n")
    load = "def load(d):\n    held = 'Zel' + 'da'\n    try:\n        return pick(d)\n"
    load += "    except KeyError as error:\n        raise ValueError('bad file') from error"
    notebook.use_window(20_000)
    notebook.run(TOP, DATA, "from runpy import run_path\npick = run_path('cleaning.py')['pick']", load)
    [sent] = notebook.run(
        *(f"# {n} {'filler ' * 90}" for n in range(40)), "load(df)  # fails", "%%agent\nWhy?"
    )
    for shown in (load, "cleaning.py, line 3, in pick: return table[label]", "label = 'no' + 'such'"):
        assert shown in sent
    assert sent.index("KeyError: 'nosuch'") < sent.index("ValueError: bad file")
    assert "Zelda" not in sent and "interactiveshell" not in sent


def test_the_error_is_that_of_the_cell_above_though_another_came_later(notebook):
    notebook.run(a=TOP, b="1 / 0  # fails", c="%%agent\nWait", d="[][0]  # fails")
    [sent] = notebook.run(c="%%agent\nFix the error above")
    assert "failed, In [2]:\n```python\n1 / 0" in sent


@pytest.mark.parametrize(
    "cell",
    [
        "print(open('key.txt').read())",
        "print('password: ' + 'Sun' + 'shine42')",
        "password = 'Sun' + 'shine42'\npassword",
        "users = pd.DataFrame({'user': ['me'], 'p' + 'w': ['Sun' + 'shine42']})\nusers",
        "pd.read_csv('users.csv')",
        "settings = {'pass' + 'word': 'Sun' + 'shine42'}\nlist(settings.values())",
    ],
)
def test_outputs_hold_no_credentials(notebook, cell):
    Path("key.txt").write_text(RANDOM)
    Path("users.csv").write_text("user,password\nme,Sunshine42\n")
    [sent] = notebook.run(TOP, cell, "%%agent\nWhat is 1+1?")
    assert "Its output" in sent
    assert RANDOM not in sent and "Sunshine42" not in sent


@pytest.mark.parametrize(
    ("share", "expected"),
    [
        ("True", {"# one", "# two", "Zelda", "outliers", "three"}),
        ("ak.Share(cells=1)", {"# two", "Zelda", "outliers", "three"}),
        ("ak.Share(values=False)", {"# one", "# two", "outliers"}),
        ("ak.Share(['df'])", {"# one", "# two", "outliers"}),
        ("['df']", set()),
        ("False", set()),
    ],
)
def test_share_holds_for_cells_outputs_and_answers(notebook, share, expected):
    notebook.run(TOP, DATA, f"import agentkernel as ak\nteam = ak.Team(share={share})  # one", FIRST)
    [sent] = notebook.run("print('Zel' + 'da')  # two", "%%agent --team team\nGo on")
    assert {word for word in ("# one", "# two", "Zelda", "outliers", "three") if word in sent} == expected


def test_in_the_sandbox_a_follow_up_has_its_variables_and_can_read_cells(notebook, monkeypatch):
    try:
        bubblewrap.program()
    except ak.Error as error:
        pytest.skip(str(error))
    make = (
        "import sqlite3\nshop = sqlite3.connect(':memory:')\nshop.execute('CREATE TABLE sales (price REAL)')"
    )
    monkeypatch.setitem(CODE, "Trim df", ["kept = df[df.x < 9]"])
    monkeypatch.setitem(CODE, "Go on", [f"%agent cell 2\nprint(len(df), len(kept))\n{make}", "pass"])
    notebook.run(TOP, DATA, "staff = df.copy()", "%%agent\nCount staff", "%%agent --sandbox\nTrim df")
    ak.last().close()
    [sent] = notebook.run("%%agent --sandbox --as run\nGo on")
    assert "kept: pandas DataFrame, 2 rows" in sent and "staff: " not in sent and "Installed: pandas" in sent
    assert f"{DATA}\n```\n3 2" in ak.last()[3].content
    [sent] = notebook.run("%%agent --continue run\nWhat is in shop?")
    ak.last().close()
    assert " sales: price REAL" in sent


def test_a_function_that_was_defined_under_a_magic_has_its_source(notebook):
    timed = "%%time\nn = 0\ndef half(x):\n    return x / n"
    [sent] = notebook.run(TOP, timed, "half(1)  # fails", "%%agent\nWhy?")
    assert "in half: return x / n" in sent
    assert "functions in it:\n```python\ndef half(x):\n    return x / n\n```" in sent


def test_a_run_that_read_a_cell_is_free_again_until_that_cell_changes(notebook):
    def run_all(second):
        cells = {"a": TOP, "b": second, "c": "%%agent\nRead far"}
        document.supply([code(*cell) for cell in cells.items()])
        notebook.run(**cells)
        return len(notebook.requests) > 0

    assert [run_all("print(1)"), run_all("print(1)"), run_all("print(2)")] == [True, False, True]
