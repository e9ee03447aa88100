"""Each composition of parts, solved by a minimal refinement loop that no other strategy assists."""

import numpy as np
import pytest

from cpsolve import BackendError, Comparisons, CPNet
from cpsolve.compile.grounder import Grounder
from cpsolve.learning.encodings.answer_set import AnswerSet
from cpsolve.learning.encodings.builders import build_lazy_encoding, build_parent_set_encoding, build_slot_encoding
from cpsolve.learning.encodings.partial_cpts import minimize_parent_set
from cpsolve.learning.options import LearningOptions
from cpsolve.learning.scored_parent_sets import ScoredParentSet
from cpsolve.runtime.deadline import Deadline
from tests.learning.brute import generate_problem

CONDITIONAL_SWAPS = Comparisons.from_arrays(better=[[0, 0], [1, 1]], worse=[[0, 1], [1, 0]])
BUILDERS = {
    "slots": lambda problem: build_slot_encoding(problem, problem.hypothesis_class.parent_bound),
    "lazy": build_lazy_encoding,
}


def build_problem(data, structure="acyclic", semantics="weak", **options):
    return LearningOptions.from_keywords(options).presolve(data, structure, semantics).problem


def iter_optimal_answer_sets(encoding):
    """Yield an optimal answer set for the facts so far, each time that one is requested."""
    encoding.prepare_search(minimize=True)
    program = encoding.program
    grounder = Grounder(program.format_source(), program.watched_signatures)
    parts = ["base"]
    while True:
        parts.append(program.step)
        grounder.ground(program.take_facts(), parts)
        parts = []
        with grounder.control.solve(yield_=True) as models:
            for model in models:
                atoms = [atom for atom, literal in grounder.literals.items() if model.is_true(literal)]
        yield AnswerSet(atoms)


def minimize_by_refinement(encoding):
    all_indices = np.arange(len(encoding.problem.comparisons))
    for answer_set in iter_optimal_answer_sets(encoding):
        net = encoding.decode_net(answer_set)
        claimed_indices = np.setdiff1d(all_indices, answer_set.list_dropped_comparisons())
        if net is not None and not encoding.refine(net, answer_set, claimed_indices, Deadline()):
            return net, encoding.objective.compute_penalty(answer_set)
    raise AssertionError


@pytest.mark.parametrize("cpt_part", BUILDERS)
@pytest.mark.parametrize("seed", range(30))
def test_refine_random_problem_converges_to_brute_force_optimum(seed, cpt_part):
    reference = generate_problem(seed + 5000).drop_options("required_edges", "edge_cost")
    for comparison in reference.comparisons:
        comparison["weight"] = 1
    problem = build_problem(reference.data, **reference.options)
    net, penalty = minimize_by_refinement(BUILDERS[cpt_part](problem))
    assert net in problem.hypothesis_class
    assert penalty == min(map(reference.compute_objective, reference.list_class_members()))


def test_refine_witness_rows_keep_brute_force_optimum(monkeypatch):
    monkeypatch.setattr("cpsolve.learning.encodings.builders.MIN_OUTCOMES_FOR_WITNESS_ROWS", 0)
    references = [generate_problem(seed).drop_options("required_edges", "edge_cost") for seed in range(60)]
    witness_count = 0
    for reference in references:
        if reference.options["semantics"] != "implicative":
            continue
        for comparison in reference.comparisons:
            comparison["weight"] = 1
        problem = build_problem(reference.data, **reference.options)
        encoding = build_slot_encoding(problem, problem.hypothesis_class.parent_bound)
        witness_count += encoding.program.has_template("semantics/witness_rows")
        expected_penalty = min(map(reference.compute_objective, reference.list_class_members()))
        assert minimize_by_refinement(encoding)[1] == expected_penalty
    assert witness_count


def test_refine_model_that_ignores_its_constraints_raises():
    encoding = build_slot_encoding(build_problem(CONDITIONAL_SWAPS, "separable"), 0)
    answer_set = next(iter_optimal_answer_sets(encoding))
    net = encoding.decode_net(answer_set)
    assert encoding.refine(net, answer_set, np.arange(2), Deadline())
    with pytest.raises(BackendError, match="violates a constraint"):
        encoding.refine(net, answer_set, np.arange(2), Deadline())


@pytest.mark.parametrize(("max_slots", "covers_class", "expected_penalty"), [(0, False, 1), (1, True, 0)])
def test_build_slot_encoding_slot_count_bounds_parents(max_slots, covers_class, expected_penalty):
    encoding = build_slot_encoding(build_problem(CONDITIONAL_SWAPS), max_slots)
    assert encoding.covers_class == covers_class
    assert minimize_by_refinement(encoding)[1] == expected_penalty


def test_add_direct_constraints_swaps_need_no_refinement():
    encoding = build_slot_encoding(build_problem(CONDITIONAL_SWAPS), 1)
    encoding.add_direct_constraints([1, 0])
    assert encoding.droppable_comparisons == [1, 0]
    assert encoding.decode_net(next(iter_optimal_answer_sets(encoding))).edges == [("x1", "x2")]


@pytest.mark.parametrize(("edge_cost", "expected_parents", "expected_penalty"), [(1, (0,), 4), (5, (), 6)])
def test_build_parent_set_encoding_selects_cheapest_acyclic_assignment(edge_cost, expected_parents, expected_penalty):
    problem = build_problem(CONDITIONAL_SWAPS, edge_cost=edge_cost)
    candidates = {
        0: [ScoredParentSet(0, (1,)), ScoredParentSet(2, ())],
        1: [ScoredParentSet(1, (0,)), ScoredParentSet(4, ())],
    }
    assignments = []

    def record_assignment(assignment):
        assignments.append({attribute: parent_set.parents for attribute, parent_set in assignment.items()})
        return CPNet.from_rules(problem.attributes, [])

    encoding = build_parent_set_encoding(problem, candidates, record_assignment, covers_class=True)
    assert minimize_by_refinement(encoding)[1] == expected_penalty
    assert assignments == [{0: (), 1: expected_parents}]
    assert encoding.droppable_comparisons is None


def test_minimize_parent_set_interchangeable_parents_keeps_one():
    assert minimize_parent_set([0, 1, 2, 3], lambda parents: 0 in parents and bool({1, 2} & set(parents))) == [0, 2]
