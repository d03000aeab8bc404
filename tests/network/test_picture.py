import networkx as nx
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

import agentkernel as ak
from agentkernel.notebook.render.viewdata import panel_html, view_data
from tests.support.jupyterlab import Lab
from tests.support.networks import PATH, chatty

GROUPS = {"Ada": "Group 1", "Bo": "Group 1", "Cy": "Group 2", "Di": "Group 9"}


def drawn(run, choices=""):
    return BeautifulSoup(panel_html(run, f"Network?{choices}"), "lxml")


def labels(page, selector=".ak-node"):
    return [node["aria-label"] for node in page.select(selector)]


@pytest.fixture
def run():
    return ak.Network(PATH, "coloring", chatty(answer=lambda r: GROUPS[r.agent]), rounds=2).start().finish()


def test_nodes_are_coloured_by_answer_and_conflicts_are_marked(run):
    page = drawn(run)
    ada, bo, cy, di = (circle["fill"] for circle in page.select("circle"))
    assert ada == bo and len({bo, cy, di}) == 3
    assert len(page.select(".ak-conflict-link")) == 1
    assert labels(page, ".ak-conflict") == ["Di, no valid answer, in conflict"]
    assert view_data(run)["panels"][0] | {"version": 0} == {
        "title": "Network",
        "badge": "round 2",
        "version": 0,
        "opens": True,
    }


def test_an_earlier_round_shows_its_messages_and_its_answers_once_asked(run):
    page = drawn(run, "round=1&node=0")
    assert [row.select("td")[2].text.strip() for row in page.select("tbody tr")] == [
        "from Ada in 1",
        "from Bo in 1",
    ]
    assert labels(page) == list(PATH)
    run.progress([1])
    assert labels(drawn(run, "round=1"))[0] == "Ada, Group 1"
    assert drawn(run, "round=99&node=x") == drawn(run)


def test_missing_and_lying_nodes_are_named():
    network = ak.Network(PATH, "matching", "classical", crashed={"Di": 2}, liars=["Cy"], rounds=3)
    fork = network.start().finish().fork(round=2, remove="Ada")
    assert labels(drawn(fork, "round=1")) == ["Ada", "Bo", "Cy, liar", "Di"]
    assert labels(drawn(fork)) == ["Ada, removed", "Bo", "Cy, liar", "Di, crashed"]


def test_messages_that_a_removal_cut_off_are_shown_as_lost(run):
    page = drawn(run.fork(round=2, remove="Ada"))
    texts = [row.select("td")[2].text.strip() for row in page.select("tbody tr")]
    assert texts[:3] == [
        "from Ada in 2 lost: Ada was removed",
        "from Bo in 2 lost: Ada was removed",
        "from Bo in 2",
    ]
    assert page.b.text == "coloring after round 2 · 6 messages, 2 lost"


def test_names_and_messages_stay_text(tmp_path):
    graph = nx.Graph([('"><script>a</script>', r"$\oops$")])
    model = ak.Scripted(
        lambda r: dict.fromkeys(graph[r.agent], "<img src=x>") if r.purpose == "message" else "0"
    )
    run = ak.Network(graph, "consensus", model, rounds=1).start().finish()
    page = BeautifulSoup(ak.to_notebook(run, tmp_path / "run.html").read_text(), "lxml")
    assert len(page.select("svg circle")) == 2 and not page.select("script, img")
    assert run.plot()._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(ak.Error, match=r"runs no code.*run\.html"):
        ak.to_notebook(run, tmp_path / "run.ipynb")


@pytest.mark.timeout(600)
def test_the_picture_in_jupyterlab(tmp_path):
    start = "import agentkernel as ak\nfrom tests.support.networks import *\n"
    start += "run = ak.Network(PATH, 'coloring', chatty(answer='Group 1'), rounds=3).start()\nak.view(run)"
    with Lab(tmp_path) as lab:
        lab.create("network.ipynb", start)
        cell = lab.run(0)
        widget = cell.locator(".ak-live")
        widget.get_by_role("button", name="Step", exact=True).click()
        expect(widget).to_contain_text("coloring after round 1")
        expect(widget.locator(".ak-python")).to_contain_text("run.step()")
        widget.get_by_role("button", name="Run", exact=True).click()
        expect(widget.locator(".ak-conflict-link")).to_have_count(3)
        expect(widget.get_by_role("textbox")).to_have_count(0)

        widget.get_by_role("slider").press("ArrowLeft")
        lab.page.keyboard.press("ArrowLeft")
        expect(widget).to_contain_text("coloring after round 1")
        widget.get_by_role("button", name="Di").locator("circle").click()
        expect(widget.locator(".ak-letters tbody tr")).to_contain_text(["from Cy in 1", "from Di in 1"])
        expect(cell.locator(".jp-RenderedImage")).to_be_hidden()

        def figures():
            outputs = lab.save().cells[0].outputs
            return [output.data["text/plain"] for output in outputs if "image/png" in output.get("data", {})]

        assert figures() == ["coloring after round 3 · 6 messages · score 0.00 · 3 conflicts"]
        lab.shut_down_kernel()
        lab.open("network.ipynb")
        expect(lab.cell(0).locator(".jp-RenderedImage")).to_be_visible()
        assert lab.outside == []
