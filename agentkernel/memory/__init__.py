"""What is kept from one run to the next: records, experience, and summaries."""

from agentkernel.memory.records import Record
from agentkernel.memory.store import Memory

__all__ = ["Memory", "Record"]
