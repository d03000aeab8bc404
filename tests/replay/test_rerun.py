"""What is free to run again in a real kernel, and what is not."""

import pytest

from tests.support.kernel import Kernel

TOP = "%load_ext agentkernel\nimport pandas as pd\nimport agentkernel as ak\nimport tests.support.paid"
DATA = "df = pd.DataFrame({'month': [1, 1, 2], 'x': [1, 2, 9]})"
FILLERS = ["df.head()", "df.tail()", "df.shape"]


class Notebook:
    def __init__(self, folder):
        self._folder = folder
        self.kernel = Kernel(folder)

    def restart(self):
        self.kernel.close()
        self.kernel = Kernel(self._folder)

    def run(self, *cells):
        """For each cell that starts a run, whether the model was asked anything."""
        asked = []
        for cell in cells:
            error = self.kernel.run(cell).error
            assert not error or "fails" in cell, error
            if cell.startswith("%%agent") or ".start(" in cell:
                assert self.kernel.value("ak.last().status") == "done"
                asked.append(self.kernel.value("tests.support.paid.take_calls()") > 0)
        return asked


@pytest.fixture
def notebook(tmp_path):
    notebook = Notebook(tmp_path)
    yield notebook
    notebook.kernel.close()


def agent(task, flags=""):
    return f"%%agent {flags}\n{task}"


def test_a_cell_is_free_again_over_whatever_it_made(notebook):
    notebook.run(TOP, DATA)
    for task in (
        *("Add it up", "Now the squares", "Add a column", "Drop the largest"),
        *("Save it", "Group it", "Try twice", "Explain the cell above"),
        "Plot it",  # last, since its figure slows every later snapshot
    ):
        assert notebook.run(*[agent(task)] * 3) == [True, False, False], task
    python = "answer = ak.Team().start('Now by month', reuse=True).finish().answer"
    assert notebook.run(python, python, python) == [True, False, False]


def test_run_all_is_free_with_and_without_a_restart(notebook):
    cells = [
        TOP,
        agent("Say hello"),
        DATA,
        "import time\nstarted = time.time()",
        agent("What is the total?"),
        agent("Add it up", "--as first"),
        agent("With care", "--fork first --at 1"),
        "def scale(x):\n    return 2 * x\n\nclass Shop:\n    price = 3\n\nshop = Shop()",
        agent("Use scale and shop"),
        agent("Now the squares"),
        agent("Now by month"),
        agent("Add a column"),
        *FILLERS,
        agent("Explain the cell above"),
        agent("Save it"),
        "for month in df.month:\n    later = month\ndf = df.iloc[:1]",
        "1 / 0  # fails",
        agent("Fix the error"),
    ]
    first = notebook.run(*cells)
    assert first == [True] * 11
    for _ in range(2):
        assert notebook.run(*cells) == [False] * 11
    notebook.restart()
    assert notebook.run(*cells) == [False] * 11


def test_run_all_is_free_after_a_first_pass_with_slips(notebook):
    rest = [*FILLERS, agent("Add it up"), "later = 1"]
    notebook.run(TOP, "df = pd.DataFrme()  # fails", DATA, "len(df)", DATA, *rest)
    assert notebook.run(TOP, DATA, *rest) == [False]


def test_the_same_words_under_another_cell_ask_the_model(notebook):
    notebook.run(TOP, DATA)
    for task in ("Now by month", "Explain the cell above"):
        for above in (["df.x.sum()"], ["df.x.mean()"], ["df.x.sum()", "df"], ["df.x.max()", "df"]):
            assert notebook.run(*above, agent(task)) == [True]


@pytest.mark.parametrize("restart", [False, True])
def test_run_all_asks_after_an_edit_above(notebook, restart):
    def run_all(*edited):
        if restart:
            notebook.restart()
        return notebook.run(TOP, DATA, *edited, *FILLERS, agent("Apply the rate"), agent("What is there?"))

    assert run_all("rates = [1] * 99 + [1]") == [True, True]
    assert run_all("rates = [1] * 99 + [2]")[0]  # unnamed, and neither shown nor printed
    assert run_all("rates = [1] * 99 + [2]", "other = df.copy()") == [True, True]
    assert run_all("rates = [1] * 99 + [2]", "other = df.copy(); other['z'] = 0") == [True, True]


def test_a_new_variable_counts_unless_the_whole_notebook_was_run_again(notebook):
    cell = agent("Which tables are there?")
    notebook.run(TOP, DATA, *FILLERS, cell)
    assert notebook.run("other = df.copy()", *FILLERS, cell) == [True]
    assert notebook.run(agent("Now by month"), cell) == [True, True]


def test_a_variable_that_the_task_was_waiting_for_counts(notebook):
    cells = [TOP, DATA, agent("Describe sales"), "sales = df.copy()"]
    assert [notebook.run(*cells) for _ in range(3)] == [[True], [True], [False]]


def test_another_error_from_the_same_cell_asks_the_model(notebook, tmp_path):
    cells, asked = [TOP, "int(open('in.txt').read())  # fails", agent("Why?")], []
    for text in ("a", "a", "b"):
        (tmp_path / "in.txt").write_text(text)
        asked += notebook.run(*cells)
    assert asked == [True, False, True]
