"""Replies that need not be asked for: those of earlier runs, and those of recordings."""
