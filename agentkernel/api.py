"""The public names. `agentkernel` hands them out on first use."""

from agentkernel.agents.base import Agent, Report, Turn
from agentkernel.agents.coder import Coder
from agentkernel.agents.file_surfer import FileSurfer
from agentkernel.agents.human import Human
from agentkernel.agents.terminal import ComputerTerminal
from agentkernel.agents.tools import MCP, Tool
from agentkernel.agents.web_surfer import WebSurfer
from agentkernel.core.comparison import compare
from agentkernel.core.errors import Error
from agentkernel.core.run import Run, last
from agentkernel.core.step import Step
from agentkernel.models.base import Model, Reply, Request
from agentkernel.models.compatible import OpenAI
from agentkernel.models.scripted import Scripted
from agentkernel.notebook.export import to_notebook
from agentkernel.notebook.live import view
from agentkernel.safety.budget import Budget
from agentkernel.safety.faults import Faults
from agentkernel.safety.risk import Action, Risk
from agentkernel.stored import collect, delete, load, record, runs, store_size
from agentkernel.team.team import Team
from agentkernel.world.browser import Browser
from agentkernel.world.documents import read, read_table
from agentkernel.world.kernel.base import Share
from agentkernel.world.sandbox import Sandbox

__all__ = [
    "MCP",
    "Action",
    "Agent",
    "Browser",
    "Budget",
    "Coder",
    "ComputerTerminal",
    "Error",
    "Faults",
    "FileSurfer",
    "Human",
    "Model",
    "OpenAI",
    "Reply",
    "Report",
    "Request",
    "Risk",
    "Run",
    "Sandbox",
    "Scripted",
    "Share",
    "Step",
    "Team",
    "Tool",
    "Turn",
    "WebSurfer",
    "collect",
    "compare",
    "delete",
    "last",
    "load",
    "read",
    "read_table",
    "record",
    "runs",
    "store_size",
    "to_notebook",
    "view",
]
