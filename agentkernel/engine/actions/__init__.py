"""Actions on the world: approval, snapshots and rollback. Start at approval.py."""
