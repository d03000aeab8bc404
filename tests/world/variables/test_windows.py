import tracemalloc

import numpy as np
import pytest

SETUP = """
import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view as slide
base = np.random.default_rng(0).random(20_000)
"""
VIEWS = [
    "slide(base, 200)",
    "slide(base, 200, writeable=True)",
    "slide(base, 200)[::-7, ::-1]",
    "slide(base, 200)[::3, ::2].T",
    "slide(base.reshape(100, 200), (9, 9))",
    "slide(base.reshape(-1, 10)[:, 3], 100)",
    "slide(base.reshape(-1, 4), 50, axis=0)",
    "slide(base[:3_000].astype(str).astype(object), 100)",
    "slide((base * 1e9).astype('M8[s]'), 100)",
    "np.broadcast_to(base, (100, 20_000))",
    "np.broadcast_to(base[::-1, None], (20_000, 100))",
    "np.broadcast_to(2.5, (1_000, 1_000))",
    "np.meshgrid(base[:999], base[:999], copy=False)[1][5:]",
    "as_strided(base[999:], (1_000, 1_000), (8, -8))",
]


@pytest.mark.filterwarnings("ignore:future versions will not create a writeable")
@pytest.mark.parametrize("keeps_base", [True, False])
@pytest.mark.parametrize("view", VIEWS)
def test_an_overlapping_view_is_stored_as_its_items_and_comes_back(world, chunks, view, keeps_base):
    live = world(f"{SETUP}view = {view}\n{'' if keeps_base else 'del base'}")
    entry = live.snapshot()["view"]
    assert sum(len(chunks.get(key)) for key in entry.chunks) < 170_000
    fork = live.fork()
    np.testing.assert_array_equal(fork["view"], live["view"], strict=True)
    assert fork["view"].flags.writeable == live["view"].flags.writeable
    assert fork.snapshot()["view"].digest == entry.digest


def test_a_window_follows_its_base_and_only_its_own_items_count(world):
    live = world(f"{SETUP}view = slide(base[::2], 200)")
    assert live.changed_by("base[1] = 7") == {"base"}
    fork = live.fork()
    assert fork.changed_by("base[4] = 7") == {"base", "view"}
    assert fork["view[0, 2], view[1, 1], view[2, 0]"] == (7, 7, 7)


def test_a_window_is_never_written_out_in_memory(world):
    live = world(f"{SETUP}view = slide(base, 2_000); del base")
    world(f"{SETUP}").fork()  # which does the imports
    tracemalloc.start()
    try:
        live.fork()
        assert tracemalloc.get_traced_memory()[1] < live["view"].nbytes / 50
    finally:
        tracemalloc.stop()
