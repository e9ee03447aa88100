"""Backends on the built-in families, their latency in stopping, and the speed of `encode`.

Run it as: python -m benchmarks.backends
"""

import math
import os
import signal
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve import Comparisons, encode, learn, solve
from cpsolve.benchmarking import FAMILIES, compare_backends, family_tasks
from cpsolve.datasets import sample_conditional_pairs

SOLVER_BACKENDS = ("sat", "cpsat", "asp")
PROVED_STATUSES = ("consistent", "inconsistent", "optimal")
MAX_AUTO_SLOWDOWN = 1.5
TIMING_NOISE_SECONDS = 0.05
STOP_AFTER_SECONDS = 1.0
MAX_STOP_LATENCY_SECONDS = 1 + STOP_AFTER_SECONDS / 10
# Grounding this constraint takes far longer than any time limit.
ENDLESS_CONSTRAINT = "n(1..5000). :- n(A), n(B), n(C), A*B*C = -1."


def sample_comparisons(attribute_count, pair_count, hamming_distances, noise, seed):
    """Return noisy comparisons from a planted acyclic net."""
    pairs = sample_conditional_pairs(attribute_count, pair_count, "acyclic", hamming_distances, noise, seed)
    return Comparisons.from_arrays(*pairs)


def measure_families(options):
    """Report each backend's time on each family, and whether `auto` is close to the fastest solver."""
    tasks = []
    for name, family in FAMILIES.items():
        tasks += family_tasks(name, family.sizes if options.all_sizes else family.sizes[1:2], options.seed)
    backend_report = compare_backends(tasks, time_limit=options.time_limit, repeats=options.repeats)
    summary = backend_report.summarize()
    for task in tasks:
        rows = [row for row in summary if row["problem"] == task.name]
        times = {row["backend"]: row["seconds"] if row["status"] in PROVED_STATUSES else math.inf for row in rows}
        best_time = min(times[backend] for backend in SOLVER_BACKENDS)
        is_met = times["auto"] <= MAX_AUTO_SLOWDOWN * best_time + TIMING_NOISE_SECONDS
        if best_time == times["auto"] == math.inf:
            is_met = None
        figure = ", ".join(map(format_summary_row, rows))
        print_row(f"{task.question}, {task.name}", figure, f"auto within {MAX_AUTO_SLOWDOWN}x the best", is_met)
    if options.plot:
        backend_report.write(options.plot)


def format_summary_row(row):
    """Return the backend with its time, or with its status if it proved nothing."""
    result = f"{row['seconds']:.2f} s" if row["status"] in PROVED_STATUSES else row["status"]
    return f"{row['backend']} {result}"


def stop_by_time_limit(job):
    """Run `job` with a time limit in a thread, where signals cannot stop it."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(job, time_limit=STOP_AFTER_SECONDS).result()


def stop_by_interrupt(job):
    """Run `job` with no time limit, and send this process SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start by ignoring it.
    timer = threading.Timer(STOP_AFTER_SECONDS, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    try:
        return job(time_limit=None)
    finally:
        timer.cancel()


def measure_stop_latency(seed):
    """Report how long each backend runs on after a time limit and after Ctrl-C, in the worst of three problems."""
    large_data = sample_comparisons(40, 8_000, [1, 2, 3], 0.1, seed)
    hard_data = sample_comparisons(24, 2_400, [1], 0.2, seed)
    stop_methods = {"a time limit, from a thread": stop_by_time_limit, "Ctrl-C": stop_by_interrupt}
    with tempfile.TemporaryDirectory() as directory:
        constraint_path = Path(directory, "endless.lp")
        constraint_path.write_text(ENDLESS_CONSTRAINT)
        for backend in SOLVER_BACKENDS:
            jobs = [
                partial(solve, hard_data, max_parents=1, constraints=constraint_path, backend=backend),
                partial(learn, large_data, "acyclic", max_parents=3, backend=backend),
                partial(learn, hard_data, "polytree", max_parents=2, backend=backend),
            ]
            for name, run_and_stop in stop_methods.items():
                latency = max(measure_time(partial(run_and_stop, job))[0] for job in jobs) - STOP_AFTER_SECONDS
                is_met = latency <= MAX_STOP_LATENCY_SECONDS
                target = f"{MAX_STOP_LATENCY_SECONDS} s"
                print_row(f"{backend}: latest stop after {name}", f"{latency:.2f} s", target, is_met)


def measure_encoding(seed):
    """Report the time of `encode` for each format."""
    data = sample_comparisons(20, 3_000, [1], 0.1, seed)
    for export_format in ("wcnf", "cpsat", "asp"):
        seconds, export = measure_time(partial(encode, data, max_parents=2, format=export_format))
        size = f", {export.constraints:,} constraints" if export.constraints else ""
        print_row(f"encode as {export_format}: 3,000 swaps, 20 attributes, 2 parents", f"{seconds:.2f} s{size}")


def main():
    """Run all measurements."""
    parser = build_parser(__doc__)
    parser.add_argument("--all-sizes", action="store_true", help="each family at three sizes, not only the middle one")
    parser.add_argument("--time-limit", type=float, default=5, help="seconds for each run")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--plot", type=Path, help="write a cactus plot to this file")
    options = parser.parse_args()
    measure_families(options)
    measure_stop_latency(options.seed)
    measure_encoding(options.seed)


if __name__ == "__main__":
    main()
