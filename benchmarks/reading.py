"""Reading files: large tables against pandas.read_csv, and the public surveys as they are published."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import cpsolve
from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve.datasets import sample_additive_pairs

ROW_COUNT = 1_000_000
ATTRIBUTE_COUNT = 20
REPEAT_COUNT = 3
MAX_TIME_RATIO = 2
MIN_YOGURT_ACCURACY = 0.72
# For each file: the options that it cannot state itself, and its numbers of comparisons and respondents.
CHOICE_FILES = {
    "electricity_long.csv": ({"lower": "pf,cl"}, 12_924, 361),
    "fishing_long.csv": ({"lower": "price", "higher": "catch"}, 3_546, 1_182),
    "swissmetro.csv.gz": ({"lower": "TT,CO,HE"}, 19_755, 1_191),
    "yogurt_raw.csv": ({"lower": "price"}, 7_236, 100),
}


def write_table(path, header, columns, line_terminator="\n"):
    """Write `columns` as a CSV file, and return its path."""
    pd.DataFrame(dict(zip(header, columns))).to_csv(path, index=False, lineterminator=line_terminator)
    return path


def write_pairs(directory, seed, values, weights=None):
    """Write consistent pairs over `values`. With `weights`, the file also has labels and CRLF line endings."""
    better, worse = sample_additive_pairs(ATTRIBUTE_COUNT, ROW_COUNT, 0, seed)
    header = [f"{side}_x{index + 1}" for side in ("better", "worse") for index in range(ATTRIBUTE_COUNT)]
    columns = list(np.array(values, object)[np.hstack([better, worse]).T])
    if weights is None:
        return write_table(directory / "pairs.csv", header, columns)
    columns += [["true"] * len(better), weights]
    return write_table(directory / "pairs.csv", [*header, "label", "weight"], columns, "\r\n")


def write_wide_survey(directory, seed):
    """Write random tasks of two alternatives, with two numeric and two finite attributes."""
    rng = np.random.default_rng(seed)
    header = [f"{name}_{label}" for name in ("price", "time", "seat", "meal") for label in "AB"]
    numeric_columns = [rng.integers(1000, 9000, ROW_COUNT) / 100 for _ in range(4)]
    finite_columns = [rng.choice(["none", "basic", "premium"], ROW_COUNT) for _ in range(4)]
    columns = [np.arange(ROW_COUNT) // 20, rng.choice(["A", "B"], ROW_COUNT), *numeric_columns, *finite_columns]
    return write_table(directory / "wide.csv", ["person", "choice", *header], columns)


def write_long_survey(directory, seed):
    """Write random tasks of four alternatives, with eight finite attributes."""
    rng = np.random.default_rng(seed)
    rows = np.arange(ROW_COUNT)
    header = ["person", "task", "chosen", *(f"feature {letter}" for letter in "abcdefgh")]
    finite_columns = [rng.choice(["low", "middle", "high"], ROW_COUNT) for _ in range(8)]
    return write_table(directory / "long.csv", header, [rows // 40, rows // 4 % 10, rows % 4 == 0, *finite_columns])


def compare_with_pandas(description, path, read_file):
    """Print the minimum time of `read_file(path)` relative to that of pandas.read_csv, in alternating runs."""
    pandas_times = []
    own_times = []
    for _ in range(REPEAT_COUNT):
        pandas_times.append(measure_time(partial(pd.read_csv, path))[0])
        own_times.append(measure_time(partial(read_file, path))[0])
    ratio = min(own_times) / min(pandas_times)
    figure = f"{min(own_times):.2f} s, {ratio:.2f}x pandas.read_csv ({min(pandas_times):.2f} s)"
    print_row(description, figure, f"at most {MAX_TIME_RATIO}x", ratio <= MAX_TIME_RATIO)


def read_and_solve(path):
    """Read pairs, and prove that a separable net is weakly consistent with them."""
    assert cpsolve.solve(cpsolve.read_comparisons(path), "separable", "weak").status == "consistent"


def measure_large_files(seed):
    """Time a million rows in each layout."""
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        for description, values, weights in (
            ("0 and 1", ["0", "1"], None),
            ("words", ["basic", "premium"], None),
            ("0 and 1, labels, weights 1 to 5, CRLF", ["0", "1"], rng.integers(1, 6, ROW_COUNT)),
            ("0 and 1, labels, a million different weights, CRLF", ["0", "1"], rng.uniform(0.5, 2, ROW_COUNT)),
        ):
            path = write_pairs(directory, seed, values, weights)
            compare_with_pandas(f"Read and solve a million pairs on 20 attributes: {description}", path, read_and_solve)
        read_wide = partial(cpsolve.read_comparisons, lower="price,time")
        compare_with_pandas("Read a wide survey of a million rows", write_wide_survey(directory, seed), read_wide)
        path = write_long_survey(directory, seed)
        compare_with_pandas("Read a long survey of a million rows", path, cpsolve.read_comparisons)


def check_separable_costs(data_directory):
    """Check that each public file gives the minimum separable cost that is known for it."""
    car_options = {"item_table": data_directory / "cars/items1.csv", "where": "Is Control=0"}
    files = {
        "hotels": (next(data_directory.glob("swaps/hotels*.dat")), {}, 167),
        "MovieLens": (next(data_directory.glob("swaps/movie*.dat")), {}, 482),
        "cars": (data_directory / "cars/prefs1.csv", car_options, 236),
        "immigration": (data_directory / "immigration/immigration.csv", {}, 0),
        "train": (data_directory / "train/train.csv", {"lower": "price..comfort"}, None),
        "breakfast": (sorted(data_directory.glob("preflib/00035-*.soc")), {"file_context": "meal"}, None),
    }
    for name, (path, options, expected_cost) in files.items():
        seconds, data = measure_time(partial(cpsolve.read_comparisons, path, **options), REPEAT_COUNT)
        result = cpsolve.learn(data, "separable")
        figure = f"{len(data):,} comparisons read in {seconds * 1000:.0f} ms; cost {result.cost:,}, {result.status}"
        if expected_cost is None:
            print_row(f"{name}, separable", figure)
        else:
            is_met = result.cost == expected_cost and result.status == "optimal"
            print_row(f"{name}, separable", figure, f"cost {expected_cost}", is_met)
    cars = cpsolve.read_comparisons(data_directory / "cars/prefs1.csv", **car_options)
    subsets = [cars.subset(cars.respondents == respondent) for respondent in set(cars.respondents)]
    costs = [cpsolve.learn(subset, "separable").cost for subset in subsets]
    figure = f"{costs.count(0)} of {len(costs)} consistent; costs add up to {sum(costs)}"
    print_row("cars, separable, each person", figure, "39 of 60; 33", (costs.count(0), sum(costs)) == (39, 33))


def check_choice_files(choices_directory, seed):
    """Check that the published choice files read as they are, and that yogurt predicts as well wide as long."""
    for name, (options, comparison_count, respondent_count) in CHOICE_FILES.items():
        data = cpsolve.read_comparisons(choices_directory / name, **options)
        counts = (len(data), len(set(data.respondents.tolist())))
        attribute_names = ", ".join([*data.attributes, *data.attributes.numeric])
        figure = f"{data.schema.layout}; {counts[0]:,} comparisons from {counts[1]:,} people over {attribute_names}"
        target = f"{comparison_count:,} from {respondent_count:,}"
        print_row(f"{name}, as published", figure, target, counts == (comparison_count, respondent_count))
    wide = pd.read_csv(choices_directory / "yogurt_raw.csv")
    accuracies = []
    for frame in (wide, reshape_yogurt(wide)):
        data = cpsolve.read_comparisons(frame, lower="price")
        accuracies.append(cpsolve.cross_validate(data, lambda rows: cpsolve.learn(rows).net, seed=seed).accuracy)
    figure = f"{accuracies[0]:.1%} wide, {accuracies[1]:.1%} long"
    is_met = accuracies[0] >= max(MIN_YOGURT_ACCURACY, accuracies[1] - 0.005)
    print_row("yogurt, held-out pairs, 5 folds by person", figure, "about 73% in both forms", is_met)


def reshape_yogurt(wide):
    """Return the yogurt survey in long form, reshaped by pandas as an independent reference."""
    long = pd.wide_to_long(wide.assign(task=wide.index), ["feat", "price"], "task", "brand", sep=".", suffix=r"\w+")
    long = long.reset_index().sort_values("task", kind="stable")
    return long.assign(choice=long["choice"] == long["brand"])


def main():
    """Run the benchmarks."""
    parser = build_parser(__doc__)
    parser.add_argument("--skip-large", action="store_true", help="skip the files of a million rows")
    options = parser.parse_args()
    if not options.skip_large:
        measure_large_files(options.seed)
    if options.shared:
        check_separable_costs(options.shared / "data")
        check_choice_files(options.shared / "data/choices", options.seed)


if __name__ == "__main__":
    main()
