"""The Magentic-One driver."""
