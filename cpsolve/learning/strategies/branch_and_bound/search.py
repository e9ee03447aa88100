"""Best-first branch and bound with plunging. A node is a graph with a partial order in each CPT row.

Dominance only grows with the orders, so the cycles and the LP solution of a node are valid in all its descendants.
"""

import heapq
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cpsolve.learning.evaluation import count_edges, evaluate_net
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.branch_and_bound.cost_bounds import CycleGraphBuilder, build_query_costs
from cpsolve.learning.strategies.branch_and_bound.kernel import add_preference
from cpsolve.learning.strategies.branch_and_bound.net_space import NetSpace, ParentSets
from cpsolve.learning.strategies.feedback_sets import submit_feedback_set
from cpsolve.reasoning.dominance import build_undecided_error
from cpsolve.reasoning.feedback.cycle_lp import CycleRelaxation
from cpsolve.reasoning.feedback.search import FeedbackSetSearch
from cpsolve.runtime.deadline import Deadline

_MAX_QUEUE_BYTES = 2**28  # Beyond this, new nodes are searched depth first.
_NODE_OVERHEAD_BYTES = 512
_RELAXATION_BYTES_PER_COMPARISON = 48
_MIN_SCORE_GAIN = 1e-3  # In mean weights. With it, a gain in one child counts even if the other has none.
_FIRST_PLUNGE = 32  # The search goes down to a leaf after this many nodes of the queue, and at each doubling.
_MAX_LP_ROUNDS = 8
_MIN_GAP_FRACTION = 0.15  # An inner node is split once an LP round closes less of its gap than this.


@dataclass(order=True)
class _Node:
    """The completions of `orders`. Nodes sort by `bound`, which includes the cost of the graph's edges."""

    bound: float
    edge_count: int
    space: NetSpace = field(compare=False)
    orders: np.ndarray = field(compare=False)
    relaxation: CycleRelaxation | None = field(default=None, compare=False)
    is_deferred: bool = field(default=False, compare=False)  # A leaf that the LP and its rounding did not settle.


class BranchAndBoundSearch:
    """Finds a net of minimum cost on one of `graphs`, with the fewest edges if the state breaks ties.

    A net with a redundant parent is also a net of a subgraph, so a node may be charged for all edges of its graph.
    """

    def __init__(self, state: SearchState, graphs: Sequence[ParentSets], deadline: Deadline) -> None:
        problem = state.problem
        self._state = state
        self._query_costs = build_query_costs(problem, deadline)
        self._cycle_graphs = CycleGraphBuilder(problem) if problem.semantics.has_cycle_constraints else None
        self._branching_costs = self._cycle_graphs and self._cycle_graphs.build_branching_costs(deadline)
        self._min_gain = _MIN_SCORE_GAIN * problem.comparisons.weights.mean()
        self._queue: list[_Node] = []
        self._stack: list[_Node] = []  # The open nodes of the current plunge, which are searched first.
        for parent_sets in graphs:
            deadline.check()
            space = NetSpace(problem.attributes, parent_sets)
            self._queue.append(self._create_node(space, space.empty_orders, None))
        heapq.heapify(self._queue)
        node_bytes = _NODE_OVERHEAD_BYTES + max(node.orders.nbytes for node in self._queue)
        if self._cycle_graphs:
            node_bytes += _RELAXATION_BYTES_PER_COMPARISON * len(problem.comparisons)
        self._max_queue_length = _MAX_QUEUE_BYTES // node_bytes
        self._pop_count = 0

    def run(self, deadline: Deadline) -> None:
        """Search until the state's question is answered."""
        state = self._state
        while self._stack or self._queue:
            if not self._stack:
                self._stack.append(heapq.heappop(self._queue))
                self._pop_count += 1
            self._publish_bound(min(node.bound for node in itertools.chain(self._stack, self._queue[:1])))
            if state.is_finished and not (state.break_ties and state.is_optimal):
                return
            deadline.check()
            children = self._expand_node(self._stack[-1], deadline)
            self._stack.pop()
            self._schedule_nodes(children)
        self._publish_bound(np.inf)
        if state.break_ties and state.solution is not None and state.lower_bound < state.cutoff:
            state.has_min_edges = True

    def _publish_bound(self, open_bound: float) -> None:
        """Raise the lower bound. Every closed node is at least as costly as the cutoff."""
        bound = min(open_bound, self._get_cutoff())
        if bound > self._state.lower_bound:
            self._state.raise_lower_bound(int(bound))

    def _get_cutoff(self, edge_count: float = np.inf) -> float:
        """Return the least cost at which a net with `edge_count` edges is of no interest."""
        state = self._state
        cutoff = state.cutoff if state.target_cost is None else min(state.cutoff, state.target_cost + 1)
        if state.incumbent is None:
            return cutoff
        wins_tie = state.break_ties and edge_count < count_edges(state.incumbent.net)
        return min(cutoff, state.incumbent.cost + wins_tie)

    def _schedule_nodes(self, children: list[_Node]) -> None:
        """Continue the plunge with the first of `children`, or queue it."""
        if len(self._queue) >= self._max_queue_length:
            self._stack += reversed(children)
            return
        is_plunging = self._pop_count >= _FIRST_PLUNGE and self._pop_count.bit_count() == 1
        if children and (is_plunging or not self._queue or children[0] <= self._queue[0]):
            self._stack.append(children.pop(0))
        for child in children:
            heapq.heappush(self._queue, child)

    def _create_node(self, space: NetSpace, orders: np.ndarray, parent: _Node | None) -> _Node:
        bound = self._query_costs.compute_bound(space, orders) + self._state.problem.edge_cost * space.edge_count
        if parent is None:
            return _Node(bound, space.edge_count, space, orders)
        return replace(parent, bound=max(bound, parent.bound), orders=orders)

    def _expand_node(self, node: _Node, deadline: Deadline) -> list[_Node]:
        """Return the children of `node` that may improve on the incumbent, the more promising one first."""
        cutoff = self._get_cutoff(node.edge_count)
        if node.bound >= cutoff:
            return []
        choices = node.space.list_choices(node.orders)
        if not len(choices):
            self._evaluate_leaf(node, deadline)
            return []
        if self._cycle_graphs:
            search = self._create_feedback_search(node, deadline)
            search.raise_lp_bound(deadline, max_round_count=_MAX_LP_ROUNDS, min_gap_fraction=_MIN_GAP_FRACTION)
            self._adopt_bound(node, search)
            if node.bound >= cutoff:
                return []
        children = [self._create_node(node.space, orders, node) for orders in self._split_orders(node, choices, cutoff)]
        return [child for child in children if child.bound < cutoff]

    def _split_orders(self, node: _Node, choices: np.ndarray, cutoff: float) -> list[np.ndarray]:
        """Return both ways to order the pair of values that raises the costs most (strong branching, product rule)."""
        costs = self._branching_costs or self._query_costs
        base_cost = costs.compute_bound(node.space, node.orders)
        gains = costs.compute_child_bounds(node.space, node.orders, choices) - base_cost
        scores = (np.minimum(gains, cutoff - node.bound) + self._min_gain).prod(axis=1)
        best_choice = scores.argmax()
        cpt_row, *values = choices[best_choice].tolist()
        children = []
        for side in gains[best_choice].argsort().tolist():
            orders = node.orders.copy()
            add_preference(orders[cpt_row], values[side], values[1 - side])
            children.append(orders)
        return children

    def _evaluate_leaf(self, node: _Node, deadline: Deadline) -> None:
        """Submit the net of `node` if it is below the cutoff. A net whose cost stays open returns to the queue."""
        state = self._state
        net = node.space.build_net(node.orders)
        if not self._cycle_graphs:
            evaluated = evaluate_net(state.problem, net, deadline)
            assert evaluated is not None
            state.submit_evaluated(evaluated)
            if not evaluated.is_exact:
                raise build_undecided_error(deadline)
            return
        cutoff = self._get_cutoff(node.edge_count)
        search = self._create_feedback_search(node, deadline)
        if node.is_deferred:
            search.run(deadline, state.problem.seed)
        else:
            search.raise_lp_bound(deadline)
            search.round_lp_solution(deadline)
        self._adopt_bound(node, search)
        if search.cost + state.problem.edge_cost * node.edge_count < cutoff:
            submit_feedback_set(state, net, search.is_removed, is_exact=search.cost <= search.lower_bound)
        if node.bound < self._get_cutoff(node.edge_count):
            heapq.heappush(self._queue, replace(node, is_deferred=True))

    def _create_feedback_search(self, node: _Node, deadline: Deadline) -> FeedbackSetSearch:
        assert self._cycle_graphs is not None
        graph = self._cycle_graphs.build_graph(node.space.compute_dominance(node.orders), deadline)
        cutoff = self._get_cutoff(node.edge_count) - self._state.problem.edge_cost * node.edge_count
        return FeedbackSetSearch(graph, cutoff, node.relaxation)

    def _adopt_bound(self, node: _Node, search: FeedbackSetSearch) -> None:
        node.relaxation = search.relaxation
        node.bound = max(node.bound, search.lower_bound + self._state.problem.edge_cost * node.edge_count)
