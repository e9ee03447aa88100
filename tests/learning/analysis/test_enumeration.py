from collections import Counter

import pytest

from cpsolve import Comparisons, InputError, LimitError, UndecidedError, fitting_nets, solve
from cpsolve.datasets import sample_conditional_pairs
from cpsolve.learning.schedule import SearchParameters
from tests.learning.brute import BACKENDS, generate_problem

ONE_SWAP = Comparisons.from_arrays(better=[[0, 0]], worse=[[0, 1]])


@pytest.mark.parametrize("seed", range(40))
def test_fitting_nets_random_problem_yields_each_satisfying_net_once(seed):
    problem = generate_problem(seed + 2000)
    all_indices = range(len(problem.comparisons))
    members = problem.list_class_members()
    expected = [member.build_net() for member in members if problem.is_satisfied(member.dominance_pairs, all_indices)]
    nets = fitting_nets(problem.data, backend=BACKENDS[seed % len(BACKENDS)], **problem.options)
    assert Counter(nets) == Counter(expected)


def test_fitting_nets_first_net_equals_net_of_solve():
    assert next(fitting_nets(ONE_SWAP)) == solve(ONE_SWAP).net


def test_fitting_nets_recursive_constraints_are_obeyed(tmp_path):
    path = tmp_path / "adjacent.lp"
    path.write_text("near(A,B) :- edge(A,B). near(A,B) :- near(B,A). :- not near(x1,x2).")
    edge_lists = [net.edges for net in fitting_nets(ONE_SWAP, constraints=path)]
    assert sorted(edge_lists) == [[("x1", "x2")]] * 2 + [[("x2", "x1")]] * 2


def test_fitting_nets_noisy_swaps_without_parent_bound_yields_nothing():
    data = Comparisons.from_arrays(*sample_conditional_pairs(25, 2_500, "acyclic", [1], 0.1, 0))
    assert list(fitting_nets(data)) == []


def test_fitting_nets_expired_time_limit_raises():
    data = Comparisons.from_arrays(*sample_conditional_pairs(14, 1_500, "acyclic", [2, 3], 0.1, 0))
    with pytest.raises(UndecidedError, match="time_limit=0"):
        next(fitting_nets(data, max_parents=2, time_limit=0))


def test_fitting_nets_time_limit_expires_after_first_net_raises(fake_clock):
    nets = fitting_nets(ONE_SWAP, time_limit=1)
    next(nets)
    fake_clock.seconds_per_reading = 10
    with pytest.raises(UndecidedError, match="time_limit=1"):
        next(nets)


def test_fitting_nets_oversized_cpts_raises_after_smaller_nets(monkeypatch):
    monkeypatch.setattr(SearchParameters, "count_affordable_slots", lambda *_: 0)
    nets = fitting_nets(ONE_SWAP)
    assert [next(nets).edges, next(nets).edges] == [[], []]
    with pytest.raises(LimitError, match="1 parents are too large"):
        next(nets)


def test_fitting_nets_misspelled_option_raises_before_iteration():
    with pytest.raises(InputError, match="did you mean 'max_parents'"):
        fitting_nets(ONE_SWAP, max_parent=1)
