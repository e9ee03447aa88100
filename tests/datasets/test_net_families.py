import numpy as np
import pytest

from cpsolve.datasets.net_families import NET_FAMILIES, mutate_net


@pytest.mark.parametrize("family", NET_FAMILIES)
def test_mutate_net_each_family_changes_one_cpt_and_stays_acyclic(family):
    rng = np.random.default_rng(0)
    net = NET_FAMILIES[family](rng, 6)
    mutants = [mutate_net(rng, net) for _ in range(20)]
    changed_counts = [sum(old != new for old, new in zip(net.tables, mutant.tables)) for mutant in mutants]
    assert max(changed_counts) == 1
    assert all(mutant.is_acyclic for mutant in mutants)
    assert all(mutant.is_complete for mutant in mutants)
