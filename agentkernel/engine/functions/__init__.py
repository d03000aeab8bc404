"""Drivers that are written as generator functions: `@ak.driver`, and its `ctx`."""
