"""Best fits and consistency on five noisy data sets: costs, bounds, proofs, and the class hierarchy.

Each row runs in a process of its own. `--only train/separable/strong solve` selects the rows whose name has all the
parts of one pattern.
"""

import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.learning import measure_peak_gigabytes
from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve import Comparisons, learn, read_comparisons, solve
from cpsolve.datasets import sample_conditional_pairs, sample_entailed_pairs
from cpsolve.learning import IncrementalSolver

COMMUTES_PATH = Path(__file__).parent.parent / "examples/synthetic_commutes.csv"
DATA_SETS = ("immigration", "train", "cars", "commutes", "breakfast")
STRUCTURES = ("separable", "chain", "tree", "polytree", "singly-connected", "acyclic")
CLASS_OPTIONS = {
    "separable": {"structure": "separable"},
    "tree": {"structure": "tree"},
    "2-parents": {"structure": "acyclic", "max_parents": 2},
}
SUBCLASSES = {"separable": (), "tree": ("separable",), "2-parents": ("separable", "tree")}
SEMANTICS_NAMES = ("weak", "strong", "implicative")
PROBLEMS = (
    *((name, semantics) for semantics in SEMANTICS_NAMES for name in ("separable", "tree")),
    ("2-parents", "weak"),
)
MIN_PROVED_COUNT = 31
MAX_GIGABYTES = 2
MAX_SOLVE_SECONDS = 3
MIN_INCREMENTAL_SPEEDUP = 20
HELD_OUT_COUNT = 20
FRESH_REPEAT_COUNT = 3


class Target(NamedTuple):
    """The cost that a best fit must reach and, if it must be proved too, the seconds for that."""

    cost: int
    proof_seconds: float | None = None


TARGETS = {
    "learn/immigration/separable/weak": Target(0, 20),
    "learn/immigration/tree/weak": Target(0, 20),
    "learn/immigration/2-parents/weak": Target(0, 20),
    "learn/immigration/separable/strong": Target(269),
    "learn/train/separable/strong": Target(212, 5),
    "learn/commutes/separable/strong": Target(306, 10),
}


class Measurement(NamedTuple):
    """The figures of one call of `solve` or `learn`."""

    status: str
    cost: float | None
    lower_bound: float | None
    seconds: float
    gigabytes: float


def read_data_set(name, shared):
    """Return the comparisons of one of `DATA_SETS`."""
    match name:
        case "immigration":
            layout = {"task": "CaseID,contest_no", "choice": "ChosenImmigrant", "respondent": "CaseID"}
            path = shared / "data/immigration/immigration.csv"
            return read_comparisons(path, attributes="Education..LanguageSkills", **layout)
        case "train":
            return read_comparisons(shared / "data/train/train.csv", lower="price,time", respondent="id")
        case "cars":
            layout = {"ids": "Item1 ID,Item2 ID", "respondent": "User ID", "where": "Is Control=0"}
            directory = shared / "data/cars"
            return read_comparisons(directory / "prefs1.csv", item_table=directory / "items1.csv", **layout)
        case "commutes":
            layout = {"task": "person,question", "choice": "chosen", "respondent": "person"}
            return read_comparisons(COMMUTES_PATH, attributes="mode..fare", lower="fare", context="weather", **layout)
    return read_comparisons(sorted(shared.glob("data/preflib/00035-*.soc")), file_context="meal")


def measure_search(search, data_set, options, **keywords):
    """Call `solve` or `learn` on `data_set`."""
    data = read_data_set(data_set, options.shared)
    result = search(data, backend=options.backend, time_limit=options.time_limit, seed=options.seed, **keywords)
    return Measurement(str(result.status), result.cost, result.lower_bound, result.seconds, measure_peak_gigabytes())


def call_in_new_process(function, *arguments, **keywords):
    """Return the result of a call in a new process, so that its peak memory and start-up are its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(function, *arguments, **keywords).result()


def is_selected(row_name, options):
    """Return whether `row_name` matches a pattern of `--only`, and its data are available."""
    parts = set(row_name.split("/"))
    has_data = options.shared is not None or bool(parts & {"commutes", "planted"})
    return has_data and (not options.only or any(set(pattern.split("/")) <= parts for pattern in options.only))


def print_best_fit(row_name, measurement):
    """Print one best fit, with its target if it has one."""
    is_proved = measurement.status == "optimal"
    figure = (
        f"cost {measurement.cost:,}, bound {measurement.lower_bound:,}, {'proved' if is_proved else 'not proved'}; "
        f"{measurement.seconds:.1f} s, {measurement.gigabytes:.2f} GB"
    )
    target = TARGETS.get(row_name)
    if target is None:
        print_row(row_name, figure)
    elif target.proof_seconds is None:
        print_row(row_name, figure, f"at most {target.cost}", met=measurement.cost <= target.cost)
    else:
        is_met = is_proved and measurement.cost == target.cost and measurement.seconds <= target.proof_seconds
        print_row(row_name, figure, f"{target.cost}, proved in {target.proof_seconds} s", met=is_met)


def benchmark_best_fits(options):
    """Run `learn` on each data set and problem, and summarize the proofs and the comparisons with subclasses."""
    measurements = {}
    worse_rows = []
    for data_set in DATA_SETS:
        for class_name, semantics in PROBLEMS:
            row_name = f"learn/{data_set}/{class_name}/{semantics}"
            if not is_selected(row_name, options):
                continue
            keywords = CLASS_OPTIONS[class_name] | {"semantics": semantics}
            measurement = call_in_new_process(measure_search, learn, data_set, options, **keywords)
            measurements[data_set, class_name, semantics] = measurement
            print_best_fit(row_name, measurement)
            subclass_fits = (measurements.get((data_set, name, semantics)) for name in SUBCLASSES[class_name])
            if any(fit.cost < measurement.cost for fit in subclass_fits if fit):
                worse_rows.append(row_name)
    if len(measurements) < 2:
        return
    proved_count = sum(measurement.status == "optimal" for measurement in measurements.values())
    is_complete = len(measurements) == len(DATA_SETS) * len(PROBLEMS)
    print_row(
        f"Best fits proved within {options.time_limit:g} s",
        f"{proved_count} of {len(measurements)}",
        MIN_PROVED_COUNT if is_complete else "",
        met=proved_count >= MIN_PROVED_COUNT if is_complete else None,
    )
    gigabytes = max(measurement.gigabytes for measurement in measurements.values())
    print_row("Peak memory", f"{gigabytes:.2f} GB", f"{MAX_GIGABYTES} GB", met=gigabytes < MAX_GIGABYTES)
    print_row("Worse than a subclass", ", ".join(worse_rows) or "none", "none", met=not worse_rows)


def benchmark_decisions(options):
    """Run `solve` with each structure on the immigration survey, which a separable net fits weakly."""
    for structure in STRUCTURES:
        row_name = f"solve/immigration/{structure}/weak"
        if is_selected(row_name, options):
            measurement = call_in_new_process(measure_search, solve, "immigration", options, structure=structure)
            is_met = measurement.status == "consistent" and measurement.seconds <= MAX_SOLVE_SECONDS
            figure = f"{measurement.status}; {measurement.seconds:.1f} s, {measurement.gigabytes:.2f} GB"
            print_row(row_name, figure, f"consistent in {MAX_SOLVE_SECONDS} s", met=is_met)


def measure_incremental_speedup(data, structure, semantics):
    """Return the median seconds of a fresh `solve`, and of adding a comparison that the last net fits and asking."""
    training = data.subset(slice(-HELD_OUT_COUNT))
    solver = IncrementalSolver(training, structure, semantics, max_parents=2)
    solver.solve()
    incremental_seconds = []
    for index in range(len(training), len(data)):
        addition = data.subset([index])
        seconds, result = measure_time(partial(add_and_solve, solver, addition))
        if result.backend == "previous net":
            incremental_seconds.append(seconds)
        elif result.status != "consistent":
            solver.withdraw_comparisons([len(solver.data) - 1])
    solve_fresh = partial(solve, solver.data, structure, semantics, max_parents=2)
    fresh_seconds = [measure_time(solve_fresh)[0] for _ in range(FRESH_REPEAT_COUNT)]
    return statistics.median(fresh_seconds), statistics.median(incremental_seconds)


def add_and_solve(solver, comparisons):
    """Add `comparisons` to `solver`, and return its next result."""
    solver.add_comparisons(comparisons)
    return solver.solve()


def benchmark_incremental_use(options):
    """Compare an incremental answer with a fresh `solve`, on the immigration survey and on planted problems."""
    pairs = Comparisons.from_arrays(*sample_conditional_pairs(12, 500, "acyclic", [2, 3, 4], 0, options.seed))
    entailed = Comparisons.from_arrays(*sample_entailed_pairs(10, 200, "acyclic", options.seed))
    for data_set, semantics in (("immigration", "weak"), *(("planted", name) for name in SEMANTICS_NAMES)):
        row_name = f"incremental/{data_set}/{semantics}"
        if not is_selected(row_name, options):
            continue
        planted = entailed if semantics == "implicative" else pairs
        data = planted if data_set == "planted" else read_data_set(data_set, options.shared)
        fresh_seconds, seconds = measure_incremental_speedup(data, "acyclic", semantics)
        speedup = fresh_seconds / seconds
        figure = f"{seconds * 1000:.2f} ms against {fresh_seconds * 1000:.0f} ms, {speedup:.0f}x"
        print_row(row_name, figure, f"{MIN_INCREMENTAL_SPEEDUP}x", met=speedup >= MIN_INCREMENTAL_SPEEDUP)


def main():
    """Run the selected rows."""
    parser = build_parser(__doc__)
    parser.add_argument("--only", nargs="+", metavar="PATTERN", help="parts of row names, joined by /")
    parser.add_argument("--time-limit", type=float, default=20, help="seconds for each row")
    parser.add_argument("--backend", default="auto")
    options = parser.parse_args()
    benchmark_decisions(options)
    benchmark_incremental_use(options)
    benchmark_best_fits(options)


if __name__ == "__main__":
    main()
