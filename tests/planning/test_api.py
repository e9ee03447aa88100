"""`best_feasible` and `undominated_feasible`, on each incremental solver."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from pysat.examples.genhard import PHP

from cpsolve.errors import InfeasibleError, InputError, UndecidedError
from cpsolve.model import Attributes, CPNet
from cpsolve.planning import Asp, Cnf, best_feasible, undominated_feasible
from tests import oracle
from tests.planning.nets import DINNER, build_ladder_net, list_outcomes, list_undominated_by_brute_force
from tests.planning.nogoods import build_asp, build_cnf, build_cpsat

on_every_solver = pytest.mark.parametrize("build_constraints", [build_cnf, build_asp, build_cpsat])


def generate_problem(seed):
    rng = random.Random(seed)
    domain_sizes = rng.choice([[2] * 5, [2] * 6, [3, 2, 3, 2], [4, 3, 1, 2]])
    document = oracle.sample_net(rng, domain_sizes, rng.randint(1, 3), partial=seed % 3 == 0)
    if seed % 5 == 2:
        document = build_ladder_net(8).to_dict()
    attributes = document["attributes"]
    nogoods = [
        [(name, rng.choice(attributes[name])) for name in rng.sample(list(attributes), rng.randint(2, 3))]
        for _ in range(rng.choice([0, 6, 12, 18, 40]))
    ]
    given = {"x1": "1"} if seed % 4 == 0 else {}
    return document, nogoods, given


def list_feasible(attributes, nogoods, given):
    feasible = set()
    for outcome in itertools.product(*attributes.values()):
        assignment = set(zip(attributes, outcome))
        if given.items() <= assignment and not any(map(assignment.issuperset, nogoods)):
            feasible.add(outcome)
    return feasible


@on_every_solver
@pytest.mark.parametrize("first_attempt_fails", [False, True])
def test_undominated_feasible_random_nogoods_matches_brute_force(build_constraints, first_attempt_fails, monkeypatch):
    if first_attempt_fails:
        monkeypatch.setattr("cpsolve.planning.asp.FIRST_ATTEMPT_CONFLICTS", 0)
        monkeypatch.setattr("cpsolve.planning.cpsat.FIRST_ATTEMPT_DETERMINISTIC_SECONDS", 0)
        monkeypatch.setattr("cpsolve.backends.pysat.CONFLICTS_PER_SLICE", 1)
    result_counts = set()
    for seed in range(25 if build_constraints is build_cpsat or first_attempt_fails else 90):
        document, nogoods, given = generate_problem(seed)
        net = CPNet.from_dict(document)
        expected = list_undominated_by_brute_force(document, list_feasible(document["attributes"], nogoods, given))
        constraints = build_constraints(document["attributes"], nogoods)
        choices = list(undominated_feasible(net, constraints, given))
        assert list_outcomes(choices) == expected
        if expected:
            assert best_feasible(net, constraints, given).outcome == choices[0].outcome
        else:
            with pytest.raises(InfeasibleError, match="no solution"):
                best_feasible(net, constraints, given)
        result_counts.add(min(len(expected), 3))
    assert result_counts == {0, 1, 2, 3}


@on_every_solver
def test_best_feasible_deep_net_needs_no_large_weights(build_constraints):
    """Penalty weights for this net would exceed 10**40."""
    net = build_ladder_net(200)
    choice = best_feasible(net, build_constraints(net.attributes, [[("x1", "1"), ("x200", "1")]]))
    assert "".join(choice.outcome.values()) == "1" * 199 + "0"


@on_every_solver
def test_best_feasible_pigeonhole_formula_stops_at_time_limit(build_constraints):
    formula = PHP(15)
    attributes = Attributes.from_sizes([2] * formula.nv)
    nogoods = [[(f"x{abs(literal)}", str(int(literal < 0))) for literal in clause] for clause in formula.clauses]
    time_limit = 0.01 if build_constraints is build_cpsat else 0.3  # CP-SAT's presolve can refute the formula.
    with pytest.raises(UndecidedError, match="time_limit"):
        best_feasible(CPNet.from_rules(attributes, []), build_constraints(attributes, nogoods), time_limit=time_limit)


@on_every_solver
def test_undominated_feasible_callers_time_is_not_counted(build_constraints, fake_clock):
    net = build_ladder_net(4)
    choices = undominated_feasible(net, build_constraints(net.attributes, [[("x1", "1"), ("x2", "1")]]))
    next(choices)
    fake_clock.advance(3600)
    assert list(map(str, choices)) == ["x1=0, x2=1, x3=0, x4=0"]


@on_every_solver
def test_undominated_feasible_threads_share_constraints(build_constraints):
    net = build_ladder_net(7)
    constraints = build_constraints(net.attributes, [[("x1", "1"), ("x3", "1")], [("x2", "1"), ("x6", "0")]])
    expected = list(map(str, undominated_feasible(net, constraints)))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: list(map(str, undominated_feasible(net, constraints))), range(8)))
    assert len(expected) > 1
    assert results == [expected] * 8


@pytest.mark.parametrize("constraints", [Cnf([], {"seat": {"wide": 1}}), Asp("{ seat(wide; slim) }.")])
def test_undominated_feasible_given_context_needs_no_binding(constraints):
    attributes = Attributes({"day": ["mon", "sat", "sun"], "seat": ["wide", "slim"]}, ["day"])
    net = CPNet.from_rules(attributes, [("seat", {"day": "sun"}, ["slim", "wide"])])
    assert list(map(str, undominated_feasible(net, constraints, {"day": "sun"}))) == ["day=sun, seat=slim"]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([[1]], "wrap the constraints"),
        (Cnf([], {"main": {"meat": 1}}), "binding of 'wine': only one value"),
        (Cnf([], {"main": {"meet": 1}}), "did you mean 'meat'"),
        (Cnf([], {"main": 1}), "binding of 'main': its entry must be a mapping"),
    ],
)
def test_best_feasible_invalid_binding_raises_input_error(constraints, message):
    with pytest.raises(InputError, match=message):
        best_feasible(DINNER, constraints)


def test_undominated_feasible_cyclic_net_raises_input_error():
    edges = [("x1", "x2"), ("x2", "x1")]
    rules = [(child, {parent: value}, [value, 1 - value]) for parent, child in edges for value in (0, 1)]
    with pytest.raises(InputError, match="needs an acyclic net"):
        undominated_feasible(CPNet.from_rules(Attributes.from_sizes([2, 2]), rules), Cnf([], {}))
