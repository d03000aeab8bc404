import pytest

import agentkernel as ak
from agentkernel.evals.benchmarks import miniwob_pages
from agentkernel.evals.tasks.launch import finish_unattended, start_task
from agentkernel.evals.tasks.scoring import score_run
from tests.support.scripts import Script, go_on, plan, text_of
from tests.support.site import ref

pytest.importorskip("miniwob")


def clicking(label):
    def browse(request):
        return {"action": "click", "ref": ref(text_of(request).rpartition("<page>")[2], f'button "{label}"')}

    return Script(plan=plan("WebSurfer"), browse=browse, progress=go_on(agent="WebSurfer")).team()


def test_the_episode_ends_the_trial_and_forks_in_a_later_process(tmp_path):
    [task] = ak.benchmarks.miniwob("click-button", seeds=1)
    run = start_task(task, clicking("Ok"), tmp_path, seed=0)
    assert task.inputs.instruction(run) == 'Click on the "Ok" button.'
    assert score_run(task, run) == ak.Score(0, details={"reward": None})
    assert (finish_unattended(task, run), run[-1].kind) == ("done", "browse")
    task.inputs.begin(run)  # a reload does not erase the result
    assert score_run(task, run) == ak.Score(1, details={"reward": 1})
    run.close()

    miniwob_pages.origin.cache_clear()  # another process has another port
    fork = ak.load(run.id, driver=task.inputs.equip(clicking("Ok")), workspace=tmp_path).fork(at=0)
    assert not task.inputs.finished(fork)
    finish_unattended(task, fork)
    assert score_run(task, fork).value == 1
    fork.close()


def test_a_seed_sets_the_problem(tmp_path):
    [task] = ak.benchmarks.miniwob(["click-button"], seeds=[2])
    run = start_task(task, clicking("Ok"), tmp_path, seed=0)
    assert task.inputs.instruction(run) != 'Click on the "Ok" button.'
    run.close()


def test_bad_arguments():
    assert len(ak.benchmarks.miniwob()) == 130
    with pytest.raises(ak.Error, match="closest are click-button"):
        ak.benchmarks.miniwob("click-buton")
    with pytest.raises(ak.Error, match="seeds takes a whole number"):
        ak.benchmarks.miniwob(seeds="1")
    with pytest.raises(ak.Error, match="WebSurfer"):
        ak.benchmarks.miniwob()[0].inputs.equip(Script().team(agents=["Coder"]))
