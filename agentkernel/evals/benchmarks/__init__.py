"""Published benchmarks as lists of tasks, from the user's own copy. docs/tasks.md says where to get each."""

from agentkernel.evals.benchmarks.agentsnet_tasks import agentsnet
from agentkernel.evals.benchmarks.assistantbench_tasks import assistantbench
from agentkernel.evals.benchmarks.company_reports import company_results, company_table
from agentkernel.evals.benchmarks.company_tasks import company
from agentkernel.evals.benchmarks.dabench_tasks import dabench
from agentkernel.evals.benchmarks.gaia_tasks import gaia
from agentkernel.evals.benchmarks.humaneval_tasks import humaneval
from agentkernel.evals.benchmarks.miniwob_tasks import miniwob
from agentkernel.evals.benchmarks.webarena_tasks import webarena
from agentkernel.evals.benchmarks.workday_tasks import workday_study, workdays

__all__ = [
    "agentsnet",
    "assistantbench",
    "company",
    "company_results",
    "company_table",
    "dabench",
    "gaia",
    "humaneval",
    "miniwob",
    "webarena",
    "workday_study",
    "workdays",
]
