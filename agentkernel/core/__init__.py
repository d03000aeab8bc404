"""Steps, runs and their store: what every driver shares."""
