import random

import pytest

from cpsolve.compile import cardinality
from cpsolve.compile.formula import AtMost, Formula
from cpsolve.errors import LimitError
from tests.compile.projection import list_assignments, list_projected_models


@pytest.mark.parametrize("seed", range(40))
def test_lower_pseudo_boolean_constraints_random_constraint_preserves_models(seed):
    rng = random.Random(seed)
    terms = [(rng.choice([1, -1]) * rng.randint(1, 5), rng.randint(1, 5)) for _ in range(rng.randint(0, 7))]
    bound = rng.randint(-1, 12)
    condition = rng.choice([6, -6, None] if terms else [6, -6])
    formula = Formula(6, limits=[AtMost(terms, bound, condition)])
    cardinality.lower_pseudo_boolean_constraints(formula)

    def is_satisfied(assignment):
        if condition is not None and condition not in assignment:
            return True
        return sum(weight for literal, weight in terms if literal in assignment) <= bound

    assert list_projected_models(formula, 6) == list(filter(is_satisfied, list_assignments(6)))


def test_lower_pseudo_boolean_constraints_too_many_states_raises(monkeypatch):
    monkeypatch.setattr(cardinality, "MAX_SUM_STATES", 100)
    formula = Formula(50, limits=[AtMost([(variable, variable) for variable in range(1, 51)], 600)])
    with pytest.raises(LimitError, match=r"MAX_SUM_STATES=100.*backend='cpsat' or backend='asp'"):
        cardinality.lower_pseudo_boolean_constraints(formula)
