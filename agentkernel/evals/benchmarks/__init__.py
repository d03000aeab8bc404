"""Published benchmarks as lists of tasks, from the user's own copy. docs/tasks.md says where to get each."""

from agentkernel.evals.benchmarks.agentsnet_tasks import agentsnet
from agentkernel.evals.benchmarks.assistantbench_tasks import assistantbench
from agentkernel.evals.benchmarks.dabench_tasks import dabench
from agentkernel.evals.benchmarks.gaia_tasks import gaia
from agentkernel.evals.benchmarks.humaneval_tasks import humaneval
from agentkernel.evals.benchmarks.miniwob_tasks import miniwob
from agentkernel.evals.benchmarks.webarena_tasks import webarena

__all__ = ["agentsnet", "assistantbench", "dabench", "gaia", "humaneval", "miniwob", "webarena"]
