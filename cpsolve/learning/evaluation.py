"""The cost of a net, computed by the dominance engine and therefore independently of every encoding."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from cpsolve.errors import BackendError
from cpsolve.learning.problem import LearningProblem
from cpsolve.model import CPNet, HypothesisClass
from cpsolve.runtime.deadline import Deadline

# The exact cost under strong semantics is a search of its own, which is limited for each candidate.
_FEEDBACK_SET_BASE_SECONDS = 0.5
_FEEDBACK_SET_SECONDS_PER_COMPARISON = 2e-4


@dataclass(frozen=True, eq=False)
class EvaluatedNet:
    """A net with its cost.

    Attributes:
        net: The net.
        violated: Indices of the comparisons without which `net` satisfies the problem.
        cost: The integer weight of `violated`, plus the cost of the edges.
        is_exact: Whether it is proved that no lighter set can replace `violated`. If not, `cost` is an upper bound.
    """

    net: CPNet
    violated: np.ndarray
    cost: int
    is_exact: bool = False

    @classmethod
    def from_violations(
        cls, problem: LearningProblem, net: CPNet, violated: np.ndarray, *, is_exact: bool = False
    ) -> Self:
        """Compute the cost of a `net` that is known to satisfy all comparisons but `violated`."""
        cost = int(problem.comparisons.weights[violated].sum()) + problem.edge_cost * count_edges(net)
        return cls(net, violated, cost, is_exact)

    @property
    def rank(self) -> tuple[int, int]:
        """The sort key of candidates: the cost, then the number of edges."""
        return self.cost, count_edges(self.net)


def evaluate_net(
    problem: LearningProblem, net: CPNet, deadline: Deadline, *, incumbent: EvaluatedNet | None = None
) -> EvaluatedNet | None:
    """Return `net` with its cost, or None if it ranks behind `incumbent`. At `deadline` the cost is an upper bound."""
    semantics = problem.semantics
    violated, is_exact = semantics.find_violated_queries(net, deadline)
    evaluated = EvaluatedNet.from_violations(problem, net, violated, is_exact=is_exact)
    if semantics.has_cycle_constraints and (incumbent is None or evaluated.rank <= incumbent.rank):
        timeout = _FEEDBACK_SET_BASE_SECONDS + _FEEDBACK_SET_SECONDS_PER_COMPARISON * len(problem.comparisons)
        cutoff = math.inf if incumbent is None else compute_cutoff(problem, incumbent, count_edges(net))
        violated, is_exact = semantics.find_correction(net, deadline.limit_to(timeout), cutoff=cutoff)
        evaluated = EvaluatedNet.from_violations(problem, net, violated, is_exact=is_exact)
    return evaluated if incumbent is None or evaluated.rank <= incumbent.rank else None


def compute_cutoff(problem: LearningProblem, incumbent: EvaluatedNet, edge_count: int) -> int:
    """Return the least violated weight with which a net of `edge_count` edges ranks behind `incumbent`."""
    return incumbent.cost - problem.edge_cost * edge_count + (edge_count <= count_edges(incumbent.net))


def compute_endpoint_improvements(net: CPNet, endpoints: np.ndarray) -> np.ndarray:
    """Return whether the target's value of each attribute is preferred to the source's, in each endpoint's context.

    Heuristics estimate the effect of a CPT change from these lookups.

    Args:
        net: The net.
        endpoints: Shape (2, query_count, attribute_count), like the result. The targets and the sources.
    """
    targets, sources = endpoints
    improves = np.zeros(endpoints.shape, bool)
    for attribute, cpt in enumerate(net.tables):
        row_indices = cpt.find_row_indices(endpoints)
        improves[..., attribute] = cpt.rows[row_indices, targets[:, attribute], sources[:, attribute]]
    return improves


def flatten_rank(rank: tuple[float, int]) -> float:
    """Return one number that sorts like `rank`, which is an integer cost and a count that breaks ties."""
    cost, tie_break_count = rank
    return cost + tie_break_count / (tie_break_count + 1)


def count_edges(net: CPNet) -> int:
    """Return the number of edges of `net`."""
    return sum(map(len, net.parent_sets))


def count_max_parents(net: CPNet) -> int:
    """Return the largest in-degree of `net`."""
    return max(map(len, net.parent_sets), default=0)


def require_class_member(hypothesis_class: HypothesisClass, net: CPNet) -> None:
    """Raise BackendError if a search returned a `net` outside `hypothesis_class`."""
    if net not in hypothesis_class:
        raise BackendError(
            f"the search returned a net outside the hypothesis class (structure '{hypothesis_class.structure}', "
            f"at most {hypothesis_class.parent_bound} parents); its edges are {net.edges}"
        )
