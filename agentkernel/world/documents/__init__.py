"""Documents as text, and tables as DataFrames. Nothing here uses the network."""

from agentkernel.world.documents.errors import DocumentError, ReadingWarning
from agentkernel.world.documents.reading import Document, read
from agentkernel.world.documents.tables import read_table

__all__ = ["Document", "DocumentError", "ReadingWarning", "read", "read_table"]
