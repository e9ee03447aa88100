"""Lazy constraints that forbid many flipping sequences between two outcomes at once (semantics/endpoint_cuts.lp)."""

from cpsolve.compile.program import ProgramBuilder
from cpsolve.learning.encodings.comparison_constraints import ComparisonConstraints, PathQuery
from cpsolve.learning.encodings.flips import FlipVariables, list_differing_attributes
from cpsolve.reasoning.dominance import DominanceEngine

_RULES_PER_DIFFERENCE = 2


class EndpointCuts:
    """Requires that some differing attribute improves in the context of neither outcome of a comparison.

    This is necessary for non-dominance. It excludes every shortest flipping sequence in which no attribute flips
    between two of its parents, with a number of flip variables that is linear in the Hamming distance.
    """

    def __init__(self, program: ProgramBuilder, flips: FlipVariables, comparisons: ComparisonConstraints) -> None:
        self._program = program
        self._flips = flips
        self._comparisons = comparisons
        self._stated_comparisons: set[int] = set()
        program.include_template("semantics/endpoint_cuts")

    def add_cut(self, comparison: int, query: PathQuery) -> None:
        """State the cut for the dominance `query` that `comparison` forbids, unless it is stated already."""
        if comparison in self._stated_comparisons:
            return
        self._stated_comparisons.add(comparison)
        self._comparisons.declare_comparison(comparison)
        self._program.add_step_fact("endpoint_cut", comparison)
        source, target = query
        for attribute in list_differing_attributes(source, target):
            literals = [
                self._flips.declare_preference(outcome, attribute, target[attribute], source[attribute])
                for outcome in query
            ]
            self._program.add_step_fact("endpoint_flips", comparison, attribute, *literals)
            self._program.estimated_rule_count += _RULES_PER_DIFFERENCE


def violates_endpoint_cut(engine: DominanceEngine, query: PathQuery) -> bool:
    """Return whether each differing attribute improves in the context of the source or the target of `query`."""
    source, target = query
    for attribute in list_differing_attributes(source, target):
        before_last_flip = (*target[:attribute], source[attribute], *target[attribute + 1 :])
        outcomes = source, before_last_flip
        if not any(engine.is_improving_flip(outcome, attribute, target[attribute]) for outcome in outcomes):
            return False
    return True
