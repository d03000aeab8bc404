"""The services as an agent's tools. A small model reads every word of them, so they have few."""

from agentkernel.workplace.company.tools.seat import Seat
from agentkernel.workplace.company.tools.tool import CompanyTool, tool_named, tools_for

__all__ = ["CompanyTool", "Seat", "tool_named", "tools_for"]
