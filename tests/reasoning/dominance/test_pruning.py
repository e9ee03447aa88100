import itertools
import random

import networkx as nx
import numpy as np

from cpsolve.model import CPNet
from cpsolve.reasoning.dominance import FAILS, HOLDS, get_engine
from cpsolve.reasoning.dominance.pruning import prefilter_dominance
from tests import oracle


def test_prefilter_dominance_separable_net_decides_every_pair():
    for seed in range(24):
        rng = random.Random(seed)
        document = oracle.sample_net(rng, [2, 2, 2, 2] if seed % 3 else [2, 3, 2], 0, partial=seed % 2 == 0)
        net = CPNet.from_dict(document)
        graph = oracle.build_flip_graph(document)
        pairs = list(itertools.product(graph, repeat=2))
        better_codes, worse_codes = np.array(pairs).astype(np.int8).swapaxes(0, 1)
        expected = [HOLDS if nx.has_path(graph, worse, better) else FAILS for better, worse in pairs]
        verdicts = prefilter_dominance(get_engine(net).tables, net.topological_order, better_codes, worse_codes)
        assert verdicts.tolist() == expected
