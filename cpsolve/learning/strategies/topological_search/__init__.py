"""Backtracking search for a binary net that is built in topological order."""
