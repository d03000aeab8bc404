"""The user's functions and MCP servers, as a member of the team."""

from agentkernel.agents.tools.agent import Tools
from agentkernel.agents.tools.functions import Tool
from agentkernel.agents.tools.servers import MCP

__all__ = ["MCP", "Tool", "Tools"]
