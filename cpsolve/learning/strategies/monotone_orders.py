"""Tie-breaking for attributes whose values are numbers: among equally good orders, the monotone one."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from cpsolve.algorithms.arrays import compute_ranks, make_read_only
from cpsolve.learning.evaluation import compute_endpoint_improvements
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.base import Strategy
from cpsolve.model import ConditionalPreferenceTable, CPNet
from cpsolve.runtime.deadline import Deadline
lazy from cpsolve.utility.logit import compute_trend

_MAX_SAMPLE_SIZE = 10_000


class _RowChange(NamedTuple):
    attribute: int
    row_index: int
    order: np.ndarray


@functools.lru_cache(maxsize=256)
def list_monotone_orders(domain: tuple[str, ...]) -> np.ndarray:
    """Return the descending and the ascending order of `domain`, with shape (2, domain_size, domain_size).

    The shape is (0, domain_size, domain_size) unless the domain consists of at least three numbers.
    """
    trend = compute_trend(domain)
    if trend is None:
        return np.zeros((0, len(domain), len(domain)), bool)
    ranks = compute_ranks(trend)
    descending = ranks[:, None] < ranks
    return make_read_only(np.stack([descending, descending.T]))


def match_monotone_orders(orders: np.ndarray, domain: tuple[str, ...]) -> np.ndarray:
    """Return for each of `orders`, with shape (order_count, domain_size, domain_size), whether it is monotone."""
    return np.asarray((orders[:, None] == list_monotone_orders(domain)).all(axis=(2, 3)).any(axis=1))


def prefer_monotone_order(order: np.ndarray, penalties: np.ndarray, domain: tuple[str, ...]) -> np.ndarray:
    """Return the monotone order nearest to `order` among those that cost no more, or else `order`.

    `order[a, b]` says that value `a` is preferred to `b`, which costs `penalties[a, b]`.
    """
    cost = penalties[order].sum()
    candidates = _sort_by_agreement(list_monotone_orders(domain), order)
    return next((candidate for candidate in candidates if penalties[candidate].sum() <= cost), order)


class MonotoneTieBreaking(Strategy):
    """Makes the incumbent's CPT rows monotone where that costs nothing. The direct methods do this themselves."""

    name = "monotone_orders"

    def supports(self, problem: LearningProblem) -> bool:
        """Return whether nets are complete, may be edited without a solver, and have an attribute of numbers."""
        attributes = problem.attributes
        if problem.hypothesis_class.partial or problem.is_constrained:
            return False
        return any(len(list_monotone_orders(attributes.domains[attribute])) for attribute in attributes.flippable)

    def run(self, state: SearchState, deadline: Deadline) -> None:
        """Propose row changes by table lookups, and submit those that the independent evaluation confirms."""
        assert state.incumbent is not None
        net = state.incumbent.net
        _submit_changes(state, list(net.tables), _propose_changes(state.problem, net, deadline), deadline)


def _propose_changes(problem: LearningProblem, net: CPNet, deadline: Deadline) -> list[_RowChange]:
    """Return monotone replacements of CPT rows that do not increase an estimate of the cost.

    The estimate takes a query to hold if each differing attribute improves in the context of the target or of the
    source. That is exact for swaps and for separable nets.
    """
    semantics = problem.semantics
    sample = slice(None, None, len(problem.comparisons) // _MAX_SAMPLE_SIZE + 1)
    endpoints = np.stack([semantics.targets[sample], semantics.sources[sample]])
    signed_weights = np.where(semantics.expected_dominance[sample], -1, 1) * problem.comparisons.weights[sample]
    differs = endpoints[0] != endpoints[1]
    is_blocker = differs & ~compute_endpoint_improvements(net, endpoints).any(axis=0)
    changes = []
    for attribute in problem.attributes.flippable:
        domain = problem.attributes.domains[attribute]
        if not len(list_monotone_orders(domain)):
            continue
        cpt = net.tables[attribute]
        is_blocker[:, attribute] = False
        differing = np.flatnonzero(differs[:, attribute])
        weights = signed_weights[differing] * ~is_blocker[differing].any(axis=1)
        cpt_rows = cpt.rows.copy()
        # `cpt_rows[cells]` has shape (2, len(differing)): whether the attribute improves at each endpoint.
        cells = cpt.find_row_indices(endpoints[:, differing]), *endpoints[:, differing, attribute]
        cost = weights @ cpt_rows[cells].any(axis=0)
        for row_index in np.flatnonzero(~match_monotone_orders(cpt.rows, domain)).tolist():
            deadline.check()
            for order in _sort_by_agreement(list_monotone_orders(domain), cpt.rows[row_index]):
                cpt_rows[row_index] = order
                trial_cost = weights @ cpt_rows[cells].any(axis=0)
                if trial_cost <= cost:
                    cost = trial_cost
                    changes.append(_RowChange(attribute, row_index, order))
                    break
                cpt_rows[row_index] = cpt.rows[row_index]
        is_blocker[differing, attribute] = ~cpt_rows[cells].any(axis=0)
    return changes


def _submit_changes(
    state: SearchState, cpts: list[ConditionalPreferenceTable], changes: list[_RowChange], deadline: Deadline
) -> None:
    """Submit `changes` together or, if the net gets worse, each half in turn.

    `cpts` is updated with the accepted changes. Unlike the incumbent's CPTs, it keeps parents that become redundant,
    so that the row indices stay valid.
    """
    if not changes:
        return
    deadline.check()
    trial_cpts = cpts.copy()
    for attribute, group in itertools.groupby(changes, key=lambda change: change.attribute):
        cpt = cpts[attribute]
        cpt_rows = cpt.rows.copy()
        for change in group:
            cpt_rows[change.row_index] = change.order
        trial_cpts[attribute] = ConditionalPreferenceTable(cpt.parents, cpt_rows.reshape(cpt.prefers.shape))
    trial = CPNet(state.problem.attributes, trial_cpts)
    if trial in state.problem.hypothesis_class:
        state.submit_candidate(trial, deadline)
    if state.solution is trial:
        cpts[:] = trial_cpts
    elif len(changes) > 1:
        middle = len(changes) // 2
        _submit_changes(state, cpts, changes[:middle], deadline)
        _submit_changes(state, cpts, changes[middle:], deadline)


def _sort_by_agreement(orders: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return orders[np.argsort(-(orders & reference).sum(axis=(1, 2)), kind="stable")]
