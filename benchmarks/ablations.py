"""Ablations of the five local searches on planted workloads.

Each of the four searches for minimum cost is removed in turn, under a budget of CPU time. The MDL search, whose aim is
prediction, is compared on held-out pairs with a separable net and with the best net of the other four.
"""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.timing import build_parser, print_row
from cpsolve import Comparisons, fit_completion, learn
from cpsolve.datasets import sample_additive_pairs, sample_conditional_pairs, sample_entailed_pairs
from cpsolve.learning.evaluation import count_edges
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.schedule import run_search
from cpsolve.learning.state import SearchState
from cpsolve.learning.strategies.initial_net import initialize_incumbent
from cpsolve.learning.strategies.local_search.driver import CandidateStream, Neighborhood
from cpsolve.runtime.deadline import Deadline
from cpsolve.utility.margins import compute_accuracy, compute_margins

MAX_PARENTS = 2
TRAINING_COUNT = 500
HELD_OUT_COUNT = 5_000


class Workload(NamedTuple):
    """A family of problems, and the neighborhoods that the driver uses on it."""

    description: str
    sample_pairs: Callable
    structure: str
    semantics: str
    neighborhoods: tuple[Neighborhood, ...]


WORKLOADS = (
    Workload(
        "additive, 100 attributes, 10,000 pairs, 10% noise",
        lambda seed: sample_additive_pairs(100, 10_000, 0.1, seed),
        "separable",
        "weak",
        (Neighborhood.COORDINATE_DESCENT,),
    ),
    Workload(
        "conditional, 20 attributes, 2,000 pairs",
        lambda seed: sample_conditional_pairs(20, 2_000, "acyclic", [2, 3, 4], 0, seed),
        "acyclic",
        "weak",
        (Neighborhood.UTILITY_SEARCH, Neighborhood.CPT_DESCENT),
    ),
    Workload(
        "conditional, 20 attributes, 2,000 pairs, 10% noise",
        lambda seed: sample_conditional_pairs(20, 2_000, "acyclic", [1, 2, 3], 0.1, seed),
        "acyclic",
        "weak",
        (Neighborhood.UTILITY_SEARCH, Neighborhood.CPT_DESCENT),
    ),
    Workload(
        "conditional, 12 attributes, 500 pairs",
        lambda seed: sample_conditional_pairs(12, 500, "acyclic", [2, 3, 4], 0, seed),
        "acyclic",
        "strong",
        (Neighborhood.UTILITY_SEARCH,),
    ),
    Workload(
        "entailed, 20 attributes, 1,000 pairs",
        lambda seed: sample_entailed_pairs(20, 1_000, "acyclic", seed),
        "acyclic",
        "implicative",
        (Neighborhood.SURROGATE_REFIT, Neighborhood.CPT_DESCENT),
    ),
)


def search_locally(data, structure, semantics, neighborhoods, cpu_budget):
    """Return the best net of `neighborhoods` alone, and the CPU seconds after which it was found."""
    state = SearchState(LearningOptions(max_parents=MAX_PARENTS).presolve(data, structure, semantics).problem)
    start = time.process_time()
    initialize_incumbent(state, Deadline())
    best_seconds = time.process_time() - start
    stream = CandidateStream(neighborhoods, run_search)
    while not state.is_finished and time.process_time() - start < cpu_budget:
        net = stream.generate_candidate(state)
        if net is None:
            break
        previous_cost = state.incumbent.cost
        if net is not state.incumbent.net and net in state.problem.hypothesis_class:
            state.submit_candidate(net, Deadline())
        if state.incumbent.cost < previous_cost:
            best_seconds = time.process_time() - start
    return state.incumbent, best_seconds


def ablate_neighborhoods(workload, seeds, cpu_budget):
    """Print the cost for each seed with all neighborhoods, and without each one that `workload` uses."""
    data_sets = [Comparisons.from_arrays(*workload.sample_pairs(seed)) for seed in seeds]
    for removed in (None, *workload.neighborhoods):
        neighborhoods = set(Neighborhood) - {removed}
        runs = [
            search_locally(data, workload.structure, workload.semantics, neighborhoods, cpu_budget)
            for data in data_sets
        ]
        costs = ", ".join(str(incumbent.cost) for incumbent, _ in runs)
        median_seconds = statistics.median(seconds for _, seconds in runs)
        variant = f"without {removed}" if removed else "all searches"
        print_row(
            f"{workload.description}, {workload.semantics}: {variant}", f"cost {costs}; median {median_seconds:.2f} s"
        )


def ablate_mdl_search(seeds, cpu_budget):
    """Print the held-out accuracy and the edge count of the MDL search and of its two replacements."""
    learners = {
        "MDL search": lambda data: learn(data).net,
        "separable net": lambda data: learn(data, "separable").net,
        "minimum-cost searches": lambda data: (
            search_locally(data, "acyclic", "weak", set(Neighborhood), cpu_budget)[0].net
        ),
    }
    for name, learn_net in learners.items():
        accuracies = []
        edge_counts = []
        for seed in seeds:
            pairs = sample_conditional_pairs(12, TRAINING_COUNT + HELD_OUT_COUNT, "acyclic", [1, 2, 3], 0.1, seed)
            data = Comparisons.from_arrays(*pairs)
            training = data.subset(slice(TRAINING_COUNT))
            held_out = data.subset(slice(TRAINING_COUNT, None))
            net = learn_net(training)
            if net.completion is None:
                net = fit_completion(net, training).net
            accuracies.append(compute_accuracy(compute_margins(net, held_out), held_out))
            edge_counts.append(count_edges(net))
        figure = f"{statistics.mean(accuracies):.1%} held out; {statistics.mean(edge_counts):.1f} edges"
        print_row(f"conditional, 12 attributes, 500 pairs, 10% noise: {name}", figure)


def main():
    """Run all ablations."""
    parser = build_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="the number of inputs of each workload")
    parser.add_argument("--cpu-seconds", type=float, default=3, help="the budget of each run")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.seeds)
    warm_up_data = Comparisons.from_arrays(*WORKLOADS[-1].sample_pairs(options.seed))
    search_locally(warm_up_data, "acyclic", "implicative", set(Neighborhood), options.cpu_seconds)  # Loads the kernels.
    for workload in WORKLOADS:
        ablate_neighborhoods(workload, seeds, options.cpu_seconds)
    ablate_mdl_search(seeds, options.cpu_seconds)


if __name__ == "__main__":
    main()
