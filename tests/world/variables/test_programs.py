from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.support.namespaces import changed
from tests.support.programs import SETUP, describe, programs, random_states

seeded = settings(
    max_examples=30, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def state(world):
    with world.part.active():
        return describe(world.namespace), random_states()


def executed(world, cells):
    result = world()
    for cell in cells:
        result.run(cell)
    return result


@seeded
@given(programs(), st.data())
def test_a_fork_goes_on_like_a_fresh_execution_and_leaves_its_parent_alone(world, cells, data):
    at = data.draw(st.integers(1, len(cells)))
    parent = executed(world, cells[:at])
    manifest = parent.snapshot()
    for cell in cells[at:]:
        parent.run(cell)
    fresh = executed(world, cells)
    assert state(parent) == state(fresh)

    fork = parent.fork(manifest)
    assert fork.problems == {}
    assert state(fork) == state(executed(world, cells[:at]))
    assert changed(manifest, fork.snapshot()) == set()
    for cell in cells[at:]:
        fork.run(cell)
    assert state(fork) == state(parent) == state(fresh)
    assert changed(fork.snapshot(), fresh.snapshot()) == set()


@seeded
@given(programs())
@example([SETUP, "list0 = list1; list0.append(dict0)", "list0 = list(list0)"])
@example([SETUP, "array0 = array1[:2]", "array0 = array1[2:]"])
def test_rolling_back_the_last_cell_is_like_never_running_it(world, cells):
    live = executed(world, cells[:-1])
    assert live.roll_back(cells[-1]) == {}
    assert state(live) == state(executed(world, cells[:-1]))


def test_the_description_tells_aliases_from_copies(world):
    endings = (
        "",
        "list0 = list1",
        "list0 = list1[:]",
        "array0 = array1[:]",
        "array0 = array1.copy()",
        "add0()",
    )
    assert len({repr(describe(world(SETUP + ending).namespace)) for ending in endings}) == len(endings)
