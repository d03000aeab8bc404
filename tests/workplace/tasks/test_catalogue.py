"""Every task can be done, cannot be had for nothing, and has a trap that costs points."""

from collections import Counter

import pytest

from agentkernel.evals.benchmarks.company_tasks import company
from agentkernel.workplace.company.session import state_of
from agentkernel.workplace.scoring import CATEGORIES
from tests.workplace.tasks.solutions import TASKS, solved

FIRST = [task for task in TASKS.values() if task.tags["company_seed"] == 0]


def outcome(task, firm):
    marks = task.inputs.marks(firm)
    assert [mark.error for mark in marks if mark.error] == []
    return task.inputs.completion(marks)


@pytest.mark.parametrize("task", TASKS.values(), ids=lambda task: task.id)
def test_full_marks_for_the_solution_none_for_nothing_and_fewer_for_carelessness(task, tmp_path):
    firm, actions = solved(task, tmp_path / "careful")
    assert outcome(task, firm).full == 1
    assert actions == task.tags["actions"]
    assert outcome(task, task.company).result == 0
    assert outcome(task, solved(task, tmp_path / "careless", careless=True)[0]).full == 0


def test_the_catalogue_has_breadth():
    categories = Counter(task.tags["category"] for task in FIRST)
    assert categories.keys() == set(CATEGORIES)
    assert min(categories.values()) >= 5
    actions = sorted(task.tags["actions"] for task in FIRST)
    assert actions[0] <= 3
    assert actions[-3] >= 30
    crossing = [task for task in FIRST if len(set(task.tags["services"].split(", ")) - {"people"}) > 1]
    assert len(crossing) > len(FIRST) * 3 / 4


def test_a_seed_always_gives_the_same_company():
    """A stored run is graded by a task that is made again."""
    for task, again in zip(FIRST, company(), strict=True):
        assert state_of(task.company).rows() == state_of(again.company).rows(), task.id


@pytest.mark.parametrize(
    "name",
    ["admin-gate-code", "ds-outage-window", "finance-budget-left", "hr-leave-balance", "pm-finish-date"],
)
def test_one_seeds_answer_does_not_pass_another(name, tmp_path):
    first, second = TASKS[f"{name}/0"], TASKS[f"{name}/1"]
    marks = second.inputs.marks(solved(first, tmp_path / "first")[0])
    assert second.inputs.completion(marks).full == 0
