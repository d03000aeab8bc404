"""Published benchmarks as lists of tasks, from the user's own copy. docs/tasks.md says where to get each."""

from agentkernel.evals.benchmarks.dabench_tasks import dabench
from agentkernel.evals.benchmarks.humaneval_tasks import humaneval

__all__ = ["dabench", "humaneval"]
