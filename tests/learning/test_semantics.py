import random
from unittest.mock import Mock, call

import numpy as np
import pytest

from cpsolve import Comparisons, CPNet
from cpsolve.learning.evaluation import evaluate_net
from cpsolve.learning.options import LearningOptions
from cpsolve.runtime.deadline import Deadline
from tests import oracle
from tests.learning.problems import build_problem

PREFERS_ONES = CPNet.from_rules({"x1": ["0", "1"], "x2": ["0", "1"]}, [("x1", {}, ["1", "0"]), ("x2", {}, ["1", "0"])])


@pytest.mark.parametrize("semantics", ["weak", "strong", "implicative"])
@pytest.mark.parametrize("seed", range(15))
def test_evaluate_net_random_net_matches_oracle(semantics, seed):
    rng = random.Random(seed)
    net_document = oracle.sample_net(rng, (2, 3, 2))
    document = oracle.sample_comparisons(rng, (2, 3, 2), 6, false_share=0.3, weights=(1, 2, 5))
    expected = oracle.compute_cost(oracle.compute_dominance(net_document), document["comparisons"], semantics)
    problem = build_problem(Comparisons.from_dict(document), semantics=semantics)
    net = CPNet.from_dict(net_document)
    evaluated = evaluate_net(problem, net, Deadline())
    assert (evaluated.cost, evaluated.is_exact) == (expected, True)
    assert problem.semantics.is_satisfied_by(net, Deadline()) == (expected == 0)


def record_constraints(better, worse, labels, semantics_name, max_count=10):
    data = Comparisons.from_arrays(better, worse, labels)
    presolved = LearningOptions().presolve(data, "acyclic", semantics_name)
    semantics = presolved.problem.semantics
    violations = semantics.find_violations(PREFERS_ONES, np.arange(len(data)), Deadline(), max_count=max_count)
    builder = Mock()
    semantics.add_constraints(builder, violations)
    return builder.mock_calls, presolved.problem_indices.tolist(), violations


def test_add_constraints_implicative_requires_and_forbids_dominance_nearest_first():
    calls, indices, _ = record_constraints([[0, 0], [1, 1]], [[1, 1], [1, 0]], [True, False], "implicative")
    assert calls == [call.forbid_dominance(indices[1]), call.require_dominance(indices[0])]


def test_add_constraints_comparison_cycle_is_forbidden_only_under_strong_semantics():
    incomparable = [[0, 1], [1, 0]]
    assert record_constraints(incomparable, incomparable[::-1], None, "weak")[0] == []
    calls, _, _ = record_constraints(incomparable, incomparable[::-1], None, "strong")
    assert calls in ([call.forbid_cycle([0, 1])], [call.forbid_cycle([1, 0])])


def test_find_violations_more_than_max_count_is_truncated():
    calls, indices, violations = record_constraints([[0, 0], [0, 0]], [[1, 1], [1, 0]], None, "weak", max_count=1)
    assert calls == [call.forbid_dominance(indices[1])]
    assert violations.is_truncated
