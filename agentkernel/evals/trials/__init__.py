"""Runs trials, each in a process of its own.

In the process that calls `evaluate`, `plan` turns each trial into a self-contained `Job`, and `scheduler`
submits it to one of the `pools`: a thread or a Dask worker. There a `host` has a warm `fork_server` fork a
process for the `trial`, which a `supervisor` serves and times. The `TrialResult`, a row and the packed run,
goes back to the caller's `trial_store`.
"""
