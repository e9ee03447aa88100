import itertools
import pickle
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cpsolve.errors import InputError, UndecidedError
from cpsolve.model import Attributes, CPNet
from cpsolve.reasoning import compare_outcomes, dominates, dominates_each, ordered_outcomes
from cpsolve.reasoning.dominance import kernel_runner, load_search_kernel
from tests import oracle
from tests.reasoning.helpers import (
    BETTER_SEAT,
    WORSE_SEAT,
    assert_improving_sequence,
    build_outcome,
    build_ring_net,
    build_seat_net,
    get_values,
    iter_net_cases,
    parametrize_net_kinds,
)

RELATIONS = {(False, False): "incomparable", (True, False): "better", (False, True): "worse", (True, True): "both"}


def build_hard_query():
    net = build_ring_net(60)
    better, worse = (build_outcome(net, [index // run_length % 2 for index in range(60)]) for run_length in (3, 5))
    return net, better, worse


@parametrize_net_kinds
def test_queries_random_nets_match_brute_force(partial, cyclic):
    for rng, document, net, dominance in iter_net_cases(partial, cyclic, 12):
        pairs = rng.sample(list(itertools.product(oracle.list_outcomes(document), repeat=2)), 16)
        queries = [(build_outcome(net, better), build_outcome(net, worse)) for better, worse in pairs]
        for pair, (better, worse), batched_answer in zip(pairs, queries, dominates_each(net, queries), strict=True):
            expected = pair in dominance
            for answer in (batched_answer, dominates(net, better, worse)):
                assert answer.holds is expected
                assert bool(answer) is expected
                assert (answer.flips is not None) is expected
                if expected:
                    assert_improving_sequence(net, answer.flips)
                    assert (answer.flips[-1], answer.flips[0]) == (better, worse)
            expected_relation = "equal" if better == worse else RELATIONS[expected, pair[::-1] in dominance]
            assert compare_outcomes(net, better, worse) == expected_relation


@pytest.mark.parametrize("partial", [False, True])
def test_dominates_binary_tree_needs_no_backtracking(partial, monkeypatch):
    load_search_kernel()
    attribute_count = 60
    budget = attribute_count**2
    monkeypatch.setattr(kernel_runner, "_iter_state_budgets", lambda *_, **__: [(budget, budget)])
    holding_count = 0
    for seed in range(30):
        rng = random.Random(seed)
        net = CPNet.from_dict(oracle.sample_net(rng, [2] * attribute_count, 1, partial=partial))
        better, worse = (next(itertools.islice(ordered_outcomes(net), rng.randrange(9), None)) for _ in range(2))
        for outcome, mutation_rate in ((better, 0.05), (worse, 0.5)):
            for name in outcome:
                if rng.random() < mutation_rate and net.parents(name):
                    outcome[name] = rng.choice("01")
        answer = dominates(net, better, worse)
        assert answer.holds is not None
        if answer.holds:
            assert_improving_sequence(net, answer.flips)
            holding_count += 1
    assert partial or 0 < holding_count < 30


def test_dominates_long_chain_decides_without_search_and_proves_on_demand(monkeypatch):
    attribute_count = 120
    rng = random.Random(0)
    rules = [("x1", {}, [1, 0])]
    for index, value in itertools.product(range(1, attribute_count), (0, 1)):
        rules.append((f"x{index + 1}", {f"x{index}": value}, [value, 1 - value]))
    net = CPNet.from_rules(Attributes.from_sizes([2] * attribute_count), rules)
    better = build_outcome(net, [1] * 60 + [rng.randrange(2) for _ in range(60)])
    worse = build_outcome(net, [0, 1] * 60)
    with monkeypatch.context() as patch:
        patch.setattr(kernel_runner, "_iter_state_budgets", lambda *_, **__: [(2, 2)])
        answer = dominates(net, better, worse)
    assert answer.holds
    assert_improving_sequence(net, answer.flips)


def test_dominates_numeric_gain_is_the_last_flip():
    net = build_seat_net()
    assert dominates(net, BETTER_SEAT, WORSE_SEAT).flips == [WORSE_SEAT, WORSE_SEAT | {"seat": "wide"}, BETTER_SEAT]
    cheaper = WORSE_SEAT | {"price": 8}
    assert dominates(net, cheaper, WORSE_SEAT).flips == [WORSE_SEAT, cheaper]


@pytest.mark.parametrize("better", [BETTER_SEAT | {"price": 10}, BETTER_SEAT | {"day": "sun"}, WORSE_SEAT])
def test_dominates_numeric_loss_other_context_or_equal_outcome_is_false(better):
    assert dominates(build_seat_net(), better, WORSE_SEAT).holds is False


@pytest.mark.parametrize("limit", ["time", "memory"])
def test_dominates_at_limit_is_undecided(limit, monkeypatch):
    if limit == "memory":
        monkeypatch.setattr(kernel_runner, "MAX_SEARCH_BYTES", 2**17)
    answer = dominates(*build_hard_query(), 0.05 if limit == "time" else None)
    assert answer.holds is None
    assert answer.flips is None
    assert "Undecided" in str(answer)
    with pytest.raises(UndecidedError, match="neither true nor false"):
        bool(answer)


@pytest.mark.parametrize("limit", ["time", "memory"])
def test_dominates_each_hard_pair_does_not_block_easy_pair(limit, monkeypatch, fake_clock):
    load_search_kernel()
    if limit == "memory":
        monkeypatch.setattr(kernel_runner, "MAX_SEARCH_BYTES", 2**17)
    else:
        fake_clock.seconds_per_reading = 10
    net, better, worse = build_hard_query()
    answers = dominates_each(net, [(better, worse), (worse | {"x1": "1"}, worse)], time_limit=60)
    assert [answer.holds for answer in answers] == [None, True]


def test_dominates_without_time_limit_stops_on_keyboard_interrupt():
    load_search_kernel()
    query = build_hard_query()
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        dominates(*query, None)


def test_dominates_from_threads_gives_picklable_answers():
    _, document, net, dominance = next(itertools.islice(iter_net_cases(partial=False, cyclic=False), 5, None))
    pairs = list(itertools.product(oracle.list_outcomes(document), repeat=2))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda pair: dominates(net, *(build_outcome(net, side) for side in pair)), pairs))
    proofs = [answer.flips for answer in pickle.loads(pickle.dumps(answers)) if answer.flips]
    assert {(get_values(flips[-1]), get_values(flips[0])) for flips in proofs} == dominance


def test_queries_tiny_net_import_no_large_library():
    script = """import sys, cpsolve
net = cpsolve.CPNet.from_rules({"x1": [0, 1], "x2": [0, 1]}, [("x1", {}, [1, 0]), ("x2", {}, [1, 0])])
assert cpsolve.dominates(net, {"x1": 1, "x2": 1}, {"x1": 0, "x2": 0})
assert cpsolve.is_consistent(net)
assert cpsolve.check(net, cpsolve.Comparisons.from_arrays([[1, 0], [0, 1]], [[0, 1], [1, 0]])).costs["strong"] == 1
assert not {"numba", "scipy", "networkx", "pysat"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_dominates_incomplete_outcome_raises():
    with pytest.raises(InputError, match="no value for 'x2'"):
        dominates(build_ring_net(2), {"x1": 0}, {"x1": 0, "x2": 0})


def test_dominates_each_item_that_is_no_pair_raises():
    with pytest.raises(InputError, match="pair of outcomes"):
        dominates_each(build_ring_net(2), [{"x1": 0, "x2": 0}])
