import sys
from functools import partial

import numpy as np
import pytest

import agentkernel as ak
from agentkernel.grading.checkpoints import grade
from agentkernel.grading.evidence import call

EVIDENCE = {"answer": lambda: "A", "expected": lambda: "E", "folder": lambda: "F", "run": lambda: 1 / 0}


@pytest.mark.parametrize(
    ("function", "given"),
    [
        (lambda: (), ()),
        (lambda folder, answer: (folder, answer), ("F", "A")),
        (lambda said, truth: (said, truth), ("A", "E")),
        (lambda truth, answer: (truth, answer), ("E", "A")),
        (lambda said, /, margin=2, *, folder: (said, margin, folder), ("A", 2, "F")),
        (lambda answer, *rest, **more: (answer, rest, more), ("A", (), {})),
        (partial(lambda answer, expected: (answer, expected), expected=5), ("A", 5)),
        (str.lower, "a"),
        (bool, True),
    ],
)
def test_a_check_gets_what_it_names_and_nothing_else_is_made(function, given):
    assert call(function, EVIDENCE) == given


def test_a_default_stands_in_for_evidence_that_is_absent():
    assert call(lambda expected=3: expected, {"expected": lambda: None}) == 3


def test_an_unknown_name_is_refused_with_those_on_offer():
    with pytest.raises(ak.Error, match=r"'files'.*answer, expected, folder"):
        call(lambda answer, expected, files: True, EVIDENCE)


def test_each_checkpoint_earns_or_fails_alone():
    marks = grade(
        [
            ak.Checkpoint("whole", lambda: np.True_, 2),
            ak.Checkpoint("raises", lambda run: True),
            ak.Checkpoint("exits", sys.exit),
            ak.Checkpoint("share", lambda: 0.25, 4),
            ak.Checkpoint("wordy", lambda: "yes"),
            ak.Checkpoint("unsure", lambda: ak.Score(None, "No model")),
        ],
        EVIDENCE,
    )
    assert [mark.earned for mark in marks] == [2, 0, 0, 1, 0, 0]
    assert [mark.name for mark in marks if mark.missing] == ["unsure"]
    assert marks[1].error == "ZeroDivisionError: division by zero"
    assert "from 0 to 1, not 'yes'" in marks[4].error


def test_evidence_is_made_once_for_all_checkpoints():
    made = []
    grade([ak.Checkpoint(name, lambda mail: True) for name in "ab"], {"mail": lambda: made.append(1)})
    assert made == [1]


@pytest.mark.parametrize(
    "make",
    [
        *(partial(ak.Checkpoint, "a", bool, points) for points in (0, -1, True, "2", float("nan"))),
        partial(ak.Checkpoint, " ", bool),
        partial(ak.Checkpoint, "a", True),
        *(partial(ak.Score, value) for value in (1.5, -0.1, float("nan"), "1", np.ones(2))),
        partial(ak.Score, 1, details=[1]),
        partial(ak.Score, 1, details={(1, 2): 3}),
    ],
)
def test_bad_arguments(make):
    with pytest.raises(ak.Error):
        make()


def test_details_become_json_data():
    assert repr(ak.Score(1, details={"n": np.int64(3), "pair": (1, 2)}).details) == "{'n': 3, 'pair': [1, 2]}"
