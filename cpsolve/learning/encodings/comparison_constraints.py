"""What the lazy and the eager semantics parts share: droppable comparisons and cuts."""

from collections.abc import Sequence

from cpsolve.compile.program import ProgramBuilder
from cpsolve.learning.encodings.flips import CodedOutcome
from cpsolve.learning.encodings.objective import Objective
from cpsolve.learning.semantics import ObservationSemantics

type PathQuery = tuple[CodedOutcome, CodedOutcome]  # (source, target) of a flipping sequence

_RULES_PER_COMPARISON = 4
_RULES_PER_CUT = 2


class ComparisonConstraints:
    """Adds dropped/1 for the comparisons that constraints refer to, and cuts over flip literals."""

    def __init__(self, program: ProgramBuilder, objective: Objective) -> None:
        self._program = program
        self._objective = objective
        self._declared: dict[int, None] = {}  # An ordered set.
        self._cuts: set[tuple[frozenset[int], frozenset[int]]] = set()
        program.include_template("semantics/comparisons")
        program.include_template("semantics/cuts")
        program.watch("dropped", 1)

    def list_declared_comparisons(self) -> list[int]:
        """Return the indices that have a dropped/1 atom, in order of declaration."""
        return list(self._declared)

    def declare_comparison(self, comparison: int) -> None:
        """Add dropped(`comparison`) and its weight, unless they exist."""
        if comparison not in self._declared:
            self._declared[comparison] = None
            self._program.add_step_fact("comparison", comparison)
            self._objective.add_comparison_weight(comparison)
            self._program.estimated_rule_count += _RULES_PER_COMPARISON

    def add_cut(self, comparisons: Sequence[int], flip_literals: Sequence[int]) -> None:
        """Require that one of `comparisons` is dropped, or that one of the flips is not improving."""
        distinct_literals = frozenset(flip_literals)
        key = frozenset(comparisons), distinct_literals
        if key in self._cuts:
            return
        self._cuts.add(key)
        cut_id = len(self._cuts)
        self._program.add_step_fact("cut", cut_id)
        for literal in sorted(distinct_literals):
            self._program.add_fact("cut_flip", cut_id, literal)
        for comparison in comparisons:
            self.declare_comparison(comparison)
            self._program.add_fact("cut_comparison", cut_id, comparison)
        self._program.estimated_rule_count += _RULES_PER_CUT + len(flip_literals) + len(comparisons)


def build_query(semantics: ObservationSemantics, comparison: int) -> PathQuery:
    """Return the dominance query of the comparison at this index."""
    return tuple(semantics.sources[comparison].tolist()), tuple(semantics.targets[comparison].tolist())
