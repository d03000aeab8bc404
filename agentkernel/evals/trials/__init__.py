"""Running trials, each in a process of its own.

In the starter, `plan` turns each trial into an `Order`, which holds all that it needs, and `pools` sends
that to a thread or to a Dask worker. There, `host.run_trial` has a warm `template` process fork, serves
the `trial` in the fork and times it, and returns an `Outcome`: a row, and the run as bytes. Back in the
starter, `finished` stores both.
"""
