"""`Cnf` on each kind of PySAT formula."""

import copy
import itertools
import random

import pytest
from pysat.formula import (
    CNF,
    ITE,
    PYSAT_FALSE,
    WCNF,
    And,
    Atom,
    CNFPlus,
    Equals,
    Formula,
    Implies,
    Neg,
    Or,
    WCNFPlus,
    XOr,
)

from cpsolve.errors import InfeasibleError, InputError, LimitError
from cpsolve.planning import Cnf, best_feasible
from tests import oracle
from tests.planning.nets import DINNER, assert_matches_brute_force

VARIABLE_COUNT = 4
BINDING = {f"x{variable}": {"1": variable} for variable in range(1, VARIABLE_COUNT + 1)}
DINNER_BINDING = {"main": {"meat": 1}, "wine": {"red": 2, "white": 3}}
ASSIGNMENTS = list(itertools.product([0, 1], repeat=VARIABLE_COUNT))
OPERATORS = [
    (Neg, 1, lambda operand: not operand),
    (And, 2, lambda left, right: left and right),
    (Or, 2, lambda left, right: left or right),
    (XOr, 2, lambda left, right: left != right),
    (Equals, 2, lambda left, right: left == right),
    (Implies, 2, lambda left, right: right or not left),
    (ITE, 3, lambda condition, if_true, if_false: if_true if condition else if_false),
]


@pytest.fixture(autouse=True)
def empty_variable_pool():
    Formula.cleanup()
    yield
    Formula.cleanup()


def is_true(literal, assignment):
    return assignment[abs(literal) - 1] == (literal > 0)


def generate_literals(rng, count, variable_count=VARIABLE_COUNT):
    return [variable * rng.choice([-1, 1]) for variable in rng.sample(range(1, variable_count + 1), count)]


def generate_formula(rng, depth):
    """Return a formula, and its truth value under each assignment. Only the binding has the last variable."""
    if depth == 0 and rng.random() < 0.5:
        variable = rng.randrange(1, VARIABLE_COUNT)
        return Atom(variable), [is_true(variable, assignment) for assignment in ASSIGNMENTS]
    if depth == 0:
        formula = CNF()
        formula.extend(generate_literals(rng, rng.randint(1, 2), VARIABLE_COUNT - 1) for _ in range(rng.randint(1, 2)))
        truths = [
            all(any(is_true(literal, assignment) for literal in clause) for clause in formula.clauses)
            for assignment in ASSIGNMENTS
        ]
        return formula, truths
    operator, arity, evaluate = rng.choice(OPERATORS)
    operands, operand_truths = zip(*(generate_formula(rng, rng.randrange(depth)) for _ in range(arity)))
    return operator(*operands), list(map(evaluate, *operand_truths))


def format_outcomes(assignments):
    return {tuple(map(str, assignment)) for assignment in assignments}


def test_cnf_conjunction_of_cnfs_keeps_all_clauses():
    formula = CNF(from_clauses=[[-1, -2]]) & CNF(from_clauses=[[-1]])
    assert best_feasible(DINNER, Cnf(formula, DINNER_BINDING)).outcome["main"] == "fish"


def test_cnf_random_compound_formulas_match_brute_force():
    for seed in range(120):
        Formula.cleanup()
        rng = random.Random(seed)
        formula, truths = generate_formula(rng, depth=rng.randint(0, 3))
        # With no rules, every feasible outcome is undominated.
        document = {"attributes": {name: ["0", "1"] for name in BINDING}, "rules": []}
        feasible = format_outcomes(itertools.compress(ASSIGNMENTS, truths))
        assert_matches_brute_force(document, Cnf(formula, BINDING), feasible)


def test_cnf_named_atoms_use_their_pool_numbers():
    meat, red, white = Atom("meat"), Atom("red"), Atom("white")
    formula = (meat >> ~red) & (meat >> white)
    formula.clausify()
    binding = {"main": {"meat": meat.name}, "wine": {"red": red.name, "white": white.name}}
    assert str(best_feasible(DINNER, Cnf(formula, binding))) == "main=meat, wine=white"


@pytest.mark.parametrize("build_formula", [lambda: [[]], lambda: Atom(1) & PYSAT_FALSE])
def test_cnf_empty_clause_is_infeasible(build_formula):
    with pytest.raises(InfeasibleError, match="no solution"):
        best_feasible(DINNER, Cnf(build_formula(), DINNER_BINDING))


def test_cnf_cardinality_constraints_match_brute_force():
    for seed in range(60):
        rng = random.Random(seed)
        formula = CNFPlus()
        clause = generate_literals(rng, 2)
        formula.append(clause)
        feasible = [values for values in ASSIGNMENTS if any(is_true(literal, values) for literal in clause)]
        for weights in ([], [rng.randint(0, 3) for _ in range(3)]):
            literals = generate_literals(rng, 3)
            bound = rng.randint(-1, 4)
            formula.append([literals, bound, weights] if weights else [literals, bound], is_atmost=True)
            terms = list(zip(literals, weights or [1, 1, 1]))
            feasible = [
                values
                for values in feasible
                if sum(weight for literal, weight in terms if is_true(literal, values)) <= bound
            ]
        document = oracle.sample_net(rng, [2] * VARIABLE_COUNT)
        choices = assert_matches_brute_force(document, Cnf(formula, BINDING), format_outcomes(feasible))
        assert all(len(choice.solution) == VARIABLE_COUNT for choice in choices)


def test_cnf_search_keeps_formula_and_returns_whole_model():
    formula = CNF(from_clauses=[[-1, -2], [-1, 4], [-3]])
    original_clauses = copy.deepcopy(formula.clauses)
    assert best_feasible(DINNER, Cnf(formula, DINNER_BINDING)).solution == [1, -2, -3, 4]
    assert formula.clauses == original_clauses


def build_cnf_plus(constraint):
    formula = CNFPlus()
    formula.append(constraint, is_atmost=True)
    return formula


@pytest.mark.parametrize(
    ("build_formula", "message"),
    [
        (lambda: [[1, 0]], "clause 0: a literal"),
        (lambda: [1], "clause 0: a clause must be a list"),
        (lambda: "formula.cnf", "the CNF must be a list"),
        (WCNF, "hard clauses"),
        (WCNFPlus, "hard clauses"),
        (lambda: build_cnf_plus([[1, 2], 0.5]), "cardinality constraint 0: it must be"),
        (lambda: build_cnf_plus([[1, 2], 1, [3]]), "2 literals but 1 weights"),
        (lambda: Or(build_cnf_plus([[1, 2], 1]), Atom(3)), "PySAT cannot convert the Or formula"),
    ],
)
def test_cnf_invalid_formula_raises_input_error(build_formula, message):
    with pytest.raises(InputError, match=message):
        Cnf(build_formula(), DINNER_BINDING)


def test_cnf_huge_variable_raises_limit_error():
    with pytest.raises(LimitError, match="the limit is 20,000,000"):
        best_feasible(DINNER, Cnf([[2**40]], DINNER_BINDING))
