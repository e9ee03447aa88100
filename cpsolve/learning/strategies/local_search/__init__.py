"""Local searches over nets."""
