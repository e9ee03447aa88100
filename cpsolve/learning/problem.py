"""A learning problem, reduced to the comparisons on which nets can differ."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cpsolve.learning.semantics import SEMANTICS_CLASSES, ObservationSemantics
from cpsolve.model import Attributes, Comparisons, HypothesisClass, Semantics
lazy from cpsolve.utility.logit import estimate_value_scores


@dataclass(frozen=True)
class NegatedRule:
    """Requires a CPT row of `attribute` that matches `when` and does not prefer value `better` to value `worse`.

    Attributes and values are codes, and `when` has (attribute, value) pairs.
    """

    attribute: int
    when: tuple[tuple[int, int], ...]
    better: int
    worse: int


@dataclass(frozen=True, eq=False)
class LearningProblem:
    """Comparisons, a hypothesis class and a semantics.

    Attributes:
        comparisons: The comparisons that define the cost, with integer weights and normalized labels.
        evidence: All stated preferences, with the user's weights, tasks, counts and respondents. They guide local
            search, model selection and tie-breaking.
        hypothesis_class: The admissible nets.
        semantics_name: Selects the `semantics` object.
        seed: The seed of all randomized searches and solvers.
        edge_cost: The cost of one edge, in the integer units of `comparisons.weights`.
        user_constraints: ASP source that restricts the class further.
        negated_rule: A rule that the net must not have.
    """

    comparisons: Comparisons
    evidence: Comparisons
    hypothesis_class: HypothesisClass
    semantics_name: Semantics
    seed: int = 0
    edge_cost: int = 0
    user_constraints: str = ""
    negated_rule: NegatedRule | None = None

    @cached_property
    def semantics(self) -> ObservationSemantics:
        """The semantics, bound to `comparisons`."""
        return SEMANTICS_CLASSES[self.semantics_name](self.comparisons)

    @property
    def attributes(self) -> Attributes:
        """The attributes and their domains."""
        return self.comparisons.attributes

    @property
    def is_separable(self) -> bool:
        """Whether the class has no net with an edge."""
        return self.hypothesis_class.parent_bound == 0

    @property
    def is_constrained(self) -> bool:
        """Whether the nets are restricted by more than `hypothesis_class`."""
        return bool(self.user_constraints or self.negated_rule)

    @property
    def requires_explicit_cpts(self) -> bool:
        """Whether a restriction refers to CPT rows, so that an encoding must represent them."""
        return self.is_constrained or bool(self.hypothesis_class.required_edges)

    @cached_property
    def value_scores(self) -> list[np.ndarray]:
        """For each finite attribute, the part-worths of its values in a conditional logit of `evidence`."""
        return estimate_value_scores(self.evidence)

    def replace_class(self, **changes: Any) -> LearningProblem:
        """Return the problem with these fields of `hypothesis_class` changed."""
        problem = replace(self, hypothesis_class=replace(self.hypothesis_class, **changes))
        # These cached properties do not depend on the class.
        vars(problem).update({name: vars(self)[name] for name in ("semantics", "value_scores") if name in vars(self)})
        return problem

    def select_comparisons(self, indices: np.ndarray) -> LearningProblem:
        """Return the subproblem of the comparisons at `indices`, which are also its evidence, with weight 1."""
        comparisons = self.comparisons.subset(indices)
        evidence = replace(comparisons, weights=np.ones(len(comparisons)), counts=None).subset(comparisons.labels)
        return replace(self, comparisons=comparisons, evidence=evidence)

    def relax_constraints(self) -> LearningProblem:
        """Return the relaxation without the restrictions that require explicit CPTs."""
        return replace(self.replace_class(required_edges=frozenset()), user_constraints="", negated_rule=None)

    def relax_cycle_constraints(self) -> tuple[LearningProblem, np.ndarray]:
        """Return the relaxation that takes the comparisons individually, and the indices of those that it has."""
        if self.semantics_name is not Semantics.STRONG:
            return self, np.arange(len(self.comparisons))
        return self._weak_relaxation

    def convert_semantics(self, semantics_name: Semantics) -> SemanticsConversion:
        """Return the problem that the true comparisons pose under `semantics_name`."""
        differs = self.semantics.hamming_distances > 0
        is_informative = differs | self.comparisons.gains.any(axis=1)
        semantics = SEMANTICS_CLASSES[semantics_name](self.comparisons)
        depends_on_net, is_always_violated = semantics.classify_comparisons(differs, is_informative)
        indices = np.flatnonzero(depends_on_net & self.comparisons.labels)
        problem = replace(self, comparisons=self.comparisons.subset(indices), semantics_name=semantics_name)
        return SemanticsConversion(problem, indices, np.flatnonzero(is_always_violated & self.comparisons.labels))

    @cached_property
    def _weak_relaxation(self) -> tuple[LearningProblem, np.ndarray]:
        conversion = self.convert_semantics(Semantics.WEAK)
        return conversion.problem, conversion.indices


class SemanticsConversion(NamedTuple):
    """A problem under another semantics.

    Attributes:
        problem: The converted problem.
        indices: For each of its comparisons, the index in the original problem.
        always_violated: Indices in the original problem of the comparisons that no net satisfies after the conversion.
    """

    problem: LearningProblem
    indices: np.ndarray
    always_violated: np.ndarray
