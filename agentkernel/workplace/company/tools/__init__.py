"""The services as an agent's tools. A small model reads every word of them, so they have few."""

from agentkernel.workplace.company.tools.context import ToolContext
from agentkernel.workplace.company.tools.tool import CompanyTool, tool_named, tools_for

__all__ = ["CompanyTool", "ToolContext", "tool_named", "tools_for"]
