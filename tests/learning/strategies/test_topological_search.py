import numpy as np
import pytest

from cpsolve import solve
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.topological_search import arrays, kernel, strategy
from cpsolve.learning.strategies.topological_search.strategy import TopologicalSearch
from cpsolve.runtime.deadline import Deadline
from tests import oracle
from tests.learning.brute import generate_problem
from tests.learning.problems import build_problem, sample_entailed, sample_pairs, sample_uniform_pairs


@pytest.fixture
def interpreted_kernel(monkeypatch):
    monkeypatch.setattr(strategy, "select_implementation", lambda module, *_: module)


def list_nets(data, max_parents):
    instance = arrays.build_instance(data.better, data.worse, max_parents)
    stack = arrays.create_stack(instance, ~np.eye(len(data.attributes), dtype=bool))
    nets = []
    while kernel.search_nets(instance, stack, 10**6) == kernel.FOUND_NET:
        nets.append(arrays.decode_net(data.attributes, instance, stack))
    return nets


def run_search(problem, **arguments):
    state = SearchState(problem, target_cost=0)
    TopologicalSearch(**arguments).run(state, Deadline())
    return state


@pytest.mark.parametrize(("attribute_count", "max_parents", "expected"), [(3, 1, 128), (3, 2, 488), (4, 1, 2000)])
def test_search_nets_no_comparisons_visits_each_net_once(attribute_count, max_parents, expected):
    nets = list_nets(sample_pairs(attribute_count, 1).subset([]), max_parents)
    assert len(nets) == len(set(nets)) == expected


@pytest.mark.parametrize("seed", range(4))
def test_search_nets_random_comparisons_visits_exactly_the_consistent_nets(seed):
    data = sample_uniform_pairs([2] * 3, 4, distance=2 + seed % 2, seed=seed)
    comparisons = data.to_dict()["comparisons"]
    expected_count = sum(
        oracle.is_satisfied(dominance_pairs, comparisons, "weak")
        for _, _, dominance_pairs in oracle.enumerate_nets((2, 2, 2), partial=False)
    )
    nets = list_nets(data, max_parents=2)
    assert len(nets) == expected_count
    assert all(oracle.is_satisfied(oracle.compute_dominance(net.to_dict()), comparisons, "weak") for net in nets)


@pytest.mark.usefixtures("interpreted_kernel")
def test_topological_search_random_classes_agrees_with_brute_force():
    verdicts = set()
    for seed in range(150):
        random_problem = generate_problem(seed).drop_options("edge_cost")
        if random_problem.sizes != (2, 2, 2):
            continue
        problem = build_problem(random_problem.data, **random_problem.options)
        if not TopologicalSearch().supports(problem) or not (state := run_search(problem)).is_finished:
            continue
        comparisons = problem.comparisons.to_dict()["comparisons"]
        checked = comparisons if state.core is None else [comparisons[index] for index in state.core]
        is_consistent = any(
            oracle.is_satisfied(member.dominance_pairs, checked, problem.semantics_name)
            for member in random_problem.list_class_members()
        )
        assert is_consistent == (state.solution is not None), seed
        verdicts.add(is_consistent)
    assert verdicts == {False, True}


@pytest.mark.usefixtures("interpreted_kernel")
@pytest.mark.parametrize("seed", range(6))
def test_topological_search_five_attributes_agrees_with_solver(seed):
    data = sample_pairs(5, 40, noise=0.1, seed=seed)
    state = run_search(build_problem(data, max_parents=2))
    assert state.is_finished
    assert (state.solution is not None) == (solve(data, max_parents=2, backend="asp").status == "consistent")


@pytest.mark.usefixtures("interpreted_kernel")
def test_topological_search_max_work_exceeded_proves_nothing():
    problem = build_problem(sample_pairs(10, 400, distances=(2, 3, 4), noise=0.1), max_parents=2)
    assert not run_search(problem, max_work=1).is_finished


def test_topological_search_noisy_comparisons_without_swaps_records_core():
    problem = build_problem(sample_pairs(10, 400, distances=(2, 3, 4), noise=0.1), max_parents=2)
    assert 0 < len(run_search(problem).core) < len(problem.comparisons)


def test_topological_search_unsupported_problems_are_rejected():
    problems = [
        build_problem(sample_uniform_pairs([2, 3, 2], 5, distance=2)),
        build_problem(sample_entailed(4, 5), semantics="implicative"),
        build_problem(sample_pairs(6, 5)),
        build_problem(sample_pairs(40, 5), max_parents=1),
    ]
    assert not any(map(TopologicalSearch().supports, problems))
