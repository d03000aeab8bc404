import math

import networkx as nx
import pandas as pd
import pytest

import agentkernel as ak
from agentkernel.evals.benchmarks.agentsnet_tasks import agentsnet
from agentkernel.network import aggregate, generate


def test_the_suite_is_the_published_135():
    tasks = {task.id: task for task in agentsnet()}
    assert len(tasks) == 135
    for instance, seed in enumerate((1825, 410, 4507)):
        assert nx.utils.graphs_equal(tasks[f"matching-dt-8-{instance}"].inputs, generate("dt", 8, seed))
    with pytest.raises(ak.Error, match="families are"):
        agentsnet(families="grid")


def test_cells_combine_by_the_published_rule():
    cells = {("coloring", "ws"): [1, 0, 0, 0], ("coloring", "ba"): [1, 0, None], ("matching", "ws"): [1, 1]}
    rows = [
        {"team": "a", "problem": problem, "family": family, "size": 4, "score": score}
        for (problem, family), scores in cells.items()
        for score in scores
    ]
    table = aggregate(pd.DataFrame(rows)).loc["a"]
    assert table.loc["coloring"].tolist() == pytest.approx([0.375, math.hypot(0.25, 0.5) / 2, 6, 1])
    assert table.loc["overall"].tolist() == pytest.approx([1.75 / 3, math.hypot(0.25, 0.5) / 3, 8, 1])
    assert math.isnan(aggregate(pd.DataFrame(rows[:1]))["se"].iloc[0])


def test_networks_are_evaluated_like_teams():
    stubborn = ak.Scripted(lambda request: {} if request.purpose == "message" else "Group 1")
    teams = {"classical": ak.Network(model="classical"), "stubborn": ak.Network(model=stubborn)}
    results = ak.evaluate(agentsnet("coloring", 4, "ba", instances=2), teams, progress=False)
    assert aggregate(results)["solved"].xs("overall", level="problem").to_dict() == {
        "classical": 1,
        "stubborn": 0,
    }
    assert ak.load(results.df["run_id"][0]).graph.number_of_edges() == 4
