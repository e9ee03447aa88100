import json
import math
import random
import warnings

import pytest

from cpsolve.errors import InputError
from cpsolve.model import Comparisons, CPNet
from cpsolve.reasoning import check
from tests import oracle

SEMANTICS = ("implicative", "weak", "strong")


def build_documents(seed, comparison_count=8):
    """Return a net and comparisons, both in JSON form."""
    rng = random.Random(seed)
    sizes = rng.choice([[2, 2, 2], [3, 2, 2], [2, 2, 2, 2]])
    net_document = oracle.sample_net(rng, sizes, 2, partial=seed % 3 == 0, cyclic=seed % 4 == 0)
    return net_document, oracle.sample_comparisons(
        rng, sizes, comparison_count, false_share=0.2, weights=(1, 1, 0.5, 3)
    )


def orient_record(record):
    pair = tuple(record["better"]), tuple(record["worse"])
    return pair if record["label"] else pair[::-1]


def test_check_random_nets_match_brute_force():
    for seed in range(80):
        net_document, data_document = build_documents(seed)
        reordered = {name: domain[::-1] for name, domain in reversed(net_document["attributes"].items())}
        result = check(CPNet.from_dict(net_document | {"attributes": reordered}), Comparisons.from_dict(data_document))
        dominance = oracle.compute_dominance(net_document)
        records = data_document["comparisons"]
        pairs = {index: pair for index, pair in enumerate(map(orient_record, records)) if pair[0] != pair[1]}
        assert result.equal == [index for index in range(len(records)) if index not in pairs]
        assert result.entailed == [index for index, pair in pairs.items() if pair in dominance]
        assert result.contradicted == [index for index, pair in pairs.items() if pair[::-1] in dominance]
        assert result.undecided == sorted(set(pairs) - {*result.entailed, *result.contradicted})
        for semantics in SEMANTICS:
            cost = result.costs.detail(semantics)
            if semantics == "strong" and any(better == worse for better, worse in dominance):
                assert result.costs[semantics] == math.inf
                assert result.to_dict()["costs"]["strong"] is None
            else:
                assert result.costs[semantics] == oracle.compute_cost(dominance, records, semantics)
                assert cost.exact
                remaining = [record for index, record in enumerate(records) if index not in cost.violated]
                assert oracle.is_satisfied(dominance, remaining, semantics)
        json.dumps(result.to_dict(), allow_nan=False)


def test_check_zero_time_limit_reports_valid_bounds():
    inexact_count = 0
    for seed in range(1, 40, 2):
        net_document, data_document = build_documents(seed, 40)
        net = CPNet.from_dict(net_document)
        comparisons = Comparisons.from_dict(data_document)
        limited = check(net, comparisons, time_limit=0)
        exact = check(net, comparisons)
        for semantics in SEMANTICS:
            cost = limited.costs.detail(semantics)
            assert cost.lower_bound <= exact.costs[semantics] <= cost.value
            if not cost.exact:
                assert "at most" in str(limited)
                inexact_count += 1
    assert inexact_count > 0


def test_check_no_comparisons_costs_zero():
    net_document, data_document = build_documents(1)
    result = check(CPNet.from_dict(net_document), Comparisons.from_dict(data_document | {"comparisons": []}))
    assert dict(result.costs) == dict.fromkeys(SEMANTICS, 0)


def test_check_other_attributes_raises():
    net_document, _ = build_documents(1)
    with pytest.raises(InputError, match="do not match"):
        check(CPNet.from_dict(net_document), Comparisons.from_arrays([[0]], [[1]]))


def test_costs_getitem_warns_only_for_upper_bound():
    net = CPNet.from_rules({"x1": [0, 1], "x2": [0, 1]}, [])
    cycle = Comparisons.from_arrays([[0, 0], [0, 1], [1, 1]], [[0, 1], [1, 1], [0, 0]])
    with pytest.warns(UserWarning, match="strong cost is at most 3, and at least 0"):
        assert check(net, cycle, time_limit=0).costs["strong"] == 3
    with warnings.catch_warnings(action="error"):
        assert check(net, cycle).costs["strong"] == 1
