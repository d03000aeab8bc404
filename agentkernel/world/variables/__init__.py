"""Snapshots of live Python variables.

A snapshot takes each value apart into recipes (`reducer`), digests them and notes which values share an
object (`exact_digest`, `survey`), and pickles each group of sharers from the same recipes (`pickles`).
`saving` runs those passes, and `loading` brings the values back, `in_place` where it can, to their `places`.

Stored pickles name this package's `make_*` and `fill_*` functions, so those are part of the store's format.
"""

from agentkernel.world.variables.main_module import new_namespace
from agentkernel.world.variables.part import Variables

__all__ = ["Variables", "new_namespace"]
