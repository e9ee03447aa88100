"""Minimization by bounding the objective, against brute force."""

import itertools
import random

import pytest

from cpsolve import BackendError
from cpsolve.backends import Answer, AtMost, Formula, one_shot
from cpsolve.backends.kissat import KissatBackend
from cpsolve.backends.mip import MipBackend
from cpsolve.runtime.deadline import Deadline

VARIABLE_COUNT = 6


def sample_literals(generator, count):
    return [generator.choice([-1, 1]) * generator.randint(1, VARIABLE_COUNT) for _ in range(count)]


def sum_weights(terms, literals):
    return sum(weight for literal, weight in terms if literal in literals)


def find_min_cost(clauses, limits, objective):
    assignments = itertools.product(*((variable, -variable) for variable in range(1, VARIABLE_COUNT + 1)))
    costs = [
        sum_weights(objective, literals)
        for literals in map(set, assignments)
        if all(literals.intersection(clause) for clause in clauses)
        and all(sum_weights(limit.terms, literals) <= limit.bound for limit in limits if limit.condition in literals)
    ]
    return min(costs, default=None)


@pytest.mark.parametrize(
    ("backend_class", "max_counter_variables", "max_weight", "seed_count"),
    [
        (KissatBackend, 10**6, 5, 25),
        (KissatBackend, 0, 5, 25),
        (KissatBackend, 10**6, 10**20, 4),
        (MipBackend, 10**6, 5, 15),
        (MipBackend, 10**6, 10**9, 1),
    ],
)
def test_solve_growing_random_formula_matches_brute_force(
    backend_class, max_counter_variables, max_weight, seed_count, monkeypatch
):
    monkeypatch.setattr(one_shot, "MAX_COUNTER_VARIABLES", max_counter_variables)
    for seed in range(seed_count):
        generator = random.Random(seed)
        backend = backend_class("kissat404", seed)
        clauses = []
        limits = []
        objective = []
        for _ in range(3):
            formula = Formula(VARIABLE_COUNT, [sample_literals(generator, 2) for _ in range(3)])
            if backend.capabilities.pseudo_boolean:
                condition, *literals = sample_literals(generator, 4)
                formula.limits.append(
                    AtMost([(literal, generator.randint(1, 3)) for literal in literals], 2, condition)
                )
            backend.add(formula)
            clauses += formula.clauses
            limits += formula.limits
            objective = objective[generator.randint(0, 1) :]
            objective += [(literal, generator.randint(1, max_weight)) for literal in sample_literals(generator, 3)]
            assumptions = sample_literals(generator, generator.randint(0, 1))
            reports = []
            answer = backend.solve(assumptions, objective, Deadline(), reports.append)
            expected = find_min_cost([*clauses, *([literal] for literal in assumptions)], limits, objective)
            assert answer.finished
            assert (None if answer.model is None else one_shot.compute_cost(objective, answer.model)) == expected
            assert expected is None or all(report.lower_bound <= expected for report in [*reports, answer])


def test_solve_model_that_violates_clause_raises_backend_error(monkeypatch):
    monkeypatch.setattr(KissatBackend, "find_model", lambda *_: Answer(finished=True, model={2}))
    backend = KissatBackend("kissat404", 0)
    backend.add(Formula(1, [[1]]))
    with pytest.raises(BackendError, match="Kissat returned an assignment that violates"):
        backend.solve([], [], Deadline(), print)
