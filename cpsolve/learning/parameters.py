"""The thresholds and time budgets of the steps in `schedule.py`."""

# ruff: noqa: RUF009 (the nested defaults of SearchParameters are immutable)

from dataclasses import dataclass

from cpsolve.learning.model_selection.class_selection import SelectionBudget
from cpsolve.learning.problem import LearningProblem
from cpsolve.learning.step import TimeCap
from cpsolve.learning.strategies.branch_and_bound.strategy import BranchingLimits
from cpsolve.learning.strategies.cpt_solver import EncodingLimits
from cpsolve.learning.strategies.local_search.driver import Neighborhood
from cpsolve.learning.strategies.parent_sets.strategy import ParentSetBudget


@dataclass(frozen=True, kw_only=True)
class SearchParameters:
    """All thresholds and budgets of the schedule. A fraction is of the time that remains when its step starts."""

    # A tiny problem goes straight to the solver. On a small one, a solver is about as fast as local search.
    max_tiny_outcomes: int = 64
    max_tiny_comparisons: int = 200
    max_small_outcomes: int = 256

    # Decision
    max_contradiction_comparisons: int = 50_000
    relaxation_fraction: float = 0.2
    max_exhaustive_decision_work: int = 2**17
    swap_subset_fraction: float = 0.1
    decision_local_search_fraction: float = 0.6
    topological_search_fraction: float = 0.5
    # That search refutes most noisy data within this work, but a solver is faster at finding a net.
    max_topological_work_before_solver: int = 4 * 10**7
    core_minimization_fraction: float = 1.0
    core_check_fraction: float = 0.5

    # Optimization
    direct_fraction: float = 0.85
    max_exhaustive_optimization_work: int = 2**28
    bound_fraction: float = 0.0425
    max_bound_comparisons: int = 300_000
    first_local_search_fraction: float = 0.5
    solver_first_fraction: float = 0.8
    last_local_search_fraction: float = 0.9

    # Local search before a solver ends after this many candidates without an improvement.
    max_stall_iterations: int = 25
    max_stall_iterations_if_small: int = 2
    max_stall_iterations_if_implicative: int = 60
    neighborhoods: frozenset[Neighborhood] = frozenset(Neighborhood)

    # Solver. If the class allows more than `max_unrestricted_parents`, the restricted classes are tried first.
    solver_after_local_search_fraction: float = 0.6
    max_unrestricted_parents: int = 3
    restricted_parent_counts: tuple[int, ...] = (1, 2)
    restricted_share: float = 0.2  # Of the solver's fraction, for each restricted class.
    encoding_limits: EncodingLimits = EncodingLimits(
        max_cpt_rows=256,
        max_cpt_rules=3_000_000,
        max_initial_for_decision=1_000,
        max_initial_for_optimization=10_000,
        max_initial_cells=1_000_000,
    )

    # Class and semantics hierarchies. Nested searches run without these steps.
    uses_hierarchy: bool = True
    # A separable net is sought first if the initial net violates at most this fraction of the comparisons.
    max_violated_fraction_if_separable: float = 0.02
    separable_first_fraction: float = 0.3
    separable_first_solver_fraction: float = 0.7  # A solver alone is slower still on the wider class.
    separable_first_cap: TimeCap = TimeCap(min_seconds=45.0)
    # Each subclass is probed briefly, and continued if its cost is at most this multiple of the incumbent's.
    subclass_parent_counts: tuple[int, ...] = (0, 1, 2)
    probe_fraction: float = 0.2
    probe_cap: TimeCap = TimeCap(min_seconds=0.3, elapsed_fraction=0.3)
    max_competitive_cost_ratio: float = 1.02
    competitive_fraction: float = 0.6
    competitive_cap: TimeCap = TimeCap(min_seconds=2.0, elapsed_fraction=3.0)
    other_semantics_fraction: float = 0.2
    last_consistency_fraction: float = 0.5

    # Strong and implicative best fits. The solver has a short try first, unless the incumbent violates much.
    branching_limits: BranchingLimits = BranchingLimits(
        max_outcomes=256, max_graphs=600, max_net_bits=48, max_cycle_comparisons=10_000
    )
    solver_before_branching_fraction: float = 0.2
    solver_before_branching_cap: TimeCap = TimeCap(min_seconds=1.5)
    branching_fraction: float = 0.85
    min_large_feedback_set: int = 40
    local_search_before_annealing_cap: TimeCap = TimeCap(min_seconds=1.5)
    annealing_fraction: float = 0.5

    # Swaps
    parent_set_budget: ParentSetBudget = ParentSetBudget(
        scoring_fraction=0.6,
        interim_dag_fraction=0.5,
        interim_greedy_fraction=0.2,
        heuristic_fraction=0.3,
        max_unchecked_work=10**6,
        min_work_for_interim_net=10**7,
        min_work_for_unbounded_elimination=3 * 10**7,
        max_attributes_for_min_edges=12,
    )

    # Tie-breaking
    tie_cap: TimeCap = TimeCap(min_seconds=2.0, elapsed_fraction=1.0)
    edge_minimization_cap: TimeCap = TimeCap(min_seconds=2.0)
    max_stall_iterations_for_edges: int = 6

    # structure="auto"
    selection_budget: SelectionBudget = SelectionBudget(
        mdl_fraction=0.7, noise_free_fraction=0.3, min_noise_free_seconds=3.0
    )
    selected_class_bound_cap: TimeCap = TimeCap(min_seconds=1.0, elapsed_fraction=0.5)

    def is_tiny(self, problem: LearningProblem) -> bool:
        """Return whether `problem` has at most `max_tiny_outcomes` outcomes and `max_tiny_comparisons` comparisons."""
        has_few_outcomes = problem.attributes.outcome_count <= self.max_tiny_outcomes
        return has_few_outcomes and len(problem.comparisons) <= self.max_tiny_comparisons

    def is_small(self, problem: LearningProblem) -> bool:
        """Return whether `problem` has at most `max_small_outcomes` outcomes."""
        return problem.attributes.outcome_count <= self.max_small_outcomes

    def count_affordable_slots(self, problem: LearningProblem) -> int:
        """Return the most parents for which an encoding of `problem` can have explicit CPTs."""
        return self.encoding_limits.count_affordable_slots(problem)


DEFAULT_PARAMETERS = SearchParameters()
