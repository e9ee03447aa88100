import math
import pickle
import random

import pytest

from cpsolve import CPNet, InputError
from cpsolve.elicitation import SwapLearner, TreeLearner
from tests import oracle
from tests.elicitation.targets import answer_question, build_binary_net, build_swap_oracle, sample_dense_parity_net

MAX_MISTAKES = 1000


def train_until_consistent(learner, examples):
    """Repeat the examples until a whole pass has no mistake."""
    while sum(learner.observe(*example) for example in examples):
        assert learner.mistakes < MAX_MISTAKES


def list_labeled_swaps(document):
    swap_oracle = build_swap_oracle(document)
    outcomes = [dict(zip(document["attributes"], values)) for values in oracle.list_outcomes(document)]
    swaps = [(outcome, outcome | {name: str(1 - int(outcome[name]))}) for outcome in outcomes for name in outcome]
    return [(first, second, swap_oracle(first, second) is True) for first, second in swaps]


@pytest.mark.parametrize("seed", range(15))
def test_swap_learner_random_target_stays_within_bounds(seed):
    rng = random.Random(seed)
    attribute_count = 6
    document = oracle.sample_net(rng, [2] * attribute_count, 4, partial=seed % 2)
    if seed % 5 == 0:
        document = sample_dense_parity_net(rng, attribute_count, 3)
    target = CPNet.from_dict(document)
    examples = list_labeled_swaps(document)
    rng.shuffle(examples)
    learner = SwapLearner(document["attributes"], build_swap_oracle(document))
    train_until_consistent(learner, examples)
    assert learner.net == target
    assert learner.mistakes <= target.size + len(target.edges)
    assert learner.questions <= len(target.edges) * math.ceil(math.log2(attribute_count))


@pytest.mark.parametrize("seed", range(15))
def test_tree_learner_random_target_stays_within_bounds(seed):
    rng = random.Random(seed)
    is_binary = seed % 5 != 0
    domain_sizes = [2] * 6 if is_binary else [3, 2, 3, 2]
    document = oracle.sample_net(rng, domain_sizes, 1, partial=seed % 2)
    target = CPNet.from_dict(document)
    dominance = oracle.compute_dominance(document)
    outcomes = oracle.list_outcomes(document)
    pairs = [*sorted(dominance), *(tuple(rng.sample(outcomes, 2)) for _ in range(100))]
    rng.shuffle(pairs)
    examples = [
        (dict(zip(target.attributes, first)), dict(zip(target.attributes, second)), (first, second) in dominance)
        for first, second in pairs[:400]
    ]
    learner = TreeLearner(document["attributes"], build_swap_oracle(document))
    train_until_consistent(learner, examples)
    cpt_count = len({rule.attribute for rule in target.rules})
    assert learner.net == target
    assert learner.mistakes <= cpt_count
    if is_binary:
        assert learner.questions <= cpt_count * (math.ceil(math.log2(len(domain_sizes))) + 4)


def test_observe_without_oracle_waits_for_tell():
    document = build_binary_net(5, {0: [2]})
    learner = SwapLearner(document["attributes"])
    zeros = dict.fromkeys(document["attributes"], "0")
    ones = dict.fromkeys(document["attributes"], "1")
    learner.observe(zeros, zeros | {"x1": "1"})
    assert learner.observe(ones, ones | {"x1": "0"})
    with pytest.raises(InputError, match="still waiting"):
        learner.observe(ones, ones | {"x1": "0"})
    while question := learner.ask():
        learner.tell(answer_question(build_swap_oracle(document), question))
    assert learner.net.edges == [("x3", "x1")]
    assert learner.mistakes == 2
    assert learner.questions == 2


def test_observe_reversed_swap_keeps_newer_label():
    learner = SwapLearner({"a": [0, 1], "b": [0, 1]})
    low = {"a": 0, "b": 0}
    high = {"a": 1, "b": 0}
    learner.observe(low, high)
    learner.observe(high, low)
    assert learner.predict(high, low)
    assert not learner.predict(low, high)


def test_observe_non_swap_raises():
    with pytest.raises(InputError, match=r"exactly one .* \['a', 'b'\]"):
        SwapLearner({"a": [0, 1], "b": [0, 1]}).observe({"a": 0, "b": 0}, {"a": 1, "b": 1})


def test_swap_learner_three_values_raises():
    with pytest.raises(InputError, match="binary attributes, but 'a' has 3 values"):
        SwapLearner({"a": [0, 1, 2]})


@pytest.mark.parametrize("learner_class", [SwapLearner, TreeLearner])
def test_pickle_between_comparisons_preserves_learner(learner_class):
    document = build_binary_net(2, {1: [0]})
    learner = learner_class(document["attributes"])
    for example in list_labeled_swaps(document) * 3:
        learner.observe(*example)
        if learner.ask():
            with pytest.raises(InputError, match="still waiting"):
                pickle.dumps(learner)
        learner.query_oracle(build_swap_oracle(document))
        learner = pickle.loads(pickle.dumps(learner))
    assert learner.net == CPNet.from_dict(document)
