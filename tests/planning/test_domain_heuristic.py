"""clingo's domain heuristic yields the same outcomes, in the same order, as the search under assumptions."""

import itertools
import random

import pytest

from cpsolve.model import CPNet
from cpsolve.planning import Asp, asp, domain_heuristic, undominated_feasible
from tests import oracle
from tests.planning.nogoods import build_asp, build_cnf


@pytest.fixture
def heuristic_results(monkeypatch):
    """Install the heuristic from the second outcome on, and record the result of each of its searches."""
    results = []
    find_first_outcome = asp._AspFeasibilitySolver.find_first_outcome

    def record_result(solver, deadline):
        results.append(find_first_outcome(solver, deadline))
        return results[-1]

    monkeypatch.setattr(asp._AspFeasibilitySolver, "find_first_outcome", record_result)
    monkeypatch.setattr(domain_heuristic, "CLAUSES_PER_SOLVER_CALL", 10**6)
    return results


def assert_same_order_as_cnf(seed, extra_rules, arguments=(), given=None):
    rng = random.Random(seed)
    domain_sizes = rng.choice([[2] * 14, [3, 2, 4, 1, 2, 3, 2, 2]])
    net = CPNet.from_dict(oracle.sample_net(rng, domain_sizes, rng.randint(1, 2), partial=seed % 3 == 0))
    assignments = [(name, value) for name, domain in net.attributes.items() for value in domain]
    nogoods = [rng.sample(assignments, 3) for _ in range(40)]

    def list_first_outcomes(constraints):
        return list(map(str, itertools.islice(undominated_feasible(net, constraints, given), 30)))

    program = Asp([*build_asp(net.attributes, nogoods).sources, extra_rules], arguments=arguments)
    assert list_first_outcomes(program) == list_first_outcomes(build_cnf(net.attributes, nogoods))


@pytest.mark.parametrize("max_conflicts", [2000, 2])
def test_undominated_feasible_with_heuristic_keeps_order(heuristic_results, monkeypatch, max_conflicts):
    monkeypatch.setattr(asp, "FIRST_ATTEMPT_CONFLICTS", max_conflicts)
    for seed in range(30):
        given = {"x2": "1"} if seed % 4 == 0 else None
        assert_same_order_as_cnf(seed, "#maximize { 1, V: x1(V); 2: x3(0) }.", given=given)
    assert None in heuristic_results
    assert sum(map(bool, heuristic_results)) > 50


@pytest.mark.parametrize(
    ("extra_rules", "arguments", "expected_used"),
    [
        ("", ["-c", "n=1", "--const=m=2"], True),
        ("#heuristic x5(0). [32767, true]", [], False),
        ("", ["--rand-freq=0.5"], False),
    ],
)
def test_undominated_feasible_users_search_options_keep_order(heuristic_results, extra_rules, arguments, expected_used):
    for seed in range(6):
        assert_same_order_as_cnf(seed, extra_rules, arguments)
    assert any(heuristic_results) == expected_used
