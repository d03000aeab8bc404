import dataclasses
import pickle
from functools import partial
from pathlib import Path

import pytest

import agentkernel as ak
from agentkernel.evals.tasks.loading import checked_tasks


def test_files_are_named_as_the_trial_will_see_them():
    Path("data/raw").mkdir(parents=True)
    Path("data/raw/a.csv").write_text("x")
    Path("link.csv").symlink_to("data/raw/a.csv")
    task = ak.Task(7, "Go", files=["data", "link.csv"])
    assert (task.id, list(task.files)) == ("7", ["data/raw/a.csv", "link.csv"])
    assert ak.Task("t", "Go", files={"in\\b.csv": "link.csv"}).files == {"in/b.csv": Path.cwd() / "link.csv"}
    assert pickle.loads(pickle.dumps(task)) == dataclasses.replace(task) == task
    with pytest.raises(dataclasses.FrozenInstanceError):
        task.id = "other"


@pytest.mark.parametrize(
    "bad",
    [
        {"id": ""},
        {"id": 1.5},
        {"prompt": " "},
        *({"files": {name: "a"}} for name in ("../a", "/a", "C:a", "")),
        {"files": ["one/a.csv", "two/a.csv"]},
        {"files": [3]},
        {"inputs": {"my table": 1}},
        {"scorer": "exakt"},
        {"checkpoints": [bool]},
        {"checkpoints": [ak.Checkpoint("a", bool)] * 2},
        {"tags": {"a": [1]}},
    ],
)
def test_a_bad_field_is_named(bad):
    with pytest.raises(ak.Error, match=f": {next(iter(bad))} "):
        ak.Task(**{"id": "t", "prompt": "Go"} | bad)


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([], "no tasks"),
        ([ak.Task(1, "a"), ak.Task("1", "b")], "0 and 1 both have the id '1'"),
        ([ak.Task(1, "a", files="gone.csv")], "gone.csv, which does not exist"),
        ([ak.Task(1, "a"), "b"], "Item 1"),
        (["What is 2 + 2?"], "a list of ak.Task"),
        (None, "a list of ak.Task"),
        ([ak.Task(1, "a", scorer=lambda a, b, c: 1)], "Task '1'.* asks for 'c'"),
        ([ak.Task(1, "a", "many", scorer="numeric")], "Task '1': expected does not suit"),
        ([ak.Task(1, "a", "many", scorer=partial(ak.scorers.numeric, tolerance=1))], "does not suit"),
        ([ak.Task(1, "a", 1, scorer=partial(ak.scorers.numeric, tolerance="1%"))], "does not suit"),
        ([ak.Task(1, "a", [])], "does not suit"),
    ],
)
def test_a_bad_list_is_refused(tasks, message):
    with pytest.raises(ak.Error, match=message):
        checked_tasks(tasks)


def test_one_task_or_any_iterable_will_do():
    task = ak.Task(1, "a")
    assert checked_tasks(task) == checked_tasks(iter([task])) == [task]
