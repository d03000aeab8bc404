"""A workday that the first release left in the middle of a task goes on as a new one would."""

import shutil
from pathlib import Path

import pytest

import agentkernel as ak
from tests.compatibility.making_workdays import WORKDAYS


def load(name):
    shutil.unpack_archive(Path(__file__).with_name("paused-workdays.zip"))
    ak.collect()
    return ak.load(ak.runs().set_index("name").id[name], driver=WORKDAYS[name](), trust=True)


def story(day):
    day = day.approve().finish() if day.finish().status == "waiting" else day
    assert day.status == "done"
    return day.steps[["time", "employee", "task", "kind", "agent", "content"]].values.tolist()


@pytest.mark.parametrize("name", WORKDAYS)
def test_it_goes_on_and_so_does_a_fork(name):
    day = load(name)
    fork = day.fork(at=len(day) - 2)
    assert story(day) == story(fork) == story(WORKDAYS[name]().start())


def test_a_workers_step_can_be_replaced():
    day = load("in_two_parts")
    assert day.fork(replace="halfway\nand more").finish().completion == 1
