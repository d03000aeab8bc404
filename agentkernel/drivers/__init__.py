"""The baselines. Each is written with `@ak.driver` and public names only, so it is also an example."""

# Importing one registers its function, which is how `ak.load` finds it.
from agentkernel.drivers import best_of, debate, round_robin, solo

__all__ = ["best_of", "debate", "round_robin", "solo"]
