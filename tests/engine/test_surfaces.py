"""A user's driver gets the views, the exports and the evaluation tools with no further code."""

import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

import agentkernel as ak
from agentkernel.notebook.export.effective_steps import working_code
from agentkernel.notebook.render import viewdata
from agentkernel.notebook.render.static import static_html
from agentkernel.world.sandbox import Sandbox, require
from tests.support.drivers import panel, reply, started
from tests.support.kernel import Kernel
from tests.support.scripts import Script, block

TASK = ak.Task("sum", "What do the prices come to?", "60", inputs={"prices": [10, 20, 30]})


def titles(run):
    return [each["title"] for each in viewdata.view_data(run)["panels"]]


def test_each_table_is_a_tab_and_replies_are_drawn_as_prose_or_json():
    run = started().finish()
    assert titles(run) == ["views", "Changes"]
    table, page = viewdata.panel_html(run, "views"), static_html(run)
    assert "<th>speaker</th>" in table and table in page
    assert "<strong>add</strong>" in page and "<script>" not in page
    assert "prices" in viewdata.view_data(run)["steps"][3]["html"]


def test_a_table_may_have_any_name_and_any_columns():
    names = ["task_ledger", "progress_ledger", "Steps", "Changes", "why?", "<b>"]

    @ak.driver
    def recording(ctx):
        for name in names:
            ctx.record(name, a=name)
            ctx.record(name, b=[1, None])
        yield ctx.execute("x = 1")

    run = recording(model=ak.Scripted(reply)).start("Record", namespace={}).finish()
    *tabs, _ = titles(run)
    assert len({*tabs, "Steps", "Changes"}) == len(names) + 2
    assert all("<th>a</th><th>b</th>" in viewdata.panel_html(run, tab) for tab in tabs)


def test_the_export_runs_the_code_that_lasted_again():
    @ak.driver
    def steps(ctx):
        yield ctx.ask("Ada", "Write code", purpose="code")
        yield ctx.execute("total = sum(prices)")
        yield ctx.execute("total = 0\n1 / 0")
        yield ctx.execute("total = -1")
        yield ctx.execute("total += 1")
        yield ctx.act("Coder", "Print it")

    model = ak.Scripted(Script(code=["```python\nunclosed", block("print(total)")]))
    run = steps(model=model, ask="always").start("Add", namespace={"prices": [10, 20, 30]})
    run.finish().approve().finish().approve().finish().deny().finish().approve("total += 2")
    assert run.finish().approve().finish().status == "done"
    notebook = nbformat.read(ak.to_notebook(run, "out.ipynb"), as_version=4)
    NotebookClient(notebook, timeout=120).execute()
    assert [cell for cell in notebook.cells if cell.cell_type == "code"][-1].outputs[0].text == "62\n"


def test_code_that_needed_no_approval_is_pasted_and_a_full_export_has_the_replies():
    run = started().finish()
    assert working_code(run) == "total = sum(prices)\nprint(total)"
    solo = ak.Solo(ak.Scripted(Script(code=[block("a = 1"), "Done."]))).start("Go", namespace={}).finish()
    assert working_code(solo) == "a = 1"
    assert "Ada says" in ak.to_notebook(run, "out.ipynb", full=True).read_text()


@pytest.mark.parametrize("is_team", [False, True])
def test_only_the_try_that_was_kept_is_exported(is_team):
    codes = [block("total = min(prices)"), block("total = sum(prices)")]
    script = Script(code=codes if is_team else [codes[0], "Ten.", codes[1], "Sixty."])
    inner = script.team() if is_team else ak.Solo(ak.Scripted(script))
    best = ak.BestOf(inner, 2, check=lambda run: run.namespace["total"] == 60)
    run = best.start("Add the prices", namespace={"prices": [10, 20, 30]}).finish()
    assert working_code(run) == "total = sum(prices)"
    namespace = {}
    for cell in nbformat.read(ak.to_notebook(run, "out.ipynb"), as_version=4).cells:
        exec(cell.source if cell.cell_type == "code" else "", namespace)
    assert namespace["total"] == 60


def test_the_code_of_a_child_in_the_same_world_is_exported():
    @ak.driver
    def parent(ctx):
        yield ctx.child(panel(model=ak.Scripted(reply), code="a = 1"), "Go", isolated=False)
        yield ctx.execute("b = a")

    run = parent(model=ak.Scripted(reply)).start("Go", namespace={}).finish()
    assert working_code(run) == "a = 1\n\nb = a"


def test_a_run_is_viewed_and_exported_without_its_driver():
    run = started().finish()
    code = (
        f"import agentkernel as ak; run = ak.load({run.id!r}); ak.to_notebook(run, 'out.ipynb');"
        "print(ak.view(run)._repr_html_())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert "<th>speaker</th>" in done.stdout, done.stderr
    assert "total = sum(prices)" in str(nbformat.read("out.ipynb", as_version=4))


def test_runs_are_compared():
    run = started().finish()
    comparison = ak.compare(run, run.fork(at=3, replace="61").finish())
    assert (comparison.part_at, list(comparison.summary.loc["answer"])) == (3, ["60", "61"])


def test_resample_and_blame_find_the_step_that_went_wrong():
    @ak.driver
    def chain(ctx):
        text = ctx.task
        for name in ("First", "Second", "Third"):
            text = yield ctx.ask(name, text)
        return text

    model = ak.Scripted(lambda request: request.messages[0]["content"])
    run = chain(model=model).start("right", namespace={}).finish().fork(at=2, replace="wrong").finish()

    def check(run):
        return run.answer == "right"

    assert [ak.resample(run, at, 3, check).rate for at in (1, 2)] == [1, 0]
    assert ak.blame(run, check).step == 2


def test_it_is_evaluated_in_a_sandbox_and_its_trials_are_reopened_and_forked():
    try:
        require(Sandbox())
    except ak.Error as error:
        pytest.skip(str(error))
    solo = ak.Solo(ak.Scripted(Script(code=[block("print(sum(prices))"), "60"])))
    drivers = {"panel": panel(model=ak.Scripted(reply)), "solo": solo}
    results = ak.evaluate([TASK], drivers, workers=2, progress=False)
    assert (list(results.df.score), list(results.df.sandboxed)) == ([1, 1], [True, True])
    trial = results.run(0)
    fork = trial.fork(at=2).finish()
    assert (len(trial.table("views")), fork.answer) == (2, "60")
    fork.close()
    assert ak.resample(trial, 2, 1, TASK).rate == 1


def test_a_plain_function_is_not_evaluated():
    for function in (lambda ctx: "60", ak.Solo):
        with pytest.raises(ak.Error, match=r"ak.Solo\(\), and put @ak.driver"):
            ak.evaluate([TASK], function)


NOTEBOOK = """
%load_ext agentkernel
import agentkernel as ak
from pydantic import BaseModel
from agentkernel.models.specs import set_default
from tests.support.drivers import reply

class Verdict(BaseModel):
    answer: str

@ak.driver
def mine(ctx, code="print(sum(prices))"):
    report = yield ctx.execute(code)
    ctx.record("outputs", text=report.content)
    return (yield ctx.ask("Judge", report.content, output=Verdict)).answer

set_default(ak.Scripted(reply))
prices = [1, 2]
task = ak.Task("sum", "Add", "60", inputs={"prices": [10, 20, 30]})
"""


@pytest.fixture
def kernel(tmp_path):
    kernel = Kernel(tmp_path)
    assert kernel.run(NOTEBOOK).error is None
    yield kernel
    kernel.close()


def test_a_notebooks_driver_is_evaluated_uncalled_and_only_once(kernel):
    assert kernel.run("first = ak.evaluate([task], mine, progress=False)").error is None
    kernel.run(NOTEBOOK)
    assert kernel.run("again = ak.evaluate([task], mine(), progress=False)").error is None
    assert kernel.value("[*first.df.score, *(first.df.run_id == again.df.run_id)]") == [1, True]
    assert kernel.run("fork = first.run(0).fork(at=1, replace='7').finish()").error is None
    assert kernel.value("fork.answer") == "7"


def test_a_notebooks_driver_is_evaluated_on_dask(kernel):
    pytest.importorskip("distributed")
    cell = kernel.run(
        "from distributed import Client, LocalCluster\n"
        "options = dict(n_workers=1, host='127.0.0.1', dashboard_address=None, local_directory='dask')\n"
        "with LocalCluster(**options) as cluster, Client(cluster) as client:\n"
        "    results = ak.evaluate([task], {'mine': mine()}, client=client, progress=False)"
    )
    assert cell.error is None
    assert kernel.value("[*results.df.score, *results.run(0).table('outputs').text]") == [1, "60"]
