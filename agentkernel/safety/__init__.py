"""What stands between an action and the user's work."""
