import itertools

import pytest

from cpsolve.compile.formula import AtMost, Formula
from cpsolve.compile.model_checking import AnswerSetChecker, FormulaChecker
from cpsolve.errors import InputError

CHECKER = AnswerSetChecker("1 { p(1..3) } 2. { q }. :- p(3), not q. :- p(1), q. #minimize { 1 : q }.", [("p", 1)])


def list_accepted_subsets(checker, elements):
    accepted = []
    for size in range(len(elements) + 1):
        for subset in itertools.combinations(elements, size):
            try:
                checker.require_model(set(subset))
            except InputError:
                continue
            accepted.append(subset)
    return accepted


def test_formula_checker_all_assignments_accepts_exactly_the_models():
    formula = Formula(3, clauses=[[1, 2], [-1, 3]], limits=[AtMost([(2, 2), (-1, 1)], 2, condition=3)])
    assert list_accepted_subsets(FormulaChecker(formula), [1, 2, 3]) == [(2,), (1, 3), (1, 2, 3)]


def test_formula_checker_empty_clause_accepts_nothing():
    assert list_accepted_subsets(FormulaChecker(Formula(1, clauses=[[1], []])), [1]) == []


def test_answer_set_checker_all_assignments_accepts_exactly_the_projected_answer_sets():
    expected = [("p(1)",), ("p(2)",), ("p(3)",), ("p(1)", "p(2)"), ("p(2)", "p(3)")]
    assert list_accepted_subsets(CHECKER, ["p(1)", "p(2)", "p(3)"]) == expected


def test_answer_set_checker_hidden_atoms_are_assumed_true():
    assert list_accepted_subsets(CHECKER, ["p(1)", "q"]) == [("p(1)",)]


def test_answer_set_checker_unknown_atom_raises():
    with pytest.raises(InputError, match="has no atom 'rosé'"):
        CHECKER.require_model({"p(1)", "rosé"})
