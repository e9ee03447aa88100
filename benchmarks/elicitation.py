"""Questions and mistakes of the active learners on random targets, beside their bounds."""

import functools
import math
from typing import NamedTuple

import numpy as np

from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve import Attributes, elicit
from cpsolve.datasets.net_generator import generate_net, sample_uniform_cpt
from cpsolve.elicitation import SwapLearner, TreeLearner
from cpsolve.model import ConditionalPreferenceTable

# The arguments of `run_interviews`: targets, attributes, parents, and its keywords.
INTERVIEW_CASES = {
    "12 binary attributes, 2 parents, partial": (50, 12, 2, {"partial": True}),
    "12 binary attributes, 3 parents": (20, 12, 3, {}),
    "8 attributes of 3 values, 2 parents": (20, 8, 2, {"domain_size": 3}),
    "100 binary attributes, 2 parents": (3, 100, 2, {}),
    "100 binary attributes, 3 parents": (1, 100, 3, {}),
    "1,000 binary attributes, 2 parents": (1, 1000, 2, {}),
}


class InterviewStatistics(NamedTuple):
    """The results of the interviews of several targets."""

    question_counts: np.ndarray
    all_recovered: bool
    seconds_per_question: float


def sample_partial_cpt(rng, parents, domain_size):
    """Sample a CPT with no redundant parent, in which values of equal rank are unordered."""
    while True:
        ranks = (rng.random((domain_size,) * (len(parents) + 1)) * domain_size).astype(int)
        cpt = ConditionalPreferenceTable.from_ranks(parents, ranks)
        if cpt.prune_parents() is cpt:
            return cpt


def sample_target(rng, attribute_count, max_parents, *, domain_size=2, partial=False):
    """Sample a net in which each attribute has as many parents as a random topological order allows."""
    order = rng.permutation(attribute_count).tolist()
    parent_assignments = (
        (attribute, rng.permutation(order[:position])[:max_parents].tolist())
        for position, attribute in enumerate(order)
    )
    sample_cpt = functools.partial(sample_partial_cpt if partial else sample_uniform_cpt, domain_size=domain_size)
    return generate_net(rng, Attributes.from_sizes([domain_size] * attribute_count), parent_assignments, sample_cpt)


def build_oracle(net):
    """Return the oracle that answers swap queries from `net`."""

    def answer_swap(first_outcome, second_outcome):
        first = np.array(net.attributes.encode(first_outcome))
        second = np.array(net.attributes.encode(second_outcome))
        attribute = (first != second).argmax()
        cpt = net.tables[attribute]
        order = cpt.rows[cpt.find_row_indices(first)]
        if order[first[attribute], second[attribute]]:
            return True
        return False if order[second[attribute], first[attribute]] else None

    return answer_swap


def run_interviews(rng, target_count, attribute_count, max_parents, **options):
    """Elicit `target_count` random targets."""
    targets = [sample_target(rng, attribute_count, max_parents, **options) for _ in range(target_count)]
    seconds, results = measure_time(
        lambda: [elicit(target.attributes, build_oracle(target), max_parents=max_parents) for target in targets]
    )
    question_counts = np.array([result.questions for result in results])
    all_recovered = all(result.net == target for result, target in zip(results, targets))
    return InterviewStatistics(question_counts, all_recovered, seconds / question_counts.sum())


def run_swap_learner(rng, attribute_count):
    """Learn a random target, and return the mistakes and questions as fractions of their bounds."""
    target = sample_target(rng, attribute_count, 3)
    oracle = build_oracle(target)
    learner = SwapLearner(target.attributes, oracle)
    while learner.net != target:
        codes = rng.integers(0, 2, attribute_count)
        first = target.attributes.decode(codes)
        codes[rng.integers(attribute_count)] ^= 1
        second = target.attributes.decode(codes)
        learner.observe(first, second, oracle(first, second) is True)
    mistake_bound = target.size + len(target.edges)
    question_bound = len(target.edges) * math.ceil(math.log2(attribute_count))
    return learner.mistakes / mistake_bound, learner.questions / question_bound


def run_tree_learner(rng, attribute_count):
    """Learn a random tree, and return the mistakes and questions as fractions of their bounds."""
    target = sample_target(rng, attribute_count, 1)
    learner = TreeLearner(target.attributes, build_oracle(target))
    while learner.net != target:
        worse = rng.integers(0, 2, attribute_count)
        better = worse.copy()
        for attribute in rng.integers(attribute_count, size=4):
            cpt = target.tables[attribute]
            better[attribute] = cpt.ranks[cpt.find_row_indices(better)].argmin()
        learner.observe(target.attributes.decode(better), target.attributes.decode(worse), (better != worse).any())
    question_bound = attribute_count * (math.ceil(math.log2(attribute_count)) + 4)
    return learner.mistakes / attribute_count, learner.questions / question_bound


def main():
    """Run all measurements."""
    rng = np.random.default_rng(build_parser(__doc__).parse_args().seed)
    counts, all_recovered, _ = run_interviews(rng, 200, 30, 1)
    print_row(
        "Questions, trees on 30 binary attributes",
        f"at most {counts.max()}, mean {counts.mean():.0f}",
        "exact, at most 205",
        all_recovered and counts.max() <= 205,
    )
    counts, all_recovered, _ = run_interviews(rng, 200, 12, 2)
    print_row(
        "Questions, 12 binary attributes, 2 parents",
        f"mean {counts.mean():.0f}, at most {counts.max()} (Proposition 17: 6,912)",
        "exact, mean 170",
        all_recovered and counts.mean() <= 170,
    )
    for description, (*arguments, options) in INTERVIEW_CASES.items():
        counts, all_recovered, seconds_per_question = run_interviews(rng, *arguments, **options)
        figure = f"mean {counts.mean():,.0f}, {seconds_per_question * 1e3:.2f} ms each"
        print_row(f"Questions, {description}", figure, "exact", all_recovered)
    for name, run_learner in [("SwapLearner", run_swap_learner), ("TreeLearner", run_tree_learner)]:
        mistake_fraction, question_fraction = np.max([run_learner(rng, 30) for _ in range(10)], axis=0)
        print_row(
            f"{name}, 30 attributes, worst share of the bounds",
            f"mistakes {mistake_fraction:.0%}, questions {question_fraction:.0%}",
            "100%",
            max(mistake_fraction, question_fraction) <= 1,
        )


if __name__ == "__main__":
    main()
