"""Preferences on top of a user's solver model or planning problem: the undominated outcomes among the feasible ones."""

lazy from cpsolve.planning.api import Choice, best_feasible, undominated_feasible
lazy from cpsolve.planning.asp import Asp
lazy from cpsolve.planning.cnf import Cnf
lazy from cpsolve.planning.cpsat import CpSat
lazy from cpsolve.planning.plans import Planning

__all__ = ["Asp", "Choice", "Cnf", "CpSat", "Planning", "best_feasible", "undominated_feasible"]
