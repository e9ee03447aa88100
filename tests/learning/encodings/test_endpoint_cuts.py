import itertools
import random

import numpy as np
import pytest

from cpsolve import CPNet, solve
from cpsolve.learning.encodings import lazy_constraints
from cpsolve.learning.encodings.endpoint_cuts import violates_endpoint_cut
from cpsolve.reasoning.dominance import get_engine
from cpsolve.runtime.deadline import Deadline
from tests import oracle
from tests.learning.problems import sample_pairs


@pytest.mark.parametrize("seed", range(5))
def test_violates_endpoint_cut_random_net_implies_dominance(seed):
    sizes = (2, 3, 2, 2)
    document = oracle.sample_net(random.Random(seed), sizes, max_parents=3, partial=seed % 2 == 1)
    engine = get_engine(CPNet.from_dict({"format": "cpsolve.cpnet/1", **document}))
    queries = itertools.permutations(itertools.product(*map(range, sizes)), 2)
    violating = np.array([query for query in queries if violates_endpoint_cut(engine, query)])
    sources, targets = violating.swapaxes(0, 1)
    assert (sources != targets).sum(axis=1).max() > 1
    assert (engine.check_pairs(targets, sources, Deadline()) == 1).all()


@pytest.mark.parametrize(("noise", "expected_status"), [(0, "consistent"), (0.3, "inconsistent")])
def test_solve_anticipated_cuts_keep_status(monkeypatch, noise, expected_status):
    monkeypatch.setattr(lazy_constraints, "FIRST_BATCH_SIZE", 1)
    data = sample_pairs(4, 30, noise=noise)
    for backend in ("cpsat", "asp"):
        assert solve(data, max_parents=1 if noise else 2, backend=backend).status == expected_status
