"""Scorers: functions of the answer and of what was expected. docs/tasks.md gives their rules."""

from agentkernel.evals.scorers.assistantbench_rules import assistantbench
from agentkernel.evals.scorers.dabench_rules import dabench
from agentkernel.evals.scorers.gaia_rules import gaia
from agentkernel.evals.scorers.general import contains, exact, numeric

__all__ = ["assistantbench", "contains", "dabench", "exact", "gaia", "numeric"]
