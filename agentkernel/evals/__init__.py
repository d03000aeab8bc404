"""Evaluation: tasks, the runner, scorers, benchmarks and statistics."""
