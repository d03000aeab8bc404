"""Child runs: one driver at work inside another's run, in the same list of steps. Start at child_run.py."""
