import logging

import pytest

from cpsolve import LimitError
from cpsolve.algorithms.linear_ordering import ComponentTooLargeError
from cpsolve.learning.schedule import SearchParameters, build_schedule, run_schedule, select_solver
from cpsolve.learning.state import SearchState
from cpsolve.learning.step import Step, TimeCap, has_core
from cpsolve.learning.strategies.base import Strategy
from cpsolve.learning.strategies.initial_net import build_initial_net
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from tests.learning.problems import CONDITIONAL_SWAPS, build_problem, sample_pairs, sample_uniform_pairs

TINY_PAIRS = sample_pairs(5, 30)
SMALL_PAIRS = sample_pairs(8, 100)
LARGE_PAIRS = sample_pairs(12, 100, distances=[1, 2, 3])
LARGE_SWAPS = sample_pairs(12, 100, distances=[1])
EDGE_STEPS = ["edge_pruning", "edge_minimization"]
NO_HIERARCHY = SearchParameters(uses_hierarchy=False)


def list_step_names(problem, target_cost=None, parameters=NO_HIERARCHY, **options):
    steps = build_schedule(SearchState(problem, target_cost=target_cost), parameters=parameters, **options)
    return [step.strategy.name for step in steps]


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (build_problem(TINY_PAIRS), ["cegar[asp]", "edge_pruning"]),
        (build_problem(TINY_PAIRS, "separable"), ["separable_exhaustive", "cegar[asp]"]),
        (build_problem(LARGE_SWAPS), ["parent_sets", "local_search", "cegar[asp]", "local_search", "edge_pruning"]),
        (build_problem(LARGE_PAIRS), ["swap_subset", "local_search", "cegar[asp]", "local_search", "edge_pruning"]),
        (
            build_problem(SMALL_PAIRS, "tree", "strong", required_edges=[("x1", "x2")]),
            [
                "required_edges",
                "contradiction",
                "relaxation",
                "local_search",
                "cegar[asp]",
                "topological_search",
                "local_search",
                "edge_pruning",
            ],
        ),
        (
            build_problem(SMALL_PAIRS, "separable", "implicative"),
            ["contradiction", "separable_polynomial", "local_search", "cegar[asp]", "local_search"],
        ),
    ],
)
def test_build_schedule_decision_lists_expected_steps(problem, expected):
    assert list_step_names(problem, target_cost=0) == expected


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (build_problem(TINY_PAIRS), ["cegar[asp]", "local_search", *EDGE_STEPS]),
        (build_problem(LARGE_SWAPS), ["parent_sets", "local_search", "cegar[asp]", "local_search", *EDGE_STEPS]),
        (
            build_problem(LARGE_PAIRS),
            ["decomposition_bound", "local_search", "cegar[asp]", "local_search", *EDGE_STEPS],
        ),
        (
            build_problem(SMALL_PAIRS, "tree"),
            ["decomposition_bound", "cegar[asp]", "local_search", "cegar[asp]", "local_search", *EDGE_STEPS],
        ),
        (
            build_problem(LARGE_PAIRS, "separable"),
            [
                "separable_exhaustive",
                "decomposition_bound",
                "local_search",
                "cegar[asp]",
                "local_search",
                "descent_tie_breaking",
            ],
        ),
    ],
)
def test_build_schedule_optimization_lists_expected_steps(problem, expected):
    assert list_step_names(problem) == expected


def test_build_schedule_named_solver_runs_it_before_local_search():
    steps = build_schedule(SearchState(build_problem(LARGE_PAIRS)), solver="sat", parameters=NO_HIERARCHY)
    assert [(step.strategy.name, step.time_fraction) for step in steps[1:5]] == [
        ("cegar[sat, parents<=1]", pytest.approx(0.16)),
        ("cegar[sat, parents<=2]", pytest.approx(0.16)),
        ("cegar[sat]", 0.8),
        ("local_search", 0.9),
    ]


def test_build_schedule_named_solver_decision_has_no_direct_method():
    names = list_step_names(build_problem(LARGE_SWAPS, "separable"), target_cost=0, solver="sat", minimize_core=True)
    assert names == ["cegar[sat]", "core_minimization"]


def test_build_schedule_user_constraints_has_no_local_search(tmp_path):
    path = tmp_path / "mine.lp"
    path.write_text(":- edge(x1, x2).")
    problem = build_problem(LARGE_SWAPS, "tree", constraints=path)
    assert list_step_names(problem) == ["decomposition_bound", "cegar[asp]", "edge_minimization"]


@pytest.mark.parametrize(
    ("problem", "solver", "expected"),
    [
        (build_problem(LARGE_PAIRS), None, ["net_selection", "selected_net_adoption", "selected_class_bound"]),
        (build_problem(LARGE_PAIRS), "sat", ["net_selection", "selected_class_optimization"]),
        (build_problem(LARGE_PAIRS, semantics="implicative"), None, ["net_selection", "selected_class_optimization"]),
        (build_problem(TINY_PAIRS, edge_cost=1), None, ["cegar[asp]", "local_search", *EDGE_STEPS]),
    ],
)
def test_build_schedule_class_selection_lists_expected_steps(problem, solver, expected):
    assert list_step_names(problem, solver=solver, select_class=True) == [*expected, "completion_fit"]


def test_build_schedule_custom_parameters_changes_thresholds_and_fractions():
    parameters = SearchParameters(max_tiny_outcomes=0, uses_hierarchy=False, decision_local_search_fraction=0.25)
    first_step, *_ = build_schedule(SearchState(build_problem(TINY_PAIRS), target_cost=0), parameters=parameters)
    assert (first_step.strategy.name, first_step.time_fraction) == ("local_search", 0.25)


def test_select_solver_long_orders_of_swaps_selects_linear_relaxation_for_optimization():
    problem = build_problem(sample_uniform_pairs([20, 2], 200, 1))
    assert select_solver(problem, minimize=True) == "cpsat:lp"
    assert select_solver(problem, minimize=False) == "asp"


class ScriptedStrategy(Strategy):
    name = "scripted"

    def __init__(self, action=lambda state: None):
        self.action = action
        self.budgets = []
        self.is_closed = False

    def run(self, state, deadline):
        self.budgets.append(deadline.remaining)
        self.action(state)

    def close(self):
        self.is_closed = True


def build_raising_strategy(error):
    def raise_error(state):
        raise error

    return ScriptedStrategy(raise_error)


@pytest.fixture
def state():
    return SearchState(build_problem(CONDITIONAL_SWAPS, "separable"))


def test_run_schedule_fractions_and_caps_apply_to_remaining_time(fake_clock, state):
    strategy = ScriptedStrategy(lambda _: fake_clock.advance(10))
    steps = [
        Step(strategy, 0.5),
        Step(strategy, 0.5),
        Step(strategy, time_cap=TimeCap(2, elapsed_fraction=0.5)),
        Step(strategy, time_cap=TimeCap(2)),
    ]
    run_schedule(steps, state, Deadline(100))
    assert strategy.budgets == [50, 45, 10, 2]


@pytest.mark.parametrize("error", [DeadlineExceededError(), ComponentTooLargeError(), LimitError()])
def test_run_schedule_timeout_or_tolerated_limit_continues_with_next_step(state, error):
    following = ScriptedStrategy()
    run_schedule([Step(build_raising_strategy(error), tolerates_size_limit=True), Step(following)], state, Deadline())
    assert len(following.budgets) == 1


@pytest.mark.parametrize("error", [LimitError("failure"), KeyboardInterrupt("failure")])
def test_run_schedule_other_error_propagates_and_closes_strategies(state, error):
    first = ScriptedStrategy()
    with pytest.raises(type(error), match="failure"):
        run_schedule([Step(first), Step(build_raising_strategy(error))], state, Deadline())
    assert first.is_closed


def test_run_schedule_finished_state_runs_only_steps_whose_condition_holds(state):
    skipped = ScriptedStrategy()
    conditional = ScriptedStrategy()
    finishing = ScriptedStrategy(SearchState.record_empty_class)
    run_schedule([Step(finishing), Step(skipped), Step(conditional, condition=has_core)], state, Deadline())
    assert (len(skipped.budgets), len(conditional.budgets)) == (0, 1)


def test_run_schedule_timeout_logs_budget_elapsed_time_cost_and_bound(fake_clock, state, caplog):
    def submit_and_time_out(state):
        state.submit_candidate(build_initial_net(state.problem), Deadline())
        fake_clock.advance(4)
        raise DeadlineExceededError

    with caplog.at_level(logging.INFO, "cpsolve.learning.schedule"):
        run_schedule([Step(ScriptedStrategy(submit_and_time_out), 0.3)], state, Deadline(10))
    assert caplog.messages == [
        "scripted: started, budget 3 s",
        "scripted: timed out after 4 s of 3 s, cost 1, lower bound 0",
    ]
