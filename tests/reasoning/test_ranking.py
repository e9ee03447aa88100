import pytest

from cpsolve.errors import InputError
from cpsolve.reasoning import rank_outcomes, undominated
from tests import oracle
from tests.reasoning.helpers import (
    BETTER_SEAT,
    WORSE_SEAT,
    build_outcome,
    build_ring_net,
    build_seat_net,
    iter_net_cases,
    parametrize_net_kinds,
)


@parametrize_net_kinds
def test_rank_outcomes_and_undominated_random_nets_match_brute_force(partial, cyclic):
    for rng, document, net, dominance in iter_net_cases(partial, cyclic):
        items = rng.choices(oracle.list_outcomes(document), k=10)
        outcomes = [build_outcome(net, item) for item in items]
        dominators = [[index for index, other in enumerate(items) if (other, item) in dominance] for item in items]
        assert undominated(net, outcomes) == [outcome for outcome, indices in zip(outcomes, dominators) if not indices]
        if any((item, item) in dominance for item in items):
            with pytest.raises(InputError, match="inconsistent"):
                rank_outcomes(net, outcomes)
        else:
            tiers = rank_outcomes(net, outcomes)
            assert tiers == [1 + max((tiers[index] for index in indices), default=0) for indices in dominators]


@pytest.mark.parametrize("function", [rank_outcomes, undominated])
def test_ranking_no_items_returns_empty_list(function):
    assert function(build_ring_net(2), []) == []


def test_rank_outcomes_respects_context_and_numbers():
    items = [WORSE_SEAT, BETTER_SEAT, WORSE_SEAT | {"day": "sun"}, BETTER_SEAT | {"price": 99}]
    assert rank_outcomes(build_seat_net(), items) == [2, 1, 1, 2]


def test_rank_outcomes_unknown_value_names_the_item():
    with pytest.raises(InputError, match="item 1: unknown value of 'x1'"):
        rank_outcomes(build_ring_net(2), [{"x1": 0, "x2": 0}, {"x1": 7, "x2": 0}])
