"""Distances between nets and the uniform generator: correctness, speed, coverage and the neural model's error."""

import functools
import importlib.util
import json
import resource
import subprocess
import sys
from collections import Counter

import numpy as np
from scipy.spatial.distance import squareform
from scipy.stats import binom, chisquare
lazy import torch

from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve import CPNet, count_nets, distance, distance_matrix, random_nets
from cpsolve.datasets.net_families import NET_FAMILIES, mutate_net
from cpsolve.distances.measurement import NEURAL_ATTRIBUTE_COUNTS

# By the arguments of `count_nets`.
KNOWN_NET_COUNTS = {
    (3, 0): 8,
    (3, 1): 128,
    (3,): 488,
    (4, 0): 16,
    (4, 1): 2_000,
    (4,): 481_776,
    (5,): 157_549_032_992,
    (10, 1): 2_414_538_435_584,
    (3, None, 3): 77_274_933_336,
}
# By the number of attributes: half the error that the CPMetric paper reports.
SMALL_NET_MAE_TARGETS = {3: 0.021, 4: 0.012, 5: 0.013, 6: 0.0127, 7: 0.0126}
LARGE_NET_MAE_TARGET = 0.015
UNUSUAL_NET_MAE_TARGET = 0.03
SIGNIFICANCE_LEVEL = 0.01
SPEEDUP_NET_COUNT = 100


def check_recorded_cases(directory):
    """Compare exact distances with the recorded cases under `directory`."""
    cases = [json.loads(line) for line in (directory / "cases" / "distance.jsonl").read_text().splitlines()]
    correct_count = 0
    for case in cases:
        result = distance(CPNet.from_dict(case["a"]), CPNet.from_dict(case["b"])).to_dict()
        counts_match = all(result[key] == case[key] for key in ("alike", "inverse", "one_only"))
        correct_count += counts_match and abs(result["value"] - case["distance"]) < 1e-12
    print_row("Known distances matched", f"{correct_count} of {len(cases)}", "all", correct_count == len(cases))


def check_generator(seed):
    """Check the counts of nets, and test the uniformity of `random_nets`."""
    matches = [count_nets(*arguments) == expected for arguments, expected in KNOWN_NET_COUNTS.items()]
    print_row("Known counts of nets matched", f"{sum(matches)} of {len(matches)}", "all", all(matches))
    class_size = KNOWN_NET_COUNTS[3,]
    seconds, nets = measure_time(lambda: random_nets(3, 50 * class_size, seed=seed))
    frequencies = Counter(net.tables for net in nets)
    p_value = chisquare(list(frequencies.values())).pvalue
    print_row(
        f"Chi-squared, {len(nets):,} nets of 3 attributes",
        f"{len(frequencies)} nets seen, p = {p_value:.2f}, {seconds / len(nets) * 1e6:.0f} µs a net",
        f"p > {SIGNIFICANCE_LEVEL}",
        len(frequencies) == class_size and p_value > SIGNIFICANCE_LEVEL,
    )


def measure_exact_matrix(seed, net_count=1000):
    """Time each pair of an exact matrix, with the kernels already loaded."""
    distance_matrix(random_nets(7, 100))
    times = []
    for seed_offset in range(3):
        nets = random_nets(7, net_count, seed=seed + seed_offset)
        times.append(measure_time(functools.partial(distance_matrix, nets, "exact", workers=1))[0])
    microseconds = min(times) / (net_count * (net_count - 1) / 2) * 1e6
    description = f"Exact matrix, {net_count:,} nets of 7 attributes, one core"
    print_row(description, f"{microseconds:.2f} µs a pair", "1 µs", microseconds <= 1)


def measure_exact_pair(seed):
    """Time one large pair in a new process, so that start-up and peak memory are included."""
    for name, max_parents in [("at most 5 parents", 5), ("any parents", None)]:
        nets_code = f"cpsolve.random_nets(16, 2, {max_parents}, seed={seed})"
        command = [sys.executable, "-c", f"import cpsolve; cpsolve.distance(*{nets_code}, 'exact', workers=1)"]
        seconds, _ = measure_time(functools.partial(subprocess.run, command, check=True))
        gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        figure = f"{seconds:.1f} s, {gigabytes:.2f} GB"
        print_row(f"Exact pair, 16 attributes, {name}, one core", figure, "10 s, 2 GB", seconds < 10 and gigabytes < 2)


def measure_coverage(rng, run_count=100):
    """Count the sampled intervals that cover the exact value. Every second pair is a net and its mutation."""
    min_covered_count = binom.ppf(SIGNIFICANCE_LEVEL, run_count, 0.95)
    for family, attribute_count in [("any parents", 8), ("3 parents", 10), ("trees", 12), ("separable", 40)]:
        sample_net = NET_FAMILIES[family]
        covered_count = 0
        widths = []
        for run in range(run_count):
            first = sample_net(rng, attribute_count)
            second = mutate_net(rng, first) if run % 2 else sample_net(rng, attribute_count)
            seed = int(rng.integers(2**32))
            low, high = distance(first, second, "sampled", seed=seed, samples=1000, workers=1).interval
            covered_count += low <= distance(first, second, "exact").value <= high
            widths.append(high - low)
        print_row(
            f"95% intervals that cover, {family}, {attribute_count} attributes",
            f"{covered_count} of {run_count}, mean width {np.mean(widths):.3f}",
            "about 95%",
            covered_count >= min_covered_count,
        )


def print_neural_errors(description, errors, target):
    """Print the mean and maximum of the absolute `errors`."""
    figure = f"{np.mean(errors):.4f} over {len(errors):,} pairs, worst {np.max(errors):.3f}"
    print_row(f"Neural MAE, {description}", figure, target, np.mean(errors) <= target)


def compute_neural_errors(nets, reference_method="exact"):
    """Return the absolute error of the neural distance on each pair of `nets`, as a condensed matrix."""
    return squareform(np.abs(distance_matrix(nets, "neural") - distance_matrix(nets, reference_method, workers=1)))


def measure_neural_accuracy(rng, seed):
    """Compare the neural distance with the exact one on uniform nets, trees and mutations."""
    for attribute_count, target in SMALL_NET_MAE_TARGETS.items():
        errors = compute_neural_errors(random_nets(attribute_count, 200, seed=seed))
        print_neural_errors(f"{attribute_count} attributes", errors, target)
    for attribute_count in range(12, 16):
        errors = compute_neural_errors(random_nets(attribute_count, 20, 5, seed=seed))
        print_neural_errors(f"{attribute_count} attributes, at most 5 parents", errors, LARGE_NET_MAE_TARGET)
    for attribute_count in (7, 12, 16):
        errors = compute_neural_errors(random_nets(attribute_count, 10, 1, seed=seed))
        print_neural_errors(f"trees of {attribute_count} attributes", errors, UNUSUAL_NET_MAE_TARGET)
    for attribute_count, repeats in [(7, 10), (12, 5), (16, 1)]:
        nets = [sample_net(rng, attribute_count) for sample_net in NET_FAMILIES.values() for _ in range(repeats)]
        errors = np.concatenate([compute_neural_errors([net, mutate_net(rng, net)]) for net in nets])
        description = f"near-copies of {attribute_count} attributes, all families"
        print_neural_errors(description, errors, UNUSUAL_NET_MAE_TARGET)


def measure_neural_accuracy_at_limit(rng, net_count=4):
    """Compare with sampled distances, whose own error is included: an exact pair would take minutes at this size."""
    attribute_count = NEURAL_ATTRIBUTE_COUNTS[-1]
    independent_errors = []
    mutation_errors = []
    for sample_net in NET_FAMILIES.values():
        nets = [sample_net(rng, attribute_count) for _ in range(net_count)]
        mutants = [mutate_net(rng, net) for net in nets]
        errors = squareform(compute_neural_errors(nets + mutants, "sampled"))
        independent_errors.extend(squareform(errors[:net_count, :net_count]))
        mutation_errors.extend(errors.diagonal(net_count))
    description = f"{attribute_count} attributes, against samples"
    print_neural_errors(description, independent_errors, LARGE_NET_MAE_TARGET)
    print_neural_errors(f"near-copies of {description}", mutation_errors, UNUSUAL_NET_MAE_TARGET)


def measure_neural_speedup(seed, exact_count):
    """Time both methods at 16 attributes. The exact time of `exact_count` nets, scaled linearly, is a lower bound."""
    nets = random_nets(16, SPEEDUP_NET_COUNT, 5, seed=seed)
    subset_seconds, exact = measure_time(lambda: distance_matrix(nets[:exact_count], "exact", workers=1))
    neural_seconds, neural = measure_time(lambda: distance_matrix(nets, "neural"), repeats=3)
    errors = squareform(np.abs(neural[:exact_count, :exact_count] - exact))
    print_neural_errors("16 attributes, at most 5 parents", errors, LARGE_NET_MAE_TARGET)
    exact_seconds = subset_seconds * len(nets) / exact_count
    speedup = exact_seconds / neural_seconds
    qualifier = "at least " if exact_count < len(nets) else ""
    figure = f"{qualifier}{speedup:.0f}x: {neural_seconds:.2f} s against {qualifier}{exact_seconds:.0f} s"
    print_row(f"Neural against exact, {len(nets)} nets of 16 attributes, one core", figure, "100x", speedup >= 100)


def main():
    """Run all measurements."""
    parser = build_parser(__doc__)
    parser.add_argument("--full", action="store_true", help="compute the whole exact matrix at 16 attributes")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    if options.shared:
        check_recorded_cases(options.shared)
    check_generator(options.seed)
    measure_exact_matrix(options.seed)
    measure_exact_pair(options.seed)
    measure_coverage(rng)
    if not importlib.util.find_spec("torch"):
        print_row("Neural distance", "skipped: torch is not installed")
        return
    torch.set_num_threads(1)
    measure_neural_accuracy(rng, options.seed)
    measure_neural_accuracy_at_limit(rng)
    measure_neural_speedup(options.seed, SPEEDUP_NET_COUNT if options.full else 16)


if __name__ == "__main__":
    main()
