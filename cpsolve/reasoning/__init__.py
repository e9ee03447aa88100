"""Queries on a net: dominance, consistency, equivalence, best outcomes, and its fit to comparisons."""

lazy from cpsolve.reasoning.consistency import is_consistent
lazy from cpsolve.reasoning.enumeration import ordered_outcomes
lazy from cpsolve.reasoning.equivalence import equivalent, subsumes
lazy from cpsolve.reasoning.evaluation import Check, check
lazy from cpsolve.reasoning.optimization import best_outcome
lazy from cpsolve.reasoning.queries import Relation, compare_outcomes, dominates, dominates_each
lazy from cpsolve.reasoning.ranking import rank_outcomes, undominated
lazy from cpsolve.reasoning.results import Agreement, Consistency, Dominance

__all__ = [
    "Agreement",
    "Check",
    "Consistency",
    "Dominance",
    "Relation",
    "best_outcome",
    "check",
    "compare_outcomes",
    "dominates",
    "dominates_each",
    "equivalent",
    "is_consistent",
    "ordered_outcomes",
    "rank_outcomes",
    "subsumes",
    "undominated",
]
