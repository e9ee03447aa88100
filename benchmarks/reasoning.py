"""Dominance queries on the recorded suites beside Laing's times, and the polynomial cases on large nets.

Each query is timed once, through `dominates`, with the kernel loaded. The first query on a net also compiles the net.
"""

import functools
import itertools
import json
import random
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve import Attributes, CPNet, best_outcome, dominates, random_nets, random_queries, rank_outcomes, undominated
from cpsolve.reasoning.dominance import load_search_kernel

QUERY_TIME_LIMIT = 5
OPEN_QUERY_TIME_LIMIT = 30  # For the queries without a recorded answer.
HARD_QUERY_TIME_LIMIT = 1
MIN_LARGE_ATTRIBUTE_COUNT = 30
TARGET_SPEEDUP = 30
TARGET_DECIDED_FRACTION = 0.98
PARENT_WINDOW = 20
# Ten times the size takes 10 times as long if linear and 100 times if quadratic. Cache effects add to the former.
MAX_LINEAR_GROWTH = 30

# Each is (attribute count, maximum parent count, domain size).
TARGET_NET_SHAPES = [(30, 3, 2), (40, 2, 2), (40, 3, 2)]
HARD_NET_SHAPES = [(30, 2, 3), (60, 3, 2), (100, 3, 2)]


class QueryResult(NamedTuple):
    """One recorded query. `is_correct` requires the expected answer, if one is recorded, and a valid proof."""

    suite: str
    attribute_count: int
    expected: bool | None
    holds: bool | None
    is_correct: bool
    seconds: float
    peer_seconds: float | None


def is_valid_proof(document, flips, better, worse):
    """Return whether `flips` leads from `worse` to `better` by the rules of `document`, which are total orders."""
    for before, after in itertools.pairwise(flips):
        (name,) = (name for name in before if before[name] != after[name])
        rules = [rule for rule in document["rules"] if rule["attribute"] == name]
        orders = [rule["order"] for rule in rules if rule["when"].items() <= before.items()]
        if not any(order.index(after[name]) < order.index(before[name]) for order in orders):
            return False
    return len(flips) > 1 and flips[0] == worse and flips[-1] == better


def run_query(suite, document, net, query):
    """Time and check one recorded query on `net`, whose JSON form is `document`."""
    better = dict(zip(document["attributes"], query["better"]))
    worse = dict(zip(document["attributes"], query["worse"]))
    expected = query["holds"]
    time_limit = OPEN_QUERY_TIME_LIMIT if expected is None else QUERY_TIME_LIMIT
    seconds, answer = measure_time(lambda: dominates(net, better, worse, time_limit))
    has_valid_proof = not answer.holds or is_valid_proof(document, answer.flips, better, worse)
    is_correct = expected in (None, answer.holds) and has_valid_proof
    return QueryResult(suite, len(better), expected, answer.holds, is_correct, seconds, query.get("peer_seconds"))


def run_suite(path):
    """Return the results of all queries in the JSON Lines file `path`."""
    results = []
    for line in path.read_text().splitlines():
        case = json.loads(line)
        net = CPNet.from_dict(case["net"])
        results += [run_query(path.stem, case["net"], net, query) for query in case["queries"]]
    return results


def print_suite_times(suite, results):
    """Print the median and total time. If the peer finished any queries, only those count."""
    compared = [result for result in results if result.peer_seconds is not None]
    for name, summarize in (("median", statistics.median), ("total", sum)):
        seconds = summarize(result.seconds for result in compared or results)
        if compared:
            peer_seconds = summarize(result.peer_seconds for result in compared)
            speedup = peer_seconds / seconds
            figure = f"{seconds * 1e3:.3f} ms against {peer_seconds * 1e3:,.2f} ms: {speedup:,.0f}x"
            print_row(f"{suite}, {name} of {len(compared)}", figure, f"{TARGET_SPEEDUP}x", speedup >= TARGET_SPEEDUP)
        else:
            print_row(f"{suite}, {name} of {len(results)}", f"{seconds * 1e3:.3f} ms")


def benchmark_recorded_suites(directory):
    """Run every suite in `directory`, and print times, correctness and the open queries."""
    results = []
    for path in sorted(directory.glob("*.jsonl")):
        suite_results = run_suite(path)
        print_suite_times(path.stem, suite_results)
        results += suite_results

    known = [result for result in results if result.expected is not None]
    correct_count = sum(result.is_correct for result in known)
    figure = f"{correct_count} of {len(known)}"
    print_row("Known answers matched, proofs replayed", figure, "all", correct_count == len(known))

    large = [result for result in results if result.attribute_count >= MIN_LARGE_ATTRIBUTE_COUNT]
    decided_count = sum(result.holds is not None and result.seconds <= QUERY_TIME_LIMIT for result in large)
    print_row(
        f"Decided in {QUERY_TIME_LIMIT} s at 30 and 40 attributes",
        f"{decided_count} of {len(large)}; the slowest took {max(result.seconds for result in large):.3f} s",
        f"{TARGET_DECIDED_FRACTION:.0%}",
        decided_count >= TARGET_DECIDED_FRACTION * len(large),
    )

    for result in results:
        if result.expected is None:
            verdict = {True: "holds", False: "does not hold", None: "undecided"}[result.holds]
            figure = f"{verdict}, {result.seconds * 1e3:,.2f} ms"
            print_row(f"Open query in {result.suite}", figure, "tried", result.is_correct)


def benchmark_random_nets(seed):
    """Count the decided queries on uniformly random nets. The hard shapes show where queries stay undecided."""
    for shape in TARGET_NET_SHAPES + HARD_NET_SHAPES:
        attribute_count, max_parents, domain_size = shape
        has_target = shape in TARGET_NET_SHAPES
        time_limit = QUERY_TIME_LIMIT if has_target else HARD_QUERY_TIME_LIMIT
        nets = random_nets(attribute_count, 30 if has_target else 10, max_parents, domain_size, seed)
        is_decided = [
            dominates(net, better, worse, time_limit).holds is not None
            for index, net in enumerate(nets)
            for better, worse in random_queries(net, 10, seed=seed + index)
        ]
        description = (
            f"Decided in {time_limit} s on random nets: "
            f"{attribute_count} attributes, {max_parents} parents, {domain_size} values"
        )
        figure = f"{sum(is_decided)} of {len(is_decided)}"
        if has_target:
            is_met = statistics.fmean(is_decided) >= TARGET_DECIDED_FRACTION
            print_row(description, figure, f"{TARGET_DECIDED_FRACTION:.0%}", is_met)
        else:
            print_row(description, figure)


def benchmark_ranking(seed):
    """Time `undominated` and `rank_outcomes` on random items."""
    (net,) = random_nets(20, 1, 2, seed=seed)
    items = [item for pair in random_queries(net, 5_000, seed=seed) for item in pair]
    runs = [(undominated, 1_000), (undominated, 10_000), (rank_outcomes, 300), (rank_outcomes, 3_000)]
    for function, item_count in runs:
        seconds, _ = measure_time(functools.partial(function, net, items[:item_count], None))
        print_row(f"{function.__name__} of {item_count:,} items on 20 attributes", f"{seconds:.2f} s")


def build_banded_net(rng, attribute_count, max_parents):
    """Return a random binary net in which each attribute's parents are among the `PARENT_WINDOW` before it."""
    rules = []
    for number in range(1, attribute_count + 1):
        candidates = range(max(1, number - PARENT_WINDOW), number)
        parents = [f"x{parent}" for parent in rng.sample(candidates, min(max_parents, number - 1))]
        for values in itertools.product("01", repeat=len(parents)):
            rules.append((f"x{number}", dict(zip(parents, values)), rng.sample("01", 2)))
    return CPNet.from_rules(Attributes.from_sizes([2] * attribute_count), rules)


def build_polynomial_queries(rng, attribute_count):
    """Return the queries that need no search, by description. Each returns a true value if it is decided."""
    net, separable_net, tree_net = (build_banded_net(rng, attribute_count, max_parents) for max_parents in (3, 0, 1))
    random_outcome = {name: rng.choice("01") for name in net.attributes}
    optimum, separable_optimum, tree_optimum = map(best_outcome, (net, separable_net, tree_net))
    swapped = optimum | {"x50": "1" if optimum["x50"] == "0" else "0"}
    return {
        "best_outcome": lambda: best_outcome(net),
        "A swap": lambda: dominates(net, optimum, swapped).holds,
        "Any pair, separable net": lambda: dominates(separable_net, separable_optimum, random_outcome).holds,
        "Any pair, binary tree": lambda: dominates(tree_net, tree_optimum, random_outcome).holds,
    }


def benchmark_polynomial_cases(seed):
    """Check that the queries that need no search take linear time."""
    queries_by_size = [build_polynomial_queries(random.Random(seed), size) for size in (100, 1_000, 10_000)]
    for description in queries_by_size[0]:
        times, answers = zip(*(measure_time(queries[description], 5) for queries in queries_by_size))
        figures = [f"{seconds * 1e3:,.2f} ms" if answer else "undecided" for seconds, answer in zip(times, answers)]
        is_linear = all(larger <= MAX_LINEAR_GROWTH * smaller for smaller, larger in itertools.pairwise(times))
        is_met = all(answers) and is_linear
        print_row(f"{description} at 100, 1,000 and 10,000 attributes", ", ".join(figures), "linear", is_met)


def benchmark_startup():
    """Time whole processes on a net of three attributes."""
    net_path = Path(__file__).parents[1] / "examples" / "dinner.cpnet"
    outcomes = ["main=meat, wine=white, dessert=cake", "main=fish, wine=red, dessert=fruit"]
    for command, *arguments in (["dominates", *outcomes], ["consistent"], ["best"]):
        command_line = [sys.executable, "-m", "cpsolve", command, net_path, *arguments]
        seconds, _ = measure_time(functools.partial(subprocess.run, command_line, check=True, capture_output=True), 3)
        print_row(f"cpsolve {command} on 3 attributes, whole process", f"{seconds:.2f} s")


if __name__ == "__main__":
    options = build_parser(__doc__).parse_args()
    load_search_kernel()
    if options.shared:
        benchmark_recorded_suites(options.shared / "cases" / "dominance")
    benchmark_random_nets(options.seed)
    benchmark_polynomial_cases(options.seed)
    benchmark_ranking(options.seed)
    benchmark_startup()
