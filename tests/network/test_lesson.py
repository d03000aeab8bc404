"""The lesson runs in a real kernel, and shows what its prose says."""

import pytest

from tests.test_notebooks import shown


@pytest.mark.timeout(600)
def test_agent_networks():
    cells = shown("06-agent-networks")

    def output(start):
        return next(text for line, text in cells.items() if line.startswith(start))

    assert "valid=True" in output("run.finish().score")
    assert "False" in output("progress[") and "True" in output("progress[")
    assert "score 1.00 · valid" in output("ak.view(run)")
    assert "Group 5" in output("fork.messages") and "Group 1" in output("fork.messages")
    assert output("election.score") == "(True, False)"
    assert output('{"delays"').startswith("{'delays': 5,") and "'losses': 5" not in output('{"delays"')
    assert output("talk.progress()") == "['Yes', 'Yes', 'No', 'No']"
    assert "7 times 13" in output('print("') and "Ada" not in output('print("')
    assert "classical" in output("aggregate(")
