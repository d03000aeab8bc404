"""The benchmark's mechanics, with a scripted model."""

import pytest

import agentkernel as ak
from tests.support.site import ref

pytest.importorskip("miniwob")
from benchmarks import miniwob


@pytest.mark.parametrize(("text", "reward"), [("Jerald", 1), ("Gerald", -1), (None, None)])
def test_an_episode_is_scored_by_its_page(text, reward):
    def reply(request):
        page = request.messages[-1]["content"].rpartition("<page>")[2]
        if text is None:
            return {"action": "scroll"}
        if f"]: {text}" in page:
            return {"action": "click", "ref": ref(page, 'button "Submit"')}
        return {"action": "type", "ref": ref(page, "textbox"), "text": text}

    [task] = ak.benchmarks.miniwob("enter-text", seeds=1)
    episode = miniwob.play(ak.Scripted(reply), task, actions=3)
    assert "Jerald" in episode.instruction
    assert (episode.reward, len(episode.actions)) == (reward, 2 if text else 3)
