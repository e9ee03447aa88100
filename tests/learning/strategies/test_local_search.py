import itertools
import math

import pytest

from cpsolve.learning.schedule import run_search
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.initial_net import build_initial_net, initialize_incumbent
from cpsolve.learning.strategies.local_search.coordinate_descent import CoordinateDescent, DescentTieBreaking
from cpsolve.learning.strategies.local_search.driver import CandidateStream, LocalSearch, Neighborhood
from cpsolve.learning.strategies.local_search.swap_surrogate import SwapSurrogateSearch
from cpsolve.learning.strategies.separable import build_separable_net
from cpsolve.learning.strategies.separable_exhaustive import evaluate_all_separable_nets
from cpsolve.runtime.deadline import Deadline, DeadlineExceededError
from tests.learning.problems import build_problem, compute_cost, compute_planted_cost, sample_entailed, sample_pairs

pytestmark = pytest.mark.usefixtures("fake_clock")  # With a stopped clock, results depend only on the seed.
SEEDS = range(3)


def compute_min_cost(problem, nets, candidate_count):
    min_cost = math.inf
    for net in itertools.islice(nets, candidate_count):
        min_cost = min(min_cost, compute_cost(problem, net))
        if not min_cost:
            break
    return min_cost


def reverse_orders(net):
    return build_separable_net(net.attributes, {attribute: cpt.prefers.T for attribute, cpt in enumerate(net.tables)})


@pytest.mark.parametrize("seed", SEEDS)
def test_coordinate_descent_from_reversed_net_reaches_optimum(seed):
    problem = build_problem(sample_pairs(14, 400, "separable", (2, 3, 4), 0.2, seed), "separable")
    descent = CoordinateDescent(problem, reverse_orders(build_initial_net(problem)), Deadline())
    *_, (rank, net) = itertools.islice(descent.iter_rounds(), 10)
    assert rank.cost == compute_cost(problem, net)
    assert rank.cost == evaluate_all_separable_nets(problem, Deadline())[1]


def test_descent_tie_breaking_reversed_attribute_without_data_returns_to_evidence():
    data = sample_pairs(10, 200, "separable")
    problem = build_problem(data.subset(data.better[:, 0] == data.worse[:, 0]), "separable")
    reference = build_initial_net(problem)
    orders = {attribute: cpt.prefers for attribute, cpt in enumerate(reference.tables)}
    state = SearchState(problem)
    state.submit_candidate(build_separable_net(problem.attributes, orders | {0: orders[0].T}), Deadline())
    DescentTieBreaking().run(state, Deadline())
    assert state.incumbent.net == reference


@pytest.mark.parametrize("seed", SEEDS)
def test_iter_refitted_nets_entailed_pairs_removes_most_of_initial_cost(seed):
    problem = build_problem(sample_entailed(8, 100, seed=seed), semantics="implicative", max_parents=2)
    nets = SwapSurrogateSearch(problem, run_search, Deadline()).iter_refitted_nets()
    assert compute_min_cost(problem, nets, 15) <= compute_cost(problem, build_initial_net(problem)) / 10


@pytest.mark.parametrize("seed", SEEDS)
def test_iter_cpt_descent_noisy_pairs_reaches_planted_cost(seed):
    problem = build_problem(sample_pairs(8, 300, distances=(1, 2, 3), noise=0.1, seed=seed), max_parents=2)
    start = build_initial_net(problem)
    planted_cost = compute_planted_cost(problem, "acyclic", seed)
    assert compute_cost(problem, start) > planted_cost
    nets = SwapSurrogateSearch(problem, run_search, Deadline()).iter_cpt_descent(start)
    assert compute_min_cost(problem, nets, 25) <= planted_cost


@pytest.mark.parametrize("semantics", ["weak", "strong"])
@pytest.mark.parametrize("seed", SEEDS)
def test_local_search_noise_free_pairs_reaches_cost_zero(seed, semantics):
    state = SearchState(build_problem(sample_pairs(10, 200, seed=seed), semantics=semantics, max_parents=2))
    LocalSearch(CandidateStream(set(Neighborhood), run_search), 25).run(state, Deadline())
    assert state.incumbent.cost == 0


class RepeatingStream:
    def __init__(self, clock):
        self.clock = clock
        self.candidate_count = 0

    def generate_candidate(self, state):
        self.candidate_count += 1
        self.clock.advance(1)
        return state.incumbent.net


@pytest.fixture
def noisy_state():
    state = SearchState(build_problem(sample_pairs(8, 100, noise=0.3)))
    initialize_incumbent(state, Deadline())
    return state


def test_local_search_no_improvement_stops_at_max_stall_iterations(fake_clock, noisy_state):
    stream = RepeatingStream(fake_clock)
    LocalSearch(stream, max_stall_iterations=7).run(noisy_state, Deadline())
    assert stream.candidate_count == 7


def test_local_search_without_stall_limit_stops_at_deadline(fake_clock, noisy_state):
    stream = RepeatingStream(fake_clock)
    with pytest.raises(DeadlineExceededError, match=r"time.limit"):
        LocalSearch(stream, math.inf).run(noisy_state, Deadline(5))
    assert stream.candidate_count == 5
