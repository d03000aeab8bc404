"""Renders runs and steps as text, HTML and JSON. Nothing here needs a kernel."""
