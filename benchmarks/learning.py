"""The learner compared with plain PySAT scripts, a greedy learner's recorded times, and planted nets."""

import json
import multiprocessing
import resource
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.timing import build_parser, measure_time, print_row
from benchmarks.workloads import minimize_with_plain_rc2, solve_with_plain_sat
from cpsolve import Comparisons, check, learn, read_comparisons, solve
from cpsolve.datasets import PlantedNet, sample_additive_pairs, sample_conditional_pairs, sample_entailed_pairs

NAMED_BACKENDS = ("sat", "cpsat", "asp")
CASES_PATH = Path(__file__).parent.parent / "tests/learning/cases.jsonl"
# The minimum costs with 0, 1, 2, ... parents.
HOTEL_OPTIMA = (167, 80, 54, 38)
MOVIELENS_OPTIMA = (482, 422, 386, 356, 328)
GREEDY_HOTEL_SECONDS = {1: 0.28, 2: 0.62, 3: 0.72}  # Recorded in a separate run, by the number of parents.
MIN_SPEEDUP = 20
MIN_SAT_SPEEDUP = 5
RC2_TIMEOUT = 15
KILOBYTES_PER_GIGABYTE = 1e6


def measure_peak_gigabytes():
    """Return the peak memory of this process plus that of its largest child."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_maxrss for usage in usages) / KILOBYTES_PER_GIGABYTE


def count_correct_cases(cases, backend):
    """Return the number of `cases` for which both `learn` and `solve` give the recorded answer."""
    correct_count = 0
    for case in cases:
        data = Comparisons.from_dict(case["data"])
        learned = learn(data, backend=backend, **case["options"])
        solved = solve(data, backend=backend, **case["options"])
        expected = ("optimal", case["min_cost"], "inconsistent" if case["min_cost"] else "consistent")
        correct_count += (learned.status, learned.cost, solved.status) == expected
    return correct_count


def benchmark_cases(options):
    """Run the recorded cases on every backend."""
    cases = [json.loads(line) for line in CASES_PATH.read_text().splitlines()]
    for backend in ("auto", *NAMED_BACKENDS):
        seconds, correct_count = measure_time(partial(count_correct_cases, cases, backend))
        figure = f"{correct_count} correct, in {seconds:.0f} s"
        print_row(f"Known cases, `{backend}`", figure, len(cases), met=correct_count == len(cases))


def benchmark_real_swaps(options):
    """Learn optimal nets from the hotel and MovieLens swaps."""
    if not options.shared:
        return
    hotels = read_comparisons(next(options.shared.glob("data/swaps/h*")))
    for max_parents, optimum in enumerate(HOTEL_OPTIMA):
        learn_hotels = partial(learn, hotels, "acyclic", max_parents=max_parents)
        seconds, result = measure_time(learn_hotels, repeats=7)
        named_results = {backend: learn_hotels(backend=backend) for backend in NAMED_BACKENDS}
        is_met = all((each.status, each.cost) == ("optimal", optimum) for each in [result, *named_results.values()])
        figure = f"{result.cost} in {seconds * 1000:.1f} ms"
        target = f"{optimum} on all"
        if max_parents in GREEDY_HOTEL_SECONDS:
            speedup = GREEDY_HOTEL_SECONDS[max_parents] / seconds
            figure += f", {speedup:.0f}x"
            target += f", {MIN_SPEEDUP}x"
            is_met &= speedup >= MIN_SPEEDUP
        figure += "; " + ", ".join(f"{backend} {each.seconds:.2f} s" for backend, each in named_results.items())
        print_row(f"Hotels, {max_parents} parents", figure, target, met=is_met)

    movies = read_comparisons(next(options.shared.glob("data/swaps/m*")))
    results = [learn(movies, "acyclic", max_parents=max_parents) for max_parents in range(len(MOVIELENS_OPTIMA))]
    figure = ", ".join(f"{result.cost} in {result.seconds:.2f} s" for result in results)
    is_met = [(result.status, result.cost) for result in results] == [("optimal", cost) for cost in MOVIELENS_OPTIMA]
    print_row("MovieLens, 0 to 4 parents", figure, ", ".join(map(str, MOVIELENS_OPTIMA)), met=is_met)


def benchmark_million_rows(options):
    """Decide a separable problem of a million comparisons, beside a plain SAT script."""
    pairs = sample_additive_pairs(50, 1_000_000, 0, options.seed)
    seconds, result = measure_time(lambda: solve(Comparisons.from_arrays(*pairs), "separable"), repeats=3)
    gigabytes = measure_peak_gigabytes()
    baseline_seconds, _ = measure_time(lambda: solve_with_plain_sat(*pairs))
    speedup = baseline_seconds / seconds
    print_row(
        "`solve`, separable, `additive(50, 1_000_000, 0)`",
        f"{seconds:.2f} s, {speedup:.1f}x; {gigabytes:.2f} GB with the generator",
        f"{MIN_SAT_SPEEDUP}x plain PySAT, 1 GB",
        met=result.status == "consistent" and speedup >= MIN_SAT_SPEEDUP and gigabytes < 1,
    )


def benchmark_noisy_separable(options):
    """Optimize noisy separable problems, beside a plain MaxSAT script and the planted net."""
    pairs = sample_additive_pairs(20, 5_000, 0.1, options.seed)
    seconds, result = measure_time(lambda: learn(Comparisons.from_arrays(*pairs), "separable"), repeats=3)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        baseline = pool.apply_async(minimize_with_plain_rc2, pairs)
        baseline_seconds, _ = measure_time(lambda: baseline.wait(RC2_TIMEOUT))
        baseline_cost = baseline.get() if baseline.ready() else None
    speedup = baseline_seconds / seconds
    print_row(
        "`learn`, separable, `additive(20, 5_000, 0.1)`",
        f"{seconds:.3f} s, {'over ' if baseline_cost is None else ''}{speedup:.0f}x",
        f"{MIN_SPEEDUP}x plain RC2",
        met=result.status == "optimal" and baseline_cost in (None, result.cost) and speedup >= MIN_SPEEDUP,
    )
    data = Comparisons.from_arrays(*sample_additive_pairs(100, 10_000, 0.1, options.seed))
    compare_with_planted_net("additive(100, 10_000, 0.1)", data, "separable", time_limit=5, seed=options.seed)


def compare_with_planted_net(description, data, structure, *, time_limit, seed):
    """Print the cost that `learn` reaches in `time_limit` seconds, and that of the planted net."""
    result = learn(data, structure, max_parents=2, time_limit=time_limit)
    planted_cost = check(PlantedNet(len(data.attributes), structure, seed).net, data).costs["weak"]
    print_row(
        f"`learn`, {structure}, `{description}`",
        f"cost {result.cost} (bound {result.lower_bound}) after {result.seconds:.1f} s",
        f"the planted net's {planted_cost}, in {time_limit} s",
        met=result.cost <= planted_cost,
    )


def measure_decisions(description, sample_pairs, structure, semantics, time_limit, options):
    """Print the times of `solve` on the consistent problems `sample_pairs(seed)`."""
    statuses = set()
    seconds = []
    for seed in range(options.seed, options.seed + options.seeds):
        data = Comparisons.from_arrays(*sample_pairs(seed))
        result = solve(data, structure, semantics, max_parents=2, time_limit=time_limit)
        statuses.add(result.status)
        seconds.append(result.seconds)
    figure = (
        f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s; {measure_peak_gigabytes():.2f} GB"
    )
    print_row(f"`solve`, {semantics}, {description}", figure, f"{time_limit} s", met=statuses == {"consistent"})


def benchmark_swaps(options):
    """Recover planted structures from swaps."""
    for attribute_count, swap_count, structure in (
        (200, 2_000, "chain"),
        (50, 1_000, "singly-connected"),
        (500, 50_000, "tree"),
    ):
        sample_pairs = partial(sample_conditional_pairs, attribute_count, swap_count, structure, [1], 0)
        description = f"{structure}, {attribute_count} attributes, {swap_count:,} swaps"
        measure_decisions(description, sample_pairs, structure, "weak", 10, options)


def benchmark_any_pairs(options):
    """Decide planted problems that have no swaps."""
    for attribute_count, pair_count, time_limit in ((12, 500, 3), (20, 2_000, 30)):
        sample_pairs = partial(sample_conditional_pairs, attribute_count, pair_count, "acyclic", [2, 3, 4], 0)
        description = f"`conditional({attribute_count}, {pair_count}, [2, 3, 4])`"
        for semantics in ("weak", "strong"):
            measure_decisions(description, sample_pairs, "acyclic", semantics, time_limit, options)


def benchmark_entailed(options):
    """Decide planted problems under implicative semantics."""
    for attribute_count, pair_count, time_limit in ((10, 200, 10), (20, 1_000, 60)):
        sample_pairs = partial(sample_entailed_pairs, attribute_count, pair_count, "acyclic")
        description = f"`entailed({attribute_count}, {pair_count})`"
        measure_decisions(description, sample_pairs, "acyclic", "implicative", time_limit, options)


def benchmark_noisy_pairs(options):
    """Optimize a noisy conditional problem, and verify that its conflict is minimal."""
    data = Comparisons.from_arrays(*sample_conditional_pairs(20, 2_000, "acyclic", [1, 2, 3], 0.1, options.seed))
    compare_with_planted_net(
        "conditional(20, 2_000, [1, 2, 3], 0.1)", data, "acyclic", time_limit=20, seed=options.seed
    )
    result = solve(data, max_parents=2)
    subsets = ([index for index in result.conflict if index != removed] for removed in result.conflict)
    is_minimal = all(solve(data.subset(subset), max_parents=2).status == "consistent" for subset in subsets)
    figure = f"a conflict of {len(result.conflict)} rows in {result.seconds:.2f} s"
    print_row("`solve` on the same rows", figure, "minimal", met=is_minimal and result.conflict_minimal)


BENCHMARKS = {
    "cases": benchmark_cases,
    "real_swaps": benchmark_real_swaps,
    "million_rows": benchmark_million_rows,
    "noisy_separable": benchmark_noisy_separable,
    "swaps": benchmark_swaps,
    "any_pairs": benchmark_any_pairs,
    "entailed": benchmark_entailed,
    "noisy_pairs": benchmark_noisy_pairs,
}


def main():
    """Run each selected benchmark in a process of its own, so that peak memory is measured separately."""
    parser = build_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--seeds", type=int, default=20, help="the number of inputs for each row of `solve`")
    options = parser.parse_args()
    for name in options.only:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            executor.submit(BENCHMARKS[name], options).result()


if __name__ == "__main__":
    main()
