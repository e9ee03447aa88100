"""Optimal answer sets under a binary CP-net, compared with asprin (pip install asprin).

Both sides get the program and the net as text, and neither is charged for starting Python or for its imports: asprin's
figure is the CPU time that it reports, at the fastest of the settings that its examples document.
"""

import itertools
import math
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve import best_outcome, parse_net, random_nets
from cpsolve.planning import Asp, undominated_feasible
from cpsolve.reasoning.dominance import load_search_kernel

MIN_ASPRIN_TIMEOUT_SECONDS = 6
ASPRIN_IMPORT_SECONDS = 1
CPSOLVE_TIME_LIMIT_SECONDS = 20
SINGLE_TARGET_SPEEDUP = 2
ENUMERATION_TARGET_SPEEDUP = 10
MAX_NON_TREE_ENUMERATION_ATTRIBUTES = 20  # asprin already times out at this size.
NOGOOD_SIZE = 3
ASPRIN_SCRIPT = """import resource
resource.setrlimit(resource.RLIMIT_CPU, ({seconds},) * 2)
from asprin.asprin import main
main()"""
CPSOLVE_SCRIPT = """import sys, pathlib, cpsolve
from cpsolve.planning import Asp, best_feasible
net = cpsolve.read_net(sys.argv[1])
best_feasible(net, Asp(pathlib.Path(sys.argv[2]), {name: {"1": name} for name in net.attributes}))"""


class AsprinRun(NamedTuple):
    """asprin's reported CPU time, the wall time of its process, and its optimal answer sets."""

    cpu_seconds: float
    process_seconds: float
    answer_sets: set


def generate_loose_nogoods(rng, net):
    """Return three nogoods over the values of the best outcome."""
    return [rng.sample(list(best_outcome(net).items()), NOGOOD_SIZE) for _ in range(3)]


def generate_tight_nogoods(rng, net):
    """Return random 3-SAT nogoods, five for each attribute, with a planted solution."""
    planted = {(name, rng.choice("01")) for name in net.attributes}
    nogoods = []
    while len(nogoods) < 5 * len(planted):
        nogood = [(name, rng.choice("01")) for name in rng.sample(net.attributes.names, NOGOOD_SIZE)]
        if not planted.issuperset(nogood):
            nogoods.append(nogood)
    return nogoods


NOGOOD_GENERATORS = {"loose": generate_loose_nogoods, "tight": generate_tight_nogoods}


def format_literal(name, value):
    """Return the ASP literal for a value of a binary attribute."""
    return name if value == "1" else f"not {name}"


def format_program(net, nogoods):
    """Return the ASP program whose answer sets are the outcomes that avoid `nogoods`."""
    constraints = [f":- {', '.join(itertools.starmap(format_literal, nogood))}." for nogood in nogoods]
    return "\n".join([f"{{ {'; '.join(net.attributes)} }}.", *constraints, ""])


def format_asprin_preference(net):
    """Return `net` as an asprin preference of type cp."""
    elements = []
    for rule in net.rules:
        element = " >> ".join(format_literal(rule.attribute, value) for value in rule.order)
        if rule.when:
            element += f" || {{ {'; '.join(itertools.starmap(format_literal, rule.when.items()))} }}"
        elements.append(element)
    return "#preference(p,cp){\n" + ";\n".join(elements) + "\n}.\n#optimize(p).\n"


def list_asprin_arguments(attribute_count, max_parents, *, enumerate_all):
    """Return the command-line settings to try.

    Outside trees, asprin's exact bound on the flips is 2**attribute_count - 1. It gets a far smaller one, in its favor.
    """
    if max_parents == 1:
        net_arguments = ["--const-nb", "cp_tree=1", "--meta=no"]
    elif enumerate_all:
        net_arguments = ["--const-nb", f"cp_nontree_diameter={attribute_count}", "--meta=combine"]
    else:
        net_arguments = ["--const-nb", "cp_nontree_diameter=1"]
    model_count = "0" if enumerate_all else "1"
    return [
        [model_count, "--quiet=1", "--no-check", f"--approximation={mode}", *net_arguments]
        for mode in ("heuristic", "weak")
    ]


def run_asprin(path, arguments, timeout):
    """Return an `AsprinRun`, or None if asprin uses more than `timeout` CPU seconds."""
    command = [sys.executable, "-c", ASPRIN_SCRIPT.format(seconds=timeout + ASPRIN_IMPORT_SECONDS), path, *arguments]
    process_seconds, process = measure_time(lambda: subprocess.run(command, capture_output=True, text=True))
    if process.returncode < 0:
        return None
    cpu_time = re.search(r"CPU Time\s*: ([\d.]+)s", process.stdout)
    if cpu_time is None:
        sys.exit(f"asprin failed: {process.stdout}{process.stderr}")
    answer_lines = re.findall(r"Answer: \d+\n(.*)\nOPTIMUM FOUND", process.stdout)
    return AsprinRun(float(cpu_time[1]), process_seconds, {frozenset(line.split()) for line in answer_lines})


def run_cpsolve(net_text, program, max_count):
    """Return the CPU seconds to find at most `max_count` optimal answer sets, and those answer sets."""
    start_time = time.process_time()
    net = parse_net(net_text)
    constraints = Asp(program, {name: {"1": name} for name in net.attributes})
    choices = undominated_feasible(net, constraints, time_limit=CPSOLVE_TIME_LIMIT_SECONDS)
    answer_sets = {frozenset(map(str, choice.solution)) for choice in itertools.islice(choices, max_count)}
    return time.process_time() - start_time, answer_sets


def compare_solvers(directory, attribute_count, max_parents, description, *, enumerate_all):
    """Print the row for the problem in `directory`, and return asprin's fastest run, or None if all timed out."""
    net_text = (directory / "net.cpnet").read_text()
    program = (directory / "base.lp").read_text()
    seconds, answer_sets = run_cpsolve(net_text, program, None if enumerate_all else 1)
    target = ENUMERATION_TARGET_SPEEDUP if enumerate_all else SINGLE_TARGET_SPEEDUP
    timeout = max(MIN_ASPRIN_TIMEOUT_SECONDS, math.ceil(target * seconds))  # Enough to decide if the target is met.
    settings = list_asprin_arguments(attribute_count, max_parents, enumerate_all=enumerate_all)
    runs = [run_asprin(directory / "asprin.lp", arguments, timeout) for arguments in settings]
    fastest = min(filter(None, runs), default=None)
    asprin_seconds = fastest.cpu_seconds if fastest else timeout
    prefix = "" if fastest else "over "
    speedup = asprin_seconds / seconds
    figure = f"{seconds * 1e3:,.1f} ms against {prefix}{asprin_seconds * 1e3:,.0f} ms: {prefix}{speedup:,.0f}x"
    answers_agree = True
    if enumerate_all and fastest:
        # With its reduced bound on flips, asprin misses some dominance outside trees.
        answers_agree = answer_sets == fastest.answer_sets if max_parents == 1 else answer_sets <= fastest.answer_sets
    if not answers_agree:
        figure += ", OTHER ANSWERS"
    question = f"All {len(answer_sets)} optimal" if enumerate_all else "One optimal"
    print_row(f"{question}, {description}", figure, f"{target}x", answers_agree and speedup >= target)
    return fastest


def run_case(directory, attribute_count, max_parents, tightness, seed):
    """Generate one problem in `directory`, and print its rows."""
    net = random_nets(attribute_count, 1, max_parents, seed=seed)[0]
    program = format_program(net, NOGOOD_GENERATORS[tightness](random.Random(seed), net))
    (directory / "net.cpnet").write_text(str(net))
    (directory / "base.lp").write_text(program)
    (directory / "asprin.lp").write_text(program + format_asprin_preference(net))
    is_tree = max_parents == 1
    description = f"{attribute_count} attributes, {'tree' if is_tree else f'{max_parents} parents'}, {tightness}"
    asprin_run = compare_solvers(directory, attribute_count, max_parents, description, enumerate_all=False)
    if asprin_run and is_tree and tightness == "tight":
        command = [sys.executable, "-c", CPSOLVE_SCRIPT, directory / "net.cpnet", directory / "base.lp"]
        seconds, _ = measure_time(lambda: subprocess.run(command, check=True))
        print_row("The same as whole processes", f"{seconds:.2f} s against {asprin_run.process_seconds:.2f} s")
    if is_tree or attribute_count <= MAX_NON_TREE_ENUMERATION_ATTRIBUTES:
        compare_solvers(directory, attribute_count, max_parents, description, enumerate_all=True)


if __name__ == "__main__":
    options = build_parser(__doc__).parse_args()
    load_search_kernel()
    run_cpsolve("a: 1 > 0\nb: 1 > 0", "{ a; b }. :- a, b.", None)  # Completes the lazy imports.
    with tempfile.TemporaryDirectory() as temporary_directory:
        for case in itertools.product((20, 50, 100), (1, 3), NOGOOD_GENERATORS):
            run_case(Path(temporary_directory), *case, options.seed)
