"""The JupyterLab extension and the server's page, in Chromium. The model is scripted."""

import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import agentkernel as ak
from tests.support.jupyterlab import ROOT, Lab
from tests.support.scripts import program

BUILD = ROOT / "extensions/lab/build/labextensions"
MARKUP = '<img src="http://pictures.invalid/a.png" onerror="window.hacked = 1">'
SET_UP = """\
from agentkernel.models.specs import set_default
from tests.support.scripts import ak, program
script = program("fixed = len(items)", answer="It was a typo.")
set_default(ak.Scripted(script))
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


@built
def test_fix_with_agent_hands_the_error_to_the_team(lab):
    lab.create("fix.ipynb", SET_UP, "older = 1 / 0", "fixed = len(itmes)")
    buttons = lab.page.get_by_role("button", name="Fix with agent")
    for index in range(3):
        lab.run(index)
        expect(lab.prompt(index)).to_have_text(re.compile(r"\d"))
    expect(buttons).to_have_count(2)

    buttons.last.click()
    expect(lab.cell(4).locator(".ak-pane .ak-card")).to_contain_text("It was a typo.")
    assert lab.value("fixed") == 2
    assert "fixed = len(itmes)" in lab.value("script.asked('plan')[0]")

    buttons.first.click()  # the kernel no longer has this error, so the task quotes the code
    cells = sources(lab)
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
