"""External solvers on the recorded cases, the portfolio beside the single backends, and the start-up of `compare`.

Run it as: python -m benchmarks.external_solvers [--only cases|portfolio|startup]
"""

import json
import math
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

from benchmarks.backends import PROVED_STATUSES, SOLVER_BACKENDS, format_summary_row
from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve import Comparisons, learn, solve
from cpsolve.benchmarking import FAMILIES, compare_backends, family_tasks

CASES_PATH = Path(__file__).parent.parent / "tests" / "learning" / "cases.jsonl"
MAX_PORTFOLIO_SLOWDOWN = 1.5
PROCESS_STARTUP_SECONDS = 0.1


def list_external_backends():
    """Return the backends by description, without those whose executable is absent."""
    rc2_command = shlex.join([sys.executable, "-m", "pysat.examples.rc2", "-vv"])
    backends = {"Kissat": "sat:kissat404", "HiGHS": "mip", "portfolio": "portfolio", "rc2.py": f"command:{rc2_command}"}
    return backends | ({"cadical": "command:cadical -q"} if shutil.which("cadical") else {})


def count_failed_cases(cases, backend, time_limit):
    """Return the numbers of `cases` with a wrong answer from `learn` or `solve`, and with no proof."""
    wrong_count = 0
    unproved_count = 0
    for case in cases:
        data = Comparisons.from_dict(case["data"])
        result = learn(data, backend=backend, time_limit=time_limit, **case["options"])
        status = solve(data, backend=backend, time_limit=time_limit, **case["options"]).status
        wrong_status = "consistent" if case["min_cost"] else "inconsistent"
        wrong_count += status == wrong_status or not result.lower_bound <= case["min_cost"] <= result.cost
        unproved_count += status == "unknown" or result.status != "optimal"
    return wrong_count, unproved_count


def measure_cases(options):
    """Report whether each external backend reproduces the recorded cases."""
    cases = [json.loads(line) for line in CASES_PATH.read_text().splitlines()[:: options.case_step]]
    for description, backend in list_external_backends().items():
        job = partial(count_failed_cases, cases, backend, options.time_limit)
        seconds, (wrong_count, unproved_count) = measure_time(job)
        figure = f"{wrong_count} wrong, {unproved_count} unproved, {seconds:.1f} s"
        print_row(f"{description}: {len(cases)} recorded cases", figure, "0 wrong", wrong_count == 0)


def measure_portfolio(options):
    """Report the time of the portfolio and of its members on the largest default size of each family."""
    for name, family in FAMILIES.items():
        (task,) = family_tasks(name, family.sizes[-1:], options.seed)
        backends = [*SOLVER_BACKENDS, "portfolio"]
        rows = compare_backends(task, backends=backends, time_limit=options.time_limit).summarize()
        times = {row["backend"]: row["seconds"] if row["status"] in PROVED_STATUSES else math.inf for row in rows}
        best_time = min(times[backend] for backend in SOLVER_BACKENDS)
        is_met = times["portfolio"] <= MAX_PORTFOLIO_SLOWDOWN * best_time + PROCESS_STARTUP_SECONDS
        target = f"{MAX_PORTFOLIO_SLOWDOWN}x the best + {PROCESS_STARTUP_SECONDS} s"
        print_row(task.name, ", ".join(map(format_summary_row, rows)), target, is_met if best_time < math.inf else None)


def measure_startup(options):
    """Report how much of the time of `compare_backends` is spent outside the runs."""
    tasks = [task for name, family in FAMILIES.items() for task in family_tasks(name, family.sizes[:1], options.seed)]
    seconds, report = measure_time(partial(compare_backends, tasks, time_limit=options.time_limit))
    run_seconds = sum(run.seconds for run in report.runs)
    figure = f"{run_seconds:.1f} s of runs take {seconds:.1f} s"
    print_row(f"compare: {len(report.runs)} runs", figure, "start-up below the runs' time", seconds < 2 * run_seconds)


def main():
    """Run the selected measurements."""
    measurements = {"startup": measure_startup, "portfolio": measure_portfolio, "cases": measure_cases}
    parser = build_parser(__doc__)
    parser.add_argument("--only", choices=measurements)
    parser.add_argument("--time-limit", type=float, default=10, help="seconds for each run")
    parser.add_argument("--case-step", type=int, default=10, help="use every n-th recorded case")
    options = parser.parse_args()
    for name, measure in measurements.items():
        if options.only in (None, name):
            measure(options)


if __name__ == "__main__":
    main()
