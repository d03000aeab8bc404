"""The baselines. Each is written with `@ak.driver` and public names only, so it is also an example."""
