"""The built-in tasks. They are read as a user's own task files are, and never imported."""
