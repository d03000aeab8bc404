import re

import networkx as nx
import pandas as pd
from course.checks.agent_networks import leaderless, night_watch

import agentkernel as ak
from tests.support.lessons import played


def last_columns(table, count):
    return [row.split()[-count:] for row in table.splitlines()[1:]]


def test_the_lesson_shows_what_its_prose_says():
    lesson = played("09-agent-networks")
    assert lesson["run.step()"].count("I take Group 1.") == 8
    assert "score 1.00 · valid" in lesson["ak.view(run)"] and "manual · 12 calls" in lesson["ak.view(run)"]
    seen = lesson["agent == 'Di'"]
    assert "[user] Cy: " in seen and "Ada: " not in seen and "Bo: " not in seen

    assert "score 0.75 · 1 conflict" in lesson["ak.view(small)"]
    said, answers = lesson["def last_words"].split("answer")
    assert "I'm choosing Group 3" in said and "Group 4" not in said
    assert re.findall(r"Group (\d)", answers) == list("1232" + "1344")

    large, small, classical, chance = last_columns(lesson["def tally"], 2)
    assert (large, small, classical) == (["1", "1"], ["1", "0"], ["10", "10"])
    assert 8 < int(chance[1]) < 12
    assert lesson["edit="].startswith("Verdict(published=1.0, valid=True)")
    assert re.findall(r"Group (\d)", lesson["edit="]) == list("11" + "33" + "44" + "41")

    assert re.findall("True|False", lesson["twelve.progress()"]) == ["False"] * 5 + ["True"] * 4
    assert last_columns(lesson["run.progress()"], 2)[1:] == [
        ["1.0", "0.00"],
        ["1.0", "0.75"],
        ["1.0", "0.75"],
    ]
    delays, losses = last_columns(lesson["delay=3"], 1)
    assert int(delays[0]) == 10 and int(losses[0]) < 5
    assert "<NA>  in transit" in lesson["each in lossy"]


def test_only_a_finished_election_that_lost_its_leader_passes():
    graph = nx.Graph([("Ada", "Bo"), ("Ada", "Cy"), ("Bo", "Cy"), ("Cy", "Di")])
    election = ak.Network(graph, "leader_election", "classical").start().finish()
    assert leaderless(election.fork(round=3, remove="Ada").finish()) is True
    assert "exactly one" in leaderless(election)
    assert "finish()" in leaderless(election.fork(round=2, remove="Ada"))
    assert "before writing" in leaderless(election.fork(round=0, remove="Ada").finish())
    early = election.fork(round=1, remove="Ada").finish()
    assert leaderless(early).startswith("Bo answered Yes. Ada's messages were lost unread")
    assert set(early.messages.query("sender == 'Ada'")["lost"]) == {"Ada was removed"}
    assert "Whose name" in leaderless(election.fork(round=2, remove="Di").finish())
    colouring = ak.Network(graph, "coloring", "classical").start().finish()
    for answer in (colouring.fork(round=2, remove="Ada").finish(), early.messages, early.answers, "Ada"):
        assert "a fork of the election" in leaderless(answer)


def test_a_judge_must_count_both_the_agent_and_its_neighbours():
    def only_neighbours(graph, answers):
        return all(any(answers[other] == "Yes" for other in graph[name]) for name in graph)

    def every_link(graph, answers):
        return all("Yes" in (answers[a], answers[b]) for a, b in graph.edges)

    assert "should return True" in night_watch(only_neighbours)
    assert "should return True" in night_watch(every_link)
    assert "should return False" in night_watch(lambda graph, answers: "Yes" in answers.values())
    assert "Any text counts as true" in night_watch(lambda graph, answers: all(answers.values()))
    assert "one True or False" in night_watch(lambda graph, answers: pd.Series(answers) == "Yes")
    assert "fails with KeyError" in night_watch(lambda graph, answers: answers[0] == "Yes")
    assert "the function itself" in night_watch(True)
