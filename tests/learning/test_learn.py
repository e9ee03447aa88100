import inspect
import itertools
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from cpsolve import (
    Comparisons,
    InputError,
    check,
    learn,
    read_comparisons,
    solve,
)
from cpsolve.backends import available_backends
from cpsolve.datasets import PlantedNet
from cpsolve.learning.options import LearningKeywords, LearningOptions
from cpsolve.learning.state import SearchState
from tests.backends.plug_ins import write_plug_in_package
from tests.learning.brute import BACKENDS
from tests.learning.problems import CONDITIONAL_SWAPS, sample_entailed, sample_pairs, sample_uniform_pairs

FAULTS_DIRECTORY = Path(__file__).parents[1] / "data" / "faults"
SEMANTICS = ("weak", "strong", "implicative")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("semantics", SEMANTICS)
def test_solve_planted_pairs_returns_consistent_net(backend, semantics):
    data = (
        sample_entailed(7, 40, seed=1)
        if semantics == "implicative"
        else sample_pairs(7, 120, "acyclic", (2, 3, 4), seed=1)
    )
    result = solve(data, semantics=semantics, max_parents=2, backend=backend)
    assert result.status == "consistent"
    assert check(result.net, data).costs[semantics] == 0
    if backend != "auto":
        assert result.backend == backend
        assert result.effort.variables > 0
        assert result.effort.solve_seconds > 0


@pytest.mark.parametrize("structure", ["chain", "tree", "singly-connected"])
def test_solve_planted_swaps_returns_net_that_entails_all(structure):
    data = sample_pairs(30, 900, structure, [1])
    result = solve(data, structure, max_parents=2)
    assert len(check(result.net, data).entailed) == len(data)
    assert nx.is_directed_acyclic_graph(result.net.graph)


def test_solve_noisy_pairs_returns_minimal_conflict():
    data = sample_pairs(20, 2_000, distances=[1, 2, 3], noise=0.1)
    result = solve(data, max_parents=2)
    assert result.conflict_minimal
    assert solve(data.subset(result.conflict), max_parents=2, backend="sat").status == "inconsistent"
    for removed in result.conflict:
        remaining = data.subset([index for index in result.conflict if index != removed])
        assert check(solve(remaining, max_parents=2).net, remaining).contradicted == []


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("time_limit", [0, 1])
def test_learn_timeout_returns_valid_net_and_bound(backend, time_limit):
    data = sample_pairs(14, 1_500, distances=[1, 2, 3], noise=0.2)
    result = learn(data, "acyclic", max_parents=2, backend=backend, time_limit=time_limit)
    assert result.status == ("optimal" if result.lower_bound == result.cost else "feasible")
    assert result.lower_bound <= check(PlantedNet(14, "acyclic", 0).net, data).costs["weak"]
    assert set(check(result.net, data).contradicted) <= set(result.violated)
    assert result.cost == len(result.violated)


@pytest.mark.parametrize("backend", BACKENDS[1:])
@pytest.mark.parametrize("distances", [[1], [2, 3]])
@pytest.mark.parametrize("function", [solve, learn])
def test_result_backend_time_limit_zero_names_no_solver(function, backend, distances):
    data = sample_pairs(8, 100, distances=distances, noise=0.2)
    result = function(data, "acyclic", max_parents=2, backend=backend, time_limit=0)
    assert result.status in ("unknown", "feasible")
    assert result.backend == "presolve"
    assert result.effort.variables == 0


def test_solve_time_limit_zero_returns_unknown():
    data = sample_pairs(14, 1_500, noise=0.1)
    assert solve(data, time_limit=0).status == "unknown"


def interrupt_at_candidate(monkeypatch, candidate_index):
    submit_candidate = SearchState.submit_candidate
    call_indices = itertools.count()

    def submit_or_interrupt(*arguments):
        if next(call_indices) == candidate_index:
            raise KeyboardInterrupt
        return submit_candidate(*arguments)

    monkeypatch.setattr(SearchState, "submit_candidate", submit_or_interrupt)


@pytest.mark.parametrize(("structure", "candidate_index"), [("acyclic", 0), ("acyclic", 3), ("auto", 0)])
def test_learn_keyboard_interrupt_returns_incumbent(monkeypatch, structure, candidate_index):
    data = sample_pairs(10, 400, noise=0.2)
    interrupt_at_candidate(monkeypatch, candidate_index)
    result = learn(data, structure, max_parents=2)
    assert result.interrupted
    assert result.status == "feasible"
    assert result.cost == check(result.net, data).costs["weak"]
    assert "Ctrl-C ended the search" in str(result)


def test_solve_keyboard_interrupt_returns_unknown(monkeypatch):
    interrupt_at_candidate(monkeypatch, 1)
    result = solve(sample_pairs(10, 400, noise=0.2), max_parents=2)
    assert (result.status, result.interrupted, result.net) == ("unknown", True, None)


def test_solve_same_seed_in_threads_returns_same_net():
    data = sample_pairs(9, 200)
    expected = solve(data, max_parents=2, seed=3).net
    assert expected is not None
    with ThreadPoolExecutor(4) as pool:
        nets = list(pool.map(lambda _: solve(data, max_parents=2, seed=3).net, range(4)))
    assert nets == [expected] * 4


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("weights", [(1e-9, 2e-9), (1 / 3, 0.3333), (2**40 + 1, 2**40), (1e30, 1), (np.pi, np.e)])
def test_learn_extreme_weights_returns_cost_in_those_weights(backend, weights):
    data = Comparisons.from_arrays(CONDITIONAL_SWAPS.better, CONDITIONAL_SWAPS.worse, weights=weights)
    result = learn(data, "separable", backend=backend)
    assert (result.status, result.cost, result.violated) == ("optimal", min(weights), [np.argmin(weights)])


def test_learn_duplicate_comparisons_reports_original_indices():
    better = [[0, 0], [0, 1], [1, 1], [0, 0], [1, 1], [0, 0]]
    worse = [[0, 1], [0, 1], [1, 0], [0, 1], [1, 0], [0, 1]]
    result = learn(Comparisons.from_arrays(better, worse), "separable")
    assert (result.cost, result.violated, result.equal_rows) == (2, [2, 4], 1)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("semantics", SEMANTICS)
def test_learn_context_and_numeric_attributes_violates_only_dearer_choice(backend, semantics):
    data = Comparisons.from_dict(
        {
            "format": "cpsolve.comparisons/1",
            "attributes": {"day": ["hot", "cold"], "drink": ["ice", "tea"]},
            "context": ["day"],
            "numeric": {"price": "lower"},
            "comparisons": [
                {"better": ["hot", "ice", 1], "worse": ["hot", "tea", 1]},
                {"better": ["cold", "tea", 1], "worse": ["cold", "ice", 2]},
                {"better": ["hot", "tea", 5], "worse": ["hot", "tea", 4]},
            ],
        }
    )
    result = learn(data, "acyclic", semantics, backend=backend)
    assert (result.status, result.violated) == ("optimal", [2])
    assert result.net.edges == ([("day", "drink")] if semantics == "implicative" else [])
    assert solve(data, "acyclic", semantics, backend=backend).conflict == [2]


@pytest.mark.parametrize("function", [solve, learn])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"structure": "tre"}, "did you mean 'tree'"),
        ({"max_parent": 1}, "did you mean 'max_parents'"),
        ({"max_parents": -1}, "max_parents"),
        ({"backend": "kissat"}, "unknown backend"),
        ({"backend": None}, "backend must be a name"),
        ({"partial": True}, "implicative"),
        ({"max_tables": 1}, "partial"),
        ({"required_edges": [("x1", "x9")]}, "x9"),
        ({"time_limit": -1}, "time.limit"),
        ({"edge_cost": -1}, "edge_cost"),
    ],
)
def test_learn_and_solve_invalid_option_raises_error_that_names_it(function, options, message):
    with pytest.raises(InputError, match=message):
        function(CONDITIONAL_SWAPS, **options)


@pytest.mark.parametrize(("function", "own_names"), [(solve, ["certificate", "overwrite"]), (learn, [])])
def test_learn_and_solve_keywords_match_learning_options(function, own_names):
    parameters = inspect.signature(function).parameters.values()
    defaults = {
        parameter.name: parameter.default for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY
    }
    for name in own_names:
        del defaults[name]
    assert defaults == {field.name: field.default for field in fields(LearningOptions)}
    assert defaults.keys() == LearningKeywords.__optional_keys__


@pytest.mark.parametrize("semantics", ["implicative", "strong"])
@pytest.mark.parametrize("length", [2, 3])
def test_solve_comparison_cycle_in_large_space_returns_it_as_conflict(semantics, length):
    outcomes = np.random.default_rng(0).integers(0, 2, (length, 40))
    data = Comparisons.from_arrays(outcomes, np.roll(outcomes, 1, axis=0))
    result = solve(data, semantics=semantics, time_limit=0)
    assert (result.conflict, result.backend) == (list(range(length)), "presolve")


def test_learn_contradictory_comparisons_bound_cost_by_lighter_weight():
    endpoints = [[0] * 30, [1] * 30]
    better = [*endpoints, endpoints[0]]
    worse = [*endpoints[::-1], endpoints[1]]
    result = learn(
        Comparisons.from_arrays(better, worse, [True, True, False], [5, 3, 1]), "acyclic", "implicative", time_limit=0
    )
    assert (result.cost, result.lower_bound) == (4, 3)


def test_learn_swaps_that_do_not_decompose_returns_net_with_required_edge():
    result = learn(sample_uniform_pairs([6] * 5, 60, 1), "tree", required_edges=[("x1", "x2")], time_limit=0.5)
    assert ("x1", "x2") in result.net.edges


def test_solve_noisy_swaps_without_parent_bound_returns_minimal_conflict():
    data = sample_pairs(25, 2_500, distances=[1], noise=0.1)
    result = solve(data)
    assert result.conflict_minimal
    assert solve(data.subset(result.conflict)).status == "inconsistent"


def test_solve_inconsistent_relaxation_is_inconsistent_with_constraints(tmp_path):
    constraints = tmp_path / "mine.lp"
    constraints.write_text(":- edge(x1, x2).")
    data = sample_pairs(12, 600, distances=[1], noise=0.2)
    assert solve(data, constraints=constraints, time_limit=2).status == "inconsistent"


def test_learn_timeout_with_edge_cost_includes_edges_in_gap(fake_clock):
    fake_clock.seconds_per_reading = 1e-3
    result = learn(sample_pairs(12, 500, distances=[2, 3, 4]), "acyclic", max_parents=2, edge_cost=0.5, time_limit=0.3)
    assert result.status == "feasible"
    assert result.edge_count > 0
    assert result.cost - result.lower_bound < result.gap <= result.objective


@pytest.mark.parametrize("seed", range(8))
def test_learn_local_search_returns_as_few_edges_as_solver(seed):
    data = sample_pairs(7, 30, seed=seed)
    assert learn(data, "tree").edge_count == learn(data, "tree", backend="asp").edge_count


def test_learn_one_huge_weight_keeps_precision_of_other_weights():
    data = sample_pairs(4, 30, distances=[1, 2], noise=0.1)
    weights = np.random.default_rng(0).random(29)
    huge, large = (
        learn(Comparisons.from_arrays(data.better, data.worse, weights=[first_weight, *weights]), "acyclic")
        for first_weight in (1e12, 29.5)
    )
    assert (huge.status, huge.cost) == ("optimal", large.cost)


def test_learn_strong_cost_cut_short_is_reported_as_upper_bound(fake_clock):
    fake_clock.seconds_per_reading = 1
    result = learn(sample_pairs(6, 200, noise=0.3), "tree", "strong", time_limit=0)
    assert result.cost_exact is False
    assert result.to_dict()["cost_exact"] is False
    assert str(result).startswith(f"Feasible: cost at most {result.cost},")


@pytest.mark.parametrize("structure", ["auto", "tree"])
@pytest.mark.parametrize("seed", range(3))
def test_learn_strong_cost_reported_as_exact_equals_own_cost(fake_clock, structure, seed):
    data = sample_pairs(7, 40, noise=0.3, seed=seed)
    result = learn(data, structure, "strong", time_limit=0)
    assert result.cost_exact
    assert result.cost == check(result.net, data).costs["strong"]
    assert "at most" not in str(result).splitlines()[0]


SAT_ONLY_PLUG_INS = """
from pysat.solvers import Solver

from cpsolve.backends import Answer, Capabilities


class Ignoring:
    def __init__(self, solver, seed):
        self.solver = Solver()

    def add(self, formula):
        self.solver.append_formula(formula.clauses)
        self.solver.set_phases(range(1, formula.variables + 1))  # Many true variables give redundant edges.

    def solve(self, assumptions, objective, deadline, report):
        return Answer(True, self.solver.get_model() if self.solver.solve(assumptions) else None)


class Refusing(Ignoring):
    def solve(self, assumptions, objective, deadline, report):
        assert not objective
        return super().solve(assumptions, objective, deadline, report)


class Declaring(Refusing):
    capabilities = Capabilities(objective=False)
"""


@pytest.fixture
def sat_only_plug_ins(tmp_path, monkeypatch):
    class_names = {"ignoring": "Ignoring", "refusing": "Refusing", "declaring": "Declaring"}
    write_plug_in_package(tmp_path, "sat_only_solvers", SAT_ONLY_PLUG_INS, class_names)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        yield
    available_backends()  # Scans the entry points again.


@pytest.mark.usefixtures("sat_only_plug_ins")
@pytest.mark.parametrize("backend", ["ignoring", "refusing", "declaring"])
def test_solve_plug_in_without_objective_returns_net_without_redundant_edges(backend):
    data = Comparisons.from_arrays([[0, 0, 0], [1, 1, 0], [0, 0, 1]], [[0, 1, 0], [1, 0, 0], [0, 1, 0]])
    result = solve(data, backend=backend)
    assert (result.status, result.backend) == ("consistent", backend)
    assert result.net.edges == [("x1", "x2")]
    assert solve(data, "separable", backend=backend).conflict == [0, 1]


@pytest.mark.parametrize("function", [solve, learn])
@pytest.mark.parametrize("structure", ["separable", "acyclic"])
@pytest.mark.parametrize("semantics", SEMANTICS)
def test_learn_and_solve_few_prices_return_monotone_order(function, structure, semantics):
    result = function(read_comparisons(FAULTS_DIRECTORY / "few_prices.csv"), structure, semantics)
    assert result.net.rules[0].order == ["10", "15", "20", "25", "30", "35", "40"]


@pytest.mark.parametrize("function", [solve, learn])
def test_learn_and_solve_attribute_without_data_mark_row_and_add_note(function):
    result = function(CONDITIONAL_SWAPS, "tree")
    assert result.net.tables[0].unobserved
    assert len(result.notes) == 1
    assert result.notes[0].startswith("No data for 1 of the 3")
    assert result.to_dict()["notes"] == list(result.notes)
    assert f"Note: {result.notes[0]}" in str(result)


def test_learn_with_info_logging_logs_each_step(caplog):
    with caplog.at_level(logging.INFO, "cpsolve"):
        learn(CONDITIONAL_SWAPS, "separable")
    assert [message.split(":")[0] for message in caplog.messages] == ["parent_sets"] * 2
    assert caplog.messages[-1].endswith("cost 1, lower bound 1")
