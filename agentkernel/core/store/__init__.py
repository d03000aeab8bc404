"""The store: runs, chunks and snapshots on disk."""
