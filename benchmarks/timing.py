"""Timing, result rows and command-line options that all benchmarks share."""

import argparse
import time
from pathlib import Path


def measure_time(job, repeats=1):
    """Return the minimum wall time of `repeats` calls of `job`, and the last call's result."""
    min_seconds = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        min_seconds = min(min_seconds, time.perf_counter() - start)
    return min_seconds, result


def print_row(description, figure, target="", met=None):
    """Print a Markdown table row with a figure and, optionally, its target and whether it is `met`."""
    verdict = {None: "", True: "met", False: "MISSED"}[met if met is None else bool(met)]
    print(f"| {description} | {figure} | {target} | {verdict} |", flush=True)


def build_parser(description):
    """Return an argument parser with the options that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--shared", type=Path, help="the directory with cases/ and data/; without it those checks are skipped"
    )
    parser.add_argument("--seed", type=int, default=0, help="the first seed of the generated inputs")
    return parser
