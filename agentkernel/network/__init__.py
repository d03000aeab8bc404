"""Agents on a graph, with no leader: the AgentsNet driver. Start at rounds.py, then state.py."""

from agentkernel.network.aggregation import aggregate
from agentkernel.network.graphs import generate
from agentkernel.network.network import Network
from agentkernel.network.problems import Problem, score
from agentkernel.network.run import NetworkRun
from agentkernel.network.scoring import Verdict, vote

__all__ = ["Network", "NetworkRun", "Problem", "Verdict", "aggregate", "generate", "score", "vote"]
