"""Magics and displays."""
