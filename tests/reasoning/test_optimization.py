import itertools
import random

import pytest

from cpsolve.errors import InfeasibleError, InputError
from cpsolve.model import CPNet
from cpsolve.reasoning import best_outcome, dominates, ordered_outcomes
from tests import oracle
from tests.reasoning.helpers import (
    BETTER_SEAT,
    build_outcome,
    build_ring_net,
    build_seat_net,
    get_values,
    iter_net_cases,
    parametrize_net_kinds,
)


@parametrize_net_kinds
def test_best_outcome_and_ordered_outcomes_random_nets_match_brute_force(partial, cyclic):
    for rng, document, net, dominance in iter_net_cases(partial, cyclic, 60):
        given = {name: rng.choice(domain) for name, domain in net.attributes.items() if rng.random() < 0.3}
        matching = [
            values for values in oracle.list_outcomes(document) if given.items() <= build_outcome(net, values).items()
        ]
        optima = [values for values in matching if not any((other, values) in dominance for other in matching)]
        if optima:
            assert get_values(best_outcome(net, given)) in optima
        else:
            with pytest.raises(InfeasibleError, match="is dominated"):
                best_outcome(net, given)
        if net.is_acyclic:
            ordered = list(map(get_values, ordered_outcomes(net, given)))
            assert sorted(ordered) == matching
            assert not any((later, earlier) in dominance for earlier, later in itertools.combinations(ordered, 2))


def test_best_outcome_given_context_and_number_keeps_them():
    assert best_outcome(build_seat_net(), {"day": "mon", "price": 7}) == BETTER_SEAT


def test_best_outcome_missing_context_raises():
    with pytest.raises(InputError, match="context 'day'"):
        best_outcome(build_seat_net())


def test_ordered_outcomes_large_net_is_lazy():
    net = CPNet.from_dict(oracle.sample_net(random.Random(0), [2] * 1500))
    first, second = itertools.islice(ordered_outcomes(net), 2)
    assert first == best_outcome(net)
    assert dominates(net, first, second).flips == [second, first]


def test_ordered_outcomes_cyclic_net_raises():
    with pytest.raises(InputError, match="acyclic"):
        ordered_outcomes(build_ring_net(3))
