"""`solve` on comparisons without swaps: each solver family on consistent ones, and the refutation of noisy ones."""

from functools import partial

from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve import Comparisons, family_tasks, solve
from cpsolve.datasets import sample_conditional_pairs
from cpsolve.learning.api import decide_consistency
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.parameters import SearchParameters

FAMILY_SIZES = {"weak": 12, "strong": 12, "implicative": 10}
BACKENDS = ("sat", "cpsat", "asp")
FAMILY_TARGET_SECONDS = 6
NOISY_SIZES = [(10, 400), (12, 2_000), (14, 1_000), (16, 2_000)]  # (attribute count, comparison count)
NOISY_TARGET_SECONDS = 25
NOISE = 0.1
# `solve` spends the time after a refutation on minimizing the conflict, which is not measured here.
NO_CORE_MINIMIZATION = SearchParameters(core_minimization_fraction=0.0)


def report_result(description, job, target_seconds):
    """Print the status and the time of `job`, which returns a result."""
    seconds, result = measure_time(job)
    is_met = result.status != "unknown" and seconds <= target_seconds
    print_row(description, f"{result.status}, {seconds:.1f} s", f"settled in {target_seconds} s", is_met)


def report_families(seed):
    """Print a row for each family and backend."""
    for family, size in FAMILY_SIZES.items():
        (task,) = family_tasks(family, [size], seed)
        for backend in BACKENDS:
            job = partial(solve, task.data, backend=backend, seed=seed, **task.options)
            report_result(f"{task.name}, seed {seed}, {backend}", job, FAMILY_TARGET_SECONDS)


def report_refutations(seed):
    """Print a row for each size of noisy comparisons."""
    options = LearningOptions.from_keywords({"max_parents": 2, "time_limit": NOISY_TARGET_SECONDS})
    for attribute_count, comparison_count in NOISY_SIZES:
        pairs = sample_conditional_pairs(attribute_count, comparison_count, "acyclic", [2, 3, 4], NOISE, seed)
        data = Comparisons.from_arrays(*pairs)
        job = partial(decide_consistency, data, "acyclic", "weak", options, NO_CORE_MINIMIZATION)
        description = f"{attribute_count} attributes, {comparison_count:,} noisy rows, seed {seed}"
        report_result(description, job, NOISY_TARGET_SECONDS)


def main():
    """Print all rows."""
    parser = build_parser(__doc__)
    parser.add_argument("--runs", type=int, default=1, help="the number of seeds")
    parser.add_argument("--only", choices=["families", "noisy"], help="run one part")
    arguments = parser.parse_args()
    for seed in range(arguments.seed, arguments.seed + arguments.runs):
        if arguments.only != "noisy":
            report_families(seed)
        if arguments.only != "families":
            report_refutations(seed)


if __name__ == "__main__":
    main()
