"""A simulated company: its services, its staff, and the tools and pages that reach them."""

from agentkernel.workplace.company import office
from agentkernel.workplace.company.company import Company
from agentkernel.workplace.company.errors import ServiceError, Unavailable
from agentkernel.workplace.company.session import Session

__all__ = ["Company", "ServiceError", "Session", "Unavailable", "office"]
