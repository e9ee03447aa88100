"""Time and peak memory of every public function and command, on three sizes of input.

Each job runs in a new process. Cold is its first call, with the imports and kernel loading that it causes; warm is its
fastest later call. The baseline is the same job on the next smaller input or, with --baseline, in another checkout.
"""

import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

lazy import numpy as np

import cpsolve as cp
from benchmarks.jobs import JOBS
from benchmarks.timing import build_parser
lazy from cpsolve.datasets import PlantedNet, sample_conditional_pairs

ROOT = Path(__file__).parent.parent
MIN_GROWTH_SECONDS = 0.02
COMPARISONS_PER_RESPONDENT = 30


class InputSize(NamedTuple):
    """Jobs on data grow in comparisons, jobs on one net in attributes, and the others in nets or items."""

    data_attribute_count: int
    comparison_count: int
    net_attribute_count: int
    item_count: int


class Measurement(NamedTuple):
    """One run of a job. A command has no separate warm time."""

    cold_seconds: float
    warm_seconds: float
    peak_megabytes: float


SIZES = {
    "small": InputSize(5, 50, 5, 5),
    "large": InputSize(12, 10_000, 100, 100),
    "10x": InputSize(12, 100_000, 1_000, 1_000),
}
COMMANDS = {
    f"cpsolve {line.split()[0]}": line
    for line in (
        "--help",
        "solve pairs.csv --max-parents 2",
        "learn noisy.csv",
        "check net.cpnet noisy.csv",
        "encode swaps.csv --structure tree -o out.wcnf",
        "compare swaps.csv --max-parents 2",
        "dominates query.xml",
        "best wide_net.cpnet",
        "consistent wide_net.cpnet",
        "predict fitted_net.cpnet noisy.csv",
        "elicit narrow_net.cpnet --structure tree --save out/interview.json",
        "distance nets -o out.csv",
        "generate --attributes 7 --count {item_count} -o out",
        "train --steps {item_count}",
        "convert pairs.csv out/pairs.json",
        "draw narrow_net.cpnet -o out.svg",
    )
}


def write_inputs(size, seed):
    """Write the input files of all jobs to the working directory."""

    def sample_data(hamming_distances, noise, count=size.comparison_count):
        pairs = sample_conditional_pairs(size.data_attribute_count, count, "acyclic", hamming_distances, noise, seed)
        return cp.Comparisons.from_arrays(*pairs)

    survey_size = COMPARISONS_PER_RESPONDENT * max(2, size.item_count // 10)
    respondents = np.arange(survey_size) // COMPARISONS_PER_RESPONDENT
    data_sets = {
        "pairs": sample_data([1, 2, 3], 0),
        "noisy": sample_data([1, 2, 3], 0.1),
        "swaps": sample_data([1], 0.1),
        "survey": replace(sample_data([1, 2, 3], 0.1, survey_size), respondents=respondents),
    }
    nets = {
        "net": PlantedNet(size.data_attribute_count, "acyclic", seed).net,
        "wide_net": PlantedNet(size.net_attribute_count, "acyclic", seed).net,
        "other_net": PlantedNet(size.net_attribute_count, "acyclic", seed + 1).net,
        "tree_net": PlantedNet(size.net_attribute_count, "tree", seed).net,
        "narrow_net": PlantedNet(size.net_attribute_count // 4 + 4, "acyclic", seed).net,
    }
    nets["fitted_net"] = cp.fit_completion(nets["net"], data_sets["noisy"]).net
    Path("nets").mkdir()
    for index, net in enumerate(cp.random_nets(min(7, size.data_attribute_count), size.item_count, 2, seed=seed)):
        nets[f"nets/{index}"] = net
    for name, data in data_sets.items():
        cp.write_comparisons(data, f"{name}.csv")
    for name, net in nets.items():
        cp.write_net(net, f"{name}.cpnet")
    pair = cp.random_comparisons(nets["wide_net"], 1, max_flips=8, seed=seed).pair(0)
    cp.write_query(cp.Query(Path("wide_net.cpnet"), "dominance", *pair), "query.xml")
    queries = list(cp.random_queries(nets["net"], size.item_count, seed=seed))
    items = [better for better, _ in queries]
    Path("items.csv").write_text("\n".join(map(",".join, [items[0], *(item.values() for item in items)])))
    Path("inputs.json").write_text(json.dumps({**size._asdict(), "pair": pair, "queries": queries, "items": items}))


def run_python(arguments, directory, checkout):
    """Run Python on the package in `checkout`, and return the seconds, the peak megabytes and the last output line."""
    with tempfile.TemporaryFile("w+") as stdin, tempfile.TemporaryFile("w+") as output:
        stdin.write("1\n" * 10_000)  # The answers for `elicit`.
        stdin.seek(0)
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-P", *arguments],
            cwd=directory,
            env=os.environ | {"PYTHONPATH": str(checkout)},
            stdin=stdin,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        output.seek(0)
        text = output.read()
    if process.returncode not in (0, 1) or "Traceback" in text:
        raise RuntimeError(f"{arguments} failed in {checkout}:\n{text}")
    return seconds, usage.ru_maxrss / 1000, text.rstrip().rpartition("\n")[2]


def measure_job(name, size, directory, checkout):
    """Run the function or command `name` once in a new process."""
    if name in JOBS:
        _, peak_megabytes, line = run_python([ROOT / "benchmarks" / "jobs.py", name], directory, checkout)
        return Measurement(*json.loads(line), peak_megabytes)
    shutil.rmtree(directory / "out", ignore_errors=True)
    (directory / "out").mkdir()
    arguments = COMMANDS[name].format(**size._asdict()).split()
    seconds, peak_megabytes, _ = run_python(["-m", "cpsolve", *arguments], directory, checkout)
    return Measurement(seconds, seconds, peak_megabytes)


def measure_checkouts(name, size, directory, checkouts, repeats):
    """Return the best measurement for each checkout, over runs that alternate between the checkouts."""
    runs = [[measure_job(name, size, directory, checkout) for checkout in checkouts] for _ in range(repeats)]
    return [Measurement(*map(min, zip(*checkout_runs))) for checkout_runs in zip(*runs)]


def format_seconds(seconds):
    """Format a time with about two significant digits."""
    if seconds >= 0.995:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.00995 else f"{seconds * 1000:.1f} ms"


def format_cell(name, measurement, baseline=None):
    """Format the times and the memory, and with a `baseline` the ratios of the times."""
    fields = ["cold_seconds", "warm_seconds"] if name in JOBS else ["cold_seconds"]
    text = " / ".join(format_seconds(getattr(measurement, field)) for field in fields)
    text += f", {measurement.peak_megabytes:.0f} MB"
    if baseline:
        ratios = (getattr(measurement, field) / getattr(baseline, field) for field in fields)
        text += f" ({' / '.join(f'{ratio:.2f}x' for ratio in ratios)})"
    return text


def print_table(names, directories, checkouts, repeats):
    """Print a row for each job and a column for each size in `directories`."""
    print(f"| Cold / warm, peak memory | {' | '.join(directories)} | Growth |\n{'|---' * (len(directories) + 2)}|")
    for name in names:
        cells = {
            size_name: measure_checkouts(name, SIZES[size_name], directory, checkouts, repeats)
            for size_name, directory in directories.items()
        }
        growth = ""
        if {"large", "10x"} <= set(cells) and cells["10x"][0].warm_seconds > MIN_GROWTH_SECONDS:
            growth = f"{cells['10x'][0].warm_seconds / cells['large'][0].warm_seconds:.1f}x"
        print(
            f"| `{name}` | {' | '.join(format_cell(name, *cell) for cell in cells.values())} | {growth} |", flush=True
        )


def main():
    """Run the benchmark."""
    parser = build_parser(__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="run the jobs whose names have these prefixes")
    parser.add_argument("--sizes", nargs="+", default=list(SIZES), choices=SIZES)
    parser.add_argument("--baseline", type=Path, help="another checkout; each time is also given as a ratio to it")
    parser.add_argument("--repeats", type=int, default=1, help="take the minimum over this many processes")
    parser.add_argument("--write-inputs", choices=SIZES, help="only write one size's inputs to the working directory")
    options = parser.parse_args()
    if options.write_inputs:
        write_inputs(SIZES[options.write_inputs], options.seed)
        return
    names = [name for name in (*JOBS, *COMMANDS) if name.startswith(tuple(options.only))]
    checkouts = [ROOT, options.baseline.resolve()] if options.baseline else [ROOT]
    # A child's peak memory starts from its parent's, so this process loads no library before the measurements.
    with tempfile.TemporaryDirectory() as temporary_directory:
        directories = {size_name: Path(temporary_directory, size_name) for size_name in options.sizes}
        for size_name, directory in directories.items():
            directory.mkdir()
            run_python(["-m", __spec__.name, "--write-inputs", size_name, f"--seed={options.seed}"], directory, ROOT)
        print_table(names, directories, checkouts, options.repeats)
    missing = [name for name in cp.__all__ if inspect.isfunction(getattr(cp, name)) and name not in JOBS]
    assert not missing, f"these public functions have no job: {missing}"


if __name__ == "__main__":
    main()
