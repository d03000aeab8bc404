"""The baselines. Each is written with `@ak.driver` and public names only, so it is also an example."""

# Importing one registers its function, which is how `ak.load` finds it.
from agentkernel.drivers import debate, round_robin, solo

__all__ = ["debate", "round_robin", "solo"]
