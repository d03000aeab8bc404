"""The JupyterLab extension and the server's page, in Chromium. The model is scripted."""

import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import agentkernel as ak
from tests.support import analyst, networks
from tests.support.jupyterlab import ROOT, Lab
from tests.support.scripts import program
from tests.support.workdays import Office

BUILD = ROOT / "extensions/lab/build/labextensions"
MARKUP = '<img src="http://pictures.invalid/a.png" onerror="window.hacked = 1">'
SET_UP = """\
from agentkernel.models.specs import set_default
from tests.support.scripts import ak, program
script = program("fixed = len(items)", answer="It was a typo.")
model = ak.Scripted(script)
model.small = True
set_default(model)
items = [1, 2]"""

pytestmark = pytest.mark.timeout(600)
built = pytest.mark.skipif(not BUILD.is_dir(), reason="scripts/build-lab builds the extension, with Node")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    options = [f"--LabApp.extra_labextensions_path={BUILD}", "--ServerApp.base_url=/user/a/"]
    with Lab(tmp_path_factory.mktemp("lab"), *options) as lab:
        yield lab


def store_run(folder, task, **replies):
    folder.mkdir(exist_ok=True)
    return program("y = 6 * 7", **replies).team().start(task, namespace={}, workspace=folder).finish()


def sources(lab):
    return [cell.source for cell in lab.save().cells]


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def type_at_end(lab, index, text):
    lab.cell(index).locator(".cm-content").click()
    lab.page.keyboard.press("Control+End")
    lab.page.keyboard.insert_text(text)


def test_the_lock_file_names_no_address():
    assert "://" not in (ROOT / "extensions/lab/package-lock.json").read_text()


@built
def test_the_panel_reopens_a_fork_and_an_agent_cell_reads_as_prose(lab):
    run = store_run(lab.root / "study", "Find what's  in\nthe data for 2024")
    fork = run.fork(at=2, name="alt", replace="y = 1").finish()
    store_run(lab.root / "study", MARKUP)
    lab.create("study/a.ipynb", "for x in 'ab': pass", "%%agent --as run\nFind what's  in\nthe data for 2024")

    def colours(index):
        parts = lab.cell(index).locator(".cm-line").last.locator("xpath=descendant-or-self::*")
        return set(parts.evaluate_all("parts => parts.map(part => getComputedStyle(part).color)"))

    expect(lab.cell(1).locator(".ak-prose-line")).to_have_count(2)
    assert len(colours(1)) == 1 < len(colours(0))

    lab.page.get_by_title("Agent runs").click()
    own, others = (lab.page.locator(".ak-runs-body > ul").nth(position) for position in (0, 1))
    expect(own.get_by_role("button")).to_have_text([re.compile("^Find what's"), re.compile("^alt.*step 2")])
    expect(others).to_contain_text(MARKUP)
    own.get_by_role("button", name="alt").click()
    assert f'ak.load("{fork.id}")' in sources(lab)[1]
    expect(lab.run(1).locator(".ak-pane .ak-head")).to_contain_text("forked at step 2")
    assert lab.page.evaluate("window.hacked") is None and not lab.outside

    # The panel follows the kernel into another folder, as ak.load does.
    store_run(lab.root / "study/moved", "Work elsewhere")
    lab.value("__import__('os').chdir('moved')")
    lab.page.get_by_title("Agent runs").click()
    lab.page.get_by_title("Agent runs").click()
    expect(lab.page.locator(".ak-runs-body").get_by_role("button")).to_have_text(
        [re.compile("^Work elsewhere")]
    )


@built
def test_an_analysis_with_follow_ups_edits_a_fork_and_a_reload(lab):
    (lab.root / "sales.csv").write_text(analyst.SALES)
    (lab.root / "old.csv").touch()
    set_up = "%load_ext agentkernel\nfrom tests.support import analyst\nanalyst.install()"
    tasks = ["Tidy the regions", "Total for the north?", "Now by month", "Drop the gaps"]
    cells = [*(f"%%agent\n{task}" for task in tasks), "%%agent --ask always\nArchive it"]
    lab.create("analysis.ipynb", set_up, analyst.LOAD, *cells)

    def ask(index):
        widget = lab.run(index).locator(".ak-live")
        expect(widget.locator(".ak-card")).to_be_visible()
        return widget

    # An edit is made to the cell as it is on screen, and is written only when it is accepted.
    lab.run(0)
    type_at_end(lab, 1, "  # unsaved")
    lab.run(1)
    edit = ask(2).locator(".ak-proposal")
    expect(edit.locator("ins")).to_have_text([f"+ {analyst.TIDY}"])
    assert "from the open document" in lab.value("analyst.script.asked('code')[0]")
    assert sources(lab)[1] == f"{analyst.LOAD}  # unsaved"
    edit.get_by_role("button", name="Accept").dblclick()
    expect(edit).to_contain_text("accepted")
    tidied = f"{analyst.LOAD}  # unsaved\n{analyst.TIDY}"
    assert sources(lab)[1] == tidied

    # A follow-up knows the cell before it. Its cells keep their order, whichever is accepted first.
    total = ask(3)
    expect(total.locator(".ak-card")).to_contain_text("It printed 45")
    cells = ask(4).locator(".ak-proposal")
    request = lab.value("analyst.script.asked('code')[-1]")
    assert all(
        text in request for text in (tasks[1], 'sales.region == "North"', "It printed 45", analyst.TIDY)
    )
    for position in (1, 0):
        press(cells.nth(position), "Accept")
        expect(cells.nth(position)).to_contain_text("accepted")
    added = [(cell.cell_type, cell.source) for cell in lab.save().cells[5:-2]]
    assert added == [("markdown", "## The north by month"), ("code", analyst.BY_MONTH)]

    # An edit to a cell that has changed since is held back. Rejected, its effect can be undone.
    edit = ask(7).locator(".ak-proposal")
    assert lab.value("len(sales)") == 4
    type_at_end(lab, 1, "  # mine")
    press(edit, "Accept")
    expect(edit).to_contain_text("You have changed this cell since")
    expect(edit.locator("del").last).to_contain_text("# mine")
    press(edit, "Reject")
    press(edit, "Undo those changes")
    expect(edit).to_contain_text("rejected and undone")
    assert lab.value("[len(sales), sorted(set(sales.region))]") == [5, ["North", "South"]]
    assert sources(lab)[1] == f"{tidied}  # mine"

    # A fork is brought in and undone.
    step = total.locator('.ak-step[data-index="2"]')
    step.locator("summary").hover()
    press(step, "Edit and fork")
    step.get_by_role("textbox").fill("north = sales.head(1)\nprint(north.amount.sum())")
    step.get_by_role("textbox").press("Control+Enter")
    expect(total.locator(".ak-head")).to_contain_text("fork_1")
    press(total, "Run")
    expect(total.locator(".ak-card")).to_contain_text("It printed 10")
    for button, notice, rows in (("Bring into notebook", "Brought into", 1), ("Undo run", "Undone", 3)):
        press(total, button)
        expect(total.locator(".ak-transfers")).to_contain_text(notice)
        assert lab.value("len(north)") == rows

    # An approval outlives a reload, and so do the decisions above.
    expect(ask(8).get_by_role("button", name="Approve")).to_be_visible()
    lab.save()
    lab.page.goto(f"{lab.url}lab/tree/{lab.name}?token={lab.token}")
    expect(lab.cell(8).get_by_role("button", name="Approve")).to_be_visible()
    assert (lab.root / "old.csv").exists()
    press(lab.cell(8), "Approve")
    expect(lab.cell(8).locator(".ak-live .ak-card")).to_contain_text("It printed")
    assert not (lab.root / "old.csv").exists() and (lab.root / "clean.csv").exists()
    expect(lab.cell(7).locator(".ak-live .ak-proposal")).to_contain_text("rejected and undone")
    assert len(sources(lab)) == 9 and not lab.outside
    lab.shut_down_kernel()


@built
def test_run_all_in_a_new_kernel_gives_each_task_the_open_document_and_its_own_place(lab):
    set_up = SET_UP.replace(")\nmodel.small = True", ", 200_000)")
    loud = "print('line\\n' * 100_000 + 'the end')"
    lab.create(
        "all.ipynb", f"%load_ext agentkernel\n{set_up}", loud, "%%agent\nOne", "%%agent\nTwo", "later = 1"
    )
    type_at_end(lab, 4, "  # unsaved")
    lab.command("notebook:run-all-cells")
    expect(lab.prompt(4)).to_have_text("[5]:")
    for number, request in enumerate(lab.value("script.asked('plan')"), 3):
        assert f"Cell {number} (In [{number}]) holds the task" in request
        assert "later = 1  # unsaved" in request and "line\nthe end" in request
    assert number == 4
    lab.shut_down_kernel()


@built
def test_fix_with_agent_asks_before_a_download(lab):
    lab.create("download.ipynb", "%env AGENTKERNEL_MODEL=local:nobody/nothing", "1 / 0")
    lab.run(0)
    cell = lab.run(1)
    press(cell, "Fix with agent")
    expect(cell.get_by_role("alert")).to_contain_text("downloads the model nobody/nothing")
    press(cell, "Cancel")
    expect(cell.get_by_role("alert")).to_have_count(0)
    assert len(sources(lab)) == 2
    press(cell, "Fix with agent")
    expect(cell.get_by_role("alert")).to_be_visible()
    lab.value(f"exec({SET_UP!r}, globals())")  # so that there is nothing to download after all
    press(cell, "Download and fix")
    expect(lab.cell(3).locator(".ak-pane .ak-card")).to_contain_text("It was a typo.")
    lab.shut_down_kernel()


@built
def test_fix_with_agent_offers_the_repaired_cell_once(lab):
    lab.create("fix.ipynb", SET_UP, "older = 1 / 0", "fixed = len(itmes)")
    buttons = lab.page.get_by_role("button", name="Fix with agent")
    for index in range(3):
        lab.run(index)
        expect(lab.prompt(index)).to_have_text(re.compile(r"\d"))
    expect(buttons).to_have_count(2)

    buttons.last.dblclick()
    expect(lab.cell(4).locator(".ak-pane .ak-card")).to_contain_text("It was a typo.")
    assert lab.value("fixed") == 2
    assert "fixed = len(itmes)" in lab.value("script.asked('plan')[0]")

    assert sources(lab)[2] == "fixed = len(itmes)" and len(sources(lab)) == 5
    press(lab.cell(4), "Accept")
    expect(buttons).to_have_count(1)
    assert sources(lab)[2] == "fixed = len(items)"

    for _ in range(2):
        buttons.first.click()  # this is not the kernel's latest error, so the task quotes the code
        expect(lab.cell(2)).to_contain_text("Fix this code")
        expect(buttons.first).to_be_enabled()
    cells = sources(lab)
    assert len(cells) == 6
    assert "ZeroDivisionError" in cells[2] and "older = 1 / 0" in cells[2]
    assert cells.count("%load_ext agentkernel") == 1
    assert lab.value("len(script.asked('plan'))") == 1
    lab.command("notebook:clear-all-cell-outputs")
    expect(buttons).to_have_count(0)


def test_text_in_an_exported_notebook_stays_text(lab):
    answer = f"{MARKUP} ![a](http://pictures.invalid/b.png) costs $5 or $6, `a<b`, and **this**"
    ak.to_notebook(store_run(lab.root / "export", "Price it", answer=answer), lab.root / "export/out.ipynb")
    lab.open("export/out.ipynb")
    shown = lab.page.locator(".jp-RenderedMarkdown", has_text="costs")
    expect(shown.locator("strong")).to_have_text("this")
    expect(shown).to_contain_text('<img src="http://pictures.invalid/a.png"')
    lab.page.wait_for_timeout(2000)  # formulas are set after the text is shown
    assert "costs $5 or $6, a<b, and" in shown.inner_text()
    assert not lab.outside


def test_the_page_draws_a_network_and_a_workday_and_offers_what_they_export_to(lab):
    (folder := lab.root / "kinds").mkdir()
    network = ak.Network(networks.PATH, "consensus", networks.chatty(), rounds=1)
    day = Office().workday(["Run: print(1)"])
    page = lab.page
    page.goto(f"{lab.url}agentkernel/?path=kinds&token={lab.token}")
    for driver, shown in ((day, "[role=tabpanel] table"), (network, ".ak-graph")):
        run = driver.start(workspace=folder).finish()
        page.evaluate("id => location.hash = `run=${id}&path=kinds`", run.id)
        expect(page.locator(shown)).to_be_visible()
        expect(page.locator(".downloads").get_by_role("button")).to_have_text(["HTML"])
        with page.expect_download() as download:
            press(page, "HTML")
        assert run.id in Path(download.value.path()).read_text()
    expect(page.locator(".ak-key i")).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")


def test_the_page_searches_shows_compares_and_downloads_runs(lab):
    run = store_run(lab.root / "page", f"Weigh {MARKUP}", answer=f"Gentoo {MARKUP}")
    fork = run.fork(at=2, name="alt", replace="y = 'Adelie'").finish()
    store_run(lab.root / "page", "Something else")
    page = lab.page
    page.goto(f"{lab.url}agentkernel/?path=page&token={lab.token}")
    runs = page.get_by_role("navigation").get_by_role("link")
    expect(runs).to_have_count(3)
    expect(page.locator("h2")).to_have_text("Something else")

    page.get_by_role("searchbox").fill("adelie")
    expect(runs).to_have_count(1)
    runs.click()
    expect(page.locator(".ak-card")).to_contain_text(f"Gentoo {MARKUP}")
    page.locator('.ak-step[data-index="1"]').get_by_role("button", name="Request").click()
    expect(page.locator(".ak-call")).to_contain_text("Weigh")
    with page.expect_download() as download:
        page.get_by_role("button", name="Notebook").click()
    notebook = nbformat.read(Path(download.value.path()), as_version=4)
    assert notebook.metadata.agentkernel.run == fork.id

    page.get_by_role("tab", name="Forks").click()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".ak-comparison")).to_contain_text("The runs part at step 2.")
    page.evaluate("location.hash = 'run=nothing&path=page'")
    expect(page.locator("#heading").get_by_role("alert")).to_contain_text("no run 'nothing'")
    assert page.evaluate("window.hacked") is None and not lab.outside
