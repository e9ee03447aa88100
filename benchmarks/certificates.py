"""Write and verify certificates for random inconsistent problems, and check that changed ones are rejected."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import cpsolve as cp
from benchmarks.timing import build_parser, measure_time, print_row
from cpsolve.datasets import sample_conditional_pairs, sample_entailed_pairs

NOISE = 0.1
UNSATISFIABLE_STATUS = 20
# (semantics, structure, max_parents, attribute count, comparison count, Hamming distances)
PROBLEMS = [
    ("weak", "separable", None, 30, 2_000, [2, 3, 4]),
    ("weak", "acyclic", 2, 20, 2_000, [1]),
    ("weak", "acyclic", None, 8, 400, [1]),
    ("weak", "tree", None, 10, 600, [1, 2, 3]),
    ("weak", "tree", None, 8, 400, [2, 3]),
    ("weak", "polytree", None, 8, 400, [1, 2]),
    ("weak", "acyclic", 2, 7, 400, [2, 3]),
    ("strong", "separable", None, 12, 300, [2, 3, 4]),
    ("strong", "tree", None, 8, 200, [2, 3]),
    ("strong", "singly-connected", None, 6, 100, [2, 3]),
    ("implicative", "tree", None, 10, 200, None),
    ("implicative", "acyclic", 2, 8, 100, None),
    ("implicative", "acyclic", None, 6, 60, None),
]


def sample_data(attribute_count, comparison_count, distances, seed):
    """Return noisy pairs at the given `distances`, or for None entailed pairs of which some are reversed."""
    if distances is not None:
        pairs = sample_conditional_pairs(attribute_count, comparison_count, "acyclic", distances, NOISE, seed)
        return cp.Comparisons.from_arrays(*pairs)
    data = cp.Comparisons.from_arrays(*sample_entailed_pairs(attribute_count, comparison_count, "acyclic", seed))
    return reverse_rows(data, slice(None, None, round(1 / NOISE)))


def reverse_rows(data, rows):
    """Return `data` with the outcomes of `rows` exchanged."""
    better = data.better.copy()
    worse = data.worse.copy()
    better[rows] = data.worse[rows]
    worse[rows] = data.better[rows]
    return replace(data, better=better, worse=worse)


def are_changes_rejected(directory, data, conflict):
    """Return whether a reversed row is rejected, and each file without its last lemma, clause or step."""
    verdicts = [cp.verify_certificate(directory, reverse_rows(data, conflict[:1]))]
    for path in directory.iterdir():
        text = path.read_text()
        if path.suffix == ".json":
            document = json.loads(text)
            path.write_text(json.dumps(document | {"lemmas": document["lemmas"][:-1]}))
        else:
            path.write_text("\n".join(text.splitlines()[:-1]))
        verdicts.append(cp.verify_certificate(directory, data))
        path.write_text(text)
    return not any(verdicts)


def is_refuted_by_cadical(directory):
    """Return whether the `cadical` executable finds the CNF unsatisfiable; True if it is not installed."""
    if not shutil.which("cadical"):
        return True
    process = subprocess.run(["cadical", "-q", directory / "formula.cnf"], capture_output=True)
    return process.returncode == UNSATISFIABLE_STATUS


def print_problem_row(problem, directory, seed, time_limit):
    """Solve one of `PROBLEMS` with and without a certificate, and verify the certificate."""
    semantics, structure, max_parents, attribute_count, comparison_count, distances = problem
    data = sample_data(attribute_count, comparison_count, distances, seed)
    options = {"max_parents": max_parents, "time_limit": time_limit}
    bound = "" if max_parents is None else f", {max_parents} parents"
    description = f"Certificate: {semantics}, {structure}{bound}, {attribute_count} attributes, {len(data):,} rows"
    plain = cp.solve(data, structure, semantics, **options)
    if plain.status != "inconsistent":
        print_row(description, plain.status)
        return
    result = cp.solve(data, structure, semantics, certificate=directory, **options)
    figure = f"solve {plain.seconds:.2f} s, with certificate {result.seconds:.2f} s"
    if not result.certificate.is_written:
        print_row(description, f"{figure}; {result.certificate.reason}", "verifies", met=False)
        return
    seconds, verification = measure_time(lambda: cp.verify_certificate(directory, data))
    figure += f", verify {seconds:.2f} s; {len(result.conflict):,} rows, {verification.step_count:,} steps"
    is_met = (
        verification and are_changes_rejected(directory, data, result.conflict) and is_refuted_by_cadical(directory)
    )
    print_row(description, figure, "verifies; changes are rejected", met=bool(is_met))


def main():
    """Print one row for each problem."""
    parser = build_parser(__doc__)
    parser.add_argument("--time-limit", type=float, default=60, help="seconds for each call of solve")
    arguments = parser.parse_args()
    for problem in PROBLEMS:
        with tempfile.TemporaryDirectory() as directory:
            print_problem_row(problem, Path(directory), arguments.seed, arguments.time_limit)


if __name__ == "__main__":
    main()
