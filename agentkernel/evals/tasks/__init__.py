"""Tasks: defining, loading, starting and scoring them."""
