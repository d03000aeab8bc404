"""The engine: it carries out what a driver asks for, one step at a time. Start at engine.py."""
