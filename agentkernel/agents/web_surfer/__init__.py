"""The agent that uses a browser."""
