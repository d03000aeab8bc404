"""The members of a team."""
