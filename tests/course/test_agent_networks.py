import networkx as nx
from course.checks.agent_networks import leaderless, night_watch

import agentkernel as ak
from tests.support.lessons import played


def last_columns(table, count):
    return [row.split()[-count:] for row in table.splitlines()[1:]]


def test_the_lesson_shows_what_its_prose_says():
    lesson = played("09-agent-networks")
    assert "I hope Ada chooses Group 2" in lesson["run.step()"]
    assert lesson["run.finish().score"] == "Verdict(published=1.0, valid=True)"
    assert "image/png" in lesson.cell("run.plot()").outputs[0].data
    seen = lesson["agent == 'Di'"]
    assert "Cy: " in seen and "Ada" not in seen and "Bo" not in seen

    last_words = [row.rpartition("Group") for row in lesson["last_words"].splitlines()[2:]]
    assert len(last_words) == 8 and not any(group + number in said for said, group, number in last_words)

    model, classical, chance = last_columns(lesson["def tally"], 2)
    assert (model, classical) == (["1", "1"], ["20", "20"])
    assert 25 < int(chance[1]) < 40
    groups = [(row[0], row[2]) for row in last_columns(lesson["edit="], 3)]
    assert groups == [("3", "3"), ("2", "2"), ("4", "4"), ("2", "3")]
    delays, losses = last_columns(lesson["delay=3"], 1)
    assert int(delays[0]) == 20 and int(losses[0]) < 10


def test_only_a_finished_election_that_lost_its_leader_passes():
    graph = nx.Graph([("Ada", "Bo"), ("Ada", "Cy"), ("Bo", "Cy"), ("Cy", "Di")])
    election = ak.Network(graph, "leader_election", "classical").start().finish()
    assert leaderless(election.fork(round=3, remove="Ada").finish()) is True
    assert "exactly one" in leaderless(election)
    assert "finish()" in leaderless(election.fork(round=2, remove="Ada"))
    assert leaderless(election.fork(round=0, remove="Ada").finish()).startswith("Bo ends up")
    assert leaderless(election.fork(round=2, remove="Di").finish()).startswith("Ada ends up")
    colouring = ak.Network(graph, "coloring", "classical").start().finish()
    assert "the election" in leaderless(colouring.fork(round=2, remove="Ada").finish())


def test_a_judge_must_count_both_the_agent_and_its_neighbours():
    def only_neighbours(graph, answers):
        return all(any(answers[other] == "Yes" for other in graph[name]) for name in graph)

    def every_link(graph, answers):
        return all("Yes" in (answers[a], answers[b]) for a, b in graph.edges)

    assert "should return True" in night_watch(only_neighbours)
    assert "should return True" in night_watch(every_link)
    assert "should return False" in night_watch(lambda graph, answers: "Yes" in answers.values())
