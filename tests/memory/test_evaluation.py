import agentkernel as ak
from tests.support.scripts import Script


def test_trials_learn_from_full_marks_only_where_the_memory_is_shared(tmp_path):
    shared, own = ak.Memory(tmp_path / "shared.db", shared=True), ak.Memory(tmp_path / "own.db")
    tasks = [
        ak.Task("a", "What is the sum of box 1?", "It ran."),
        ak.Task("b", "What is the sum of box 2?", "No"),
    ]
    teams = {"shared": Script().team(memory=shared), "own": Script().team(memory=own)}
    results = ak.evaluate(tasks, teams, sandbox=False, progress=False)
    recalled = [
        (row.team, row.task) for row in results.df.itertuples() if "recalled" in results.run(row)[0].data
    ]
    assert recalled == [("shared", "b")]
    assert (shared.df.text.tolist(), own.path.exists()) == ([tasks[0].prompt], False)
