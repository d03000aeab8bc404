"""Watching code as it runs. `watch.Watch` is the way in."""
