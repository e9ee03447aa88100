import functools
import json
import math

import pytest

from cpsolve import Comparisons, fitting_nets, learn, solve
from cpsolve.compile.grounder import Grounder
from cpsolve.learning.encodings.builders import build_slot_encoding
from tests import oracle
from tests.learning.brute import BACKENDS, STRUCTURES
from tests.learning.case_oracle import compute_min_cost, list_dominance_relations, read_cases
from tests.learning.problems import build_problem

CASES = read_cases()
SLICE_COUNT = 8
NET_COUNTS = {
    ((2, 2, 2), False): (8, 104, 128, 248, 248, 488),
    ((2, 2, 2), True): (27, 999, 1_323, 3_105, 3_105, 10_233),
    ((3, 2, 2), False): (24, 1_560, 2_016, 8_232, 8_232, 28_440),
}
CLASSES = [
    (sizes, partial, structure, count)
    for (sizes, partial), counts in NET_COUNTS.items()
    for structure, count in zip(STRUCTURES, counts)
]
MAX_LISTED_NETS = 2_500


@functools.cache
def compute_dominance_pairs(net_json):
    return oracle.compute_dominance(json.loads(net_json))


def list_backend_slices():
    """Return every (backend, slice). By default each slice runs on one backend; CI runs the others too."""
    return [
        pytest.param(backend, slice_index, marks=() if slice_index % len(BACKENDS) == index else pytest.mark.slow)
        for index, backend in enumerate(BACKENDS)
        for slice_index in range(SLICE_COUNT)
    ]


@pytest.mark.parametrize(("backend", "slice_index"), list_backend_slices())
def test_learn_and_solve_recorded_cases_return_recorded_cost(backend, slice_index):
    for case in CASES[slice_index::SLICE_COUNT]:
        data = Comparisons.from_dict(case["data"])
        options = case["options"]
        expected_cost = case["min_cost"]
        result = learn(data, backend=backend, **options)
        assert (result.status, result.cost, result.lower_bound) == ("optimal", expected_cost, expected_cost), case
        satisfied = [entry for index, entry in enumerate(case["data"]["comparisons"]) if index not in result.violated]
        dominance_pairs = compute_dominance_pairs(json.dumps(result.net.to_dict()))
        assert oracle.is_satisfied(dominance_pairs, satisfied, options["semantics"]), case
        expected_status = "inconsistent" if expected_cost else "consistent"
        assert solve(data, backend=backend, **options).status == expected_status, case


def test_compute_min_cost_cases_of_at_most_8_outcomes_confirms_recorded_cost():
    cases = [case for case in CASES if math.prod(map(len, case["data"]["attributes"].values())) <= 8][::4]
    assert len(cases) == 44
    assert [compute_min_cost(case) for case in cases] == [case["min_cost"] for case in cases]


def list_all_nets(sizes, structure, backend, *, partial):
    no_comparisons = Comparisons.from_dict(oracle.sample_comparisons(None, sizes, 0))
    return list(fitting_nets(no_comparisons, structure, "implicative", partial=partial, backend=backend))


def count_encoded_nets(sizes, structure, *, partial):
    """Count with clingo's own enumeration, which is a hundred times faster than one solver call for each net."""
    no_comparisons = Comparisons.from_dict(oracle.sample_comparisons(None, sizes, 0))
    problem = build_problem(no_comparisons, structure, "implicative", partial=partial)
    encoding = build_slot_encoding(problem, problem.hypothesis_class.parent_bound, minimal=True)
    encoding.prepare_search(minimize=False)
    program = encoding.program
    grounder = Grounder(program.format_source(), program.watched_signatures, ["--models=0", "--project"])
    parts = ["base", program.step]
    grounder.ground(program.take_facts(), parts)
    with grounder.control.backend() as backend:
        backend.add_project(list(grounder.literals.values()))
    grounder.control.solve()
    return grounder.control.statistics["summary"]["models"]["enumerated"]


@pytest.mark.parametrize(("sizes", "partial", "structure", "expected_count"), CLASSES)
def test_build_slot_encoding_minimal_has_known_number_of_nets(sizes, partial, structure, expected_count):
    assert count_encoded_nets(sizes, structure, partial=partial) == expected_count
    assert len(list_dominance_relations(sizes, structure, partial=partial)) == expected_count


@pytest.mark.parametrize(
    ("sizes", "partial", "structure", "expected_count"), [case for case in CLASSES if case[-1] <= MAX_LISTED_NETS]
)
def test_fitting_nets_no_comparisons_yields_known_number_of_nets(sizes, partial, structure, expected_count):
    nets = list_all_nets(sizes, structure, "auto", partial=partial)
    assert len(nets) == expected_count
    assert len({net.tables for net in nets}) == expected_count


@pytest.mark.parametrize("backend", BACKENDS[1:])
def test_fitting_nets_named_backend_yields_known_number_of_nets(backend):
    counts = [len(list_all_nets((2, 2, 2), structure, backend, partial=False)) for structure in STRUCTURES]
    assert tuple(counts) == NET_COUNTS[(2, 2, 2), False]
